// Writes src/data-types.ts from the table of element types. It runs once, during the build.
#include <fmt/format.h>

#include <string>

#include "base/element_table.h"

namespace cleave {
namespace {

/// The typed array of these very numbers, or none.
std::string own_array(Encoding encoding, int bits) {
  const char* big = bits == 64 ? "Big" : "";
  if (encoding == Encoding::kSigned) return fmt::format("{}Int{}Array", big, bits);
  if (encoding == Encoding::kUnsigned) return fmt::format("{}Uint{}Array", big, bits);
  return encoding == Encoding::kFloat ? fmt::format("Float{}Array", bits) : "";
}

/// The one that holds them in every engine. Not all have Float16Array.
std::string usual_array(const ElementInfo& info) {
  if (info.encoding == Encoding::kComplex) return own_array(Encoding::kFloat, info.bits / 2);
  const std::string own = own_array(info.encoding, info.bits);
  const bool is_at_hand = !own.empty() && info.type != ElementType::kFloat16;
  return is_at_hand ? own : own_array(Encoding::kUnsigned, info.bits);
}

std::string module_text() {
  std::string types;
  std::string defaults;
  for (const ElementInfo& info : element_table()) {
    const size_t width = byte_width(info.type);
    if (width == 0) continue;
    types += fmt::format("  {}: [{}, \"{}\"],\n", info.name, width, usual_array(info));
    const std::string own = own_array(info.encoding, info.bits);
    if (!own.empty()) defaults += fmt::format("  {}: \"{}\",\n", own, info.name);
  }
  return fmt::format(
      "// Written by wasm/data_types.cpp.\n\n"
      "/** Each type's width, and the array that holds it. */\n"
      "export const DATA_TYPES = {{\n{}}} as const;\n\n"
      "/** The type of each array's own elements. */\n"
      "export const ARRAY_TYPES = {{\n{}}} as const;\n",
      types, defaults);
}

}  // namespace
}  // namespace cleave

extern "C" const char* cleave_text() {
  static const std::string text = cleave::module_text();
  return text.c_str();
}
