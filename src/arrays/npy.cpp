#include "arrays/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <ranges>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/refusal.h"

namespace cleave {
namespace {

/// What a .npy file says about its contents.
struct Header {
  bool is_big_endian = false;
  char kind = 0;
  size_t width = 0;  ///< Of an element, in bytes.
  bool is_column_major = false;
  std::vector<int64_t> shape;
};

/// The text between `opening`, after the key of a Python dict, and `closing`.
std::string_view field(std::string_view dict, std::string_view key, char opening, char closing) {
  const size_t at = dict.find(key);
  const size_t start = at == dict.npos ? at : dict.find(opening, at + key.size());
  if (start == dict.npos) return {};
  return dict.substr(start + 1, dict.find(closing, start + 1) - start - 1);
}

/// Removes the header from the front of the file.
std::optional<Header> take_header(std::string_view& file) {
  if (file.size() < 12 || !file.starts_with("\x93NUMPY")) return std::nullopt;
  const size_t start = file[6] == 1 ? 10 : 12;
  const auto length = static_cast<size_t>(signed_value(file.substr(8, start - 8)));
  if (length > file.size() - start) return std::nullopt;
  const std::string_view dict = file.substr(start, length);
  file.remove_prefix(start + length);

  const std::string_view type = field(dict, "'descr':", '\'', '\'');
  if (type.size() < 2) return std::nullopt;
  Header header{type[0] == '>', type[1], 0, field(dict, "'fortran_order':", ' ', ',') == "True"};
  uint32_t units = 0;
  std::from_chars(type.data() + 2, type.data() + type.size(), units);
  header.width = header.kind == 'U' ? 4 * size_t{units} : units;
  for (const auto part : std::views::split(field(dict, "'shape':", '(', ')'), ',')) {
    const std::string extent(part.begin(), part.end());
    if (!extent.empty()) header.shape.push_back(std::strtoll(extent.c_str(), nullptr, 10));
  }
  const bool has_size = std::ranges::all_of(header.shape, [](int64_t dim) { return dim >= 0; });
  return has_size && checked_product(header.shape) ? std::optional(header) : std::nullopt;
}

std::optional<ElementType> element_type(const Header& header) {
  if (header.kind == 'U' || header.kind == 'S') return ElementType::kString;
  if (header.kind == 'b') return ElementType::kBool;
  if (header.kind == 'V' || (header.kind == 'f' && header.width == 1)) {
    return ElementType::kUndefined;
  }
  const std::map<char, std::string> families{
      {'i', "int"}, {'u', "uint"}, {'f', "float"}, {'c', "complex"}};
  if (!families.contains(header.kind)) return std::nullopt;
  const std::string name = families.at(header.kind) + std::to_string(8 * header.width);
  for (int number = 1; number <= static_cast<int>(ElementType::kComplex128); ++number) {
    if (name_of(static_cast<ElementType>(number)) == name) return static_cast<ElementType>(number);
  }
  return std::nullopt;
}

/// Where a column-major array keeps the element with this row-major index.
size_t column_major_index(size_t index, const std::vector<int64_t>& shape) {
  size_t stored = 0;
  for (const int64_t extent : std::views::reverse(shape)) {
    stored = stored * static_cast<size_t>(extent) + index % static_cast<size_t>(extent);
    index /= static_cast<size_t>(extent);
  }
  return stored;
}

std::string decode_text(const Header& header, std::string element) {
  if (header.kind == 'U') {
    std::u32string characters;
    for (size_t at = 0; at < element.size(); at += 4) {
      characters += static_cast<char32_t>(signed_value(std::string_view(element).substr(at, 4)));
    }
    element = std::filesystem::path(characters).string();  // The standard's way to UTF-8.
  }
  return element.erase(element.find_last_not_of('\0') + 1);
}

}  // namespace

void refuse_numpy_file(std::string what, std::string why) {
  throw Refusal(
      {"inputs.bad-file", std::move(what), std::move(why),
       "write inputs with numpy.savez(path, NAME=array, ...), and one value with numpy.save"});
}

Array decode_npy(const std::string& name, std::string_view file) {
  const std::optional<Header> header = take_header(file);
  if (!header)
    refuse_numpy_file(fmt::format("'{}' is not a NumPy array", name), "its header is damaged");
  const std::optional<ElementType> type = element_type(*header);
  if (!type || header->width == 0) {
    refuse_numpy_file(
        fmt::format("the array '{}' has a type that ONNX lacks", name),
        "only numbers and text can be read; save objects with .astype(str), and a list's "
        "elements as NAME.0, NAME.1, ...");
  }
  Array array{*type, header->shape};
  const size_t size = array.size();
  if (file.size() / header->width != size) {
    refuse_numpy_file(fmt::format("the array '{}' holds {} of its {} elements", name,
                                  file.size() / header->width, size),
                      "the file is damaged");
  }
  const size_t word = header->kind == 'U' ? 4 : header->width / (header->kind == 'c' ? 2 : 1);
  for (size_t i = 0; i < size; ++i) {
    const size_t stored = header->is_column_major ? column_major_index(i, array.shape) : i;
    std::string element(file.substr(stored * header->width, header->width));
    for (size_t at = 0; header->is_big_endian && at + word <= element.size(); at += word) {
      std::ranges::reverse(std::span(element).subspan(at, word));
    }
    if (*type == ElementType::kString) {
      array.strings.push_back(decode_text(*header, std::move(element)));
    } else {
      array.bytes += element;
    }
  }
  return array;
}

}  // namespace cleave
