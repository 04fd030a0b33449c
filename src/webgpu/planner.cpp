// Cuts each piece into tiles, and groups the tiles into dispatches. A shader finds its tile by
// index, so it never searches among the pieces.
//
// Every buffer is seen through a fixed grid of windows, each small enough to bind. A tile reads
// one window and writes one window. Only tiles that read different windows can share a word of
// output, and those are never in the same dispatch.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <tuple>

#include "base/text.h"
#include "cleave/webgpu_program.h"
#include "split/layout.h"
#include "webgpu/placement.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

constexpr uint64_t kTileBytes = uint64_t{kWorkgroupSize} * kSteps * kVectorBytes;
/// A stretch this short would leave most of a workgroup idle, so it gets only a few lanes.
constexpr uint64_t kShortBytes = 512;
constexpr uint32_t kFewLanes = 4;
static_assert(kShortBytes <= uint64_t{kFewLanes} * kSteps * kVectorBytes);
/// Keeps a shader's arithmetic within 32 bits.
constexpr uint64_t kMaxWindowBytes = uint64_t{1} << 30U;
/// What the default limits leave beside the tiles and the input. It bounds the number of shaders.
constexpr uint32_t kMaxDestinations = 6;
/// Each copy is a command of its own, so one dispatch beats a long list of them.
constexpr size_t kMaxCopies = 8;

/// Where a piece's bytes lie in the input's buffer.
struct Runs {
  uint64_t first;
  uint64_t bytes;
  uint64_t stride;

  uint64_t address_of(uint64_t byte) const { return first + byte / bytes * stride + byte % bytes; }
  /// How many of the piece's bytes come before an address, which must be past the first.
  uint64_t bytes_before(uint64_t address) const {
    return (address - first) / stride * bytes + std::min((address - first) % stride, bytes);
  }
};

/// A tile with the windows that it needs bound.
struct Task {
  uint32_t source_window;
  int32_t buffer;
  uint32_t destination_window;
  Tile tile;

  auto windows() const { return std::tie(source_window, buffer, destination_window); }
};

/// The widest reads that the alignment of the runs allows.
Routine routine_for(const Tile& tile) {
  uint32_t offsets = tile.source;
  if (tile.column + tile.bytes > tile.run) offsets |= tile.column | tile.run | tile.gap;
  if (offsets % kVectorBytes == 0) return Routine::kVectors;
  if (offsets % kWordBytes == 0) return Routine::kWords;
  if (tile.run >= kVectorBytes) return Routine::kSpliced;
  return offsets % 2 == 0 ? Routine::kHalves : Routine::kBytes;
}

/// Takes linear time when there is nothing to do, as is usual with very many pieces.
template <typename Key>
void sort_by(std::span<Task> tasks, Key key) {
  const auto less = [&](const Task& a, const Task& b) { return key(a) < key(b); };
  if (!std::is_sorted(tasks.begin(), tasks.end(), less))
    std::sort(tasks.begin(), tasks.end(), less);
}

class Planner {
 public:
  Planner(const Layout& layout, const Limits& limits, uint64_t input_offset, Program& program)
      : layout_(layout),
        limits_(limits),
        input_offset_(input_offset),
        window_bytes_(std::bit_floor(std::min(limits.binding_bytes, kMaxWindowBytes))),
        program_(program) {}

  void add_commands() {
    const bool copying = add_copies();
    for (int64_t piece = 0; piece < layout_.pieces.count(); ++piece) {
      if (has_work(piece) && !(copying && can_copy(piece))) add_piece(piece);
    }
    for (auto& [shader, tasks] : tasks_) {
      std::span<Task> rest = tasks;
      sort_by(rest, [](const Task& task) { return std::pair(task.windows(), task.tile.source); });
      while (!rest.empty()) rest = rest.subspan(add_dispatch(shader, rest));
    }
  }

