#include "errors.h"

#include <fmt/format.h>

namespace cleave::c {
namespace {

/// Needs no memory to be returned, and is never freed.
constexpr CleaveDiagnostic kNoMemory{"limit.memory",
                                     "there is not enough memory",
                                     "an allocation has failed",
                                     "raise the limit on memory, or use a larger machine",
                                     "",
                                     ""};

struct OwnedError : CleaveDiagnostic {
  explicit OwnedError(Diagnostic reason) : CleaveDiagnostic{}, diagnostic(std::move(reason)) {
    static_cast<CleaveDiagnostic&>(*this) = view_of(diagnostic);
  }

  Diagnostic diagnostic;
};

Diagnostic current_diagnostic() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.diagnostic;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return {"c.exception", "the call has failed in a way that Cleave does not expect", error.what(),
            "check the arguments' counts; if they are right, report this as a bug"};
  }
}

}  // namespace

CleaveDiagnostic view_of(const Diagnostic& diagnostic) {
  return {diagnostic.code.c_str(), diagnostic.what.c_str(), diagnostic.why.c_str(),
          diagnostic.how.c_str(),  diagnostic.file.c_str(), diagnostic.node.c_str()};
}

CleaveError current_error() noexcept try {
  return new OwnedError(current_diagnostic());
} catch (...) {
  return &kNoMemory;
}

void refuse_argument(std::string_view name, std::string_view fault) {
  throw Refusal({"c.bad-argument", fmt::format("`{}` {}", name, fault),
                 "the function cannot use it", "see its contract in cleave.h"});
}

}  // namespace cleave::c

void cleave_error_free(CleaveError error) {
  if (error != &cleave::c::kNoMemory) delete static_cast<const cleave::c::OwnedError*>(error);
}
