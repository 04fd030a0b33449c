#include "webgpu/tiler.h"

#include <bit>
#include <map>
#include <tuple>

#include "webgpu/dealing.h"
#include "webgpu/geometry.h"

namespace cleave::webgpu {
namespace {

/// Keeps a shader's arithmetic within 32 bits, and a window within one dispatch's workgroups.
constexpr uint64_t kMaxWindowBytes = uint64_t{256} << 20U;
/// A shader counts them in 32 bits, whatever the device allows.
constexpr uint64_t kMaxInvocations = uint64_t{1} << 30U;
/// What the default limits leave beside the tiles and the input. It bounds the number of shaders.
constexpr uint32_t kMaxDestinations = 6;
constexpr uint32_t kScrapLanes = kVectorBytes / kWordBytes;

uint32_t narrow(uint64_t value) { return static_cast<uint32_t>(value); }

/// A tile with the windows that it needs bound.
struct Task {
  Window source;
  Window destination;
  Tile tile;
};

class Tiler {
 public:
  Tiler(std::span<const Move> moves, const Limits& limits)
      : moves_(moves),
        limits_(limits),
        window_bytes_(window_bytes(limits)),
        rows_(moves.front().rows()),
        geometry_(moves) {}

  std::vector<Batch> batches() && {
    if (const std::optional<Shader> dealer = dealer_for(moves_, geometry_.grain())) {
      for (uint64_t row = 0; row < rows_;) row += deal_from(row, *dealer);
    } else {
      gather(0, rows_);
    }
    for (auto& [shader, tasks] : gathered_) {
      const auto less = [](const Task& a, const Task& b) {
        return std::tie(a.source, a.destination, a.tile.destination) <
               std::tie(b.source, b.destination, b.tile.destination);
      };
      if (!std::ranges::is_sorted(tasks, less)) std::ranges::sort(tasks, less);
      for (std::span<const Task> rest = tasks; !rest.empty();) {
        rest = rest.subspan(add_batch(shader, rest));
      }
    }
    return std::move(batches_);
  }

 private:
  uint64_t window_end(uint64_t address) const { return (address | (window_bytes_ - 1)) + 1; }

  /// The first byte of a piece, after `begin`, that is in another window on either side.
  uint64_t stretch_end(const Move& move, uint64_t begin) const {
    return std::min(window_end(move.to.offset + begin) - move.to.offset,
                    move.from.bytes_before(window_end(move.from.address_of(begin))));
  }

  uint64_t most_invocations() const {
    return std::min(uint64_t{limits_.workgroups} * kWorkgroupSize, kMaxInvocations);
  }

  Task task_for(const Move& move, uint64_t begin, uint64_t bytes, uint64_t total,
                uint64_t band_rows) const {
    const Runs& runs = move.from;
    const uint64_t source = runs.address_of(begin);
    const uint64_t destination = move.to.offset + begin;
    // A tile cannot tell a run longer than a window from one that only ends at the same byte. A gap
    // too wide for 32 bits leaves the window, so no tile crosses it.
    const uint64_t run = std::min(runs.bytes, window_bytes_);
    const uint64_t left_in_run = std::min(runs.bytes - begin % runs.bytes, run);
    return {{0, narrow(source / window_bytes_)},
            {move.to.buffer, narrow(destination / window_bytes_)},
            {.source = narrow(source % window_bytes_),
             .destination = narrow(destination % window_bytes_),
             .bytes = static_cast<uint16_t>(bytes),
             .column = narrow(run - left_in_run),
             .run = narrow(run),
             .gap = narrow(runs.stride - runs.bytes),
             .band_rows = narrow(band_rows),
             .total = narrow(total)}};
  }

  /// Deals the rows up to the end of a window, and returns their number. They are gathered instead
  /// if they fill no band, or need too many bindings.
  uint64_t deal_from(uint64_t row, Shader dealer) {
    const uint64_t band_rows = kVectorBytes / geometry_.grain();
    uint64_t rows = std::min(rows_ - row, most_invocations() * band_rows);
    for (const Move& move : moves_) {
      rows = std::min(rows, stretch_end(move, row * move.from.bytes) / move.from.bytes - row);
    }
    rows = round_down(rows, band_rows);
    Batch batch{.shader = dealer,
                .workgroups = narrow(divide_up(rows / band_rows, kWorkgroupSize))};
    const bool fits =
        rows > 0 && std::ranges::all_of(moves_, [&](const Move& move) {
          const uint64_t run = move.from.bytes;
          return admit(task_for(move, row * run, band_rows * run, rows * run, band_rows), batch);
        });
    if (fits) {
      batches_.push_back(std::move(batch));
    } else {
      rows = std::max(rows, std::min(band_rows, rows_ - row));
      gather(row, row + rows);
    }
    return rows;
  }

