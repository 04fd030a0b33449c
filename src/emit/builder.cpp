#include "emit/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "arrays/numbers.h"

namespace cleave::emit {
namespace {

/// Whether a tensor is of our making, and cheap to compare and to copy.
bool is_light(const StoredTensor& tensor) {
  constexpr size_t kMostBytes = 1 << 16;
  return tensor.encoded.empty() && tensor.strings.empty() && tensor.bytes.size() <= kMostBytes;
}

}  // namespace

Builder::Builder(Workspace& workspace, Graph* graph)
    : workspace_(workspace), graph_(graph ? *graph : workspace.model.graphs.emplace_back()) {
  for (const Node* node : graph_.nodes) note_constant(*node);
}

Builder::Builder(Builder& parent, Nesting nesting, Graph* graph)
    : Builder(parent.workspace_, graph) {
  parent_ = &parent;
  depth_ = parent.depth_ + (nesting == Nesting::kLoop ? 1 : 0);
}

Value* Builder::new_value(std::string_view role) {
  const Node* source = workspace_.source;
  const Value* named = source && !source->outputs.empty() ? source->outputs.front() : nullptr;
  Value* value = workspace_.model.add_value(
      graph_, named ? fmt::format("{}/{}", named->name, role) : std::string(role));
  value->name_is_hint = true;
  value->follows_rewrite = true;
  return value;
}

Node Builder::new_node(std::string_view op, std::vector<Value*> inputs,
                       const std::vector<IntAttribute>& attributes) {
  Node node{
      .op = std::string(op), .name_is_hint = true, .is_made = true, .inputs = std::move(inputs)};
  if (workspace_.source && !workspace_.source->name.empty()) {
    node.name = fmt::format("{}/{}", workspace_.source->name, op);
  }
  for (const IntAttribute& given : attributes) {
    Attribute& attribute = workspace_.model.attributes.emplace_back();
    attribute.name = given.name;
    attribute.kind = given.is_list ? Attribute::Kind::kInts : Attribute::Kind::kInt;
    if (given.is_list) {
      attribute.integers = given.integers;
    } else {
      attribute.integer = given.integers.front();
    }
    node.attributes.push_back(&attribute);
  }
  return node;
}

Node& Builder::append(Node node) {
  // Attempts that are undone take time and memory too.
  constexpr size_t kMostAttempts = 4;
  if (++workspace_.tally.nodes > workspace_.node_limit ||
      workspace_.model.nodes.size() / kMostAttempts > workspace_.node_limit) {
    throw Refusal({"limit.nodes",
                   fmt::format("lowering would make more than {} nodes", workspace_.node_limit),
                   "the model's functions or loops multiply out far beyond its own size",
                   "simplify how they nest"});
  }
  Node& added = workspace_.model.nodes.emplace_back(std::move(node));
  added.graph = &graph_;
  added.source = workspace_.source;
  graph_.nodes.push_back(&added);
  for (Value* output : added.outputs) {
    if (output) output->producer = &added;
  }
  return added;
}

void Builder::put_back(Node& node) {
  graph_.nodes.push_back(&node);
  note_constant(node);
}

void Builder::describe(Value* value, Facts facts) {
  workspace_.facts.set(value, std::move(facts));
  note_origins(value);
}

Finding Builder::infer(const Node& node) {
  int64_t version = node.is_standard() ? opset() : workspace_.model.opset_of(node.domain);
  if (node.is_made) version = std::min(version, kNewestOpset);
  Finding finding = workspace_.facts.infer(node, version, depth_);
  if (finding.load_check != LoadCheck::kAgrees) {
    workspace_.load_checks.emplace(&node, finding.load_check);
  }
  for (Value* output : node.outputs) {
    if (output) note_origins(output);
  }
  return finding;
}

Value* Builder::assume(Value* value, const Shape& shape) {
  Facts known = facts(value);
  if (value->graph != &graph_ || !value->name_is_hint) return value;
  if (known.rank() != shape.size()) known.shape = shape;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!(*known.shape)[i].constant()) (*known.shape)[i] = shape[i];
  }
  if (known.shape != facts(value).shape) ++workspace_.assumptions;
  describe(value, std::move(known));
  return value;
}

