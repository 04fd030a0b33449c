#include "verify/subject.h"

#include <algorithm>

#include "verify/flat_lists.h"
#include "verify/flat_ports.h"

namespace cleave::verification {

Status Subject::load() {
  if (!loading_ || (session_ && session_->is_alive())) return loading_;
  unload();
  Result<std::unique_ptr<Session>> loaded = engine_.load(program_.encode(), optimizes_);
  if (!loaded) return loading_ = loaded.error();
  if (program_.encode_rest) {
    Result<std::unique_ptr<Session>> rest = engine_.load(program_.encode_rest(), optimizes_);
    if (!rest) return loading_ = rest.error();
    session_ = in_turn(*std::move(loaded), *std::move(rest), program_.handover);
  } else {
    session_ = *std::move(loaded);
  }
  return {};
}

Result<Values> Subject::run(Values inputs, std::chrono::seconds patience) {
  if (const Status loaded = load(); !loaded) return loaded.error();
  // An input whose value is pinned may have left the interface.
  std::erase_if(inputs, [&](const auto& input) {
    return input.second.kind == Datum::Kind::kTensor && !find_port(program_.inputs, input.first);
  });
  flatten_optionals(inputs, program_.inputs);
  Result<Values> outputs = session_->run(flatten(std::move(inputs), program_.inputs),
                                         program_.outputs, std::min(patience, program_.patience));
  for (size_t i = 0; outputs && i < program_.aliases.size(); ++i) {
    if (auto output = outputs->extract(program_.outputs[i])) {
      output.key() = program_.aliases[i];
      outputs->insert(std::move(output));
    }
  }
  if (outputs && program_.original) restore_outputs(*outputs, *program_.original);
  // A generator keeps its state for as long as its session lives.
  if (program_.is_random) unload();
  return outputs;
}

}  // namespace cleave::verification
