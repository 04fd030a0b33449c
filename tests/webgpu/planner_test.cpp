// Checks programs against WebGPU's rules, and against races that one device might not show.
#include <gtest/gtest.h>

#include <cstring>
#include <set>
#include <utility>

#include "cleave/rules.h"
#include "webgpu/cases.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

Result<Program> plan_case(const Case& split, const Limits& limits = {},
                          const Placement& placement = {}) {
  return plan(split.cut(), split.shape(), 1, limits, placement);
}

std::vector<Tile> tiles_of(const Program& program, const Dispatch& dispatch) {
  const Range& range = dispatch.bindings[0];
  std::vector<Tile> tiles(range.bytes / sizeof(Tile));
  std::memcpy(tiles.data(), program.tiles.data() + range.offset / 4, range.bytes);
  return tiles;
}

/// Calls `move(source, destination)` for each byte of one repeat of a tile.
template <typename Move>
void for_each_byte(const Tile& tile, uint64_t band, Move move) {
  const uint64_t row = band * tile.band_rows;
  for (uint64_t i = 0; i < tile.bytes && band * tile.bytes + i < tile.total; ++i) {
    const uint64_t ahead = row * tile.run + i;
    move(tile.source + ahead + (tile.column + ahead) / tile.run * tile.gap,
         tile.destination + ahead);
  }
}

std::set<Routine> routines_of(const Program& program) {
  std::set<Routine> routines;
  for (const Dispatch& dispatch : program.dispatches) routines.insert(dispatch.shader.routine);
  return routines;
}

void expect_within(const Limits& limits, const Program& program, const Dispatch& dispatch) {
  EXPECT_LE(dispatch.workgroups, limits.workgroups);
  EXPECT_LE(dispatch.bindings.size(), limits.storage_buffers);
  EXPECT_EQ(dispatch.bindings.size(), dispatch.shader.destinations + 2);
  for (const auto& [buffer, offset, bytes] : dispatch.bindings) {
    EXPECT_EQ(offset % limits.offset_alignment, 0);
    EXPECT_EQ(bytes % 4, 0);
    EXPECT_LE(bytes, limits.binding_bytes);
    EXPECT_LE(offset + bytes, program.buffers[buffer].bytes);
  }
}

/// Does what a dispatch's invocations would, and fails if they leave a binding or two tiles touch
/// the same word or vector.
void interpret(const Program& program, const Dispatch& dispatch, std::vector<Bytes>& memory) {
  const std::vector<Tile> tiles = tiles_of(program, dispatch);
  const Routine routine = dispatch.shader.routine;
  const uint64_t unit = routine == Routine::kScraps ? 4 : 16;
  const uint64_t teams = dispatch.workgroups * kWorkgroupSize / dispatch.shader.lanes *
                         (routine == Routine::kDealt ? tiles.size() : 1);
  const Range& from = dispatch.bindings[1];
  std::set<std::pair<int32_t, uint64_t>> touched;
  for (uint64_t team = 0; team < teams; ++team) {
    const Tile& tile = tiles[team % tiles.size()];
    const Range& to = dispatch.bindings.at(2 + tile.slot);
    uint64_t owned = UINT64_MAX;
    for_each_byte(tile, team / tiles.size(), [&](uint64_t source, uint64_t destination) {
      if (std::exchange(owned, destination / unit) != destination / unit) {
        ASSERT_LT(owned, to.bytes / unit);
        ASSERT_TRUE(touched.emplace(to.buffer, to.offset / unit + owned).second);
      }
      ASSERT_LT(source, from.bytes);
      memory[to.buffer].at(to.offset + destination) = memory[0][from.offset + source];
    });
  }
}

TEST(Planner, RandomProgramsAreValidRaceFreeAndRight) {
  std::set<Routine> seen;
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const auto [split, limits, placement] = random_trial(trial);
    const Result<Program> program = plan_case(split, limits, placement);
    ASSERT_TRUE(program) << to_text(program.error());

    std::vector<Bytes> memory = memory_before(split, placement);
    for (const auto& [source, to] : program->copies) {
      EXPECT_EQ((source | to.offset | to.bytes) % 4, 0);
      std::copy_n(&memory[0][source], to.bytes, &memory[to.buffer][to.offset]);
    }
    for (const Dispatch& dispatch : program->dispatches) {
      expect_within(limits, *program, dispatch);
      interpret(*program, dispatch, memory);
    }
    ASSERT_TRUE(memory == memory_after(split, placement));
    seen.merge(routines_of(*program));
  }
  EXPECT_EQ(seen.size(), static_cast<size_t>(Routine::kDealt) + 1);
}

TEST(Planner, AddressesPastFourGibibytesDoNotWrap) {
  const int64_t row = 5000000001;
  const Limits limits{.buffer_bytes = uint64_t{1} << 40U, .binding_bytes = uint64_t{1} << 40U};
  const Placement first_only{.pieces = {{}, {Place::kNowhere}}};
  const Result<Program> program = plan_case({3, {3, row - 3}}, limits, first_only);
  std::vector<int64_t> sources(9);
  for (const Dispatch& dispatch : program->dispatches) {
    for (const Tile& tile : tiles_of(*program, dispatch)) {
      for_each_byte(tile, 0, [&](uint64_t source, uint64_t destination) {
        sources.at(destination) = static_cast<int64_t>(dispatch.bindings[1].offset + source);
      });
    }
  }
  const std::vector<int64_t> expected{0,       1,       2,           row,        row + 1,
                                      row + 2, 2 * row, 2 * row + 1, 2 * row + 2};
  EXPECT_EQ(sources, expected);
}

