// What the fuzz targets share.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "cleave/diagnostic.h"

namespace cleave::fuzz {

/// Where arithmetic overflows, or a limit lies.
inline constexpr int64_t kEdges[] = {-2,
                                     -1,
                                     0,
                                     1,
                                     2,
                                     3,
                                     31,
                                     32,
                                     33,
                                     64,
                                     65,
                                     256,
                                     257,
                                     1025,
                                     65537,
                                     std::numeric_limits<int32_t>::max(),
                                     std::numeric_limits<int32_t>::min(),
                                     int64_t{1} << 32,
                                     int64_t{1} << 40,
                                     -(int64_t{1} << 40),
                                     int64_t{1} << 62,
                                     std::numeric_limits<int64_t>::max() - 1,
                                     std::numeric_limits<int64_t>::max(),
                                     std::numeric_limits<int64_t>::min() + 1,
                                     std::numeric_limits<int64_t>::min()};

/// Aborts, so that libFuzzer keeps the input.
inline void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "not true: {}\n", claim);
  std::abort();
}

inline void require_explained(const Diagnostic& refusal) {
  const std::string text = to_text(refusal);
  require(!refusal.code.empty() && !refusal.what.empty() && !refusal.why.empty() &&
              !refusal.how.empty(),
          "a refusal says what, why and how: " + text);
  require(text.find('\x1b') == std::string::npos, "a refusal cannot steer the terminal");
}

}  // namespace cleave::fuzz
