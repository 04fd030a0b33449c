#include "verify/isolated_engine.h"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <utility>

#include "base/refusal.h"
#include "verify/packet.h"

namespace cleave::verification {
namespace {

using Clock = std::chrono::steady_clock;
using MakeEngine = std::function<std::unique_ptr<Engine>()>;
using Names = std::vector<std::string>;
using SessionId = int64_t;

/// Each call is two messages: this, with the session and those that have been released since the
/// last call; and the model or the inputs. The reply starts with whether the call succeeded.
enum class Call { kLoad, kLoadOptimized, kRun };

std::string failure(const Diagnostic& error) { return packet::pack(false, error); }

void serve(Engine& engine, const os::Channel& channel) {
  std::map<SessionId, std::unique_ptr<Session>> sessions;
  channel.send(packet::pack(true, engine.name(), engine.version()));
  while (true) {
    packet::Reader head(channel.receive());
    const auto call = head.take<Call>();
    std::unique_ptr<Session>& session = sessions[head.take<SessionId>()];
    for (const SessionId id : head.take<std::vector<SessionId>>()) sessions.erase(id);
    if (call == Call::kRun) {
      packet::Reader body(channel.receive());
      const auto inputs = body.take<Values>();
      const Result<Values> outputs =
          session->run(inputs, body.take<Names>(), std::chrono::seconds::max());
      channel.send(outputs ? packet::pack(true, *outputs) : failure(outputs.error()));
    } else {
      auto loaded = engine.load(channel.receive(), call == Call::kLoadOptimized);
      channel.send(loaded ? packet::pack(true) : failure(loaded.error()));
      if (loaded) session = *std::move(loaded);
    }
  }
}

class IsolatedEngine : public Engine {
 public:
  IsolatedEngine(MakeEngine make, std::chrono::seconds patience, os::WhileWaiting while_waiting)
      : make_(std::move(make)), patience_(patience), while_waiting_(std::move(while_waiting)) {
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
    worker_.emplace([&](const os::Channel& channel) {
      try {
        serve(*make_(), channel);
      } catch (const Refusal& refusal) {
        channel.send(failure(refusal.diagnostic));
      }
    });
    Result<packet::Reader> greeting = exchange({}, patience_);
    if (greeting) return (*greeting)(name_, version_);
    if (worker_) throw Refusal(greeting.error());
    throw Refusal({"verify.no-process", "the process that runs the models does not start",
                   greeting.error().what, "install onnxruntime again, or raise --timeout"});
  }

  Result<packet::Reader> call(Call call, SessionId session, std::string_view body,
                              std::chrono::seconds patience) {
    return exchange({packet::pack(call, session, std::exchange(released_, {})), body}, patience);
  }

  Result<packet::Reader> exchange(std::initializer_list<std::string_view> messages,
                                  std::chrono::seconds patience) {
    struct OutOfPatience {};
    const os::WhileWaiting watch = [&, deadline = Clock::now() + patience] {
      if (while_waiting_) while_waiting_();
      if (Clock::now() > deadline) throw OutOfPatience{};
    };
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

  MakeEngine make_;
  std::chrono::seconds patience_;
  os::WhileWaiting while_waiting_;
  std::string name_ = "it";
  std::string version_;
  std::optional<os::Worker> worker_;
  SessionId first_session_ = 0;  ///< Of the present process.
  SessionId next_session_ = 0;
  std::vector<SessionId> released_;
};

}  // namespace

std::unique_ptr<Engine> isolate(MakeEngine make, std::chrono::seconds patience,
                                os::WhileWaiting while_waiting) {
  return std::make_unique<IsolatedEngine>(std::move(make), patience, std::move(while_waiting));
}

}  // namespace cleave::verification
