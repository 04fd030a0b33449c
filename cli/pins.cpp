#include "pins.h"

#include <fmt/format.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "base/text.h"

namespace cleave::cli {
namespace {

/// `parse` gives nothing for text that is not as in the `example`.
template <typename T>
CLI::Option* add_map(CLI::App& command, const std::string& flag, std::map<std::string, T>& map,
                     std::optional<T> (*parse)(std::string_view), const std::string& form,
                     const std::string& example, const std::string& help) {
  const auto store = [=, &map](const std::vector<std::string>& assignments) {
    for (const std::string& text : assignments) {
      // A name may hold a sign, and so may a path.
      const size_t sign = text.ends_with(".npy") ? text.find('=') : text.rfind('=');
      const std::optional<T> value = parse(std::string_view(text).substr(sign + 1));
      if (sign == std::string::npos || sign == 0 || !value) {
        throw CLI::ValidationError(
            flag, fmt::format("expected {}, such as {}, not '{}'", form, example, printable(text)));
      }
      const std::string name = text.substr(0, sign);
      if (map.try_emplace(name, *value).first->second != *value) {
        throw CLI::ValidationError(flag, fmt::format("'{}' is given two values", printable(name)));
      }
    }
  };
  return command.add_option_function<std::vector<std::string>>(flag, store, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

std::optional<std::vector<int64_t>> parse_shape(std::string_view text) {
  return text.empty() ? std::vector<int64_t>{} : parse_list(text, parse_decimal);
}

std::optional<double> parse_real(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  // libc++ has no from_chars for reals. strtod takes more: spaces, a plus sign and hexadecimal.
  const std::string word(text);
  if (word.empty() || word[0] == '+' || word.find_first_of("xX \t\n\v\f\r") != std::string::npos) {
    return std::nullopt;
  }
  char* end = nullptr;
  errno = 0;
  const double number = std::strtod(word.c_str(), &end);
  const bool is_lost = errno == ERANGE && (number == 0 || std::isinf(number));
  return *end == '\0' && !is_lost ? std::optional(number) : std::nullopt;
}

template <typename T>
InputValue as_value(const std::vector<T>& numbers, ElementType type) {
  Array array{type};
  if (numbers.size() > 1) array.shape = {std::ssize(numbers)};
  array.bytes.assign(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
  return array;
}

std::optional<InputValue> parse_value(std::string_view text) {
  if (text.ends_with(".npy")) return std::filesystem::path(text);
  if (const auto integers = parse_list(text, parse_decimal))
    return as_value(*integers, ElementType::kInt64);
  if (const auto reals = parse_list(text, parse_real))
    return as_value(*reals, ElementType::kFloat64);
  return std::nullopt;
}

}  // namespace

CLI::Option* add_assignments(CLI::App& command, const std::string& flag,
                             std::map<std::string, int64_t>& numbers, const std::string& help) {
  return add_map(command, flag, numbers, parse_decimal, "NAME=N", "batch=1", help);
}

CLI::Option* add_shapes(CLI::App& command, std::map<std::string, std::vector<int64_t>>& shapes) {
  return add_map(command, "--shape", shapes, parse_shape, "NAME=N,...", "x=1,3,224,224",
                 "An input's whole shape");
}

CLI::Option* add_values(CLI::App& command, std::map<std::string, InputValue>& values) {
  return add_map(command, "--value", values, parse_value, "NAME=X,...", "sr=16000 or ids=ids.npy",
                 "An input's value: numbers, or a .npy file");
}

}  // namespace cleave::cli
