// The rewriter: turns an ONNX model into one without sequences that gives the same results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cleave/array.h"
#include "cleave/report.h"
#include "cleave/result.h"

namespace cleave {

/// What keepdims=0 means beside a scalar `split` of 1, where the spec and onnxruntime disagree.
enum class Keepdims {
  kByProducer,   ///< As onnxruntime for PyTorch's exports; in other models such a node stays.
  kSpec,         ///< The axis is kept.
  kOnnxruntime,  ///< The axis is dropped.
};

/// A .npy file, or numbers of any type that the input's own type can hold. Numbers of rank 0 or 1
/// take the input's shape.
using InputValue = std::variant<std::filesystem::path, Array>;

struct LowerOptions {
  std::string target = "onnx";               ///< A name from `targets()`.
  bool flatten_io = false;                   ///< Replaces list inputs and outputs with tensors.
  std::map<std::string, int64_t> lengths{};  ///< Lengths of list inputs and outputs, by name.
  std::map<std::string, int64_t> dims{};     ///< Extents for symbolic dimensions of the inputs.
  Keepdims keepdims = Keepdims::kByProducer;
  int64_t max_unroll = 256;  ///< The most trips of a loop that is unrolled to meet the target.
  /// If the input's files have up to this many bytes together, they are read at once, and the
  /// result no longer depends on them.
  size_t held_bytes = 0;
  /// Called often while the model is read and lowered. Like a Progress, it may throw to stop.
  std::function<void()> heartbeat{};
  /// Whole shapes by the name of their input, or of a flattened list's element: "images.0".
  std::map<std::string, std::vector<int64_t>> shapes{};
  /// Inputs that become constants, and leave the interface.
  std::map<std::string, InputValue> values{};
  bool rest = false;  ///< Moves what the target cannot run into a second model.
};

/// Told how much of a long job is done. What it throws reaches the caller, and nothing is written.
using Progress = std::function<void(int64_t done, int64_t total)>;

namespace onnx {
class Document;
class Source;
}  // namespace onnx

/// A lowered model. Large weights stay in the input's files until they are needed. If one of those
/// has changed by then, the code is "file.changed".
class Lowered {
 public:
  Lowered(std::shared_ptr<const onnx::Document> document, Report report,
          std::shared_ptr<const onnx::Document> rest = nullptr)
      : document_(std::move(document)), rest_(std::move(rest)), report_(std::move(report)) {}

  const Report& report() const { return report_; }
  /// For the rest of the library; the type is not public.
  const onnx::Document& document() const { return *document_; }
  /// Replaces the file atomically; it may be the input. External weights are copied along when the
  /// path is in another folder. `progress` counts bytes.
  Status save(const std::filesystem::path& path, const Progress& progress = {}) const;
  /// The model to run after this one, if `LowerOptions::rest` asked for it. Its report is empty.
  std::optional<Lowered> rest() const;
  /// Writes both models as `save` would, or neither.
  Status save_with_rest(const std::filesystem::path& path, const std::filesystem::path& rest_path,
                        const Progress& progress = {}) const;
  /// The model's bytes. External weights keep the locations that they have in the input.
  /// Throws a std::exception if it needs a file that has changed.
  std::string serialize() const;

 private:
  std::shared_ptr<const onnx::Document> document_;
  std::shared_ptr<const onnx::Document> rest_;
  Report report_;
};

/// Lowers all that can be lowered; the report lists what remains. Refuses an invalid model.
Result<Lowered> lower_file(const std::filesystem::path& path, const LowerOptions& options = {});
/// The same for a serialized model, which is copied.
Result<Lowered> lower_bytes(std::string_view bytes, const LowerOptions& options = {});
/// The same for other storage. For the library's own front ends; the type is not public.
Result<Lowered> lower_source(onnx::Source&& source, const LowerOptions& options = {});

}  // namespace cleave
