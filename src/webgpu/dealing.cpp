#include "webgpu/dealing.h"

#include <fmt/format.h>

#include <bit>

#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

/// Each grain of a row takes a vector of registers.
constexpr uint64_t kMaxGrains = 16;
/// Less is not worth a pipeline of its own, and a second dispatch for the last rows.
constexpr uint64_t kFewestBytes = uint64_t{64} << 10U;

/// An invocation stores a vector for each grain of a run, so a longer run spreads the stores of its
/// neighbours apart. From three on that costs more than gathering, unless that goes byte by byte.
bool is_short(uint64_t run, uint64_t grain) { return run / grain <= (grain == 1 ? 3 : 2); }

/// So many bytes of a word, moved from one place to another, with zeros around them. SwiftShader
/// multiplies much faster than it shifts.
std::string part_wgsl(const std::string& word, uint64_t bytes, uint64_t from, uint64_t to) {
  const uint64_t mask = (uint64_t{1} << (8 * bytes)) - 1;
  if (from > to) {
    return fmt::format("(({} >> {}u) & {:#x}u)", word, 8 * (from - to), mask << (8 * to));
  }
  return fmt::format("(({} & {:#x}u) * {:#x}u)", word, mask << (8 * from), 1U << (8 * (to - from)));
}

/// The word that starts at byte `first` of a piece, from a band that is loaded in v0, v1, ...
std::string word_wgsl(const Runs& runs, uint64_t first) {
  std::string word;
  for (uint64_t place = 0; place < kWordBytes;) {
    const uint64_t at = runs.address_of(first + place);
    const uint64_t bytes = std::min({kWordBytes - place, kWordBytes - at % kWordBytes,
                                     runs.bytes - (first + place) % runs.bytes});
    std::string source = fmt::format("v{}[{}]", at / kVectorBytes, at % kVectorBytes / kWordBytes);
    if (bytes == kWordBytes) return source;
    word += (place > 0 ? " | " : "") + part_wgsl(source, bytes, at % kWordBytes, place);
    place += bytes;
  }
  return word;
}

}  // namespace

std::optional<Shader> dealer_for(std::span<const Move> moves, uint64_t grain) {
  const Runs& first = moves.front().from;
  const uint64_t rows = moves.front().rows();
  if (grain == kVectorBytes || first.first % kVectorBytes != 0 ||
      first.stride > kMaxGrains * grain || rows * first.stride < kFewestBytes) {
    return std::nullopt;
  }
  Shader shader{.routine = Routine::kDealt, .lanes = 1, .grain = static_cast<uint32_t>(grain)};
  uint64_t dealt = 0;
  for (const Move& move : moves) {
    if (move.to.offset % kVectorBytes != 0 || !is_short(move.from.bytes, grain))
      return std::nullopt;
    dealt += move.from.bytes;
    shader.cuts |= 1U << (dealt / grain - 1);
  }
  return dealt == first.stride ? std::optional(shader) : std::nullopt;
}

// Registers cannot be indexed at run time, so the shuffle is written out for its row.
std::string dealing_wgsl(Shader shader) {
  const uint64_t grains = std::bit_width(shader.cuts);
  const uint64_t grain = shader.grain;
  const uint64_t first_tile_bytes = (std::countr_zero(shader.cuts) + 1) * uint64_t{kVectorBytes};
  std::string loads, shuffles, stores;
  for (uint64_t vector = 0; vector < grains; ++vector) {
    loads += fmt::format("  let v{0} = input[source + {0}u];\n", vector);
  }
  for (uint64_t piece = 0, begin = 0; begin < grains; ++piece) {
    const uint64_t width = std::countr_zero(shader.cuts >> begin) + 1;
    const Runs runs{begin * grain, width * grain, grains * grain};
    loads += fmt::format(
        "  let slot{0} = slot_of(tiles[{0}]);\n"
        "  let to{0} = (tiles[{0}].destination >> 4u) + band * {1}u;\n",
        piece, width);
    for (uint64_t vector = 0; vector < width; ++vector) {
      shuffles += fmt::format("  let w{} = vec4u(\n", begin + vector);
      for (uint64_t byte = 0; byte < kVectorBytes; byte += kWordBytes) {
        shuffles += fmt::format("    {},\n", word_wgsl(runs, vector * kVectorBytes + byte));
      }
      shuffles += "  );\n";
      stores +=
          fmt::format("  store(slot{0}, to{0} + {1}u, w{2});\n", piece, vector, begin + vector);
    }
    begin += width;
  }
  return fmt::format(R"(
// Each invocation loads one band, and stores every piece's part of it.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {{
  let band = id.x;
  if (band * {}u >= tiles[0].total) {{ return; }}
  let source = (tiles[0].source >> 4u) + band * {}u;
{}{}{}}}
)",
                     first_tile_bytes, grains, loads, shuffles, stores);
}

}  // namespace cleave::webgpu
