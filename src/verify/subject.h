#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "verify/pair.h"
#include "verify/values.h"

namespace cleave::verification {

/// A model as an engine is to get it.
struct Program {
  std::function<std::string()> encode;
  std::vector<Port> inputs;
  std::vector<std::string> outputs;
  bool is_random = false;
  std::chrono::seconds patience{};  ///< For one run.
  const Graph* original =
      nullptr;  ///< If set, outputs are given in the form that this graph's have.
  /// If set, this model runs second and gives the outputs.
  std::function<std::string()> encode_rest{};
  Handover handover{};
  std::vector<std::string> aliases{};  ///< If set, the names under which the outputs are given.
};

/// A program under test, which is loaded when it is first needed.
class Subject {
 public:
  Subject(Engine& engine, Program program, bool optimizes = false)
      : engine_(engine), program_(std::move(program)), optimizes_(optimizes) {}

  /// A model that fails to load is not tried again.
  Status load();
  /// Takes lists whole, also where the model takes them flattened. Random operators start from
  /// their seeds in every run. `patience` can only shorten the program's.
  Result<Values> run(Values inputs, std::chrono::seconds patience = std::chrono::seconds::max());
  void unload() { session_.reset(); }

 private:
  Engine& engine_;
  Program program_;
  bool optimizes_;
  std::unique_ptr<Session> session_;
  Status loading_;
};

}  // namespace cleave::verification
