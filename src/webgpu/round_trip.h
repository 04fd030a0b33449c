#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "webgpu/context.h"

namespace cleave::webgpu {

/// Runs programs on host memory, one at a time. It keeps its buffers between calls, because making
/// them takes longer than the split.
class RoundTrip {
 public:
  /// Requires a program that was planned with no buffers given, for an input that is not empty.
  Status run(const std::shared_ptr<Context>& context, const Program& program,
             std::span<const std::byte> input, std::span<void* const> outputs);

 private:
  Status transfer(const std::shared_ptr<Context>& context, const Program& program,
                  std::span<const std::byte> input, std::span<void* const> outputs);
  uint64_t kept_bytes() const;

  std::mutex running_;
  Owned<WGPUBuffer> upload_;
  // Both numbered as in the program: the input and the pieces, and where the pieces are read back.
  std::vector<Owned<WGPUBuffer>> storage_;
  std::vector<Owned<WGPUBuffer>> download_;
};

}  // namespace cleave::webgpu
