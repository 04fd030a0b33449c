#pragma once

#include <exception>
#include <filesystem>
#include <new>
#include <utility>

#include "cleave/result.h"

namespace cleave {

/// How a diagnostic leaves the rewriter's recursion. The public functions return it as a Result.
struct Refusal : std::exception {
  explicit Refusal(Diagnostic reason) : diagnostic(std::move(reason)) {}
  const char* what() const noexcept override { return diagnostic.what.c_str(); }

  Diagnostic diagnostic;
};

/// Refuses a node that its operator's definition does not allow.
[[noreturn]] inline void refuse_node(std::string what, std::string why) {
  throw Refusal({"model.bad-node", std::move(what), std::move(why), "export the model again"});
}

/// Runs the work, and turns a Refusal or a system error into a diagnostic about `file`.
template <typename Outcome, typename Work>
Outcome catch_refusal(const std::filesystem::path& file, const Work& work) {
  try {
    return work();
  } catch (Refusal& refusal) {
    if (refusal.diagnostic.file.empty()) refusal.diagnostic.file = file.string();
    return std::move(refusal.diagnostic);
  } catch (const std::filesystem::filesystem_error& error) {
    return Diagnostic{"file.unreadable", "a file cannot be reached", error.code().message(),
                      "check the path and its permissions", error.path1().string()};
  } catch (const std::bad_alloc&) {
    return Diagnostic{"limit.memory", "there is not enough memory",
                      "the model's graph is held in it",
                      "raise the limit on memory, or use a larger machine", file.string()};
  }
}

}  // namespace cleave
