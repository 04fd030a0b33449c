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
  bytes: u32,
  slot: u32,
  column: u32,
  run: u32,
  gap: u32,
  band_rows: u32,
  total: u32,
}

@group(0) @binding(0) var<storage, read> tiles: array<Tile>;
@group(0) @binding(1) var<storage, read> input: array<Read>;
)";

constexpr std::string_view kWholeVectors = R"(
fn gather(runs: Runs, at: u32, left: u32) -> vec4u { return input[at]; }
)";

constexpr std::string_view kSplicedVectors = R"(
// The 16 bytes from any address.
fn unaligned(at: u32) -> vec4u {
  let low = words_at((at >> 2u) + vec4u(0u, 1u, 2u, 3u));
  let high = vec4u(low.yzw, input[min((at + 15u) >> 2u, arrayLength(&input) - 1u)]);
  let bits = (at & 3u) * 8u;
  // Multiplying by 2 << 31 gives the zero that a shift by 32 would not.
  return (low >> vec4u(bits)) | (high * (2u << (31u - bits)));
}

// A run is at least as long as a vector, so a vector holds the bytes of two runs at most.
fn gather(runs: Runs, at: u32, left: u32) -> vec4u {
  let first = unaligned(at);
  if (left >= 16u) { return first; }
  return splice(first, left, unaligned(at + runs.gap));
}
)";

constexpr std::string_view kGrains = R"(
const GRAIN_BITS = 8u << GRAIN_SHIFT;
const PER_WORD = 32u / GRAIN_BITS;

// Grain number `place` of each of a vector's four words, shifted into position.
fn grains(runs: Runs, at: u32, column: u32, place: u32) -> vec4u {
  let ahead = vec4u(0u, 1u, 2u, 3u) * PER_WORD + place;
  let grain = at + ahead + (((column + ahead) * runs.reciprocal) >> vec4u(16u)) * runs.gap;
  let words = words_at(grain >> vec4u(2u - GRAIN_SHIFT));
  if (PER_WORD == 1u) { return words; }
  // A shift counts modulo 32.
  let shifted = words >> (grain * GRAIN_BITS);
  return (shifted & vec4u(0xffffffffu >> (32u - GRAIN_BITS))) * (1u << (place * GRAIN_BITS));
}

fn gather(runs: Runs, at: u32, left: u32) -> vec4u {
  // Within one vector, a run of over 16 grains acts as one of 16 that ends at the same place.
  let column = min(runs.run, 16u) - min(left, 16u);
  var vector = grains(runs, at, column, 0u);
  if (PER_WORD > 1u) { vector |= grains(runs, at, column, 1u); }
  if (PER_WORD > 2u) { vector |= grains(runs, at, column, 2u) | grains(runs, at, column, 3u); }
  return vector;
}
)";

constexpr std::string_view kWords = R"(
// A piece's last vector can reach past the input. What it reads there is dropped.
fn words_at(indices: vec4u) -> vec4u {
  let index = min(indices, vec4u(arrayLength(&input) - 1u));
  return vec4u(input[index.x], input[index.y], input[index.z], input[index.w]);
}
)";

constexpr std::string_view kGatherMain = R"(
// A tile's runs, counted in grains of 1 << GRAIN_SHIFT bytes.
struct Runs {
  run: u32,
  gap: u32,
  // With d = min(run, 16), (n * reciprocal) >> 16 is n / d for any n < 32.
  reciprocal: u32,
}

// So many bytes of one vector, and the rest of another.
fn splice(first: vec4u, bytes: u32, rest: vec4u) -> vec4u {
  let ahead = vec4u(0u, 1u, 2u, 3u);
  let seam = vec4u(bytes >> 2u);
  let before_seam = select(vec4u(0u), vec4u((1u << ((bytes & 3u) * 8u)) - 1u), ahead == seam);
  let mask = select(before_seam, vec4u(0xffffffffu), ahead < seam);
  return (first & mask) | (rest & ~mask);
}

