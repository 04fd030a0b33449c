#pragma once

#include <string>
#include <vector>

#include "cleave/diagnostic.h"

namespace cleave {

/// How two models compare. Sets of inputs are given in words.
struct Verdict {
  std::string onnxruntime{};           ///< The version that ran them.
  bool is_exact = true;                ///< Whether bits were compared, with no tolerance.
  std::vector<std::string> same{};     ///< The inputs on which the results agree.
  std::vector<std::string> skipped{};  ///< Those that the first model fails on, and why.
  std::vector<Diagnostic> problems{};

  bool has_passed() const { return problems.empty(); }
};

/// For a person. Colour means ANSI escapes.
std::string to_text(const Verdict& verdict, bool with_colour = false);
std::string to_json(const Verdict& verdict);

}  // namespace cleave
