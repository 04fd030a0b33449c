#include "onnx/tensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/checked.h"
#include "base/element_table.h"
#include "base/refusal.h"
#include "base/text.h"
#include "onnx/schema.h"

namespace cleave::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

[[noreturn]] void refuse(const StoredTensor& tensor, const std::string& problem) {
  throw Refusal({"model.bad-tensor",
                 fmt::format("the {} tensor '{}' of shape {} {}", name_of(tensor.type), tensor.name,
                             list_text(tensor.dims), problem),
                 "its description and its contents must agree",
                 "export or download the model again"});
}

void check_length(const StoredTensor& tensor, uint64_t actual, std::optional<int64_t> expected,
                  std::string_view unit) {
  if (expected && static_cast<int64_t>(actual) != *expected) {
    refuse(tensor, fmt::format("holds {} {}, not {}", actual, unit, *expected));
  }
}

void check_dims(const StoredTensor& tensor) {
  if (tensor.type == ElementType::kUndefined) refuse(tensor, "has no element type");
  if (std::ranges::any_of(tensor.dims, [](int64_t dim) { return dim < 0; }) ||
      !checked_product(tensor.dims) || (byte_width(tensor.type) > 0 && !raw_size(tensor))) {
    refuse(tensor, "has no possible size");
  }
}

/// How many elements share a byte, for the types that are narrower than one.
std::optional<int64_t> elements_in_byte(ElementType type) {
  const int bits = info_of(type).bits;
  return bits > 0 && bits < 8 ? std::optional(8 / bits) : std::nullopt;
}

/// How many strings or varints hold the contents, if the type is one that we know.
std::optional<int64_t> listed_count(const StoredTensor& tensor) {
  if (byte_width(tensor.type) == 0 && tensor.type != ElementType::kString) return raw_size(tensor);
  return checked_product(tensor.dims);
}

int64_t parse_count(const StoredTensor& tensor, std::string_view key, std::string_view text) {
  int64_t count = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) {
    refuse(tensor, fmt::format("has the external {} '{}'", key, text));
  }
  return count;
}

std::pair<std::string_view, std::string_view> read_entry(std::string_view encoded) {
  std::pair<std::string_view, std::string_view> entry;
  for (FieldReader field(encoded); field.next();) {
    if (field.number() == entry_field::kKey) entry.first = field.bytes();
    if (field.number() == entry_field::kValue) entry.second = field.bytes();
  }
  return entry;
}

ExternalData read_external(const StoredTensor& tensor,
                           const std::vector<std::string_view>& entries) {
  ExternalData external;
  for (const std::string_view entry : entries) {
    const auto [key, value] = read_entry(entry);
    if (key == "location") external.location = value;
    if (key == "offset") external.offset = parse_count(tensor, key, value);
    if (key == "length") external.length = parse_count(tensor, key, value);
  }
  return external;
}

Message write_made_tensor(const StoredTensor& tensor) {
  Message message;
  for (const int64_t dim : tensor.dims) message.add_integer(tensor_field::kDims, dim);
  message.add_integer(tensor_field::kType, static_cast<int64_t>(tensor.type));
  const auto count = static_cast<size_t>(*checked_product(tensor.dims));
  if (tensor.type == ElementType::kString) {
    for (size_t i = 0; i < count; ++i) {
      message.add_text(tensor_field::kStrings, tensor.strings.empty() ? "" : tensor.strings[i]);
    }
  } else {
    message.add_text(tensor_field::kRaw, decode_numbers(tensor));
  }
  return message;
}

Message write_sparse_tensor(const StoredTensor& tensor, const std::string& name,
                            const Relocations& relocations) {
  const StoredTensor& indices = *tensor.sparse_parts[1];
  OpaqueFields kept;
  for (FieldReader field(tensor.encoded); field.next();) {
    if (field.number() >= sparse_field::kDims) field.keep_in(kept);
  }
  Message message(kept);
  message.add_message(sparse_field::kValues,
                      write_tensor(*tensor.sparse_parts[0], name, relocations));
  message.add_message(sparse_field::kIndices, write_tensor(indices, indices.name, relocations));
  return message;
}

void add_entry(Message& tensor, std::string_view key, std::string_view value) {
  Message entry;
  entry.add_text(entry_field::kKey, key);
  entry.add_text(entry_field::kValue, value);
  tensor.add_message(tensor_field::kExternal, entry);
}

}  // namespace

bool is_skipped(const FieldReader& field) {
  using namespace tensor_field;
  constexpr uint32_t kContents[] = {kFloats, kInt32s, kStrings, kInt64s, kRaw, kDoubles, kUint64s};
  return field.size() > kLongestUnskipped && std::ranges::count(kContents, field.number()) > 0;
}

std::string_view location_of(std::string_view encoded) {
  std::string_view location;
  for (FieldReader field(encoded); field.next();) {
    if (field.number() != tensor_field::kExternal) continue;
    const auto [key, value] = read_entry(field.bytes());
    if (key == "location") location = value;
  }
  return location;
}

