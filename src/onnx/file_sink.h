#pragma once

#include <initializer_list>
#include <set>

#include "onnx/storage.h"
#include "os/output_file.h"

namespace cleave::onnx {

/// Replaces a file atomically, or writes to a stream.
///
/// In another folder than the input's, external weights go to a file whose name is free or that
/// already holds just those bytes, so no other model loses its weights. The file that was written
/// like this for the replaced model is removed once no model in the folder refers to it.
class FileSink final : public Sink {
 public:
  explicit FileSink(std::filesystem::path path) : path_(std::move(path)) {}

  using Save = std::function<void(Sink&)>;
  /// Replaces two files, or neither. Both are on the disk before either takes its name.
  static void save_both(const std::filesystem::path& path, const Save& save,
                        const std::filesystem::path& other_path, const Save& save_other);

  bool open(const Blob& model, const BlobsByLocation& weights) override;
  std::string put_weights(const Content& weights) override;
  void put_model(const Content& model) override;

 private:
  /// Whether the other sink of a pair is about to write this file.
  bool is_partners(const std::filesystem::path& file) const;
  /// Gives the staged files of all the sinks their names.
  static void commit(std::initializer_list<FileSink*> sinks);

  std::filesystem::path path_;
  const FileSink* partner_ = nullptr;
  std::optional<os::OutputFile> model_;
  std::optional<os::OutputFile> weights_;
  /// The most that the inputs allow.
  std::filesystem::perms model_permissions_ = std::filesystem::perms::all;
  std::filesystem::perms weights_permissions_ = std::filesystem::perms::all;
  std::set<std::filesystem::path> input_weights_;
};

}  // namespace cleave::onnx
