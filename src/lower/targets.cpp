#include "cleave/targets.h"

#include <fmt/format.h>

#include "lower/suggest.h"

namespace cleave {
namespace {

constexpr Target kTargets[] = {
    {.name = "onnx", .engine = "any engine that runs all of ONNX but sequences"},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

Result<Target> find_target(std::string_view name) {
  std::set<std::string> names;
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
    names.emplace(target.name);
  }
  return Diagnostic{"option.unknown-target", fmt::format("there is no target '{}'", name),
                    "a target is a row of the table that `cleave targets` prints",
                    suggest(name, names)};
}

}  // namespace cleave
