#include "webgpu/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

constexpr int64_t kInput = -1;

std::string subject(int64_t piece) {
  return piece == kInput ? "the input" : fmt::format("piece {}", piece);
}

Status check_fit(int64_t piece, const BufferInfo& buffer, uint64_t offset, uint64_t bytes) {
  if ((buffer.usage & kStorage) == 0) {
    return Diagnostic{"webgpu.buffer-usage",
                      fmt::format("the buffer of {} has usage {:#x}", subject(piece), buffer.usage),
                      "a shader can only reach a storage buffer",
                      "create the buffer with the STORAGE usage"};
  }
  const uint64_t usable = round_down(buffer.bytes, kWordBytes);
  if (offset <= usable && bytes <= usable - offset) return {};
  return Diagnostic{"webgpu.buffer-size",
                    fmt::format("{} takes {} bytes from offset {} of a buffer of {} bytes",
                                subject(piece), bytes, offset, buffer.bytes),
                    "the buffer must hold all of it, in whole 4-byte words",
                    "check the shape and the type, and round the buffer's size up to 4 bytes"};
}

Status check_given(int64_t piece, const Range& range, const Placement& placement) {
  if (range.buffer == 0) {
    return Diagnostic{
        "webgpu.overlap", fmt::format("piece {} is in the input's buffer", piece),
        "WebGPU does not let a dispatch read one binding of a buffer and write another",
        "put the pieces in other buffers"};
  }
  if (range.buffer < 0 || static_cast<size_t>(range.buffer) > placement.outputs.size()) {
    return Diagnostic{"webgpu.no-such-buffer",
                      fmt::format("piece {} is in buffer {}, but the outputs end at {}", piece,
                                  range.buffer, placement.outputs.size()),
                      "a place names one of the placement's buffers", "add the buffer to the list"};
  }
  if (range.offset % kWordBytes != 0) {
    return Diagnostic{
        "webgpu.offset", fmt::format("piece {} starts at offset {}", piece, range.offset),
        "pieces are written in 4-byte words", "start it at a multiple of 4, or better of 16"};
  }
  return check_fit(piece, placement.outputs[range.buffer - 1], range.offset, range.bytes);
}

/// `given` lists the pieces that take up room in the caller's buffers.
Status check_disjoint(const std::vector<Range>& pieces, std::vector<size_t> given) {
  std::sort(given.begin(), given.end(), [&](size_t a, size_t b) {
    return std::tie(pieces[a].buffer, pieces[a].offset, a) <
           std::tie(pieces[b].buffer, pieces[b].offset, b);
  });
  const auto clash = std::adjacent_find(given.begin(), given.end(), [&](size_t a, size_t b) {
    return pieces[a].buffer == pieces[b].buffer &&
           pieces[a].offset + pieces[a].bytes > pieces[b].offset;
  });
  if (clash == given.end()) return {};
  return Diagnostic{"webgpu.overlap",
                    fmt::format("pieces {} and {} share the byte at offset {} of a buffer",
                                clash[0], clash[1], pieces[clash[1]].offset),
                    "one would overwrite the other", "give each piece its own range"};
}

/// Puts a piece after those already packed, in a further buffer if the last one is full.
Status pack(Range& piece, uint64_t alignment, const Limits& limits, size_t first_packed,
            std::vector<BufferInfo>& buffers) {
  if (Status fits = check_buffer_size("a piece", piece.bytes, limits); !fits) return fits;
  const uint64_t bytes = round_up(piece.bytes, kWordBytes);
  piece.offset = bytes == 0 ? 0 : round_up(buffers.back().bytes, alignment);
  if (buffers.size() == first_packed || piece.offset + bytes > limits.buffer_bytes) {
    buffers.emplace_back();
    piece.offset = 0;
  }
  piece.buffer = static_cast<int32_t>(buffers.size() - 1);
  // A buffer that ends with a whole vector spares the piece's last bytes a dispatch of their own.
  const uint64_t end = std::min(round_up(piece.offset + bytes, kVectorBytes),
                                round_down(limits.buffer_bytes, kWordBytes));
  buffers.back().bytes = std::max(buffers.back().bytes, end);
  return {};
}

}  // namespace

Status check_buffer_size(const char* content, uint64_t bytes, const Limits& limits) {
  if (round_up(bytes, kWordBytes) <= limits.buffer_bytes) return {};
  return Diagnostic{"webgpu.too-large", fmt::format("{} takes {} bytes", content, bytes),
                    fmt::format("a buffer on this device holds {} at most", limits.buffer_bytes),
                    "use a device with a larger maxBufferSize, or split on the CPU"};
}

Status check_output_count(size_t outputs, const Pieces& pieces) {
  if (std::cmp_equal(outputs, pieces.count())) return {};
  return Diagnostic{"webgpu.output-count",
                    fmt::format("there are {} outputs for {} pieces", outputs, pieces.count()),
                    "each piece goes to one output", "give one for each piece"};
}

Result<Program> place(const Layout& layout, const Limits& limits, const Placement& placement) {
  if (!placement.pieces.empty()) {
    const Status counted = check_output_count(placement.pieces.size(), layout.pieces);
    if (!counted) return counted.error();
  }
  const auto total_bytes = static_cast<uint64_t>(layout.total_bytes());
  const BufferInfo input = placement.input.value_or(BufferInfo{round_up(total_bytes, kWordBytes)});
  Status fits = check_fit(kInput, input, placement.input_offset, total_bytes);
  if (fits && !placement.input) fits = check_buffer_size("the input", total_bytes, limits);
  if (!fits) return fits.error();

  Program program{.buffers = {input}};
  program.buffers.insert(program.buffers.end(), placement.outputs.begin(), placement.outputs.end());
  program.pieces.reserve(layout.pieces.count());
  const size_t first_packed = program.buffers.size();
  const uint64_t alignment = placement.bindable ? limits.offset_alignment : kVectorBytes;
  std::vector<size_t> given;
  for (int64_t index = 0; index < layout.pieces.count(); ++index) {
    const Place wish = placement.pieces.empty() ? Place{} : placement.pieces[index];
    Range piece{wish.buffer, wish.offset, static_cast<uint64_t>(layout.piece_bytes(index))};
    Status placed;
    if (wish.buffer == Place::kAnywhere) {
      placed = pack(piece, alignment, limits, first_packed, program.buffers);
    } else if (wish.buffer != Place::kNowhere) {
      placed = check_given(index, piece, placement);
      if (piece.bytes > 0) given.push_back(index);
    }
    if (!placed) return placed.error();
    program.pieces.push_back(piece);
  }
  const Status disjoint = check_disjoint(program.pieces, std::move(given));
  if (!disjoint) return disjoint.error();
  return program;
}

}  // namespace cleave::webgpu
