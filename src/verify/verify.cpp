#include "cleave/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/refusal.h"
#include "verify/flat_lists.h"
#include "verify/given_inputs.h"
#include "verify/random_inputs.h"
#include "verify/trials.h"

namespace cleave {
namespace verification {
namespace {

using onnx::Document;

/// The names that only one of the models has, allowing for flattened lists in the second.
std::vector<Diagnostic> unmatched(std::string_view role, const std::vector<Port>& first,
                                  const std::vector<Port>& second) {
  std::vector<Diagnostic> problems;
  const auto report = [&](std::string_view model, const std::string& name) {
    problems.push_back({"verify.interface",
                        fmt::format("only the {} model has the {} '{}'", model, role, name),
                        "inputs and outputs are matched by name",
                        "give the original model first, and the one made from it second"});
  };
  std::set<std::string> lists;
  std::set<std::string> alone;
  for (const Port& port : first) {
    alone.insert(port.value->name);
    if (port.declaration->type.is_sequence) lists.insert(port.value->name);
  }
  const std::set<std::string> names = alone;
  for (const Port& port : second) {
    const std::string& name = port.value->name;
    const bool is_part = !names.contains(name) && lists.contains(list_name(name));
    if (!is_part && !names.contains(name)) report("second", name);
    alone.erase(is_part ? list_name(name) : name);
  }
  for (const std::string& name : alone) {
    // A list input whose length is given as 0 leaves no trace.
    if (role != "input" || !lists.contains(name)) report("first", name);
  }
  return problems;
}

Verdict verify_documents(const Document& first, const Document& second,
                         const VerifyOptions& options, const Progress& progress) {
  const bool has_tolerances = options.atol >= 0 && options.rtol >= 0;  // And so no NaN.
  if (!has_tolerances || options.timeout_seconds <= 0) {
    throw Refusal({"option.bad-number", "a tolerance is negative, or the timeout is not positive",
                   "nothing could pass", "correct --atol, --rtol or --timeout"});
  }
  const Graph& a = *first.model().graph;
  const Graph& b = *second.model().graph;
  std::vector<Diagnostic> problems = unmatched("input", required_inputs(a), required_inputs(b));
  std::ranges::move(unmatched("output", a.outputs, b.outputs), std::back_inserter(problems));
  if (!problems.empty()) return {.problems = std::move(problems)};

  std::vector<Trial> trials;
  for (const std::filesystem::path& path : options.inputs) {
    std::ranges::move(given_trials(path, a), std::back_inserter(trials));
  }
  if (trials.empty()) trials = random_trials(first, b, options.seed);
  return run_trials(first, second, trials, options, progress);
}

std::unique_ptr<const Document> open(const ModelSource& source) {
  const auto* path = std::get_if<std::filesystem::path>(&source);
  using Opened = Result<std::unique_ptr<const Document>>;
  Opened opened = catch_refusal<Opened>(path ? *path : "", [&] {
    return std::visit([](const auto& from) { return std::make_unique<const Document>(from); },
                      source);
  });
  if (!opened) throw Refusal(opened.error());
  return *std::move(opened);
}

}  // namespace
}  // namespace verification

Result<Verdict> verify(const ModelSource& first, const ModelSource& second,
                       const VerifyOptions& options, const Progress& progress) {
  return catch_refusal<Result<Verdict>>({}, [&] {
    const auto original = verification::open(first);
    return verification::verify_documents(*original, *verification::open(second), options,
                                          progress);
  });
}

Result<Verdict> verify(const Lowered& lowered, const VerifyOptions& options,
                       const Progress& progress) {
  return catch_refusal<Result<Verdict>>({}, [&] {
    const onnx::Document& document = lowered.document();
    return verification::verify_documents(*document.as_read(), document, options, progress);
  });
}

}  // namespace cleave
