// Any bytes are refused with a reason, or are a model that survives being written and read again.
#include "base/refusal.h"
#include "fuzzing.h"
#include "onnx/document.h"

namespace cleave::fuzz {
namespace {

std::string rewrite(onnx::Document& document) {
  document.mark_changed();
  return document.serialize();
}

void check_reading(std::string_view bytes) {
  std::string written;
  size_t nodes = 0;
  try {
    onnx::Document document(bytes);
    for (const ir::StoredTensor& tensor : document.model().tensors) document.read_numbers(tensor);
    written = rewrite(document);
    nodes = document.model().nodes.size();
  } catch (const Refusal& refusal) {
    return require_explained(refusal.diagnostic);
  }
  onnx::Document again{std::string_view(written)};
  require(again.model().nodes.size() == nodes, "writing keeps every node");
  require(rewrite(again) == written, "writing a second time changes nothing");
}

}  // namespace
}  // namespace cleave::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cleave::fuzz::check_reading({reinterpret_cast<const char*>(data), size});
  return 0;
}
