// The opset from which each spelling that the rewriter emits is valid.
#pragma once

#include <cstdint>

namespace cleave::emit::since {

/// Before this, arithmetic broadcasts in another way, and nothing is rewritten for a target.
constexpr int64_t kLowestSupported = 7;
constexpr int64_t kExpand = 8;
constexpr int64_t kIntegerConstant = 9;
constexpr int64_t kIntegerLess = 9;
constexpr int64_t kNonZero = 9;
constexpr int64_t kWhere = 9;
constexpr int64_t kSliceBoundsAsInputs = 10;
constexpr int64_t kIfShapesMayDiffer = 11;
constexpr int64_t kRange = 11;
constexpr int64_t kIntegerMinMax = 12;
constexpr int64_t kSqueezeAxesAsInput = 13;
constexpr int64_t kSplitSizesAsInput = 13;
constexpr int64_t kAllowZero = 14;
constexpr int64_t kReduceAxesAsInput = 18;
constexpr int64_t kNumOutputs = 18;

}  // namespace cleave::emit::since
