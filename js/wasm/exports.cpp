// The rules and the planner, as js/src/planner.ts calls them. A request and its reply are flat
// lists of doubles, which hold JavaScript's integers exactly. A list is preceded by its length.
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cleave/rules.h"
#include "cleave/webgpu_program.h"

namespace cleave::webgpu {
namespace {

std::vector<double> request;
std::vector<double> reply;
std::vector<uint32_t> tiles;
std::string text;

class Reader {
 public:
  template <typename T = int64_t>
  T next() {
    return static_cast<T>(request[position_++]);
  }

  template <typename Read>
  auto list(Read read) {
    std::vector<decltype(read())> items(next<size_t>());
    for (auto& item : items) item = read();
    return items;
  }

  /// A list of one item or none.
  template <typename Read>
  auto optional(Read read) {
    return next<bool>() ? std::optional(read()) : std::nullopt;
  }

 private:
  size_t position_ = 0;
};

template <typename... Numbers>
void write(Numbers... numbers) {
  (reply.push_back(static_cast<double>(numbers)), ...);
}

void write_range(const Range& range) { write(range.buffer, range.offset, range.bytes); }

template <typename Items, typename Write>
void write_list(const Items& items, Write write_item) {
  write(items.size());
  for (const auto& item : items) write_item(item);
}

Result<Cut> read_cut(Reader& reader, std::span<const int64_t> shape) {
  const bool to_sequence = reader.next<bool>();
  const int64_t axis = reader.next();
  const bool keepdims = reader.next<bool>();
  const auto read_integer = [&] { return reader.next(); };
  const std::optional<int64_t> num_outputs = reader.optional(read_integer);
  const std::optional<int64_t> split_rank = reader.optional(read_integer);
  const std::vector<int64_t> sizes = reader.list(read_integer);

  std::optional<SplitArgument> split;
  if (split_rank) split = SplitArgument{sizes, static_cast<size_t>(*split_rank)};
  if (to_sequence) return resolve(SplitToSequence{axis, split, keepdims}, shape);
  return resolve(Split{axis, split, num_outputs}, shape);
}

Limits read_limits(Reader& reader) {
  return {reader.next<uint64_t>(), reader.next<uint64_t>(), reader.next<uint32_t>(),
          reader.next<uint32_t>(), reader.next<uint32_t>()};
}

Placement read_placement(Reader& reader) {
  const auto read_buffer = [&] {
    return BufferInfo{reader.next<uint64_t>(), reader.next<uint32_t>()};
  };
  const auto read_place = [&] { return Place{reader.next<int32_t>(), reader.next<uint64_t>()}; };
  return {reader.optional(read_buffer), reader.next<uint64_t>(), reader.list(read_buffer),
          reader.list(read_place), reader.next<bool>()};
}

void write_program(const Program& program) {
  write_list(program.buffers, [](const BufferInfo& buffer) { write(buffer.bytes, buffer.usage); });
  write_list(program.pieces, write_range);
  write_list(program.copies, [](const Copy& copy) {
    write(copy.source_offset);
    write_range(copy.destination);
  });
  write_list(program.dispatches, [](const Dispatch& dispatch) {
    const auto [routine, lanes, destinations, grain, cuts] = dispatch.shader;
    write(routine, lanes, destinations, grain, cuts, dispatch.workgroups);
    write_list(dispatch.bindings, write_range);
  });
}

Status write_shapes(Reader& /*reader*/, const Cut& cut, std::span<const int64_t> shape) {
  if (Status status = check_piece_count(cut); !status) return status;
  write(cut.pieces.count());
  for (int64_t piece = 0; piece < cut.pieces.count(); ++piece) {
    write_list(cut.piece_shape(shape, piece), write<int64_t>);
  }
  return {};
}

Status write_plan(Reader& reader, const Cut& cut, std::span<const int64_t> shape) {
  const int64_t element_bytes = reader.next();
  const Limits limits = read_limits(reader);
  Result<Program> program = plan(cut, shape, element_bytes, limits, read_placement(reader));
  if (!program) return program.error();
  tiles = std::move(program->tiles);
  write(reinterpret_cast<uintptr_t>(tiles.data()), tiles.size());
  write_program(*program);
  return {};
}

/// Null on a refusal, whose code, what, why and how are then the lines of the text.
const double* answer(decltype(write_plan) write_reply) {
  Reader reader;
  reply.clear();
  const std::vector<int64_t> shape = reader.list([&] { return reader.next(); });
  const Result<Cut> cut = read_cut(reader, shape);
  const Status status = cut ? write_reply(reader, *cut, shape) : cut.error();
  if (status) return reply.data();
  const Diagnostic& error = status.error();
  text = error.code + '\n' + error.what + '\n' + error.why + '\n' + error.how;
  return nullptr;
}

}  // namespace

// Each pointer is valid until the next call.
extern "C" {

double* cleave_request(size_t length) {
  request.resize(length);
  return request.data();
}

const double* cleave_shapes() { return answer(write_shapes); }

const double* cleave_plan() { return answer(write_plan); }

/// Leaves the source in the text.
void cleave_wgsl(Routine routine, uint32_t lanes, uint32_t destinations, uint32_t grain,
                 uint32_t cuts) {
  text = wgsl_of({routine, lanes, destinations, grain, cuts});
}

const char* cleave_text() { return text.c_str(); }

}  // extern "C"

}  // namespace cleave::webgpu
