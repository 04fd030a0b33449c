#include "verify/isolated_engine.h"

#include <fmt/format.h>

#include <optional>
#include <system_error>
#include <utility>

#include "base/refusal.h"
#include "verify/packet.h"
#include "verify/protocol.h"

namespace cleave::verification {
namespace {

using Clock = std::chrono::steady_clock;
using protocol::Call;
using protocol::Names;
using protocol::SessionId;

struct OutOfPatience {};

class IsolatedEngine : public Engine {
 public:
  IsolatedEngine(os::Command command, std::filesystem::path library, std::chrono::seconds patience,
                 os::WhileWaiting while_waiting)
      : command_(std::move(command)),
        library_(std::move(library)),
        patience_(patience),
        while_waiting_(std::move(while_waiting)) {
    start();
  }

  std::string name() const override { return name_; }
  std::string version() const override { return version_; }

  Result<std::unique_ptr<Session>> load(std::string_view model, bool optimizes) override {
    if (!worker_) start();
    const SessionId id = next_session_++;
    const Result<packet::Reader> reply =
        call(optimizes ? Call::kLoadOptimized : Call::kLoad, id, model, patience_);
    if (!reply) return reply.error();
    return {std::make_unique<Remote>(*this, id)};
  }

 private:
  class Remote : public Session {
   public:
    Remote(IsolatedEngine& engine, SessionId id) : engine_(engine), id_(id) {}
    ~Remote() override { engine_.released_.push_back(id_); }
    Remote(const Remote&) = delete;
    Remote& operator=(const Remote&) = delete;

    bool is_alive() const override { return engine_.worker_ && id_ >= engine_.first_session_; }

    Result<Values> run(const Values& inputs, const Names& outputs,
                       std::chrono::seconds patience) override {
      Result<packet::Reader> reply =
          engine_.call(Call::kRun, id_, packet::pack(inputs, outputs), patience);
      if (!reply) return reply.error();
      return reply->take<Values>();
    }

   private:
    IsolatedEngine& engine_;
    SessionId id_;
  };

  void start() {
    first_session_ = next_session_;
    launch();
    Result<packet::Reader> reply = exchange({library_.string()}, patience_);
    if (reply) return (*reply)(name_, version_);
    if (worker_) throw Refusal(reply.error());
    throw Refusal({"verify.no-process", "the process that runs the models does not start",
                   reply.error().what, "install onnxruntime again, or raise --timeout"});
  }

  void launch() {
    std::string why = "it is not a worker of this release of Cleave";
    try {
      worker_.emplace(command_);
      if (worker_->channel().receive_line(watch_for(patience_)) == protocol::kGreeting) return;
    } catch (const std::system_error& error) {
      why = error.code().message();
    } catch (const os::ChannelClosed&) {
      why = "it " + worker_->ending();
    } catch (const OutOfPatience&) {
      why = fmt::format("it does not answer within {} s", patience_.count());
    }
    worker_.reset();
    throw Refusal(
        {"verify.no-process",
         fmt::format("'{}', which is to run the models, does not start", command_[0]), why,
         "check the limits on processes, files and memory; from C, C++ or a frozen Python "
         "app, put this release's `cleave` program on the PATH"});
  }

  os::WhileWaiting watch_for(std::chrono::seconds patience) const {
    return [this, deadline = Clock::now() + patience] {
      if (while_waiting_) while_waiting_();
      if (Clock::now() > deadline) throw OutOfPatience{};
    };
  }

  Result<packet::Reader> call(Call call, SessionId session, std::string_view body,
                              std::chrono::seconds patience) {
    return exchange({packet::pack(call, session, std::exchange(released_, {})), body}, patience);
  }

  Result<packet::Reader> exchange(std::initializer_list<std::string_view> messages,
                                  std::chrono::seconds patience) {
    const os::WhileWaiting watch = watch_for(patience);
    Diagnostic end;
    try {
      for (const std::string_view message : messages) worker_->channel().send(message, watch);
      packet::Reader reply(worker_->channel().receive(watch));
      if (reply.take<bool>()) return reply;
      return reply.take<Diagnostic>();
    } catch (const os::ChannelClosed&) {
      end = {kCrash, fmt::format("{} {}", name_, worker_->ending())};
    } catch (const OutOfPatience&) {
      end = {kTimeout, fmt::format("{} does not finish within {} s", name_, patience.count())};
    }
    worker_.reset();
    return end;
  }

  os::Command command_;
  std::filesystem::path library_;
  std::chrono::seconds patience_;
  os::WhileWaiting while_waiting_;
  std::string name_ = "it";
  std::string version_;
  std::optional<os::Child> worker_;
  SessionId first_session_ = 0;  ///< Of the present process.
  SessionId next_session_ = 0;
  std::vector<SessionId> released_;
};

}  // namespace

std::unique_ptr<Engine> isolate(os::Command worker, std::filesystem::path library,
                                std::chrono::seconds patience, os::WhileWaiting while_waiting) {
  return std::make_unique<IsolatedEngine>(std::move(worker), std::move(library), patience,
                                          std::move(while_waiting));
}

}  // namespace cleave::verification
