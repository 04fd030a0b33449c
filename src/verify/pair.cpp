#include "verify/pair.h"

#include <set>
#include <string_view>
#include <utility>

#include "graph/inputs.h"
#include "passes/legalize/legalize.h"

namespace cleave::verification {
namespace {

Values only(const Values& values, const std::vector<std::string>& names) {
  Values picked;
  for (const std::string& name : names) {
    if (const auto found = values.find(name); found != values.end()) picked.insert(*found);
  }
  return picked;
}

class PairSession final : public Session {
 public:
  PairSession(std::unique_ptr<Session> lead, std::unique_ptr<Session> rest, Handover handover)
      : lead_(std::move(lead)), rest_(std::move(rest)), handover_(std::move(handover)) {}

  Result<Values> run(const Values& inputs, const std::vector<std::string>& outputs,
                     std::chrono::seconds patience) override {
    Result<Values> handed =
        lead_->run(only(inputs, handover_.lead_inputs), handover_.lead_outputs, patience);
    if (!handed) return handed;
    Values given = only(*handed, handover_.rest_inputs);
    given.merge(only(inputs, handover_.rest_inputs));
    return rest_->run(given, outputs, patience);
  }

  bool is_alive() const override { return lead_->is_alive() && rest_->is_alive(); }

 private:
  std::unique_ptr<Session> lead_;
  std::unique_ptr<Session> rest_;
  Handover handover_;
};

}  // namespace

Candidate::Candidate(const onnx::Document& lead, const onnx::Document* rest,
                     const ir::Graph& original)
    : lead_(lead), rest_(rest) {
  const ir::Graph& front = *lead.model().graph;
  interface_.ir_version = lead.model().ir_version;
  ir::Graph& ports = interface_.graphs.emplace_back();
  interface_.graph = &ports;
  ports.inputs = front.inputs;
  ports.outputs = (rest ? rest : &lead)->model().graph->outputs;
  for (ir::Port& output : ports.outputs) {
    std::string_view name = output.value->name;
    if (!name.ends_with(legalize::kReturnedSuffix) || find_port(original.outputs, name)) continue;
    name.remove_suffix(legalize::kReturnedSuffix.size());
    if (const ir::Port* input = find_port(front.inputs, name)) output = *input;
  }
  if (!rest) return;
  std::set<std::string_view> known;
  for (const ir::Port& port : front.inputs) known.insert(port.value->name);
  for (const ir::Port& port : front.outputs) known.insert(port.value->name);
  for (const ir::Port& port : ir::feedable_inputs(rest->model())) {
    if (!known.contains(port.value->name)) ports.inputs.push_back(port);
  }
}

std::unique_ptr<Session> in_turn(std::unique_ptr<Session> lead, std::unique_ptr<Session> rest,
                                 Handover handover) {
  return std::make_unique<PairSession>(std::move(lead), std::move(rest), std::move(handover));
}

}  // namespace cleave::verification
