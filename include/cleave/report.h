#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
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
  /// A tensor that the engine hands to the rest.
  struct Crossing {
    std::string name;
    std::string type;
    /// Absent if not even the rank is proved, as is each extent that is not.
    std::optional<std::vector<std::optional<int64_t>>> shape{};
  };
  /// How the work is shared between the engine's model and the rest.
  struct Rest {
    bool is_cut = false;               ///< If not, the rest only hands each output on.
    std::vector<Diagnostic> causes{};  ///< What the target cannot run, and the rest now has.
    std::vector<Crossing> crossing{};
    int64_t engine_nodes = 0;  ///< Of the main graph.
    int64_t rest_nodes = 0;
    int64_t engine_bytes = 0;  ///< Of weights. Those that both models need count for each.
    int64_t rest_bytes = 0;
    int64_t whole_bytes = 0;

    /// Of the weights, from 0 to 1. It is 1 if there are none.
    double engine_share() const {
      if (whole_bytes == 0) return 1;
      return static_cast<double>(engine_bytes) / static_cast<double>(whole_bytes);
    }
  };
  /// An input of the original, before any pin.
  struct Input {
    /// A fixed extent, the name of an open one, or neither.
    using Extent = std::variant<std::monostate, int64_t, std::string>;

    std::string name;
    std::string type;  ///< Of its elements; "undefined" if they are no tensors.
    std::optional<std::vector<Extent>> shape{};  ///< Absent if not even the rank is declared.
    bool is_list = false;
    bool is_optional = false;
    bool has_default = false;
  };
  /// An option to add, as in `--OPTION NAME=VALUE`.
  struct Remedy {
    std::string option;  ///< Without dashes: "dim", "flatten-io".
    std::string name{};  ///< The input or the dimension, if the option takes one.
    /// N stands for a size that the user must choose, X for contents, and PATH for a file.
    std::string value{};
    bool is_needed = true;  ///< Whether it is part of what to try next, or only another way.
  };

  std::vector<OperatorCount> operators;  ///< Those whose count changed.
  std::vector<Sequence> sequences;
  std::vector<Diagnostic> notes;      ///< Repairs, readings of the model, and costs to know about.
  std::vector<Diagnostic> remaining;  ///< Sequences that stay, and what the target cannot run.

  std::optional<Verdict> verdict{};  ///< For the caller to add, to print both as one.
  std::optional<Rest> rest{};        ///< If one was asked for.

  std::string target = "onnx";
  bool is_changed = false;
  std::vector<Input> inputs{};
  std::vector<Remedy> remedies{};
  std::string command{};  ///< For a command line to add: its own, with the needed remedies.

  bool is_complete() const { return remaining.empty(); }
};

/// For a person: the answer first, then what stands in the way, by cause. Colour means ANSI
/// escapes.
std::string to_text(const Report& report, bool with_colour = false);
std::string to_json(const Report& report);
/// The needed remedies, quoted for a shell: "--dim steps=N --flatten-io".
std::string needed_options(const Report& report);
/// {"error": {"code": ..., "what": ...}}
std::string error_to_json(const Diagnostic& error);

}  // namespace cleave