  void gather(uint64_t first_row, uint64_t end_row) {
    for (const Move& move : moves_) {
      const uint64_t run = move.from.bytes;
      for (uint64_t begin = first_row * run; begin < end_row * run;) {
        const uint64_t end = std::min(end_row * run, stretch_end(move, begin));
        add_stretch(move, begin, end);
        begin = end;
      }
    }
  }

  /// Adds the bytes [begin, end) of a piece. Scraps are what comes before its first vector, and
  /// what lies past the last whole vector of its buffer.
  void add_stretch(const Move& move, uint64_t begin, uint64_t end) {
    const auto add_scrap = [&](uint64_t first, uint64_t last) {
      if (first == last) return;
      gathered_[{Routine::kScraps, kScrapLanes}].push_back(
          task_for(move, first, last - first, last - first, 0));
    };
    const uint64_t offset = move.to.offset;
    const uint64_t vectors_begin = std::min(round_up(offset + begin, kVectorBytes) - offset, end);
    const uint64_t vectors_end = std::clamp(round_down(move.buffer_bytes, kVectorBytes),
                                            offset + vectors_begin, offset + end) -
                                 offset;
    // One tile's repeats must fit one dispatch.
    const uint64_t longest = most_invocations() / geometry_.lanes() * band_bytes(move);
    add_scrap(begin, vectors_begin);
    for (uint64_t first = vectors_begin; first < vectors_end; first += longest) {
      add_vectors(move, first, std::min(longest, vectors_end - first));
    }
    add_scrap(vectors_end, end);
  }

  /// A piece's part of a band. Once it exceeds a window, nothing repeats.
  uint64_t band_bytes(const Move& move) const {
    return std::min(geometry_.band_rows() * std::min(move.from.bytes, window_bytes_),
                    window_bytes_);
  }

  /// Cuts the first band into tiles of about equal size. The other bands repeat them.
  void add_vectors(const Move& move, uint64_t begin, uint64_t bytes) {
    const uint64_t band = std::min(band_bytes(move), bytes);
    const uint64_t step_bytes = uint64_t{geometry_.lanes()} * kVectorBytes;
    const uint64_t tiles = divide_up(band, step_bytes * kSteps);
    const uint64_t tile_bytes = round_up(divide_up(band, tiles), step_bytes);
    std::vector<Task>& tasks = gathered_[{geometry_.routine_for(move.from), geometry_.lanes()}];
    for (uint64_t first = 0; first < band; first += tile_bytes) {
      const uint64_t each = std::min(tile_bytes, band - first);
      const uint64_t in_last_band = std::clamp(bytes % band, first, first + each) - first;
      const uint64_t total = bytes / band * each + in_last_band;
      tasks.push_back(task_for(move, begin + first, each, total, geometry_.band_rows()));
    }
  }

  /// Adds a task to a batch, if the bindings have room for it.
  bool admit(Task task, Batch& batch) const {
    if (batch.tiles.empty()) batch.source = task.source;
    std::vector<Window>& windows = batch.destinations;
    task.tile.slot =
        static_cast<uint16_t>(std::ranges::find(windows, task.destination) - windows.begin());
    if (task.source != batch.source || batch.tiles.size() == window_bytes_ / sizeof(Tile) ||
        task.tile.slot == std::min(limits_.storage_buffers - 2, kMaxDestinations)) {
      return false;
    }
    if (task.tile.slot == windows.size()) windows.push_back(task.destination);
    batch.tiles.push_back(task.tile);
    return true;
  }

  /// Batches as many of the leading tasks as the limits allow, and returns their number. That is
  /// at least one, since a window holds a tile and a tile's repeats fit a dispatch.
  size_t add_batch(Shader shader, std::span<const Task> tasks) {
    Batch& batch = batches_.emplace_back(Batch{shader});
    uint64_t bands = 0;
    for (const Task& task : tasks) {
      bands = std::max(bands, divide_up(task.tile.total, task.tile.bytes));
      const uint64_t invocations = (batch.tiles.size() + 1) * bands * shader.lanes;
      if (invocations > most_invocations() || !admit(task, batch)) break;
      batch.workgroups = narrow(divide_up(invocations, kWorkgroupSize));
    }
    return batch.tiles.size();
  }

  const std::span<const Move> moves_;
  const Limits& limits_;
  const uint64_t window_bytes_;
  const uint64_t rows_;
  const Geometry geometry_;
  std::map<Shader, std::vector<Task>> gathered_;
  std::vector<Batch> batches_;
};

}  // namespace

uint64_t window_bytes(const Limits& limits) {
  return std::bit_floor(std::min(limits.binding_bytes, kMaxWindowBytes));
}

std::vector<Batch> batches_for(std::span<const Move> moves, const Limits& limits) {
  return moves.empty() ? std::vector<Batch>() : Tiler(moves, limits).batches();
}

}  // namespace cleave::webgpu
