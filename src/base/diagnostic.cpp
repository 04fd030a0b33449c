#include "cleave/diagnostic.h"

#include <fmt/format.h>

#include "base/text.h"

namespace cleave {

std::string to_text(const Diagnostic& diagnostic) {
  std::string text = fmt::format("{} [{}]", printable(diagnostic.what), diagnostic.code);
  const auto add_line = [&](std::string_view label, const std::string& content) {
    if (!content.empty()) text += fmt::format("\n  {:<5} {}", label, printable(content));
  };
  add_line("file:", diagnostic.file);
  add_line("node:", diagnostic.node);
  add_line("why:", diagnostic.why);
  add_line("how:", diagnostic.how);
  return text;
}

}  // namespace cleave
