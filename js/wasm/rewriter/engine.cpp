// Verification's isolated engine, with a JavaScript worker in place of a process.
// js/src/rewriter/engine.ts has the messages, which are JSON. Bytes in them are parts of the heap.
#include <cstdlib>
#include <set>
#include <utility>

#include "base/element_table.h"
#include "base/json.h"
#include "base/refusal.h"
#include "onnx/document.h"
#include "verify/isolated_engine.h"

/// The reply, and the bytes in it, are ours to free.
extern "C" char* cleave_ask_engine(const char* request);

namespace cleave::verification {
namespace {

using Block = std::unique_ptr<char, decltype(&std::free)>;

Json lend(std::string_view bytes) {
  return {{"address", reinterpret_cast<uintptr_t>(bytes.data())}, {"length", bytes.size()}};
}

std::string take(const Json& bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const Block block(reinterpret_cast<char*>(bytes.at("address").get<uintptr_t>()), std::free);
  return {block.get(), bytes.at("length").get<size_t>()};
}

Json describe(const std::string& name, const Array& array) {
  return {{"name", name},
          {"type", name_of(array.type)},
          {"shape", array.shape},
          {"bytes", lend(array.bytes)},
          {"strings", array.strings}};
}

Array array_in(const Json& tensor) {
  Array array{.shape = tensor.at("shape"),
              .bytes = take(tensor.at("bytes")),
              .strings = tensor.at("strings")};
  for (const ElementInfo& info : element_table()) {
    if (info.name == tensor.at("type").get<std::string>()) array.type = info.type;
  }
  return array;
}

class WorkerEngine final : public Engine {
 public:
  explicit WorkerEngine(std::chrono::seconds patience) : patience_(patience) {
    const Result<Json> greeting = ask({{"call", "start"}}, patience_);
    if (!greeting) {
      throw Refusal({"verify.no-onnxruntime",
                     "onnxruntime-web, which runs the models, cannot be loaded",
                     greeting.error().what, "run `npm install onnxruntime-web`"});
    }
    version_ = greeting->at("version");
  }

  std::string name() const override { return "onnxruntime-web"; }
  std::string version() const override { return version_; }

  Result<std::unique_ptr<Session>> load(std::string_view model, bool optimizes) override {
    const onnx::Document document(model);
    std::set<std::string> weights;
    for (const ir::StoredTensor* tensor : onnx::external_tensors(document.model())) {
      weights.insert(tensor->external->location);
    }
    const int id = next_session_++;
    const Result<Json> reply = ask({{"call", "load"},
                                    {"session", id},
                                    {"model", lend(model)},
                                    {"weights", weights},
                                    {"optimizes", optimizes}},
                                   patience_);
    if (!reply) return reply.error();
    return {std::make_unique<Remote>(*this, id)};
  }

 private:
  class Remote final : public Session {
   public:
    Remote(WorkerEngine& engine, int id) : engine_(engine), id_(id) {}
    ~Remote() override { engine_.released_.push_back(id_); }
    Remote(const Remote&) = delete;
    Remote& operator=(const Remote&) = delete;

    bool is_alive() const override { return id_ >= engine_.first_session_; }

    Result<Values> run(const Values& inputs, const std::vector<std::string>& outputs,
                       std::chrono::seconds patience) override {
      Json request{{"call", "run"}, {"session", id_}, {"inputs", Json::array()}};
      request["outputs"] = outputs;
      for (const auto& [name, datum] : inputs) {
        if (datum.kind == Datum::Kind::kAbsent) continue;
        if (datum.kind == Datum::Kind::kList) {
          return Diagnostic{"engine.fails", "onnxruntime-web cannot be given a list"};
        }
        request["inputs"].push_back(describe(name, datum.items.front()));
      }
      const Result<Json> reply = engine_.ask(std::move(request), patience);
      if (!reply) return reply.error();
      Values results;
      for (const Json& tensor : reply->at("outputs")) {
        results[tensor.at("name")] = Datum::of(array_in(tensor));
      }
      return results;
    }

   private:
    WorkerEngine& engine_;
    int id_;
  };

  Result<Json> ask(Json request, std::chrono::seconds patience) {
    request["released"] = std::exchange(released_, {});
    request["seconds"] = patience.count();
    const Block text(cleave_ask_engine(dump(request).c_str()), std::free);
    Json reply = Json::parse(text.get());
    if (!reply.contains("failure")) return reply;
    const Diagnostic failure{reply["failure"].at("code"), reply["failure"].at("what")};
    if (failure.code == kCrash || failure.code == kTimeout) first_session_ = next_session_;
    return failure;
  }

  std::chrono::seconds patience_;
  std::string version_;
  int first_session_ = 0;  ///< Of the present worker.
  int next_session_ = 0;
  std::vector<int> released_;
};

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param)
std::unique_ptr<Engine> isolate(os::Command /*worker*/, std::filesystem::path library,
                                std::chrono::seconds patience, os::WhileWaiting /*while_waiting*/) {
  if (library.is_absolute()) {
    throw Refusal({"verify.no-onnxruntime", "this program cannot load a library",
                   "it is WebAssembly, and runs the models in onnxruntime-web",
                   "leave out --onnxruntime, or use the native program"});
  }
  return std::make_unique<WorkerEngine>(patience);
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace cleave::verification
