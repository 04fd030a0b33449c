// A model that is cut in two, seen and run as one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cleave/engine.h"
#include "onnx/document.h"

namespace cleave::verification {

/// What is compared with the original: one model, or two that run in turn.
class Candidate {
 public:
  /// `rest` may be null. Both must outlive this.
  Candidate(const onnx::Document& lead, const onnx::Document* rest, const ir::Graph& original);

  const onnx::Document& lead() const { return lead_; }
  const onnx::Document* rest() const { return rest_; }
  /// Only the inputs that a caller gives, and the outputs that it gets. The copy of an input that
  /// the original returns itself goes by that input's name.
  const ir::Model& interface() const { return interface_; }

 private:
  const onnx::Document& lead_;
  const onnx::Document* rest_;
  ir::Model interface_;
};

/// The names by which values go into and between the two models.
struct Handover {
  std::vector<std::string> lead_inputs;
  std::vector<std::string> lead_outputs;
  std::vector<std::string> rest_inputs;
};

/// Runs one session and then the other, which reads the first one's outputs and the given inputs.
std::unique_ptr<Session> in_turn(std::unique_ptr<Session> lead, std::unique_ptr<Session> rest,
                                 Handover handover);

}  // namespace cleave::verification
