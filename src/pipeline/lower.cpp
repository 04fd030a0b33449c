#include "cleave/lower.h"

#include "base/refusal.h"
#include "onnx/document.h"
#include "onnx/file_sink.h"
#include "onnx/file_source.h"
#include "onnx/memory_storage.h"
#include "onnx/training.h"
#include "pipeline/pipeline.h"

namespace cleave {
namespace {

Lowered lower_document(onnx::Source&& source, const LowerOptions& options) {
  auto document = std::make_shared<onnx::Document>(
      std::move(source), onnx::ReadOptions{options.held_bytes, options.heartbeat});
  const ir::TensorReader reader = [&](const ir::StoredTensor& tensor) {
    return document->read_numbers(tensor);
  };
  pipeline::Lowering outcome = pipeline::run(document->model(), reader, options);
  if (outcome.is_changed) document->mark_changed();
  if (!outcome.rest) return {std::move(document), std::move(outcome.report)};
  onnx::drop_training(*outcome.rest);
  if (outcome.report.rest->is_cut) {
    document->mark_as_part();
    if (onnx::drop_training(document->model())) {
      outcome.report.notes.push_back({"note.training-dropped", "neither model has `training_info`",
                                      "it continues the whole graph, which is now cut in two",
                                      "train with the original"});
    }
  }
  auto rest = std::make_shared<onnx::Document>(document, *std::move(outcome.rest));
  return {std::move(document), std::move(outcome.report), std::move(rest)};
}

}  // namespace

Result<Lowered> lower_file(const std::filesystem::path& path, const LowerOptions& options) {
  return catch_refusal<Result<Lowered>>(
      path, [&] { return lower_document(onnx::FileSource(path), options); });
}

Result<Lowered> lower_bytes(std::string_view bytes, const LowerOptions& options) {
  return catch_refusal<Result<Lowered>>({}, [&] {
    const auto copy = std::make_shared<onnx::MemoryBlob>(std::string(bytes));
    return lower_document(onnx::MemorySource(copy), options);
  });
}

Result<Lowered> lower_source(onnx::Source&& source, const LowerOptions& options) {
  return catch_refusal<Result<Lowered>>({},
                                        [&] { return lower_document(std::move(source), options); });
}

Status Lowered::save(const std::filesystem::path& path, const Progress& progress) const {
  return catch_refusal<Status>(path, [&] {
    onnx::FileSink sink(path);
    document_->save(sink, progress);
    return Status();
  });
}

std::optional<Lowered> Lowered::rest() const {
  return rest_ ? std::optional(Lowered(rest_, {})) : std::nullopt;
}

Status Lowered::save_with_rest(const std::filesystem::path& path,
                               const std::filesystem::path& rest_path,
                               const Progress& progress) const {
  if (!rest_) {
    return Diagnostic{"option.rest", "the model has no rest", "it was lowered without that option",
                      "set LowerOptions::rest, or call save"};
  }
  return catch_refusal<Status>(path, [&] {
    onnx::FileSink::save_both(
        path, [&](onnx::Sink& sink) { document_->save(sink, progress); },  //
        rest_path, [&](onnx::Sink& sink) { rest_->save(sink, progress); });
    return Status();
  });
}

std::string Lowered::serialize() const { return document_->serialize(); }

}  // namespace cleave
