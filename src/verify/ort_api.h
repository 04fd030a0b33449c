// The entries of onnxruntime's C API that verification calls. The API is a table of functions that
// only ever grows, so knowing their places spares the build onnxruntime's headers, which no Debian
// or PyPI package has. A test checks the places against those headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cleave::verification::ort {

/// Of onnxruntime 1.21, the first that finds the external weights of a model in memory.
constexpr uint32_t kApiVersion = 21;

using Handle = void*;
/// Null means success.
using Status = struct OpaqueStatus*;

struct ApiBase {
  void* const* (*get_api)(uint32_t version);
  const char* (*get_version)();
};

template <typename Signature>
struct Entry {
  size_t place;
};

using Names = const char* const*;

constexpr Entry<const char*(Status)> kGetErrorMessage{2};
constexpr Entry<Status(int, const char*, Handle*)> kCreateEnv{3};
constexpr Entry<Status(Handle)> kDisableTelemetryEvents{6};
constexpr Entry<Status(Handle, const void*, size_t, Handle, Handle*)> kCreateSessionFromArray{8};
constexpr Entry<Status(Handle, Handle, Names, const Handle*, size_t, Names, size_t, Handle*)> kRun{
    9};
constexpr Entry<Status(Handle*)> kCreateSessionOptions{10};
constexpr Entry<Status(Handle)> kDisableCpuMemArena{19};
constexpr Entry<Status(Handle, int)> kSetSessionGraphOptimizationLevel{23};
constexpr Entry<Status(Handle, int)> kSetIntraOpNumThreads{24};
constexpr Entry<Status(Handle, const int64_t*, size_t, int, Handle*)> kCreateTensorAsOrtValue{48};
constexpr Entry<Status(Handle, int*)> kIsTensor{50};
constexpr Entry<Status(Handle, void**)> kGetTensorMutableData{51};
constexpr Entry<Status(Handle, Names, size_t)> kFillStringTensor{52};
constexpr Entry<Status(Handle, int*)> kGetTensorElementType{60};
constexpr Entry<Status(Handle, size_t*)> kGetDimensionsCount{61};
constexpr Entry<Status(Handle, int64_t*, size_t)> kGetDimensions{62};
constexpr Entry<Status(Handle, Handle*)> kGetTensorTypeAndShape{65};
constexpr Entry<Status(Handle*)> kGetAllocatorWithDefaultOptions{78};
constexpr Entry<Status(Handle, int, Handle, Handle*)> kGetValue{80};
constexpr Entry<Status(Handle, size_t*)> kGetValueCount{81};
constexpr Entry<Status(const Handle*, size_t, int, Handle*)> kCreateValue{82};
constexpr Entry<void(Status)> kReleaseStatus{93};
constexpr Entry<void(Handle)> kReleaseSession{95};
constexpr Entry<void(Handle)> kReleaseValue{96};
constexpr Entry<void(Handle)> kReleaseTensorTypeAndShapeInfo{99};
constexpr Entry<void(Handle)> kReleaseSessionOptions{100};
constexpr Entry<Status(Handle, size_t, size_t*)> kGetStringTensorElementLength{127};
constexpr Entry<Status(Handle, size_t, size_t, void*)> kGetStringTensorElement{128};
constexpr Entry<Status(Handle, const char*, const char*)> kAddSessionConfigEntry{130};
constexpr Entry<Status(Handle, int*)> kHasValue{192};

constexpr int kLogOnlyFatal = 4;
constexpr int kNoOptimization = 0;
constexpr int kSequenceType = 2;

}  // namespace cleave::verification::ort