 private:
  bool has_work(int64_t piece) const {
    return program_.pieces[piece].buffer != Place::kNowhere && program_.pieces[piece].bytes > 0;
  }

  Runs runs_of(int64_t piece) const {
    Runs runs{input_offset_ + layout_.run_offset(piece),
              static_cast<uint64_t>(layout_.run_bytes(piece)),
              static_cast<uint64_t>(layout_.row_bytes())};
    if (runs.bytes == runs.stride) runs.bytes = runs.stride = layout_.total_bytes();
    return runs;
  }

  bool can_copy(int64_t piece) const {
    const Runs runs = runs_of(piece);
    const Range& to = program_.pieces[piece];
    return runs.bytes == to.bytes && (runs.first | runs.bytes) % kWordBytes == 0 &&
           (program_.buffers.front().usage & kCopySource) != 0 &&
           (program_.buffers[to.buffer].usage & kCopyDestination) != 0;
  }

  /// Copies every contiguous piece, joining neighbours, or none if that takes too many commands.
  bool add_copies() {
    std::vector<Copy> copies;
    for (int64_t piece = 0; piece < layout_.pieces.count(); ++piece) {
      if (!has_work(piece) || !can_copy(piece)) continue;
      const Copy copy{runs_of(piece).first, program_.pieces[piece]};
      if (!copies.empty() && follows(copies.back(), copy)) {
        copies.back().destination.bytes += copy.destination.bytes;
      } else {
        if (copies.size() == kMaxCopies) return false;
        copies.push_back(copy);
      }
    }
    program_.copies = std::move(copies);
    return true;
  }

  static bool follows(const Copy& first, const Copy& second) {
    const Range& to = first.destination;
    return second.source_offset == first.source_offset + to.bytes &&
           second.destination.buffer == to.buffer &&
           second.destination.offset == to.offset + to.bytes;
  }

  uint64_t window_end(uint64_t address) const { return (address | (window_bytes_ - 1)) + 1; }

  void add_piece(int64_t piece) {
    const Runs runs = runs_of(piece);
    const Range& to = program_.pieces[piece];
    for (uint64_t begin = 0; begin < to.bytes;) {
      const uint64_t end = std::min({to.bytes, window_end(to.offset + begin) - to.offset,
                                     runs.bytes_before(window_end(runs.address_of(begin)))});
      add_stretch(runs, to, begin, end);
      begin = end;
    }
  }

  /// Adds the bytes [begin, end) of a piece: whole vectors, and a scrap on either side of them.
  void add_stretch(const Runs& runs, const Range& to, uint64_t begin, uint64_t end) {
    const uint32_t lanes = end - begin <= kShortBytes ? kFewLanes : kWorkgroupSize;
    const auto add_scrap = [&](uint64_t first, uint64_t last) {
      if (first == last) return;
      tasks_[{Routine::kScraps, kFewLanes}].push_back(task_for(runs, to, first, last));
    };
    if (end - begin < kVectorBytes) return add_scrap(begin, end);
    const uint64_t vectors_begin = round_up(to.offset + begin, kVectorBytes) - to.offset;
    const uint64_t vectors_end = round_down(to.offset + end, kVectorBytes) - to.offset;
    add_scrap(begin, vectors_begin);
    for (uint64_t first = vectors_begin; first < vectors_end; first += kTileBytes) {
      const Task task = task_for(runs, to, first, std::min(first + kTileBytes, vectors_end));
      tasks_[{routine_for(task.tile), lanes}].push_back(task);
    }
    add_scrap(vectors_end, end);
  }

