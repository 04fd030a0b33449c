// An ONNX model as linked values and nodes. Weights, and whatever else the rewriter has no use
// for, stay behind as views of the file's bytes, which must outlive the model.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cleave/element_type.h"

namespace cleave::ir {

/// Encoded fields that go to the output as they came.
using OpaqueFields = std::vector<std::string_view>;

struct Graph;
struct Node;

struct StoredDim {
  std::optional<int64_t> value{};
  std::string name{};
  OpaqueFields opaque{};
};

struct StoredType {
  enum class Content { kUnknown, kTensor, kOther };

  bool is_optional = false;
  bool is_sequence = false;
  Content content = Content::kUnknown;  ///< What is inside the optional and the sequence.
  ElementType element = ElementType::kUndefined;
  std::optional<std::vector<StoredDim>> shape{};

  bool is_tensor() const { return content == Content::kTensor && !is_optional && !is_sequence; }
};

/// What the file says about an input, an output or an inner value.
struct Declaration {
  StoredType type{};
  std::string_view encoded_type{};  ///< Written in place of `type`, unless it is cleared.
  OpaqueFields opaque{};
};

struct ExternalData {
  std::string location;
  int64_t offset = 0;
  std::optional<int64_t> length{};
};

struct StoredTensor {
  std::string name{};
  ElementType type = ElementType::kUndefined;
  std::vector<int64_t> dims{};
  std::string_view encoded{};  ///< Empty for a tensor of our making.
  std::optional<ExternalData> external{};
  std::vector<const StoredTensor*>
      sparse_parts{};  ///< Values and indices, if the tensor is sparse.
  /// The contents of a tensor of our making, as in ONNX's raw_data. None means zeros.
  std::string bytes{};
  std::vector<std::string> strings{};  ///< The same for strings. None means empty ones.
};

/// A tensor's contents as in raw_data. Nothing for strings, types narrower than a byte, sparse
/// tensors, and external ones that are out of reach.
using TensorReader = std::function<std::optional<std::string>(const StoredTensor&)>;

struct Attribute {
  /// Numbered as ONNX's AttributeProto.AttributeType.
  enum class Kind {
    kUnknown = 0,
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kTensor = 4,
    kGraph = 5,
    kFloats = 6,
    kInts = 7,
    kStrings = 8,
    kTensors = 9,
    kGraphs = 10,
    kSparseTensor = 11,
    kSparseTensors = 12
  };

  std::string name;
  Kind kind = Kind::kUnknown;
  int64_t integer = 0;
  std::vector<int64_t> integers{};
  std::vector<float> reals{};  ///< Left empty when the list is long enough to be weights.
  std::string_view text{};
  std::vector<std::string_view> texts{};  ///< A list of strings.
  int64_t list_size = 0;                  ///< The length of a list of floats or strings.
  std::vector<const StoredTensor*> tensors{};
  std::vector<Graph*> graphs{};
  std::optional<StoredType> type{};
  std::string_view reference{};  ///< The attribute of the enclosing function that this stands for.
  /// Everything but the name, tensors and graphs. Empty for an attribute of our making.
  OpaqueFields opaque{};
};

struct Value {
  size_t id = 0;  ///< Dense within a model, for side tables.
  std::string name;
  bool name_is_hint = false;  ///< Set when `assign_names` is free to change the name.
  Graph* graph = nullptr;
  Node* producer = nullptr;
  const StoredTensor* initializer = nullptr;
  const Declaration* stored = nullptr;
  std::vector<Node*> readers;  ///< The nodes of `graph` that read or capture it, in order.
  bool is_output = false;
  /// An output of a Loop or If that `prune` may remove if it is unused.
  bool is_droppable = false;
  /// Made by the rewriter, or computed from such a value.
  bool follows_rewrite = false;
};

struct Node {
  std::string op;
  std::string domain;
  std::string overload;
  std::string name;
  bool name_is_hint = false;
  bool is_made = false;         ///< By the rewriter, as opposed to read or copied.
  std::vector<Value*> inputs;   ///< Null where an optional input is left out.
  std::vector<Value*> outputs;  ///< Null where an output is left blank.
  std::vector<const Attribute*> attributes;
  std::vector<Value*> captures;  ///< The outer values that its subgraphs read.
  Graph* graph = nullptr;
  bool keep_if_unused = false;
  const Node* source = nullptr;  ///< The node of the input model that it was made for, if any.
  OpaqueFields opaque;

  bool is_standard() const { return domain.empty() || domain == "ai.onnx"; }
  bool is(std::string_view standard_op) const { return op == standard_op && is_standard(); }
  /// "Conv", or "com.microsoft.Gelu".
  std::string qualified_op() const { return is_standard() ? op : domain + "." + op; }
  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  const Attribute* find(std::string_view attribute) const;
  std::optional<int64_t> integer(std::string_view attribute) const;
  const Graph* subgraph(std::string_view attribute) const;
  std::vector<Graph*> subgraphs() const;
};

struct Port {
  Value* value = nullptr;
  const Declaration* declaration = nullptr;
};

struct Initializer {
  Value* value = nullptr;
  bool keep_if_unused = false;
};

struct Graph {
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> annotations;  ///< ONNX's value_info.
  std::vector<Initializer> initializers;
  std::vector<Node*> nodes;  ///< In an order in which they can run.
  const Node* owner = nullptr;
  std::string role;  ///< The name of the attribute or function that holds it, if one does.
  OpaqueFields opaque;
};

/// Operator set versions by domain; the standard domain is "".
using Opsets = std::map<std::string, int64_t>;

struct Function {
  std::string domain;
  std::string overload;
  Graph* body = nullptr;  ///< Its name is the function's.
  std::vector<const Attribute*> defaults;
  Opsets opsets;
};

struct Model {
  Model() = default;
  Model(Model&&) noexcept = default;
  Model& operator=(Model&&) = default;

  int64_t ir_version = 0;
  std::string producer;
  Opsets opsets;
  Opsets added_opsets;  ///< Imports to write besides those in `opaque`.
  Graph* graph = nullptr;
  std::vector<Function> functions;
  std::vector<std::string> reserved_names;  ///< Mentioned in opaque fields, so never to be reused.
  std::vector<const StoredTensor*> training_tensors;  ///< The external ones of `training_info`.
  OpaqueFields opaque;

  // These own everything above. Nothing is freed before the model is.
  std::deque<Value> values;
  std::deque<Node> nodes;
  std::deque<Graph> graphs;
  std::deque<Attribute> attributes;
  std::deque<StoredTensor> tensors;
  std::deque<Declaration> declarations;

  Value* add_value(Graph& owner, std::string name);
  /// The version of the domain that the model imports, or 0.
  int64_t opset_of(const std::string& domain) const;
  int64_t standard_opset() const { return opset_of(""); }
};

/// Calls `visit` on each node of the graph and of its subgraphs.
void for_each_node(const Graph& graph, const std::function<void(Node&)>& visit);

/// "loop_1 > body > split_3": where a node, or its source, is in the input model. An unnamed node
/// goes by its output.
std::string path_of(const Node& node);

}  // namespace cleave::ir
