// onnxruntime, loaded at run time. It is never unloaded, so use it in a child process.
#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>

#include "verify/ort_api.h"
#include "verify/values.h"

namespace cleave::verification {

/// onnxruntime's own message about a model that it cannot load or run.
struct RuntimeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Runtime {
 public:
  using Owned = std::unique_ptr<void, void (*)(ort::Handle)>;

  /// Throws a Refusal if the library cannot be used.
  explicit Runtime(const std::filesystem::path& library);

  const std::string& version() const { return version_; }
  /// A session that runs the model as it is written. External weights are found from "/".
  Owned load(std::string_view model) const;
  Values run(const Owned& session, const Values& inputs, const std::vector<Port>& outputs) const;

 private:
  template <typename Signature>
  Signature* function(ort::Entry<Signature> entry) const {
    return reinterpret_cast<Signature*>(api_[entry.place]);
  }
  template <typename Signature, typename... Arguments>
  void call(ort::Entry<Signature> entry, Arguments... arguments) const;
  /// Calls a function whose last argument receives a T.
  template <typename T, typename Signature, typename... Arguments>
  T get(ort::Entry<Signature> entry, Arguments... arguments) const;

  Owned own_value(ort::Handle value) const { return {value, function(ort::kReleaseValue)}; }
  Owned to_value(const Array& array) const;
  Owned to_value(const Datum& datum) const;
  Array to_array(ort::Handle tensor) const;
  void append_arrays(ort::Handle value, std::vector<Array>& arrays) const;

  void* const* api_ = nullptr;
  std::string version_;
  ort::Handle environment_ = nullptr;
  ort::Handle allocator_ = nullptr;
};

}  // namespace cleave::verification
