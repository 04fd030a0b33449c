// Turns a split into commands: buffer copies if it is a few small contiguous pieces, or else
// dispatches of tiles. A shader finds its tile by index, so it never searches among the pieces.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "cleave/webgpu_program.h"
#include "split/layout.h"
#include "webgpu/placement.h"
#include "webgpu/tiler.h"

namespace cleave::webgpu {
namespace {

/// Each copy is a command of its own, so one dispatch beats a long list of them.
constexpr size_t kMaxCopies = 8;
/// Copies need no pipeline and no table, but a GPU may give them a third of a shader's bandwidth.
constexpr uint64_t kMaxCopiedBytes = uint64_t{4} << 20U;

std::vector<Move> moves_of(const Layout& layout, uint64_t input_offset, const Program& program) {
  std::vector<Move> moves;
  for (int64_t piece = 0; piece < layout.pieces.count(); ++piece) {
    const Range& to = program.pieces[piece];
    if (to.buffer == Place::kNowhere || to.bytes == 0) continue;
    Runs runs{input_offset + layout.run_offset(piece),
              static_cast<uint64_t>(layout.run_bytes(piece)),
              static_cast<uint64_t>(layout.row_bytes())};
    if (runs.bytes == runs.stride) runs.bytes = runs.stride = to.bytes;
    moves.push_back({runs, to, program.buffers[to.buffer].bytes});
  }
  return moves;
}

bool can_copy(const Move& move, const Program& program) {
  return move.from.bytes == move.to.bytes && (move.from.first | move.to.bytes) % kWordBytes == 0 &&
         (program.buffers.front().usage & kCopySource) != 0 &&
         (program.buffers[move.to.buffer].usage & kCopyDestination) != 0;
}

bool follows(const Copy& first, const Copy& second) {
  const Range& to = first.destination;
  return second.source_offset == first.source_offset + to.bytes &&
         second.destination.buffer == to.buffer &&
         second.destination.offset == to.offset + to.bytes;
}

/// A copy for each move, with neighbours joined, or nothing if it takes a shader or one is faster.
std::vector<Copy> copies_for(std::span<const Move> moves, const Program& program) {
  std::vector<Copy> copies;
  uint64_t bytes = 0;
  for (const Move& move : moves) {
    const Copy copy{move.from.first, move.to};
    if (!copies.empty() && follows(copies.back(), copy)) {
      copies.back().destination.bytes += copy.destination.bytes;
    } else {
      copies.push_back(copy);
    }
    bytes += move.to.bytes;
    if (!can_copy(move, program) || copies.size() > kMaxCopies || bytes > kMaxCopiedBytes)
      return {};
  }
  return copies;
}

void add_dispatch(const Batch& batch, const Limits& limits, Program& program) {
  const auto binding_of = [&, bytes = window_bytes(limits)](Window window) {
    const uint64_t offset = window.index * bytes;
    const uint64_t rest = round_down(program.buffers[window.buffer].bytes, kWordBytes) - offset;
    return Range{window.buffer, offset, std::min(rest, bytes)};
  };
  const Range table{static_cast<int32_t>(program.buffers.size()),
                    round_up(program.tiles.size() * kWordBytes, limits.offset_alignment),
                    batch.tiles.size() * sizeof(Tile)};
  program.tiles.resize((table.offset + table.bytes) / kWordBytes);
  std::memcpy(&program.tiles[table.offset / kWordBytes], batch.tiles.data(), table.bytes);

  Dispatch dispatch{batch.shader, batch.workgroups, {table, binding_of(batch.source)}};
  dispatch.shader.destinations = static_cast<uint32_t>(batch.destinations.size());
  for (const Window window : batch.destinations) dispatch.bindings.push_back(binding_of(window));
  program.dispatches.push_back(std::move(dispatch));
}

Status check(const Limits& limits) {
  static_assert(sizeof(Tile) == size_t{2} * kVectorBytes, "the smallest binding must hold a tile");
  const uint32_t alignment = limits.offset_alignment;
  if (std::has_single_bit(alignment) && alignment >= 2 * kVectorBytes &&
      alignment <= Limits().offset_alignment && limits.binding_bytes >= alignment &&
      limits.storage_buffers >= 3 && limits.workgroups >= 1) {
    return {};
  }
  return Diagnostic{
      "webgpu.bad-limits",
      fmt::format("the limits allow {} storage buffers of {} bytes at multiples of {}, and {} "
                  "workgroups",
                  limits.storage_buffers, limits.binding_bytes, alignment, limits.workgroups),
      "a split needs 3 storage buffers of 32 bytes, a workgroup, and an alignment that is a power "
      "of two between 32 and 256, and within a binding",
      "use the device's own limits"};
}

}  // namespace

Status check_piece_count(const Cut& cut) {
  if (cut.pieces.count() <= kMaxPieces) return {};
  return Diagnostic{"webgpu.too-many-pieces",
                    fmt::format("the split has {} pieces", cut.pieces.count()),
                    fmt::format("the WebGPU kernel makes {} at most", kMaxPieces),
                    "check the axis, or cut larger pieces"};
}

Result<Program> plan(const Cut& cut, std::span<const int64_t> shape, int64_t element_bytes,
                     const Limits& limits, const Placement& placement) {
  if (const Status status = check(limits); !status) return status.error();
  if (element_bytes < 1) {
    return Diagnostic{"webgpu.element-type", "the elements are not a fixed number of whole bytes",
                      "the shaders move bytes, which rules out strings and sub-byte types",
                      "split strings on the CPU, and cast sub-byte types to a wider one"};
  }
  if (cut.axis >= shape.size() || shape[cut.axis] != cut.pieces.extent()) {
    return Diagnostic{"webgpu.wrong-shape",
                      fmt::format("the cut covers {} on axis {}, but the shape is {}",
                                  cut.pieces.extent(), cut.axis, list_text(shape)),
                      "a cut belongs to one shape", "resolve the operator for this shape"};
  }
  if (const Status status = check_piece_count(cut); !status) return status.error();
  const Result<Layout> layout = layout_of(cut, shape, element_bytes);
  if (!layout) return layout.error();
  Result<Program> program = place(*layout, limits, placement);
  if (!program) return program;

  const std::vector<Move> moves = moves_of(*layout, placement.input_offset, *program);
  program->copies = copies_for(moves, *program);
  if (!program->copies.empty()) return program;
  for (const Batch& batch : batches_for(moves, limits)) add_dispatch(batch, limits, *program);
  if (const uint64_t bytes = program->tiles.size() * kWordBytes; bytes > 0) {
    const Status fits = check_buffer_size("the table of tiles", bytes, limits);
    if (!fits) return fits.error();
    program->buffers.push_back({bytes, kStorage | kCopyDestination});
  }
  return program;
}

}  // namespace cleave::webgpu