// Tiles are taken band by band, so that neighbours read the same cache lines at the same time.
// Each team of lanes takes its own part of a tile, and moves 128 adjacent bytes in each step.
// `gather` gives the vector that starts at grain `at`, whose run has `left` grains to go.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  const PER_VECTOR = 16u >> GRAIN_SHIFT;
  const TEAM = min(LANES, 8u);
  const STRIDE = TEAM * PER_VECTOR;
  let first = (id.x & (LANES - TEAM)) * STEPS + (id.x & (TEAM - 1u));
  let band = id.x / LANES / arrayLength(&tiles);
  let tile = tiles[id.x / LANES - band * arrayLength(&tiles)];
  let bytes = min(tile.bytes, tile.total - min(band * tile.bytes, tile.total));
  if (first * 16u >= bytes) { return; }

  let run = tile.run >> GRAIN_SHIFT;
  let runs = Runs(run, tile.gap >> GRAIN_SHIFT, 0xffffu / min(run, 16u) + 1u);
  let rows_a_step = STRIDE / run;
  let hop = STRIDE + rows_a_step * runs.gap;
  let drift = STRIDE - rows_a_step * run;

  let first_row = band * tile.band_rows;
  let destination = (tile.destination + first_row * tile.run) >> 4u;
  let position = (tile.column >> GRAIN_SHIFT) + first * PER_VECTOR;
  let row = position / run;
  var column = position - row * run;
  var at = (tile.source >> GRAIN_SHIFT) + first_row * run + first * PER_VECTOR +
           (first_row + row) * runs.gap;
  var i = first;
  var step = 0u;
  var vector: vec4u;
  for (; step < STEPS && i * 16u < bytes; step++) {
    vector = gather(runs, at, run - column);
    if (PER_VECTOR > 1u && i == bytes >> 4u) { break; }
    store(tile.slot, destination + i, vector);
    let wraps = column + drift >= run;
    at += hop + select(0u, runs.gap, wraps);
    column += drift - select(0u, run, wraps);
    i += TEAM;
  }
  // Past the end of a piece, a vector keeps its bytes.
  if (PER_VECTOR > 1u && step < STEPS && i * 16u < bytes) {
    store(tile.slot, destination + i, splice(vector, bytes & 15u, load(tile.slot, destination + i)));
  }
}
)";

constexpr std::string_view kScrapMain = R"(
// A scrap lies within one vector, and each lane takes one of its words.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x / LANES >= arrayLength(&tiles)) { return; }
  let tile = tiles[id.x / LANES];
  let end = tile.destination + tile.bytes;
  let index = tile.destination / 4u + id.x % LANES;
  if (index * 4u >= end) { return; }
  // The bytes of the word that lie outside the tile keep their value.
  var word = load(tile.slot, index);
  for (var to = max(index * 4u, tile.destination); to < min(index * 4u + 4u, end); to++) {
    let i = to - tile.destination;
    let at = tile.source + i + (tile.column + i) / tile.run * tile.gap;
    word = insertBits(word, input[at / 4u] >> (at % 4u * 8u), to % 4u * 8u, 8u);
  }
  store(tile.slot, index, word);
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

/// WGSL has no arrays of bindings, so `load` and `store` choose among them by name.
std::string destinations_wgsl(uint32_t count) {
  std::string bindings, loads, stores;
  for (uint32_t slot = 0; slot < count; ++slot) {
    bindings +=
        fmt::format("@group(0) @binding({}) var<storage, read_write> output{}: array<Written>;\n",
                    slot + 2, slot);
    std::string branch = slot > 0 ? "else " : "";
    if (slot + 1 < count) branch += fmt::format("if (slot == {}u) ", slot);
    loads += fmt::format("  {}{{ return output{}[index]; }}\n", branch, slot);
    stores += fmt::format("  {}{{ output{}[index] = value; }}\n", branch, slot);
  }
  return fmt::format(
      "{}\nfn load(slot: u32, index: u32) -> Written {{\n{}}}\n"
      "\nfn store(slot: u32, index: u32, value: Written) {{\n{}}}\n",
      bindings, loads, stores);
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
