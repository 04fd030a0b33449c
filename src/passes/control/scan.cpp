// For a target without Scan or Loop, a Scan becomes one copy of its body for each row.
#include <fmt/format.h>

#include <algorithm>

#include "cleave/rules.h"
#include "emit/ops.h"
#include "passes/control/control.h"
#include "passes/control/deciders.h"
#include "passes/control/loop.h"
#include "passes/control/speculation.h"
#include "rewrite/structure.h"

namespace cleave::control {
namespace {

class ScanUnroller {
 public:
  ScanUnroller(Walk& walk, Builder& b, const Node& node, const Graph& body)
      : walk_(walk),
        b_(b),
        node_(node),
        body_(body),
        has_batch_(b.opset() < rewrite::kScanWithoutBatch),
        operands_(walk.copy_head(node).inputs) {
    if (has_batch_ && !operands_.empty()) operands_.erase(operands_.begin());
    states_ = std::ssize(operands_) - node.integer("num_scan_inputs").value_or(0);
  }

  bool is_well_formed() const {
    return body_.inputs.size() == operands_.size() && std::ranges::count(operands_, nullptr) == 0;
  }

  Result<Replacements> run() {
    if (walk_.catalog().summary(body_).has_seeded_randomness) return seeded_generator();
    if (has_batch_ && node_.input(0)) {
      return Diagnostic{.why = "each sequence of its batch has a length of its own",
                        .how = "export the model at opset 9 or later"};
    }
    Deciders deciders(b_);
    const std::optional<int64_t> rows = common_extent(deciders, has_batch_ ? 1 : 0);
    const std::optional<int64_t> batch = has_batch_ ? common_extent(deciders, 0) : 1;
    if (!rows || !batch) {
      const std::string options = deciders.options();
      return Diagnostic{.why = "its trips depend on " + deciders.in_words(),
                        .how = options.empty() ? "export it with a fixed number of rows"
                                               : "fix their number with " + options};
    }
    const Dim trips = b_.dims().mul(*rows, *batch);
    if (trips == 0) {
      return Diagnostic{.why = "it has no rows, so the shapes of its outputs are unknown",
                        .how = "export the model without it"};
    }
    const int64_t most = std::min(walk_.options().max_unroll,
                                  b_.target().scans_for_loops ? kMostTripsByChoice : kEnd);
    if (trips.constant().value_or(kEnd) > most)
      return too_many_trips(trips.constant().value_or(kEnd), most);
    const std::vector<Value*> results =
        has_batch_ ? scan_batch(*batch, *rows) : scan(operands_, *rows);
    return Replacements(results.begin(), results.end());
  }

 private:
  int64_t setting(std::string_view attribute, int64_t port) const {
    const Attribute* list = node_.find(attribute);
    const auto index = static_cast<size_t>(port - states_);
    return list && index < list->integers.size() ? list->integers[index] : 0;
  }

  /// The scanned inputs must agree on it, so any one of them tells.
  std::optional<int64_t> common_extent(Deciders& deciders, int64_t offset) const {
    for (int64_t i = std::ssize(operands_) - 1; i >= states_; --i) {
      const Value* operand = operands_[static_cast<size_t>(i)];
      const Shape shape = b_.facts(operand).shape.value_or(Shape{});
      const Result<size_t> axis =
          resolve_axis(setting("scan_input_axes", i) + offset, shape.size());
      if (axis && shape[*axis].constant()) return shape[*axis].offset;
      if (i == states_) axis ? deciders.of_extent(operand, *axis) : deciders.of_shape(operand);
    }
    return std::nullopt;
  }

  std::vector<Value*> scan(std::vector<Value*> operands, int64_t rows) {
    std::vector<std::vector<Value*>> scanned(body_.outputs.size());
    for (int64_t trip = 0; trip < rows; ++trip) {
      Replacements inputs(operands.begin(), operands.end());
      for (int64_t i = states_; i < std::ssize(inputs); ++i) {
        const bool is_backward =
            setting(has_batch_ ? "directions" : "scan_input_directions", i) != 0;
        Value*& row = inputs[static_cast<size_t>(i)].tensor;
        row = gather(b_, row, scalar_constant(b_, is_backward ? rows - 1 - trip : trip),
                     setting("scan_input_axes", i));
      }
      const Replacements outputs =
          walk_.rewrite_graph(b_, body_, std::move(inputs), GraphMode::kInline);
      for (size_t i = 0; i < outputs.size(); ++i) {
        Value* output = walk_.tensor(outputs[i], body_.outputs[i].value, node_);
        (static_cast<int64_t>(i) < states_ ? operands[i] : scanned[i].emplace_back()) = output;
      }
    }
    operands.resize(static_cast<size_t>(states_));
    for (int64_t i = states_; i < std::ssize(scanned); ++i) {
      std::vector<Value*>& parts = scanned[static_cast<size_t>(i)];
      if (setting("scan_output_directions", i) != 0) std::ranges::reverse(parts);
      operands.push_back(stack(b_, std::move(parts), setting("scan_output_axes", i)));
    }
    return operands;
  }

  std::vector<Value*> scan_batch(int64_t batch, int64_t rows) {
    std::vector<std::vector<Value*>> parts(body_.outputs.size());
    for (int64_t item = 0; item < batch; ++item) {
      std::vector<Value*> operands = operands_;
      for (Value*& operand : operands) operand = gather(b_, operand, scalar_constant(b_, item));
      const std::vector<Value*> results = scan(std::move(operands), rows);
      for (size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
    }
    std::vector<Value*> results;
    results.reserve(parts.size());
    for (std::vector<Value*>& part : parts) results.push_back(stack(b_, std::move(part), 0));
    return results;
  }

  Walk& walk_;
  Builder& b_;
  const Node& node_;
  const Graph& body_;
  bool has_batch_;
  std::vector<Value*> operands_;  // The states, then what is scanned.
  int64_t states_;
};

}  // namespace

Outcome unroll_scan(Walk& walk, Builder& b, const Node& node) {
  const bool has_scan = b.target().repertoire.has_operator("Scan");
  if (has_scan && b.target().loops) return Outcome::declined();
  ScanUnroller unroller(walk, b, node, *node.subgraph("body"));
  if (!unroller.is_well_formed()) return Outcome::declined();
  Result<Replacements> results = unroller.run();
  if (results) return Outcome::replaced(*std::move(results));
  refuse_if_speculating(walk, node);
  if (has_scan) return Outcome::declined();
  return Outcome::declined(not_unrolled(b, "this Scan", results.error()));
}

}  // namespace cleave::control
