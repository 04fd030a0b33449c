// The shaders. They only move u32 words, so no element type needs a device feature, and one
// invocation owns each word that is written, so narrow elements cannot race.
#include <fmt/format.h>

#include <array>
#include <string_view>

#include "cleave/webgpu_program.h"
#include "webgpu/dealing.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

constexpr std::string_view kTiles = R"(
// Byte i of a tile goes to destination + i from source + i + (column + i) / run * gap. The tile
// repeats every band_rows rows, until it has moved total bytes.
struct Tile {
  source: u32,
  destination: u32,
  bytes_and_slot: u32,
  column: u32,
  run: u32,
  gap: u32,
  band_rows: u32,
  total: u32,
}

fn bytes_of(tile: Tile) -> u32 { return tile.bytes_and_slot & 0xffffu; }
fn slot_of(tile: Tile) -> u32 { return tile.bytes_and_slot >> 16u; }

@group(0) @binding(0) var<storage, read> tiles: array<Tile>;
@group(0) @binding(1) var<storage, read> input: array<Read>;
)";

constexpr std::string_view kWholeVectors = R"(
fn gather(runs: Runs, at: u32, left: u32) -> vec4u { return input[at]; }
)";

constexpr std::string_view kSplicedVectors = R"(
// The 16 bytes from any address.
fn unaligned(runs: Runs, at: u32) -> vec4u {
  let word = at >> 2u;
  let bits = (at & 3u) * 8u;
  let low = vec4u(word_at(runs, word), word_at(runs, word + 1u), word_at(runs, word + 2u),
                  word_at(runs, word + 3u));
  let high = vec4u(low.yzw, word_at(runs, word + select(4u, 3u, bits == 0u)));
  // Multiplying by 2 << 31 gives the zero that a shift by 32 would not.
  return (low >> vec4u(bits)) | (high * (2u << (31u - bits)));
}

// A run is at least as long as a vector, so a vector holds the bytes of two runs at most.
fn gather(runs: Runs, at: u32, left: u32) -> vec4u {
  var vector = unaligned(runs, at);
  if (left < 16u) { vector = splice(vector, left, unaligned(runs, at + runs.gap)); }
  return vector;
}
)";

constexpr std::string_view kGrains = R"(
const GRAIN_BITS = 8u << GRAIN_SHIFT;
const PER_WORD = 32u / GRAIN_BITS;

// The next grain of a vector. The bits of `ends`, from the top, mark the grains that end a run.
struct Cursor {
  at: u32,
  ends: u32,
}

fn next_grain(runs: Runs, cursor: ptr<function, Cursor>) -> u32 {
  let now = *cursor;
  *cursor = Cursor(now.at + select(1u, 1u + runs.gap, i32(now.ends) < 0), now.ends * 2u);
  if (PER_WORD == 1u) { return word_at(runs, now.at); }
  // WGSL wraps a shift's count, but Naga leaves that to the GPU, and Vulkan does not promise it.
  let shifted = word_at(runs, now.at >> (2u - GRAIN_SHIFT)) >> ((now.at * GRAIN_BITS) & 31u);
  return shifted & (0xffffffffu >> (32u - GRAIN_BITS));
}

fn next_word(runs: Runs, cursor: ptr<function, Cursor>) -> u32 {
  var word = next_grain(runs, cursor);
  if (PER_WORD == 2u) { word += next_grain(runs, cursor) * 0x10000u; }
  if (PER_WORD == 4u) {
    word += next_grain(runs, cursor) * 0x100u;
    word += next_grain(runs, cursor) * 0x10000u;
    word += next_grain(runs, cursor) * 0x1000000u;
  }
  return word;
}

fn gather(runs: Runs, at: u32, left: u32) -> vec4u {
  // Within one vector, a run of over 16 grains acts as one of 16 that ends at the same place.
  var cursor = Cursor(at, runs.ends << (min(runs.run, 16u) - min(left, 16u)));
  return vec4u(next_word(runs, &cursor), next_word(runs, &cursor), next_word(runs, &cursor),
               next_word(runs, &cursor));
}
)";

