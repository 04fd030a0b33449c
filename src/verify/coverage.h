// Which ways the Ifs and Loops of a model have gone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cleave/verdict.h"
#include "verify/subject.h"

namespace cleave::verification {

/// Runs a copy of the model that counts each way in one more output. The models that are compared
/// stay as they are.
class Coverage {
 public:
  /// `model` is what `program` encodes.
  Coverage(Engine& engine, const Model& model, const Program& program);

  /// Whether these inputs take some way for the first time.
  bool observe(const Values& inputs);
  bool has_gaps() const;
  /// Adds the findings, and frees the engine's memory.
  void conclude(Verdict& verdict);

 private:
  /// A site, and where its counts start in the output. A function's have a place for each call.
  struct Place {
    size_t site;
    size_t offset;
  };
  class Instrumenter;

  std::vector<Verdict::Coverage> sites_;
  std::vector<Place> places_;
  size_t width_ = 0;
  std::optional<Subject> probe_;
  bool has_observed_ = false;
  std::string failure_;
};

}  // namespace cleave::verification
