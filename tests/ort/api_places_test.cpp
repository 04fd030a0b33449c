// Verification calls onnxruntime by the places of functions in its table.
#include <gtest/gtest.h>
#include <onnxruntime_c_api.h>

#include <cstddef>

#include "verify/ort_api.h"

namespace cleave::verification::ort {
namespace {

#define EXPECT_PLACE(name) EXPECT_EQ(k##name.place, offsetof(OrtApi, name) / sizeof(void*))

TEST(OrtApi, PlacesMatchTheHeaders) {
  EXPECT_PLACE(GetErrorMessage);
  EXPECT_PLACE(CreateEnv);
  EXPECT_PLACE(CreateSessionFromArray);
  EXPECT_PLACE(Run);
  EXPECT_PLACE(CreateSessionOptions);
  EXPECT_PLACE(DisableCpuMemArena);
  EXPECT_PLACE(SetSessionGraphOptimizationLevel);
  EXPECT_PLACE(SetIntraOpNumThreads);
  EXPECT_PLACE(CreateTensorAsOrtValue);
  EXPECT_PLACE(IsTensor);
  EXPECT_PLACE(GetTensorMutableData);
  EXPECT_PLACE(FillStringTensor);
  EXPECT_PLACE(GetTensorElementType);
  EXPECT_PLACE(GetDimensionsCount);
  EXPECT_PLACE(GetDimensions);
  EXPECT_PLACE(GetTensorTypeAndShape);
  EXPECT_PLACE(GetAllocatorWithDefaultOptions);
  EXPECT_PLACE(GetValue);
  EXPECT_PLACE(GetValueCount);
  EXPECT_PLACE(CreateValue);
  EXPECT_PLACE(ReleaseStatus);
  EXPECT_PLACE(ReleaseSession);
  EXPECT_PLACE(ReleaseValue);
  EXPECT_PLACE(ReleaseTensorTypeAndShapeInfo);
  EXPECT_PLACE(ReleaseSessionOptions);
  EXPECT_PLACE(GetStringTensorElementLength);
  EXPECT_PLACE(GetStringTensorElement);
  EXPECT_PLACE(AddSessionConfigEntry);
  EXPECT_PLACE(HasValue);
  EXPECT_PLACE(DisableTelemetryEvents);
}

TEST(OrtApi, ConstantsMatchTheHeaders) {
  EXPECT_EQ(kLogOnlyFatal, ORT_LOGGING_LEVEL_FATAL);
  EXPECT_EQ(kNoOptimization, ORT_DISABLE_ALL);
  EXPECT_EQ(kSequenceType, ONNX_TYPE_SEQUENCE);
}

}  // namespace
}  // namespace cleave::verification::ort
