#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cleave/webgpu.h"
#include "webgpu/context.h"

namespace cleave::webgpu {

/// A program turned into WebGPU objects.
struct BoundProgram {
  struct Step {
    std::shared_ptr<const Pipeline> pipeline;
    Owned<WGPUBindGroup> group;
    uint32_t workgroups;
  };

  std::shared_ptr<Context> context;
  std::vector<Owned<WGPUBuffer>> buffers;  ///< Numbered as in the program.
  std::vector<Slice> pieces;
  std::vector<Copy> copies;
  std::vector<Step> steps;

  void encode(WGPUCommandEncoder encoder) const;
};

/// Binds the program to the given buffers, which come first, and to new ones for the rest.
Result<BoundProgram> bind_program(const std::shared_ptr<Context>& context, const Program& program,
                                  std::span<const WGPUBuffer> given);

}  // namespace cleave::webgpu
