#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cleave/diagnostic.h"

namespace cleave {

/// How two models compare, and how much of the first was seen at work. Sets of inputs are given in
/// words.
struct Verdict {
  /// An If or a Loop of the first model.
  struct Coverage {
    std::string op;
    std::string node;
    /// Between them, "then" and "else" for an If; "zero", "one" and "several" for a Loop's trips.
    std::vector<std::string> reached;
    std::vector<std::string> missed;
  };

  std::string engine{};                ///< What ran them.
  std::string onnxruntime{};           ///< Its version.
  bool is_exact = true;                ///< Whether bits were compared, with no tolerance.
  std::vector<std::string> same{};     ///< The inputs on which the results agree.
  std::vector<std::string> skipped{};  ///< Those that the first model fails on, and why.
  std::vector<Diagnostic> problems{};

  /// On how many of those sets the results also agree with the engine's optimisations on, and by
  /// what share of an output's largest magnitude its floats could differ there.
  int64_t optimized = 0;
  double optimized_tolerance = 0;
  std::map<std::string, std::set<int64_t>> sizes{};  ///< Those that each dimension had.
  std::vector<Coverage> coverage{};
  std::vector<std::string> unexercised{};  ///< Outputs that were always empty, NaN or infinite.
  std::vector<std::string> caveats{};      ///< What else limits the evidence, in sentences.

  bool has_passed() const { return problems.empty(); }
};

/// For a person. Colour means ANSI escapes.
std::string to_text(const Verdict& verdict, bool with_colour = false);
std::string to_json(const Verdict& verdict);

}  // namespace cleave
