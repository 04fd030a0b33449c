#include "cleave/verify.h"

#include <chrono>
#include <memory>

#include "base/refusal.h"
#include "verify/comparison.h"
#include "verify/given_inputs.h"
#include "verify/interface.h"
#include "verify/isolated_engine.h"
#include "verify/library.h"
#include "verify/pair.h"
#include "verify/search.h"

namespace cleave {
namespace verification {
namespace {

using onnx::Document;

std::unique_ptr<Engine> start_onnxruntime(const VerifyOptions& options, os::WhileWaiting pulse) {
  return isolate(options.worker.empty() ? os::Command{"cleave", "worker"} : options.worker,
                 find_onnxruntime(options.onnxruntime),
                 std::chrono::seconds(options.timeout_seconds), std::move(pulse));
}

Verdict verify_documents(const Document& first, const Candidate& second,
                         const VerifyOptions& options, const Progress& progress) {
  const bool has_tolerances = options.atol >= 0 && options.rtol >= 0;  // And so no NaN.
  if (!has_tolerances || options.timeout_seconds <= 0) {
    throw Refusal({"option.bad-number", "a tolerance is negative, or the timeout is not positive",
                   "nothing could pass", "correct --atol, --rtol or --timeout"});
  }
  const Pins pins(options.dims, options.shapes, options.values, feedable_inputs(first.model()));
  std::vector<Diagnostic> problems = compare_interfaces(first.model(), second.interface(), pins);
  if (!problems.empty()) return {.problems = std::move(problems)};
  const InputSpace space(first.model(), second.interface(), pins);
  const std::vector<Values> given = given_inputs(options, *first.model().graph, pins);

  std::pair<int64_t, int64_t> latest{0, 1};
  const auto pulse = [&] {
    if (progress) progress(latest.first, latest.second);
  };
  const Progress advance = [&](int64_t done, int64_t total) {
    latest = {done, total};
    pulse();
  };
  const std::unique_ptr<Engine> own = options.engine ? nullptr : start_onnxruntime(options, pulse);
  Comparison comparison(own ? *own : *options.engine, first, second, options);
  if (given.empty()) search(comparison, space, first, second.lead(), options, advance);
  for (size_t i = 0; i < given.size(); ++i) {
    advance(static_cast<int64_t>(i), std::ssize(given));
    if (comparison.try_inputs([&set = given[i]] { return set; }, false) ==
        Comparison::Outcome::kStop)
      break;
  }
  return comparison.conclude(pulse);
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
    const auto lead = verification::open(second);
    const auto rest = options.rest ? verification::open(*options.rest) : nullptr;
    const verification::Candidate candidate(*lead, rest.get(), *original->model().graph);
    return verification::verify_documents(*original, candidate, options, progress);
  });
}

Result<Verdict> verify(const Lowered& lowered, const VerifyOptions& options,
                       const Progress& progress) {
  return catch_refusal<Result<Verdict>>({}, [&] {
    const onnx::Document& document = lowered.document();
    const std::optional<Lowered> rest = lowered.rest();
    const auto original = document.as_read();
    const verification::Candidate candidate(document, rest ? &rest->document() : nullptr,
                                            *original->model().graph);
    return verification::verify_documents(*original, candidate, options, progress);
  });
}

}  // namespace cleave
