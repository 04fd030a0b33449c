#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "cleave/verify.h"
#include "onnx/document.h"
#include "verify/compare.h"
#include "verify/coverage.h"
#include "verify/evidence.h"
#include "verify/subject.h"

namespace cleave::verification {

/// Runs two models on one set of inputs after another, until they first differ. The second is held
/// to what the first does reliably: inputs on which that fails, or disagrees with itself, are left
/// out.
class Comparison {
 public:
  enum class Outcome {
    kLeftOut,
    kSame,
    kSameAndNew,  ///< They also exercise an output, a branch or a count of trips for the first
                  ///< time.
    kStop,        ///< The models differ, or further inputs are of no use.
  };

  Comparison(Engine& engine, const onnx::Document& first, const Candidate& second,
             const VerifyOptions& options);

  /// A guess may start a loop that never ends, so it gets less time once others have run.
  Outcome try_inputs(Trial trial, bool is_guess);
  /// How many elements the first model has given so far, and how long its runs have taken.
  double elements_given() const { return elements_given_; }
  std::chrono::duration<double> time_taken() const { return time_taken_; }
  bool has_blank_outputs() const { return evidence_.has_blank_outputs(); }
  bool has_shown_anything() const { return evidence_.has_shown_anything(); }
  bool has_gaps() const { return evidence_.has_gaps() || coverage_.has_gaps(); }
  void add_caveat(std::string caveat);
  /// Runs the sets that agreed again with optimisations on. `pulse` is called before each.
  Verdict conclude(const std::function<void()>& pulse);

 private:
  /// One model, in the ways that it is run.
  struct Side {
    Side(Engine& engine, const Program& program);

    Subject plain;
    Subject optimized;
    Subject rounded;  ///< With every float16 step rounded.
  };

  Comparison(Engine& engine, const std::pair<Program, Program>& programs, const Model& first,
             const Model& second, const VerifyOptions& options);

  Outcome leave_out(const std::string& occasion, const Diagnostic& failure);
  Result<Values> run_first(const Values& inputs, bool is_guess);
  Outcome judge(const Values& inputs, const Values& expected);
  bool has_other_length(const Values& expected) const;
  bool is_float16_rounding(const Values& inputs, const Values& expected, const Values& actual);
  bool is_first_unreliable(const Values& inputs, const Values& expected, const Values& actual);
  void judge_optimized(const Values& inputs);
  bool is_sensitive(const Values& inputs, const Values& expected);
  void add_failure(const std::string& occasion, const Diagnostic& failure);
  void add_differences(const std::vector<Difference>& differences, const std::string& occasion);

  Side first_;
  Side second_;
  const std::vector<Port>& second_outputs_;
  bool is_random_;
  bool has_float16_;
  Tolerance tolerance_;
  Tolerance optimized_tolerance_;
  Coverage coverage_;
  Evidence evidence_;

  Verdict verdict_;
  std::optional<std::chrono::steady_clock::duration> longest_run_;
  std::chrono::duration<double> time_taken_{};
  double elements_given_ = 0;
  std::vector<Trial> agreed_;
  std::unordered_set<size_t> tried_;  ///< Hashes of the sets.
  int setbacks_ = 0;                  ///< Weighs the first model's crashes and hangs.
};

}  // namespace cleave::verification
