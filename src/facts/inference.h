#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "facts/dims.h"
#include "graph/model.h"

namespace cleave {

/// What holds for a tensor in every run that computes it.
struct Facts {
  ElementType type = ElementType::kUndefined;
  std::optional<Shape> shape{};                ///< Absent if even the rank is unknown.
  std::optional<std::vector<Dim>> contents{};  ///< For short integer or bool scalars and lists.
  Level shape_level = 0;
  Level content_level = 0;
  const Tensor* constant = nullptr;
  /// Stored shapes were wrong on the way here, so those that follow are not worth reading.
  bool follows_bad_hint = false;

  std::optional<size_t> rank() const { return shape ? std::optional(shape->size()) : std::nullopt; }
  /// The content of a tensor with exactly one element.
  std::optional<Dim> scalar() const {
    return contents && contents->size() == 1 ? std::optional(contents->front()) : std::nullopt;
  }
};

/// Exporters write "?", "-1" or "None" for any number of unrelated dimensions.
bool is_placeholder(const std::string& name);

/// Whether two runs of the node on the same inputs can differ.
bool is_random(const Node& node);

/// The facts about each value of a model. Nodes are shown to it in an order in which they can run.
class Inference {
 public:
  explicit Inference(TensorReader reader) : reader_(std::move(reader)) {}

  Dims& dims() { return dims_; }
  const Facts& operator[](const Value* value);
  /// Records facts, after making their levels agree with their Dims.
  void set(const Value* value, Facts facts);

  /// The facts that a declared input or a constant gives.
  Facts of_input(const StoredType& type);
  Facts of_constant(const Tensor& tensor);

  /// Derives the outputs' facts for a node inside `depth` loops. If the inputs' facts prove that
  /// the node cannot run, says why, and leaves the outputs' shapes unknown.
  std::optional<std::string> infer(const Node& node, int64_t opset, Level depth);
  /// Gives each output only what its stored type suggests.
  void infer_from_hints(const Node& node, Level depth);

  /// The contents of an integer tensor, of any length, if they are constant.
  std::optional<std::vector<int64_t>> integers(const Value* value);
  std::optional<int64_t> integer(const Value* value);
  std::optional<std::vector<float>> reals(const Value* value);

  /// What holds for a value that is one of two, picked by something that varies at `choice`.
  Facts either(const Facts& a, const Facts& b, Level choice);
  /// The same facts, seen from outside the loop at `loop`.
  Facts after_loop(const Facts& facts, Level loop);

 private:
  bool follows_bad_hint(const Node& node);
  void apply_hint(const Node& node, const Value& output, Facts& facts, bool wants_shape);

  TensorReader reader_;
  Dims dims_;
  std::deque<Facts> facts_;  // By value id.
};

}  // namespace cleave