constexpr std::string_view kWords = R"(
// A piece's last vector can reach past the input. What it reads there is dropped.
fn word_at(runs: Runs, index: u32) -> u32 { return input[min(index, runs.limit)]; }
)";

constexpr std::string_view kGatherMain = R"(
// A tile's runs, counted in grains of 1 << GRAIN_SHIFT bytes.
struct Runs {
  run: u32,
  gap: u32,
  ends: u32,   // Every nth bit from the top is set, where n is min(run, 16).
  limit: u32,  // The input's last index.
}

// So many bytes of one vector, and the rest of another.
fn splice(first: vec4u, bytes: u32, rest: vec4u) -> vec4u {
  let ahead = vec4u(0u, 4u, 8u, 12u);
  let seam = vec4u(bytes & ~3u);
  let before_seam = select(vec4u(0u), vec4u((1u << ((bytes & 3u) * 8u)) - 1u), ahead == seam);
  let mask = select(before_seam, vec4u(0xffffffffu), ahead < seam);
  return (first & mask) | (rest & ~mask);
}

// Tiles are taken band by band, so that neighbours read the same cache lines at the same time.
// Each team of lanes takes its own part of a tile, and moves adjacent vectors in each step.
// `gather` gives the vector that starts at grain `at`, whose run has `left` grains to go.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  const PER_VECTOR = 16u >> GRAIN_SHIFT;
  const TEAM = min(LANES, 8u);
  const STRIDE = TEAM * PER_VECTOR;
  let first = (id.x & (LANES - TEAM)) * STEPS + (id.x & (TEAM - 1u));
  let turn = id.x >> countTrailingZeros(LANES);
  let band = turn / arrayLength(&tiles);
  let tile = tiles[turn - band * arrayLength(&tiles)];
  let bytes = min(bytes_of(tile), tile.total - min(band * bytes_of(tile), tile.total));
  if (first * 16u >= bytes) { return; }

  let run = tile.run >> GRAIN_SHIFT;
  let runs = Runs(run, tile.gap >> GRAIN_SHIFT, 0xffffffffu / ((1u << min(run, 16u)) - 1u),
                  arrayLength(&input) - 1u);
  let rows_a_step = STRIDE / run;
  let hop = STRIDE + rows_a_step * runs.gap;
  let drift = STRIDE - rows_a_step * run;

  let first_row = band * tile.band_rows;
  let position = (tile.column >> GRAIN_SHIFT) + first * PER_VECTOR;
  let row = position / run;
  var left = (row + 1u) * run - position;
  var at = (tile.source >> GRAIN_SHIFT) + first_row * run + first * PER_VECTOR +
           (first_row + row) * runs.gap;

  let slot = slot_of(tile);
  let destination = tile.destination + first_row * tile.run;
  let start = destination + first * 16u;
  // No tile leaves its binding, but SwiftShader stores faster once the length is known here.
  let end = min(min(destination + bytes, start + STEPS * TEAM * 16u), length_of(slot) * 16u);
  var to = start >> 4u;
  var vector: vec4u;
  loop {
    vector = gather(runs, at, left);
    if (PER_VECTOR > 1u && end - to * 16u < 16u) { break; }
    store(slot, to, vector);
    let wraps = left <= drift;
    at += hop + select(0u, runs.gap, wraps);
    left += select(0u, run, wraps) - drift;
    to += TEAM;
    continuing { break if to * 16u >= end; }
  }
  // Past the end of a piece, a vector keeps its bytes.
  if (PER_VECTOR > 1u && to * 16u < end) {
    store(slot, to, splice(vector, end & 15u, load(slot, to)));
  }
}
)";