  Task task_for(const Runs& runs, const Range& to, uint64_t begin, uint64_t end) const {
    const auto narrow = [](uint64_t value) { return static_cast<uint32_t>(value); };
    const uint64_t source = runs.address_of(begin);
    const uint64_t destination = to.offset + begin;
    // A tile cannot tell a longer run from one of its own length that ends at the same byte. A gap
    // too wide for 32 bits leaves the window, so no tile crosses it.
    const uint64_t run = std::min(runs.bytes, kTileBytes);
    const uint64_t left_in_run = std::min(runs.bytes - begin % runs.bytes, run);
    return {narrow(source / window_bytes_),
            to.buffer,
            narrow(destination / window_bytes_),
            {.source = narrow(source % window_bytes_),
             .destination = narrow(destination % window_bytes_),
             .bytes = narrow(end - begin),
             .column = narrow(run - left_in_run),
             .run = narrow(run),
             .gap = narrow(runs.stride - runs.bytes)}};
  }

  Range window(int32_t buffer, uint32_t index) const {
    const uint64_t offset = index * window_bytes_;
    const uint64_t rest = round_down(program_.buffers[buffer].bytes, kWordBytes) - offset;
    return {buffer, offset, std::min(rest, window_bytes_)};
  }

  /// Dispatches as many of the leading tasks as the limits allow, and returns their number.
  size_t add_dispatch(Shader shader, std::span<Task> tasks) {
    const uint64_t tiles_per_group = kWorkgroupSize / shader.lanes;
    const uint64_t max_tiles = std::min<uint64_t>(
        {tasks.size(), window_bytes_ / sizeof(Tile), limits_.workgroups * tiles_per_group});
    const uint32_t max_destinations = std::min(limits_.storage_buffers - 2, kMaxDestinations);

    Dispatch dispatch{.shader = {shader.routine, shader.lanes, 0},
                      .bindings = {Range{}, window(0, tasks.front().source_window)}};
    size_t count = 0;
    for (; count < max_tiles; ++count) {
      Task& task = tasks[count];
      if (task.source_window != tasks.front().source_window) break;
      if (count == 0 || task.windows() != tasks[count - 1].windows()) {
        if (dispatch.shader.destinations == max_destinations) break;
        ++dispatch.shader.destinations;
        dispatch.bindings.push_back(window(task.buffer, task.destination_window));
      }
      task.tile.slot = dispatch.shader.destinations - 1;
    }
    dispatch.workgroups = static_cast<uint32_t>(round_up(count, tiles_per_group) / tiles_per_group);
    dispatch.bindings.front() = add_tiles(tasks.first(count));
    program_.dispatches.push_back(std::move(dispatch));
    return count;
  }

  Range add_tiles(std::span<Task> tasks) {
    // In input order, the pieces of narrow runs find their cache lines already fetched.
    sort_by(tasks, [](const Task& task) { return task.tile.source; });
    std::vector<uint32_t>& words = program_.tiles;
    const Range range{static_cast<int32_t>(program_.buffers.size()),
                      round_up(words.size() * kWordBytes, limits_.offset_alignment),
                      tasks.size() * sizeof(Tile)};
    words.resize((range.offset + range.bytes) / kWordBytes);
    for (size_t index = 0; index < tasks.size(); ++index) {
      const uint64_t offset = range.offset + index * sizeof(Tile);
      std::memcpy(&words[offset / kWordBytes], &tasks[index].tile, sizeof(Tile));
    }
    return range;
  }

  const Layout& layout_;
  const Limits& limits_;
  const uint64_t input_offset_;
  const uint64_t window_bytes_;
  Program& program_;
  std::map<Shader, std::vector<Task>> tasks_;  ///< Their destinations are yet to be counted.
};

Status check(const Limits& limits) {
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
      "a split needs 3 storage buffers, a workgroup, and an alignment that is a power of two "
      "between 32 and 256, and within a binding",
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

  Planner(*layout, limits, placement.input_offset, *program).add_commands();
  if (const uint64_t bytes = program->tiles.size() * kWordBytes; bytes > 0) {
    const Status fits = check_buffer_size("the table of tiles", bytes, limits);
    if (!fits) return fits.error();
    program->buffers.push_back({bytes, kStorage | kCopyDestination});
  }
  return program;
}

}  // namespace cleave::webgpu
