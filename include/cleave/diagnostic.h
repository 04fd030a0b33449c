#pragma once

#include <string>

namespace cleave {

/// A refusal or a remark, as data. The library never prints; front ends do.
struct Diagnostic {
  std::string code;    ///< Stable, for programs: "split.sum-mismatch".
  std::string what;    ///< What went wrong, with the actual numbers.
  std::string why;     ///< Why that is a problem.
  std::string how;     ///< How to fix it.
  std::string file{};  ///< The file concerned, if any.
  std::string node{};  ///< The node concerned, as a path through subgraphs, if any.
};

/// The diagnostic as lines for a terminal, without a final newline.
std::string to_text(const Diagnostic& diagnostic);

}  // namespace cleave