void Builder::note_origins(Value* value) {
  const auto note = [&](const std::optional<std::vector<Dim>>& list, bool is_content) {
    for (int64_t i = 0; list && i < std::ssize(*list); ++i) {
      const Dim dim = (*list)[static_cast<size_t>(i)];
      if (!dim.constant() &&
          origins_.try_emplace(dim.sum, Origin{value, i, is_content, dim.offset}).second) {
        origin_order_.push_back(dim.sum);
      }
    }
  };
  const Facts& known = facts(value);
  note(known.shape, false);
  if (known.type == ElementType::kInt64) note(known.contents, true);
}

const Builder::Origin* Builder::origin_of(Dim dim) const {
  if (const Origin* outer = parent_ ? parent_->origin_of(dim) : nullptr) return outer;
  const auto found = origins_.find(dim.sum);
  return found == origins_.end() ? nullptr : &found->second;
}

Value* Builder::twin_of(const Node& node) const {
  if (node.outputs.size() != 1 || !is_made_constant(node.outputs[0])) return nullptr;
  const StoredTensor& tensor = *facts(node.outputs[0]).constant;
  const auto found = constants_.find({tensor.type, tensor.dims, tensor.bytes});
  return found == constants_.end() ? nullptr : found->second;
}

void Builder::note_constant(const Node& node) {
  if (node.outputs.size() != 1 || !is_made_constant(node.outputs[0])) return;
  const StoredTensor& tensor = *facts(node.outputs[0]).constant;
  constants_.try_emplace({tensor.type, tensor.dims, tensor.bytes}, node.outputs[0]);
}

bool Builder::is_made_constant(const Value* value) const {
  const StoredTensor* tensor = facts(value).constant;
  return tensor && is_light(*tensor) && value->producer && value->producer->is("Constant");
}

Value* Builder::localize(Value* value) {
  if (!value || value->graph == &graph_ || !is_made_constant(value)) return value;
  const StoredTensor& tensor = *facts(value).constant;
  return constant(Array{tensor.type, tensor.dims, tensor.bytes});
}

Value* Builder::constant(ElementType type, std::vector<int64_t> dims,
                         const std::vector<int64_t>& contents) {
  return constant(Array{type, std::move(dims), bytes_as(type, contents)});
}

Value* Builder::constant(Array contents) {
  auto& [type, dims, bytes, strings] = contents;
  if (bytes.find_first_not_of('\0') == std::string::npos) bytes.clear();
  Value*& value = constants_[{type, dims, bytes}];
  if (value && type != ElementType::kUndefined) return value;
  return value = constant(workspace_.model.tensors.emplace_back(
             StoredTensor{.type = type, .dims = std::move(dims), .bytes = std::move(bytes)}));
}

Value* Builder::constant(const StoredTensor& tensor) {
  Value*& value = tensors_[&tensor];
  if (value) return value;
  if (opset() < since::kIntegerConstant) value = constant_before_opset_9(tensor);
  if (value) return value;
  value = new_value("constant");
  const bool is_sparse = !tensor.sparse_parts.empty();
  Node node = new_node("Constant", {});
  node.outputs = {value};
  node.attributes = {&workspace_.model.attributes.emplace_back(
      Attribute{.name = is_sparse ? "sparse_value" : "value",
                .kind = is_sparse ? Attribute::Kind::kSparseTensor : Attribute::Kind::kTensor,
                .tensors = {&tensor}})};
  infer(append(std::move(node)));
  return value;
}

