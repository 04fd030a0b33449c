// What verification needs of a program that runs models, and the values that pass between them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cleave/array.h"
#include "cleave/result.h"

namespace cleave::verification {

/// The value of one input or output.
struct Datum {
  enum class Kind { kTensor, kList, kAbsent };

  Kind kind = Kind::kAbsent;
  std::vector<Array> items{};  ///< Exactly one for a tensor.

  static Datum of(Array tensor);
  bool operator==(const Datum&) const = default;
};

using Values = std::map<std::string, Datum>;

/// A loaded model. It does not outlive its engine.
class Session {
 public:
  virtual ~Session() = default;

  /// The named outputs, or a failure whose `what` holds the engine's own words. An engine that can
  /// stop a run does so after `patience`.
  virtual Result<Values> run(const Values& inputs, const std::vector<std::string>& outputs,
                             std::chrono::seconds patience) = 0;
  /// False once the engine has lost the model, as in a crash. It is then loaded again.
  virtual bool is_alive() const { return true; }
};

class Engine {
 public:
  /// The codes of two failures that cost time, and of which a search puts up with only a few.
  static constexpr const char* kCrash = "engine.crash";
  static constexpr const char* kTimeout = "engine.timeout";

  virtual ~Engine() = default;

  virtual std::string name() const = 0;
  virtual std::string version() const = 0;
  /// Unless `optimizes`, the session must run each node as it is written. The bytes last only for
  /// this call. External weights are located from the root of the file system.
  virtual Result<std::unique_ptr<Session>> load(std::string_view model, bool optimizes) = 0;
};

}  // namespace cleave::verification
