#include "cleave/convert.h"

#include <utility>

#include "os/paths.h"

namespace cleave {
namespace {

/// A second run in place finds the engine's part, which fits. Its idle rest would then replace the
/// only copy of the real one.
bool may_lose_rest(const std::filesystem::path& input, const ConvertOptions& options,
                   const Report& report) {
  std::error_code absent;
  return options.output && options.rest && !report.rest->is_cut &&
         os::is_same_file(input, *options.output) &&
         std::filesystem::is_regular_file(*options.rest, absent);
}

/// The first file that the run opens would take that descriptor's number, and be written to.
bool names_closed_descriptor(const std::optional<std::filesystem::path>& path) {
  std::error_code absent;
  return path && os::names_descriptor(*path) && !std::filesystem::exists(*path, absent);
}

}  // namespace

Result<Converted> convert(const ModelSource& model, const ConvertOptions& options) {
  const auto* path = std::get_if<std::filesystem::path>(&model);
  LowerOptions lowering = options.lowering;
  lowering.rest |= options.rest.has_value();
  if (lowering.rest && options.output && !options.rest) {
    return Diagnostic{"option.rest", "the model has an output path, and its rest has none",
                      "one is of no use without the other", "give the rest a path too"};
  }
  for (const auto& output : {options.output, options.rest}) {
    if (!options.output || !names_closed_descriptor(output)) continue;
    return Diagnostic{"file.unwritable", "the file cannot be written", "its descriptor is closed",
                      "redirect the descriptor to a file or a pipe, or name a file",
                      output->string()};
  }
  if (path && options.output && options.rest && os::is_same_file(*path, *options.rest)) {
    return Diagnostic{"option.rest", "the rest would replace the input",
                      "it holds only a part of the model", "give the rest a path of its own",
                      options.rest->string()};
  }
  const Result<Lowered> lowered =
      path ? lower_file(*path, lowering) : lower_bytes(std::get<std::string_view>(model), lowering);
  if (!lowered) return lowered.error();
  if (path && may_lose_rest(*path, options, lowered->report())) {
    return Diagnostic{"file.has-rest", "the rest exists, and nothing moves into the new one",
                      "the model may have been cut in place before, and its rest would be lost",
                      "start from the original, or remove this file first", options.rest->string()};
  }
  Converted converted{*lowered, lowered->report()};
  if (options.verification) {
    VerifyOptions pinned = *options.verification;
    pinned.dims.insert(options.lowering.dims.begin(), options.lowering.dims.end());
    pinned.shapes.insert(options.lowering.shapes.begin(), options.lowering.shapes.end());
    pinned.values.insert(options.lowering.values.begin(), options.lowering.values.end());
    Result<Verdict> verdict = verify(*lowered, pinned, options.verifying);
    if (!verdict) return verdict.error();
    converted.report.verdict = *std::move(verdict);
  }
  if (options.output && converted.is_accepted()) {
    const Status saved =
        options.rest ? lowered->save_with_rest(*options.output, *options.rest, options.writing)
                     : lowered->save(*options.output, options.writing);
    if (!saved) return saved.error();
  }
  return converted;
}

}  // namespace cleave