/// Constant then gives floats alone. Null if it is the right spelling all the same.
Value* Builder::constant_before_opset_9(const StoredTensor& tensor) {
  using enum ElementType;
  if (tensor.type == kFloat16 || tensor.type == kFloat32 || tensor.type == kFloat64) return nullptr;
  Value* value = nullptr;
  if (tensor.encoded.empty()) {
    std::vector<int64_t> integers;
    if (!tensor.bytes.empty()) {
      const Array contents{tensor.type, tensor.dims, tensor.bytes};
      for (size_t i = 0, size = contents.size(); i < size; ++i) {
        integers.push_back(static_cast<int64_t>(real_value(contents, i).value_or(0)));
      }
    }
    Value* reals = constant(kFloat64, tensor.dims, integers);
    value = unshared_op("Cast", {reals}, {{"to", static_cast<int64_t>(tensor.type)}});
  } else if (workspace_.model.ir_version >= 4) {
    value = new_value("constant");
    value->initializer = &tensor;
    graph_.initializers.push_back({value});
  }
  if (value) describe(value, facts().of_constant(tensor));
  return value;
}

std::vector<Value*> Builder::op_with_outputs(std::string_view op, std::vector<Value*> inputs,
                                             const std::vector<IntAttribute>& attributes,
                                             size_t outputs) {
  for (Value*& input : inputs) input = localize(input);
  Node node = new_node(op, std::move(inputs), attributes);
  for (size_t i = 0; i < outputs; ++i) {
    node.outputs.push_back(new_value(outputs == 1 ? std::string(op) : std::to_string(i)));
  }
  const Node& added = append(std::move(node));
  if (const std::optional<std::string> contradiction = infer(added).contradiction) {
    throw CertainFailure({"sequence.shape-mismatch",
                          fmt::format("the elements do not fit together ({})", *contradiction),
                          "the node fails in every run",
                          "check the axis and the elements' shapes"});
  }
  return added.outputs;
}

Value* Builder::op(std::string_view op, std::vector<Value*> inputs,
                   const std::vector<IntAttribute>& attributes) {
  for (Value*& input : inputs) input = localize(input);
  OpKey key{op, inputs, attributes};
  for (const Builder* scope = this; scope; scope = scope->parent_) {
    if (const auto found = scope->shared_.find(key); found != scope->shared_.end()) {
      return found->second;
    }
  }
  Value* result = unshared_op(op, std::move(inputs), attributes);
  if (Value* folded = fold(result)) result = folded;
  shared_order_.push_back(shared_.emplace(std::move(key), result).first);
  return result;
}

Value* Builder::unshared_op(std::string_view op, std::vector<Value*> inputs,
                            const std::vector<IntAttribute>& attributes) {
  return op_with_outputs(op, std::move(inputs), attributes, 1).front();
}

Value* Builder::fold(const Value* value) {
  // As much as the longest list of extents takes. A Constant takes no more room as a tensor.
  constexpr size_t kMostBytes = 2048;
  const Facts& known = facts(value);
  if (known.evaluated) {
    const bool is_stored = value->producer && value->producer->is("Constant");
    if (target().shape_arithmetic || (known.evaluated->bytes.size() > kMostBytes && !is_stored)) {
      return nullptr;
    }
  } else if (!is_static(known.contents)) {
    return nullptr;
  }
  if (opset() < since::kIntegerConstant && known.type != ElementType::kFloat32) {
    const std::optional<std::vector<int64_t>> integers = facts().integers(value);
    if (!integers || !std::ranges::all_of(*integers, is_exact_in_float64)) return nullptr;
  }
  return constant(*facts().array(value));
}

Value* Builder::add_output(Value* value) {
  value = localize(value);
  const bool is_passed_through = !value->producer && value->follows_rewrite;
  if (value->graph != &graph_ || value->is_output || is_passed_through) {
    value = unshared_op("Identity", {value});
  }
  value->is_output = true;
  return value;
}

Builder& Builder::outermost(const std::vector<Value*>& values) {
  const auto is_here = [&](const Value* value) {
    return value->graph == &graph_ && !is_made_constant(value);
  };
  return !parent_ || std::ranges::any_of(values, is_here) ? *this : parent_->outermost(values);
}

}  // namespace cleave::emit