const StoredTensor* read_tensor(Model& model, std::string_view encoded) {
  StoredTensor& tensor = model.tensors.emplace_back(StoredTensor{.encoded = encoded});
  std::vector<std::string_view> entries;
  bool is_external = false;
  // Counting a long list of varints would mean reading the weights.
  bool is_countable = true;
  size_t listed = 0;
  size_t stored_bytes = 0;
  for (FieldReader field(encoded); field.next();) {
    switch (field.number()) {
      case tensor_field::kDims:
        field.append_integers(tensor.dims);
        break;
      case tensor_field::kType:
        tensor.type = static_cast<ElementType>(field.integer());
        break;
      case tensor_field::kName:
        tensor.name = field.bytes();
        break;
      case tensor_field::kExternal:
        entries.push_back(field.bytes());
        break;
      case tensor_field::kLocation:
        is_external = field.integer() == 1;
        break;
      case tensor_field::kRaw:
      case tensor_field::kFloats:
      case tensor_field::kDoubles:
        stored_bytes += field.fixed_width_bytes().size();
        break;
      case tensor_field::kInt32s:
      case tensor_field::kInt64s:
      case tensor_field::kUint64s:
        is_countable = is_countable && !is_skipped(field);
        if (is_countable) listed += field.count_integers();
        break;
      case tensor_field::kStrings:
        ++listed;
        break;
      default:
        break;
    }
  }
  check_dims(tensor);
  if (is_external) {
    tensor.external = read_external(tensor, entries);
    if (const std::optional<int64_t> length = tensor.external->length) {
      check_length(tensor, static_cast<uint64_t>(*length), raw_size(tensor), "external bytes");
    }
  } else if (is_countable && (listed > 0 || tensor.type == ElementType::kString)) {
    check_length(tensor, listed, listed_count(tensor), "values");
  } else if (is_countable) {
    check_length(tensor, stored_bytes, raw_size(tensor), "bytes");
  }
  return &tensor;
}

const StoredTensor* read_sparse_tensor(Model& model, std::string_view encoded) {
  std::string_view values;
  std::string_view indices;
  StoredTensor tensor{.encoded = encoded};
  for (FieldReader field(encoded); field.next();) {
    if (field.number() == sparse_field::kValues) values = field.bytes();
    if (field.number() == sparse_field::kIndices) indices = field.bytes();
    if (field.number() == sparse_field::kDims) field.append_integers(tensor.dims);
  }
  tensor.sparse_parts = {read_tensor(model, values), read_tensor(model, indices)};
  tensor.name = tensor.sparse_parts[0]->name;
  tensor.type = tensor.sparse_parts[0]->type;
  check_dims(tensor);
  return &model.tensors.emplace_back(std::move(tensor));
}

std::optional<int64_t> raw_size(const StoredTensor& tensor) {
  const int64_t count = *checked_product(tensor.dims);
  if (const std::optional<int64_t> shared = elements_in_byte(tensor.type)) {
    return ceil_div(count, *shared);
  }
  const auto width = static_cast<int64_t>(byte_width(tensor.type));
  return width > 0 ? checked_mul(count, width) : std::nullopt;
}

bool holds_numbers(const StoredTensor& tensor) {
  return tensor.sparse_parts.empty() && byte_width(tensor.type) > 0;
}

std::string decode_numbers(const StoredTensor& tensor) {
  const std::optional<int64_t> size = raw_size(tensor);
  std::string bytes = tensor.bytes;
  if (tensor.encoded.empty()) {
    bytes.resize(static_cast<size_t>(size.value_or(0)));
    return bytes;
  }
  std::vector<int64_t> varints;
  for (FieldReader field(tensor.encoded); field.next();) {
    using namespace tensor_field;
    const uint32_t number = field.number();
    if (number == kRaw || number == kFloats || number == kDoubles) {
      bytes += field.fixed_width_bytes();
    } else if (number == kInt32s || number == kInt64s || number == kUint64s) {
      field.append_integers(varints);
    }
  }
  const size_t width = std::min(byte_width(tensor.type), sizeof(int64_t));
  for (int64_t varint : varints) {
    if (tensor.type == ElementType::kBool) varint = varint != 0 ? 1 : 0;
    bytes.append(reinterpret_cast<const char*>(&varint), width);
  }
  check_length(tensor, bytes.size(), size, "bytes");
  return bytes;
}

Message write_tensor(const StoredTensor& tensor, const std::string& name,
                     const Relocations& relocations) {
  if (!tensor.sparse_parts.empty()) return write_sparse_tensor(tensor, name, relocations);
  if (tensor.encoded.empty()) return write_made_tensor(tensor);
  const auto moved = relocations.find(&tensor);
  const bool is_moved = moved != relocations.end();
  const bool is_renamed = name != tensor.name;
  OpaqueFields kept;
  for (FieldReader field(tensor.encoded); field.next();) {
    const bool is_replaced = (is_moved && field.number() == tensor_field::kExternal) ||
                             (is_renamed && field.number() == tensor_field::kName);
    if (!is_replaced) field.keep_in(kept);
  }
  Message message(kept);
  if (is_renamed) message.add_text(tensor_field::kName, name);
  if (is_moved) {
    add_entry(message, "location", moved->second.location);
    add_entry(message, "offset", std::to_string(moved->second.offset));
    add_entry(message, "length", std::to_string(*moved->second.length));
  }
  return message;
}

}  // namespace cleave::onnx
