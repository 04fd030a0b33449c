#include "verify/onnxruntime.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "base/refusal.h"
#include "os/library.h"
#include "os/process.h"
#include "verify/ort_api.h"

namespace cleave::verification {
namespace {

using ort::Handle;

/// onnxruntime's own message about a model that it cannot load or run.
struct RuntimeError : std::runtime_error {
  using std::runtime_error::runtime_error;

  Diagnostic failure() const { return {"engine.fails", what()}; }
};

class Runtime : public Engine {
 public:
  using Owned = std::unique_ptr<void, void (*)(Handle)>;

  explicit Runtime(const std::filesystem::path& library);

  std::string name() const override { return "onnxruntime"; }
  std::string version() const override { return version_; }
  Result<std::unique_ptr<Session>> load(std::string_view model, bool optimizes) override;
  Values run(Handle session, const Values& inputs, const std::vector<std::string>& outputs) const;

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

  Owned own_value(Handle value) const { return {value, function(ort::kReleaseValue)}; }
  Owned to_value(const Array& array) const;
  Owned to_value(const Datum& datum) const;
  Array to_array(Handle tensor) const;
  void append_arrays(Handle value, std::vector<Array>& arrays) const;

  void* const* api_ = nullptr;
  std::string version_;
  Handle environment_ = nullptr;
  Handle allocator_ = nullptr;
};

class RuntimeSession : public Session {
 public:
  RuntimeSession(const Runtime& runtime, Runtime::Owned session)
      : runtime_(runtime), session_(std::move(session)) {}

  Result<Values> run(const Values& inputs, const std::vector<std::string>& outputs,
                     std::chrono::seconds /*patience*/) override try {
    return runtime_.run(session_.get(), inputs, outputs);
  } catch (const RuntimeError& error) {
    return error.failure();
  }

