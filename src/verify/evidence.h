#pragma once

#include <map>
#include <set>
#include <string>

#include "cleave/verdict.h"
#include "verify/values.h"

namespace cleave::verification {

/// What the sets of inputs that agreed have shown. Two empty tensors agree whatever made them.
class Evidence {
 public:
  explicit Evidence(const Graph& graph);

  /// Whether some output shows more than it has before.
  bool note(const Values& inputs, const Values& outputs);
  /// Whether some output has never held a finite number.
  bool has_blank_outputs() const { return least() == Shown::kNothing; }
  /// Whether some output has never held one other than zero.
  bool has_gaps() const { return least() != Shown::kNumbers; }
  /// Whether a pass would mean something. Zeros beside a blank output do not: they tend to be its
  /// count.
  bool has_shown_anything() const;
  void conclude(Verdict& verdict) const;

 private:
  enum class Shown { kNothing, kZeros, kNumbers };

  static Shown shown_by(const Array& array);
  Shown least() const;

  const Graph& graph_;
  std::map<std::string, Shown> outputs_;
  std::map<std::string, std::set<int64_t>> sizes_;
};

}  // namespace cleave::verification
