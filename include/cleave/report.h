#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cleave/diagnostic.h"
#include "cleave/verdict.h"

namespace cleave {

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
std::string to_json(const Report& report);
/// {"error": {"code": ..., "what": ...}}
std::string error_to_json(const Diagnostic& error);

}  // namespace cleave