constexpr std::string_view kScrapMain = R"(
// A scrap lies within one vector, and each lane takes one of its words.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x / LANES >= arrayLength(&tiles)) { return; }
  let tile = tiles[id.x / LANES];
  let end = tile.destination + bytes_of(tile);
  let index = tile.destination / 4u + id.x % LANES;
  if (index * 4u >= end) { return; }
  // The bytes of the word that lie outside the tile keep their value.
  var word = load(slot_of(tile), index);
  for (var to = max(index * 4u, tile.destination); to < min(index * 4u + 4u, end); to++) {
    let i = to - tile.destination;
    let at = tile.source + i + (tile.column + i) / tile.run * tile.gap;
    word = insertBits(word, input[at / 4u] >> (at % 4u * 8u), to % 4u * 8u, 8u);
  }
  store(slot_of(tile), index, word);
}
)";

struct Recipe {
  std::string_view name;
  uint32_t grain_shift;
  std::string_view read, written;
  std::array<std::string_view, 3> code;
};

// Indexed by Routine.
constexpr Recipe kRecipes[] = {
    {"vectors", 4, "vec4u", "vec4u", {kWholeVectors, kGatherMain}},
    {"words", 2, "u32", "vec4u", {kWords, kGrains, kGatherMain}},
    {"spliced", 0, "u32", "vec4u", {kWords, kSplicedVectors, kGatherMain}},
    {"halves", 1, "u32", "vec4u", {kWords, kGrains, kGatherMain}},
    {"bytes", 0, "u32", "vec4u", {kWords, kGrains, kGatherMain}},
    {"scraps", 0, "u32", "u32", {kScrapMain}},
    {"dealt", 0, "vec4u", "vec4u", {}},
};

const Recipe& recipe_of(Shader shader) { return kRecipes[static_cast<size_t>(shader.routine)]; }

/// WGSL has no arrays of bindings, so these functions choose among them by name.
std::string destinations_wgsl(uint32_t count) {
  std::string bindings, loads, stores, length;
  for (uint32_t slot = 0; slot < count; ++slot) {
    bindings +=
        fmt::format("@group(0) @binding({}) var<storage, read_write> output{}: array<Written>;\n",
                    slot + 2, slot);
    std::string branch = slot > 0 ? "else " : "";
    if (slot + 1 < count) branch += fmt::format("if (slot == {}u) ", slot);
    loads += fmt::format("  {}{{ return output{}[index]; }}\n", branch, slot);
    stores += fmt::format("  {}{{ output{}[index] = value; }}\n", branch, slot);
    const std::string own = fmt::format("arrayLength(&output{})", slot);
    length = slot == 0 ? own : fmt::format("select({}, {}, slot == {}u)", length, own, slot);
  }
  return fmt::format(
      "{}\nfn load(slot: u32, index: u32) -> Written {{\n{}}}\n"
      "\nfn store(slot: u32, index: u32, value: Written) {{\n{}}}\n"
      "\nfn length_of(slot: u32) -> u32 {{ return {}; }}\n",
      bindings, loads, stores, length);
}

}  // namespace

std::string wgsl_of(Shader shader) {
  const Recipe& recipe = recipe_of(shader);
  std::string text = fmt::format(
      "const WORKGROUP_SIZE = {}u;\nconst LANES = {}u;\nconst STEPS = {}u;\n"
      "const GRAIN_SHIFT = {}u;\n"
      "alias Read = {};\nalias Written = {};\n{}{}",
      kWorkgroupSize, shader.lanes, kSteps, recipe.grain_shift, recipe.read, recipe.written, kTiles,
      destinations_wgsl(shader.destinations));
  for (const std::string_view part : recipe.code) text += part;
  if (shader.routine == Routine::kDealt) text += dealing_wgsl(shader);
  return text;
}

std::string name_of(Shader shader) {
  const std::string variant = shader.routine == Routine::kDealt
                                  ? fmt::format("{}_{:b}", shader.grain, shader.cuts)
                                  : fmt::format("{}", shader.lanes);
  return fmt::format("{}_{}x{}", recipe_of(shader).name, variant, shader.destinations);
}

}  // namespace cleave::webgpu
