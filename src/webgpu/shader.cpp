// The shaders. They only move u32 words, so no element type needs a device feature, and one
// invocation owns each word that is written, so narrow elements cannot race.
#include <fmt/format.h>

#include <string_view>

#include "cleave/webgpu_program.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

constexpr std::string_view kTiles = R"(
// Byte i of a tile goes to destination + i from source + i + (column + i) / run * gap.
struct Tile {
  source: u32,
  destination: u32,
  bytes: u32,
  slot: u32,
  column: u32,
  run: u32,
  gap: u32,
}

@group(0) @binding(0) var<storage, read> tiles: array<Tile>;
@group(0) @binding(1) var<storage, read> input: array<Read>;
)";

static_assert(kWorkgroupSize * kSteps <= 1024, "the reciprocal must be exact across a tile");

constexpr std::string_view kWholeVectors = R"(
const MAX_DIVISOR = 1024u;  // No run is longer than a tile.

fn gather(runs: Runs, i: u32) -> vec4u {
  return input[runs.source + i + (((runs.column + i) * runs.reciprocal) >> 21u) * runs.gap];
}
)";

constexpr std::string_view kSplicedVectors = R"(
const MAX_DIVISOR = 1u;  // Nothing here uses the reciprocal.

// The 16 bytes from any address.
fn unaligned(at: u32) -> vec4u {
  let first = at >> 2u;
  let low = vec4u(input[first], input[first + 1u], input[first + 2u], input[first + 3u]);
  let high = vec4u(low.yzw, input[(at + 15u) >> 2u]);
  let bits = (at & 3u) * 8u;
  // Multiplying by 2 << 31 gives the zero that a shift by 32 would not.
  return (low >> vec4u(bits)) | (high * (2u << (31u - bits)));
}

// A run is at least as long as a vector, so a vector holds the bytes of two runs at most.
fn gather(runs: Runs, i: u32) -> vec4u {
  let position = runs.column + i * 16u;
  let row = position / runs.run;
  let at = runs.source + i * 16u + row * runs.gap;
  let left = min((row + 1u) * runs.run - position, 16u);
  let ahead = vec4u(0u, 1u, 2u, 3u);
  let seam = vec4u(left >> 2u);
  let before_seam = select(vec4u(0u), vec4u((1u << ((left & 3u) * 8u)) - 1u), ahead == seam);
  let in_first_run = select(before_seam, vec4u(0xffffffffu), ahead < seam);
  let second = unaligned(at + select(0u, runs.gap, left < 16u));
  return (unaligned(at) & in_first_run) | (second & ~in_first_run);
}
)";

constexpr std::string_view kGrains = R"(
const MAX_DIVISOR = 16u;
const GRAIN_BITS = 8u << GRAIN_SHIFT;
const PER_WORD = 32u / GRAIN_BITS;

// Grain number `place` of each of a vector's four words, shifted into position.
fn grains(runs: Runs, at: u32, column: u32, place: u32) -> vec4u {
  let ahead = vec4u(0u, 1u, 2u, 3u) * PER_WORD + place;
  let grain = at + ahead + (((column + ahead) * runs.reciprocal) >> vec4u(21u)) * runs.gap;
  let index = grain >> vec4u(2u - GRAIN_SHIFT);
  let words = vec4u(input[index.x], input[index.y], input[index.z], input[index.w]);
  if (PER_WORD == 1u) { return words; }
  let shifted = words >> ((grain & vec4u(PER_WORD - 1u)) * GRAIN_BITS);
  return (shifted & vec4u(0xffffffffu >> (32u - GRAIN_BITS))) * (1u << (place * GRAIN_BITS));
}

