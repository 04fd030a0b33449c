#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cleave/array.h"
#include "facts/dims.h"
#include "graph/model.h"

namespace cleave::facts {

using namespace ir;

/// The newest standard opset that any rule was written for.
constexpr int64_t kNewestOpset = 29;

/// What holds for a tensor in every run that computes it. Stored shapes of inner values and outputs
/// are never among it, since no runtime enforces them. Stored element types are enforced.
struct Facts {
  ElementType type = ElementType::kUndefined;
  std::optional<Shape> shape{};                ///< Absent if even the rank is unknown.
  std::optional<std::vector<Dim>> contents{};  ///< For short integer or bool scalars and lists.
  Level shape_level = 0;
  Level content_level = 0;
  const StoredTensor* constant = nullptr;  ///< If the model stores it.
  const Array* evaluated = nullptr;        ///< If it was computed, and `contents` could not be.

  std::optional<size_t> rank() const { return shape ? std::optional(shape->size()) : std::nullopt; }
  /// The content of a tensor with exactly one element.
  std::optional<Dim> scalar() const {
    return contents && contents->size() == 1 ? std::optional(contents->front()) : std::nullopt;
  }
};

bool is_static(const std::optional<Shape>& shape);

/// Exporters write "?", "-1" or "None" for any number of unrelated dimensions.
bool is_placeholder(const std::string& name);

/// Whether two runs of the node on the same inputs can differ.
bool is_random(const Node& node);

/// The inputs whose contents, and not only whose shapes, decide the shapes of the node's outputs.
std::span<const size_t> shaping_inputs(const Node& node, int64_t opset);
bool has_rule(const Node& node, int64_t opset);

/// How the shape inference that ONNX and onnxruntime run on loading a model treats a node that its
/// kernel can run.
enum class LoadCheck {
  kAgrees,
  kUnknown,    ///< There is no rule for the operator.
  kMisjudges,  ///< It may give an output other extents than the kernel does.
  kRejects,    ///< It refuses the inputs' shapes, if it can see them.
};

/// What a rule says about its node, besides the facts of the outputs.
struct Finding {
  std::optional<std::string> contradiction{};  ///< Why the node fails in every run, if it does.
  LoadCheck load_check = LoadCheck::kAgrees;
};

struct Site;

/// The most elements of an evaluated tensor: enough for shapes, and for tables of positions.
constexpr int64_t kMostForShapes = 1 << 10;
constexpr int64_t kMostForTables = 1 << 16;

/// The facts about each value of a model. Nodes are shown to it in an order in which they can run.
class Inference {
 public:
  explicit Inference(TensorReader reader, int64_t most_evaluated = kMostForShapes)
      : reader_(std::move(reader)), most_evaluated_(most_evaluated) {}

  Dims& dims() { return dims_; }
  const Facts& operator[](const Value* value);
  /// Records facts, after making their levels agree with their Dims.
  void set(const Value* value, Facts facts);

  /// The facts that a declared input or a constant gives. No two extents of inputs are equal.
  Facts of_input(const StoredType& type);
  Facts of_constant(const StoredTensor& tensor);

  /// Derives the outputs' facts for a node inside `depth` loops. `opset` is the version of the
  /// node's own domain. After a contradiction the outputs' shapes are unknown.
  Finding infer(const Node& node, int64_t opset, Level depth);

  /// The contents of an integer tensor, of any length, if they are constant.
  std::optional<std::vector<int64_t>> integers(const Value* value);
  std::optional<int64_t> integer(const Value* value);
  std::optional<std::vector<float>> reals(const Value* value);
  /// The contents of a value of any type, unless they are not known or are weights.
  std::optional<Array> array(const Value* value);
  std::optional<Array> decoded(const StoredTensor& tensor) const;
  /// Whether the value is the same in every run because it is stored, or was worked out.
  bool is_known(const Value* value);

  /// What holds for a value that is one of two, picked by something that varies at `choice`.
  Facts either(const Facts& a, const Facts& b, Level choice);
  /// The same facts, seen from outside the loop at `loop`.
  Facts after_loop(const Facts& facts, Level loop);

 private:
  /// Adds the outputs' contents to what the node's rule has found, if they can be computed.
  void evaluate(Site& site);

  TensorReader reader_;
  int64_t most_evaluated_;
  int64_t credit_ = 32 * kMostForTables;  // Elements that evaluation may still read and write.
  std::deque<Array> arrays_;
  Dims dims_;
  std::deque<Facts> facts_;  // By value id.
};

}  // namespace cleave::facts
