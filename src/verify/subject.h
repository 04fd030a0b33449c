#pragma once

#include <optional>

#include "onnx/document.h"
#include "verify/runtime.h"

namespace cleave::verification {

using namespace ir;

bool has_random_operators(const Model& model);

/// A model under test. Its random operators all start from one seed in every run.
class Subject {
 public:
  Subject(const Runtime& runtime, const onnx::Document& document)
      : runtime_(runtime), document_(document) {}

  /// Both throw a RuntimeError. `run` loads the model if need be.
  void load();
  Values run(const Values& inputs);

 private:
  const Runtime& runtime_;
  const onnx::Document& document_;
  bool is_random_ = has_random_operators(document_.model());
  std::optional<Runtime::Owned> session_;
};

}  // namespace cleave::verification