fn gather(runs: Runs, i: u32) -> vec4u {
  let position = runs.column + i * 4u * PER_WORD;
  let row = position / runs.run;
  let at = runs.source + i * 4u * PER_WORD + row * runs.gap;
  // Within one vector, a run of over 16 grains acts as one of 16 that ends at the same place.
  let column = min(runs.run, 16u) - min((row + 1u) * runs.run - position, 16u);
  var vector = grains(runs, at, column, 0u);
  if (PER_WORD > 1u) { vector |= grains(runs, at, column, 1u); }
  if (PER_WORD > 2u) { vector |= grains(runs, at, column, 2u) | grains(runs, at, column, 3u); }
  return vector;
}
)";

constexpr std::string_view kVectorMain = R"(
// A tile's runs, counted in grains of 1 << GRAIN_SHIFT bytes.
struct Runs {
  source: u32,
  column: u32,
  run: u32,
  gap: u32,
  // With d = min(run, MAX_DIVISOR), (n * reciprocal) >> 21 is n / d for any n < d + 1024.
  reciprocal: u32,
}

// Each team of invocations takes its own part of a tile, and moves one cache line in each step.
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  const TEAM = min(LANES, 8u);
  if (id.x / LANES >= arrayLength(&tiles)) { return; }
  let tile = tiles[id.x / LANES];
  let run = tile.run >> GRAIN_SHIFT;
  let runs = Runs(tile.source >> GRAIN_SHIFT, tile.column >> GRAIN_SHIFT, run,
                  tile.gap >> GRAIN_SHIFT, 0x1fffffu / min(run, MAX_DIVISOR) + 1u);
  let destination = tile.destination >> 4u;
  let vectors = tile.bytes >> 4u;
  let first = (id.x & (LANES - TEAM)) * STEPS + (id.x & (TEAM - 1u));
  for (var step = 0u; step < STEPS; step++) {
    let i = first + step * TEAM;
    if (i >= vectors) { break; }
    store(tile.slot, destination + i, gather(runs, i));
  }
}
)";

constexpr std::string_view kScrapMain = R"(
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x / LANES >= arrayLength(&tiles)) { return; }
  let tile = tiles[id.x / LANES];
  let end = tile.destination + tile.bytes;
  for (var index = tile.destination / 4u + id.x % LANES; index * 4u < end; index += LANES) {
    // The bytes of the word that lie outside the tile keep their value.
    var word = load(tile.slot, index);
    for (var to = max(index * 4u, tile.destination); to < min(index * 4u + 4u, end); to++) {
      let i = to - tile.destination;
      let at = tile.source + i + (tile.column + i) / tile.run * tile.gap;
      word = insertBits(word, input[at / 4u] >> (at % 4u * 8u), to % 4u * 8u, 8u);
    }
    store(tile.slot, index, word);
  }
}
)";

struct Recipe {
  std::string_view name;
  uint32_t grain_shift;
  std::string_view read, written;
  std::string_view gather, main;
};

// Indexed by Routine.
constexpr Recipe kRecipes[] = {
    {"vectors", 4, "vec4u", "vec4u", kWholeVectors, kVectorMain},
    {"words", 2, "u32", "vec4u", kGrains, kVectorMain},
    {"spliced", 0, "u32", "vec4u", kSplicedVectors, kVectorMain},
    {"halves", 1, "u32", "vec4u", kGrains, kVectorMain},
    {"bytes", 0, "u32", "vec4u", kGrains, kVectorMain},
    {"scraps", 0, "u32", "u32", "", kScrapMain},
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
  return fmt::format(
      "const WORKGROUP_SIZE = {}u;\nconst LANES = {}u;\nconst STEPS = {}u;\n"
      "const GRAIN_SHIFT = {}u;\n"
      "alias Read = {};\nalias Written = {};\n{}{}{}{}",
      kWorkgroupSize, shader.lanes, kSteps, recipe.grain_shift, recipe.read, recipe.written, kTiles,
      destinations_wgsl(shader.destinations), recipe.gather, recipe.main);
}

std::string name_of(Shader shader) {
  return fmt::format("{}_{}x{}", recipe_of(shader).name, shader.lanes, shader.destinations);
}

}  // namespace cleave::webgpu