TEST(Planner, OneDispatchServesManyPackedPieces) {
  const Result<Program> program = plan_case({4, std::vector<int64_t>(100000, 32)});
  ASSERT_EQ(program->dispatches.size(), 1);
  EXPECT_EQ(program->dispatches[0].shader, (Shader{Routine::kVectors, 4, 1}));
  for (const Range& piece : program->pieces) ASSERT_EQ(piece.offset % 256, 0);
}

TEST(Planner, OneDispatchReadsRunsOfEveryAlignment) {
  EXPECT_EQ(plan_case({1001, {1, 2, 4, 16, 33, 8}})->dispatches.size(), 1);
  EXPECT_EQ(plan_case({17, {1023, 1025, 1024}})->dispatches.size(), 1);
}

TEST(Planner, AShortRunDoesNotSlowLongOnes) {
  const Result<Program> program = plan_case({16, {1023, 1, 1024}});
  EXPECT_EQ(routines_of(*program), (std::set{Routine::kBytes, Routine::kSpliced}));
}

TEST(Planner, TheTableDoesNotGrowWithTheRows) {
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{1, 1, 1}, {5, 300, 7}}) {
    EXPECT_EQ(plan_case({32768, sizes})->tiles.size(), plan_case({262144, sizes})->tiles.size());
  }
}

TEST(Planner, SeparateBuffersAreBatchedByTheBindingLimit) {
  Placement placement{.outputs = std::vector<BufferInfo>(13, {256})};
  for (int32_t buffer = 1; buffer <= 13; ++buffer) placement.pieces.push_back({buffer});
  const Case split{4, std::vector<int64_t>(13, 64)};
  EXPECT_EQ(plan_case(split, {}, placement)->dispatches.size(), 3);
  EXPECT_EQ(plan_case(split, {.storage_buffers = 3}, placement)->dispatches.size(), 13);
}

TEST(Planner, SmallContiguousPiecesAreBufferCopiesWhereUsageAllows) {
  const Result<Program> joined = plan_case({1, std::vector<int64_t>(100, 512)});
  EXPECT_EQ(joined->copies.size(), 1);
  EXPECT_TRUE(joined->dispatches.empty());
  EXPECT_TRUE(plan_case({1, {8000000, 512}})->copies.empty());
  EXPECT_TRUE(plan_case({1, std::vector<int64_t>(100, 500)})->copies.empty());
  EXPECT_TRUE(plan_case({1, {512, 512}}, {}, {.input = {{1024, kStorage}}})->copies.empty());
}

TEST(Planner, PaddingSpillsIntoAFurtherBuffer) {
  const Result<Program> program = plan_case({2, {1, 1, 1, 1, 1}}, {.buffer_bytes = 1024});
  EXPECT_EQ(program->pieces[3].buffer, 1);
  EXPECT_EQ(program->pieces[4].buffer, 2);
}

TEST(Planner, RefusesBadMemory) {
  const auto code = [](const Placement& placement) {
    return code_of(plan_case({2, {3, 4}}, {}, placement));
  };
  const auto into = [&](BufferInfo output, std::vector<Place> pieces) {
    return code({.outputs = {output}, .pieces = std::move(pieces)});
  };
  EXPECT_EQ(code({.input = {{16}}, .input_offset = 2}), "accepted");
  EXPECT_EQ(code({.input = {{16}}, .input_offset = 3}), "webgpu.buffer-size");
  EXPECT_EQ(code({.input = {{14}}}), "webgpu.buffer-size");
  EXPECT_EQ(code({.input = {{16}}, .input_offset = UINT64_MAX}), "webgpu.buffer-size");
  EXPECT_EQ(code({.input = {{16, kCopySource}}}), "webgpu.buffer-usage");
  EXPECT_EQ(into({16}, {{1, 0}, {1, 8}}), "accepted");
  EXPECT_EQ(into({16}, {{1, 0}}), "webgpu.output-count");
  EXPECT_EQ(into({16}, {{1, 4}, {1, 0}}), "webgpu.overlap");
  EXPECT_EQ(into({16}, {{0, 0}, {1, 8}}), "webgpu.overlap");
  EXPECT_EQ(into({16}, {{1, 0}, {1, 6}}), "webgpu.offset");
  EXPECT_EQ(into({16}, {{1, 0}, {1, 12}}), "webgpu.buffer-size");
  EXPECT_EQ(into({16}, {{1, 0}, {2, 0}}), "webgpu.no-such-buffer");
  EXPECT_EQ(into({16, kCopyDestination}, {{1, 0}, {1, 8}}), "webgpu.buffer-usage");
}

TEST(Planner, RefusesWhatNoDeviceCouldRun) {
  const Case split{2, {3, 4}};
  EXPECT_EQ(code_of(plan_case({1000000000000, {3, 4}})), "webgpu.too-large");
  EXPECT_EQ(code_of(plan_case(split, {.storage_buffers = 2})), "webgpu.bad-limits");
  EXPECT_EQ(code_of(plan_case(split, {.offset_alignment = 0})), "webgpu.bad-limits");
  EXPECT_EQ(code_of(plan_case(split, {.binding_bytes = 31, .offset_alignment = 32})),
            "webgpu.bad-limits");
  EXPECT_EQ(code_of(plan_case(split, {.binding_bytes = 32, .offset_alignment = 32})), "accepted");
  EXPECT_EQ(code_of(plan(split.cut(), split.shape(), 0)), "webgpu.element-type");
  EXPECT_EQ(code_of(plan(split.cut(), Case{2, {8}}.shape(), 1)), "webgpu.wrong-shape");
  const std::vector<int64_t> endless{1000000000000000, 0};
  EXPECT_EQ(code_of(plan(*resolve(SplitToSequence{}, endless), endless, 1)),
            "webgpu.too-many-pieces");
}

}  // namespace
}  // namespace cleave::webgpu
