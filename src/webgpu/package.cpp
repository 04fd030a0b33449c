#include "webgpu/package.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sha2.h>

#include <nlohmann/json.hpp>

#include "split/layout.h"
#include "webgpu/placement.h"
#include "webgpu/tile.h"

namespace cleave::webgpu {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
constexpr uint32_t kTestMultiplier = 2654435761;

std::string sha256_of(std::string_view bytes) {
  char digest[SHA256_DIGEST_STRING_LENGTH];
  return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest);
}

/// One line for each member, and for each object in a list: short enough to read and to diff.
std::string text_of(const Json& document) {
  std::vector<std::string> members;
  for (const auto& [key, value] : document.items()) {
    std::string text;
    if (value.is_array() && !value.empty() && value.front().is_object()) {
      for (const Json& item : value) text += (text.empty() ? "[\n    " : ",\n    ") + item.dump();
      text += "\n  ]";
    } else {
      text = value.dump();
    }
    members.push_back(fmt::format("  \"{}\": {}", key, text));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(members, ",\n"));
}

std::string output_name(int64_t piece) { return fmt::format("y{}", piece); }

std::string file_name(Shader shader) { return name_of(shader) + ".wgsl"; }

Json json_of(const Range& range) {
  return {{"buffer", range.buffer}, {"offset", range.offset}, {"size", range.bytes}};
}

Json json_of(const BufferInfo& buffer) {
  Json usage = {"STORAGE", "COPY_DST"};
  if ((buffer.usage & kCopySource) != 0) usage.push_back("COPY_SRC");
  return {{"size", buffer.bytes}, {"usage", usage}};
}

Json json_of(const Copy& copy) {
  return {{"source", json_of(Range{0, copy.source_offset, copy.destination.bytes})},
          {"destination", json_of(copy.destination)}};
}

Json json_of(const Dispatch& dispatch) {
  Json bindings = Json::array();
  for (const Range& range : dispatch.bindings) {
    Json binding = {{"binding", bindings.size()},
                    {"type", bindings.size() < 2 ? "read-only-storage" : "storage"}};
    binding.update(json_of(range));
    bindings.push_back(binding);
  }
  return {{"shader", file_name(dispatch.shader)},
          {"entryPoint", "main"},
          {"workgroups", {dispatch.workgroups, 1, 1}},
          {"bindings", bindings}};
}

template <typename Item>
Json json_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

Json manifest_of(const PackageRequest& request, const Layout& layout, const Program& program) {
  const auto tensor = [&](const std::string& name, const auto& shape, const Range& range) {
    Json json = {{"name", name}, {"dtype", name_of(request.type)}, {"shape", shape}};
    json.update(json_of(range));
    return json;
  };
  Json outputs = Json::array();
  for (int64_t piece = 0; piece < layout.pieces.count(); ++piece) {
    outputs.push_back(tensor(output_name(piece), request.cut.piece_shape(request.shape, piece),
                             program.pieces[piece]));
  }
  Json parameters = Json::array();
  if (!program.tiles.empty()) {
    parameters.push_back({{"buffer", program.buffers.size() - 1}, {"uint32", program.tiles}});
  }
  const Range input{0, 0, static_cast<uint64_t>(layout.total_bytes())};
  return {{"op", "ai.onnx." + request.op},
          {"axis", request.cut.axis},
          {"input", tensor("input", request.shape, input)},
          {"outputs", std::move(outputs)},
          {"requiredLimits", {{"maxBufferSize", request.limits.buffer_bytes}}},
          {"buffers", json_of(program.buffers)},
          {"copies", json_of(program.copies)},
          {"dispatches", json_of(program.dispatches)},
          {"parameters", std::move(parameters)}};
}

Json test_input() { return {{"pattern", "multiplicative"}, {"multiplier", kTestMultiplier}}; }

/// The digests come from the layout alone, so they are a check on the program.
Json test_of(const Layout& layout) {
  Json outputs = Json::array();
  std::string bytes;
  for (int64_t piece = 0; piece < layout.pieces.count(); ++piece) {
    bytes.resize(layout.piece_bytes(piece));
    const int64_t run = layout.run_bytes(piece);
    char* next = bytes.data();
    for (int64_t row = 0; run > 0 && row < layout.rows; ++row) {
      const int64_t first = row * layout.row_bytes() + layout.run_offset(piece);
      for (int64_t index = first; index < first + run; ++index) {
        *next++ = static_cast<char>(static_cast<uint32_t>(index + 1) * kTestMultiplier >> 24U);
      }
    }
    outputs.push_back({{"name", output_name(piece)}, {"sha256", sha256_of(bytes)}});
  }
  return {{"input", test_input()}, {"outputs", std::move(outputs)}};
}

Json bench_of(const Layout& layout) {
  return {{"input", test_input()},
          {"warmupRuns", 3},
          {"timedRuns", 20},
          {"bytesRead", layout.total_bytes()},
          {"bytesWritten", layout.total_bytes()}};
}

Json metadata_of(const PackageRequest& request, const Package& package) {
  Json digests = Json::array();
  for (const auto& [name, contents] : package) {
    digests.push_back({{"file", name}, {"sha256", sha256_of(contents)}});
  }
  return {{"id", "ai.onnx." + request.op},
          {"version", kFormatVersion},
          {"generator", "cleave " CLEAVE_VERSION},
          {"digests", digests}};
}

Result<Placement> a_buffer_for_each_piece(const Layout& layout, const Limits& limits) {
  Placement placement;
  for (int64_t piece = 0; piece < layout.pieces.count(); ++piece) {
    const uint64_t bytes = round_up(layout.piece_bytes(piece), kWordBytes);
    if (const Status fits = check_buffer_size("a piece", bytes, limits); !fits) return fits.error();
    placement.outputs.push_back({bytes});
    placement.pieces.push_back({static_cast<int32_t>(piece + 1)});
  }
  return placement;
}

}  // namespace

Result<Package> make_package(const PackageRequest& request) {
  if (const Status status = check_piece_count(request.cut); !status) return status.error();
  const auto width = static_cast<int64_t>(byte_width(request.type));
  const Result<Layout> layout = layout_of(request.cut, request.shape, width);
  if (!layout) return layout.error();
  const Result<Placement> placement =
      request.separate_outputs ? a_buffer_for_each_piece(*layout, request.limits) : Placement{};
  if (!placement) return placement.error();
  const Result<Program> program =
      plan(request.cut, request.shape, width, request.limits, *placement);
  if (!program) return program.error();

  Package package{{"manifest.json", text_of(manifest_of(request, *layout, *program))},
                  {"test.json", text_of(test_of(*layout))},
                  {"bench.json", text_of(bench_of(*layout))}};
  for (const Dispatch& dispatch : program->dispatches) {
    const auto [file, is_new] = package.try_emplace(file_name(dispatch.shader));
    if (is_new) file->second = wgsl_of(dispatch.shader);
  }
  package.emplace("metadata.json", text_of(metadata_of(request, package)));
  return package;
}

}  // namespace cleave::webgpu