 private:
  const Runtime& runtime_;
  Runtime::Owned session_;
};

[[noreturn]] void refuse(std::string what, std::string why) {
  throw Refusal(
      {"verify.no-onnxruntime", std::move(what), std::move(why),
       "run `pip install --upgrade onnxruntime`, or name its library with --onnxruntime"});
}

const ort::ApiBase& load_api(const std::filesystem::path& library) {
  try {
    void* entry = os::load_function(library, "OrtGetApiBase");
    return *reinterpret_cast<const ort::ApiBase* (*)()>(entry)();
  } catch (const os::LoadError& error) {
    refuse("onnxruntime, which runs the models, cannot be loaded", error.what());
  }
}

template <typename Range, typename Projection>
auto pointers_to(const Range& range, const Projection& projection) {
  std::vector<decltype(projection(*range.begin()))> pointers(range.size());
  std::ranges::transform(range, pointers.begin(), projection);
  return pointers;
}

Handle handle_of(const Runtime::Owned& owned) { return owned.get(); }

template <typename Signature, typename... Arguments>
void Runtime::call(ort::Entry<Signature> entry, Arguments... arguments) const {
  const ort::Status status = function(entry)(arguments...);
  if (!status) return;
  std::string message = function(ort::kGetErrorMessage)(status);
  function(ort::kReleaseStatus)(status);
  std::ranges::replace(message, '\n', ' ');
  throw RuntimeError(message.erase(message.find_last_not_of(' ') + 1));
}

template <typename T, typename Signature, typename... Arguments>
T Runtime::get(ort::Entry<Signature> entry, Arguments... arguments) const {
  T result{};
  call(entry, arguments..., &result);
  return result;
}

Runtime::Runtime(const std::filesystem::path& library) {
  // Checking a model is no occasion to report on it.
  os::set_variable("ORT_DISABLE_TELEMETRY", "1");
  const ort::ApiBase& base = load_api(library);
  version_ = base.get_version();
  api_ = base.get_api(ort::kApiVersion);
  if (!api_) {
    refuse(fmt::format("onnxruntime {} is too old", version_),
           fmt::format("verification needs 1.{} or later", ort::kApiVersion));
  }
  environment_ = get<Handle>(ort::kCreateEnv, ort::kLogOnlyFatal, "cleave");
  call(ort::kDisableTelemetryEvents, environment_);  // For Windows, which traces events.
  allocator_ = get<Handle>(ort::kGetAllocatorWithDefaultOptions);
}

Result<std::unique_ptr<Session>> Runtime::load(std::string_view model, bool optimizes) try {
  const Owned options(get<Handle>(ort::kCreateSessionOptions),
                      function(ort::kReleaseSessionOptions));
  if (!optimizes) {
    // Fusing and repacking depend on the nodes around an operator, and change how it rounds.
    call(ort::kSetSessionGraphOptimizationLevel, options.get(), ort::kNoOptimization);
    call(ort::kAddSessionConfigEntry, options.get(), "session.disable_prepacking", "1");
  }
  call(ort::kAddSessionConfigEntry, options.get(),
       "session.model_external_initializers_file_folder_path",
       std::filesystem::absolute("/").string().c_str());  // On Windows it needs the drive.
  call(ort::kAddSessionConfigEntry, options.get(), "session.intra_op.allow_spinning", "0");
  call(ort::kSetIntraOpNumThreads, options.get(),
       std::min(static_cast<int>(std::thread::hardware_concurrency()), 8));
  call(ort::kDisableCpuMemArena, options.get());
  Owned session(get<Handle>(ort::kCreateSessionFromArray, environment_, model.data(), model.size(),
                            options.get()),
                function(ort::kReleaseSession));
  return {std::make_unique<RuntimeSession>(*this, std::move(session))};
} catch (const RuntimeError& error) {
  return error.failure();
}

Runtime::Owned Runtime::to_value(const Array& array) const {
  Owned value = own_value(get<Handle>(ort::kCreateTensorAsOrtValue, allocator_, array.shape.data(),
                                      array.shape.size(), static_cast<int>(array.type)));
  if (array.type == ElementType::kString) {
    const auto texts = pointers_to(array.strings, [](auto& text) { return text.c_str(); });
    call(ort::kFillStringTensor, value.get(), texts.data(), texts.size());
  } else {
    std::ranges::copy(array.bytes,
                      static_cast<char*>(get<void*>(ort::kGetTensorMutableData, value.get())));
  }
  return value;
}

Runtime::Owned Runtime::to_value(const Datum& datum) const {
  if (datum.kind == Datum::Kind::kTensor) return to_value(datum.items[0]);
  std::vector<Owned> items;
  items.reserve(datum.items.size());
  for (const Array& item : datum.items) items.push_back(to_value(item));
  return own_value(get<Handle>(ort::kCreateValue, pointers_to(items, handle_of).data(),
                               items.size(), ort::kSequenceType));
}

Array Runtime::to_array(Handle tensor) const {
  const Owned info(get<Handle>(ort::kGetTensorTypeAndShape, tensor),
                   function(ort::kReleaseTensorTypeAndShapeInfo));
  std::vector<int64_t> shape(get<size_t>(ort::kGetDimensionsCount, info.get()));
  call(ort::kGetDimensions, info.get(), shape.data(), shape.size());
  Array array = Array::blank(
      static_cast<ElementType>(get<int>(ort::kGetTensorElementType, info.get())), std::move(shape));
  for (size_t i = 0; i < array.strings.size(); ++i) {
    std::string& text = array.strings[i];
    text.resize(get<size_t>(ort::kGetStringTensorElementLength, tensor, i));
    call(ort::kGetStringTensorElement, tensor, text.size(), i, text.data());
  }
  std::copy_n(static_cast<const char*>(get<void*>(ort::kGetTensorMutableData, tensor)),
              array.bytes.size(), array.bytes.data());
  return array;
}

/// A map counts as two tensors, its keys and its values.
void Runtime::append_arrays(Handle value, std::vector<Array>& arrays) const {
  if (get<int>(ort::kIsTensor, value) != 0) return arrays.push_back(to_array(value));
  const auto count = static_cast<int>(get<size_t>(ort::kGetValueCount, value));
  for (int i = 0; i < count; ++i) {
    append_arrays(own_value(get<Handle>(ort::kGetValue, value, i, allocator_)).get(), arrays);
  }
}

Values Runtime::run(Handle session, const Values& inputs,
                    const std::vector<std::string>& outputs) const {
  std::vector<const char*> input_names;
  std::vector<Owned> input_values;
  for (const auto& [name, datum] : inputs) {
    if (datum.kind == Datum::Kind::kAbsent) continue;
    input_names.push_back(name.c_str());
    input_values.push_back(to_value(datum));
  }
  const auto names = pointers_to(outputs, [](const std::string& name) { return name.c_str(); });
  std::vector<Handle> handles(outputs.size());
  call(ort::kRun, session, nullptr, input_names.data(), pointers_to(input_values, handle_of).data(),
       input_names.size(), names.data(), names.size(), handles.data());

  Values results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Owned value = own_value(handles[i]);
    Datum& datum = results[names[i]] = {};
    if (get<int>(ort::kHasValue, value.get()) == 0) continue;
    const bool is_tensor = get<int>(ort::kIsTensor, value.get()) != 0;
    datum.kind = is_tensor ? Datum::Kind::kTensor : Datum::Kind::kList;
    append_arrays(value.get(), datum.items);
  }
  return results;
}

}  // namespace

std::unique_ptr<Engine> load_onnxruntime(const std::filesystem::path& library) {
  return std::make_unique<Runtime>(library);
}

}  // namespace cleave::verification
