#include "onnx/outline.h"

#include "onnx/schema.h"
#include "onnx/wire.h"

namespace cleave::onnx {
namespace {

struct Nesting {
  Part outer;
  uint32_t field;
  Part inner;
};

constexpr Nesting kNestings[] = {
    {Part::kModel, model_field::kGraph, Part::kGraph},
    {Part::kModel, model_field::kTraining, Part::kTraining},
    {Part::kModel, model_field::kFunction, Part::kFunction},
    {Part::kTraining, training_field::kInitialization, Part::kGraph},
    {Part::kTraining, training_field::kAlgorithm, Part::kGraph},
    {Part::kFunction, function_field::kNode, Part::kNode},
    {Part::kFunction, function_field::kDefault, Part::kAttribute},
    {Part::kGraph, graph_field::kNode, Part::kNode},
    {Part::kGraph, graph_field::kInitializer, Part::kTensor},
    {Part::kGraph, graph_field::kSparseInitializer, Part::kSparseTensor},
    {Part::kNode, node_field::kAttribute, Part::kAttribute},
    {Part::kAttribute, attribute_field::kTensor, Part::kTensor},
    {Part::kAttribute, attribute_field::kTensors, Part::kTensor},
    {Part::kAttribute, attribute_field::kGraph, Part::kGraph},
    {Part::kAttribute, attribute_field::kGraphs, Part::kGraph},
    {Part::kAttribute, attribute_field::kSparseTensor, Part::kSparseTensor},
    {Part::kAttribute, attribute_field::kSparseTensors, Part::kSparseTensor},
    {Part::kSparseTensor, sparse_field::kValues, Part::kTensor},
    {Part::kSparseTensor, sparse_field::kIndices, Part::kTensor},
};

}  // namespace

std::optional<Part> part_in(Part outer, uint32_t field) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.outer == outer && nesting.field == field) return nesting.inner;
  }
  return std::nullopt;
}

bool for_each_tensor(std::string_view encoded, Part part,
                     const std::function<void(std::string_view)>& visit, int depth) try {
  if (part == Part::kTensor) {
    visit(encoded);
    return true;
  }
  if (depth > kMaxDepth) return false;
  bool is_whole = true;
  for (FieldReader field(encoded); field.next();) {
    const std::optional<Part> inner = part_in(part, field.number());
    if (inner && !for_each_tensor(field.bytes(), *inner, visit, depth + 1)) is_whole = false;
  }
  return is_whole;
} catch (const protozero::exception&) {
  return false;
}

}  // namespace cleave::onnx
