#pragma once

#include <cstdint>

namespace cleave::cpu {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr int64_t kGiB = kKiB * kMiB;

}  // namespace cleave::cpu
