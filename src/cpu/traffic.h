#pragma once

namespace cleave::cpu {

/// How a walk treats the caches, which follows from how much it copies.
enum class Traffic {
  kCached,      ///< All is likely to be in cache already.
  kPrefetched,  ///< It fetches ahead what the hardware cannot predict.
  kStreamed,    ///< It also writes around the caches.
};

}  // namespace cleave::cpu
