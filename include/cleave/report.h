#pragma once

#include <cstdint>
#include <optional>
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

/// What lowering did to a model.
struct Report {
  struct OperatorCount {
    std::string op;
    int64_t before = 0;
    int64_t after = 0;
  };
  struct Sequence {
    std::string name;
    std::string node;    ///< The node that makes it; empty for an input.
    std::string form;    ///< "Slots", "Slices", "Stack" or "Packed".
    std::string advice;  ///< What would allow a simpler form, if anything would.
  };

  std::vector<OperatorCount> operators;  ///< Those whose count changed.
  std::vector<Sequence> sequences;
  std::vector<Diagnostic> notes;      ///< Repairs, readings of the model, and costs to know about.
  std::vector<Diagnostic> remaining;  ///< Sequences that stay, and what the target cannot run.

  std::optional<Verdict> verdict{};  ///< For the caller to add, to print both as one.

  bool is_complete() const { return remaining.empty(); }
};

/// For a person. Repeated diagnostics are grouped, and colour means ANSI escapes.
std::string to_text(const Report& report, bool with_colour = false);
std::string to_text(const Verdict& verdict, bool with_colour = false);
std::string to_json(const Report& report);
std::string to_json(const Verdict& verdict);
/// {"error": {"code": ..., "what": ...}}
std::string error_to_json(const Diagnostic& error);

}  // namespace cleave
