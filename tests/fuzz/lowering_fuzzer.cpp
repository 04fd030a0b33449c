// Any model that the reader takes is refused with a reason, or lowers to one that it takes too.
#include <fuzzer/FuzzedDataProvider.h>

#include "base/refusal.h"
#include "cleave/lower.h"
#include "cleave/targets.h"
#include "fuzzing.h"
#include "onnx/reader.h"
#include "passes/sequences/kept.h"

namespace cleave::fuzz {
namespace {

using namespace ir;

/// The producer's name is the dice for the options, so that an input is a model and nothing else.
LowerOptions options_for(const Model& model) {
  FuzzedDataProvider dice(reinterpret_cast<const uint8_t*>(model.producer.data()),
                          model.producer.size());
  LowerOptions options;
  options.flatten_io = dice.ConsumeIntegralInRange(0, 3) < 3;
  options.keepdims =
      dice.PickValueInArray({Keepdims::kSpec, Keepdims::kOnnxruntime, Keepdims::kByProducer});
  options.target = targets()[dice.ConsumeIntegralInRange<size_t>(0, targets().size() - 1)].name;
  options.max_unroll = 8;
  const auto maybe_pin = [&](std::map<std::string, int64_t>& pins, const std::string& name) {
    if (name.empty() || dice.ConsumeIntegralInRange(0, 3) < 3) return;
    pins[name] =
        dice.ConsumeBool() ? dice.ConsumeIntegralInRange(0, 6) : dice.PickValueInArray(kEdges);
  };
  for (const std::vector<Port>* ports : {&model.graph->inputs, &model.graph->outputs}) {
    for (const auto& [value, declaration] : *ports) {
      const StoredType& type = declaration->type;
      if (type.is_sequence && options.flatten_io) maybe_pin(options.lengths, value->name);
      if (!type.shape || ports != &model.graph->inputs) continue;
      for (const StoredDim& dim : *type.shape) maybe_pin(options.dims, dim.name);
    }
  }
  return options;
}

void check_lowering(std::string_view bytes, const LowerOptions& options) {
  const Result<Lowered> lowered = lower_bytes(bytes, options);
  if (!lowered) return require_explained(lowered.error());
  const Report& report = lowered->report();
  for (const Diagnostic& reason : report.remaining) require_explained(reason);
  require((to_text(report) + to_json(report)).find('\x1b') == std::string::npos,
          "a report cannot steer the terminal");

  const std::string written = lowered->serialize();
  const auto result = catch_refusal<Result<Model>>({}, [&] { return onnx::read_model(written); });
  require(!!result, result ? "" : "the result is well formed: " + to_text(result.error()));
  if (!report.is_complete()) return;
  for_each_node(*result->graph, [](const Node& node) {
    require(!sequences::is_sequence_op(node), "a complete lowering leaves no " + node.op);
  });
}

}  // namespace
}  // namespace cleave::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cleave;
  constexpr int kLeaveOutOfCorpus = -1;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto model = catch_refusal<Result<ir::Model>>({}, [&] { return onnx::read_model(bytes); });
  if (!model) return kLeaveOutOfCorpus;
  fuzz::check_lowering(bytes, fuzz::options_for(*model));
  return 0;
}
