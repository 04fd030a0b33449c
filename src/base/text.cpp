#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cleave {

std::string list_text(std::span<const int64_t> values) {
  constexpr size_t kShown = 12;
  if (values.size() <= kShown) return fmt::format("[{}]", fmt::join(values, ", "));
  return fmt::format("[{}, ..., {}]", fmt::join(values.first(kShown - 1), ", "), values.back());
}

std::string printable(std::string_view text) {
  // fmt also escapes quotes and backslashes, which are harmless, so those are copied around it.
  std::string shown;
  while (true) {
    const size_t harmless = text.find_first_of("\"\\");
    const std::string quoted = fmt::format("{:?}", text.substr(0, harmless));
    shown.append(quoted, 1, quoted.size() - 2);
    if (harmless == std::string_view::npos) return shown;
    shown += text[harmless];
    text.remove_prefix(harmless + 1);
  }
}

}  // namespace cleave
