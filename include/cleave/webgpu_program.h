// Plans a split as WebGPU commands, written as plain data. Nothing here calls WebGPU, so that the
// native host, the JavaScript package and any other engine run the same program.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cleave/pieces.h"
#include "cleave/result.h"

namespace cleave::webgpu {

inline constexpr int64_t kMaxPieces = 1048576;

/// The device limits that shape a program. The defaults are WebGPU's, which every device meets.
struct Limits {
  uint64_t buffer_bytes = uint64_t{256} << 20U;   ///< maxBufferSize
  uint64_t binding_bytes = uint64_t{128} << 20U;  ///< maxStorageBufferBindingSize
  uint32_t offset_alignment = 256;                ///< minStorageBufferOffsetAlignment
  uint32_t storage_buffers = 8;                   ///< maxStorageBuffersPerShaderStage
  uint32_t workgroups = 65535;                    ///< maxComputeWorkgroupsPerDimension
};

// WebGPU's buffer usage flags.
inline constexpr uint32_t kCopySource = 0x04;
inline constexpr uint32_t kCopyDestination = 0x08;
inline constexpr uint32_t kStorage = 0x80;

struct BufferInfo {
  uint64_t bytes = 0;
  uint32_t usage = kStorage | kCopySource | kCopyDestination;
};

/// Where a piece starts. Buffer 0 is the input's; the caller's outputs follow, then new buffers.
struct Place {
  static constexpr int32_t kAnywhere = -1;  ///< The planner packs the piece into a new buffer.
  static constexpr int32_t kNowhere = -2;   ///< The piece is not wanted.

  int32_t buffer = kAnywhere;
  uint64_t offset = 0;  ///< A multiple of 4.
};

/// The memory that the caller brings. By default that is none, and the planner lays it all out.
struct Placement {
  std::optional<BufferInfo> input{};
  uint64_t input_offset = 0;  ///< Any byte of the input's buffer.
  std::vector<BufferInfo> outputs{};
  std::vector<Place> pieces{};  ///< One for each piece, or none to put them all anywhere.
  /// Whether packed pieces start where a shader can bind them, or only at multiples of 16.
  bool bindable = true;
};

/// How a shader gathers its output. All but kScraps write 16 bytes at a time.
enum class Routine : uint32_t {
  kVectors,  ///< From runs that are aligned to 16 bytes.
  kWords,    ///< From runs that are aligned to 4 bytes.
  kSpliced,  ///< From other runs of 16 bytes or more.
  kHalves,   ///< From any runs that are aligned to 2 bytes.
  kBytes,    ///< From any runs.
  kScraps,   ///< The few bytes that the others leave, a word at a time.
  kDealt,    ///< From short rows, which it loads whole and deals out to all the pieces.
};

/// Names one pipeline. A few serve all shapes, but kDealt has one for each pattern of runs.
struct Shader {
  Routine routine = Routine::kVectors;
  uint32_t lanes = 64;  ///< How many invocations share a tile.
  uint32_t destinations = 1;
  /// For kDealt, a row is up to 16 grains of `grain` bytes, and bit `i` of `cuts` is set if a
  /// piece ends with grain `i`.
  uint32_t grain = 0;
  uint32_t cuts = 0;

  auto operator<=>(const Shader&) const = default;
};

/// The shader's source. Its entry point is `main`, and it suits an automatic pipeline layout.
std::string wgsl_of(Shader shader);
/// "vectors_64x1": the routine, the lanes and the destinations. Each shader has its own name, so
/// kDealt gives its grain and its cuts in place of the lanes: "dealt_1_111x1".
std::string name_of(Shader shader);

struct Range {
  int32_t buffer = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// One copyBufferToBuffer from the input's buffer.
struct Copy {
  uint64_t source_offset = 0;
  Range destination;
};

struct Dispatch {
  Shader shader;
  uint32_t workgroups = 0;
  std::vector<Range> bindings;  ///< Group 0, in order: tiles, input, then each destination.
};

/// To run a program: create the buffers that the caller did not bring, write `tiles` to the last
/// one if there are any, and record the copies and the dispatches, in any order.
struct Program {
  std::vector<BufferInfo> buffers;
  std::vector<Range> pieces;  ///< An unwanted piece has the buffer Place::kNowhere.
  std::vector<uint32_t> tiles;
  std::vector<Copy> copies;
  std::vector<Dispatch> dispatches;
};

/// Refuses more than kMaxPieces. `plan` does so too; call this before listing the pieces yourself.
Status check_piece_count(const Cut& cut);

/// Plans a cut that `resolve` made for `shape`. The program writes no byte outside the pieces.
Result<Program> plan(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                     const Limits& limits = {}, const Placement& placement = {});

}  // namespace cleave::webgpu
