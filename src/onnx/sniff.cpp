#include "onnx/sniff.h"

#include <fmt/format.h>

#include <algorithm>

namespace cleave::onnx {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
  std::string_view how;
};

constexpr std::string_view kExport = "export it with torch.onnx.export";
constexpr std::string_view kDownload = "download the file itself, not the page that shows it";
constexpr std::string_view kSaveBinary = "load it with the onnx package and save it as .onnx";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the model with `git lfs pull`"},
    {0, "<!DOCTYPE", "an HTML page", kDownload},
    {0, "<!doctype", "an HTML page", kDownload},
    {0, "<html", "an HTML page", kDownload},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint",
     "unpack it or, if it is a checkpoint, export it with torch.onnx.export"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kExport},
    {0, "\x1f\x8b", "compressed with gzip", "decompress it first"},
    {0, "GGUF", "a GGUF model", "use an ONNX export of the model"},
    {4, "ORTM", "in onnxruntime's .ort format", "use the .onnx file that it was converted from"},
    {8, "{\"", "a safetensors file", kExport},
    {0, "ir_version", "a model in text form", kSaveBinary},
    {0, "<\n", "a model in text form", kSaveBinary},
    {0, "{", "JSON", kSaveBinary},
};

}  // namespace

Diagnostic explain_unreadable(std::string_view bytes, Damage damage) {
  const std::string why = "Cleave reads ONNX models in their binary form";
  const std::string again = "export or download the model again";
  if (bytes.empty()) return {"file.empty", "the file is empty", why, again};

  const std::string_view unpadded = bytes.substr(
      std::min(bytes.substr(0, 64).find_first_not_of(" \t\r\n\xef\xbb\xbf"), bytes.size()));
  for (const Signature& signature : kSignatures) {
    const std::string_view start = signature.offset == 0 ? unpadded : bytes;
    if (start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes)) {
      return {"file.not-onnx", fmt::format("the file is {}", signature.what), why,
              std::string(signature.how)};
    }
  }
  const bool starts_like_a_model = bytes.starts_with("\x08"sv);  // The tag of ir_version.
  if (damage == Damage::kTruncated && starts_like_a_model) {
    return {"file.truncated", fmt::format("the model breaks off after {} bytes", bytes.size()),
            "the download or the export did not finish", again};
  }
  return {"file.not-onnx", "the file is not an ONNX model, or is damaged", why,
          "check the path, or " + again};
}

}  // namespace cleave::onnx
