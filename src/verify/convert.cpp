#include "cleave/convert.h"

#include <utility>

namespace cleave {

Result<Converted> convert(const ModelSource& model, const ConvertOptions& options) {
  const auto* path = std::get_if<std::filesystem::path>(&model);
  const Result<Lowered> lowered =
      path ? lower_file(*path, options.lowering)
           : lower_bytes(std::get<std::string_view>(model), options.lowering);
  if (!lowered) return lowered.error();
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
    if (const Status saved = lowered->save(*options.output, options.writing); !saved)
      return saved.error();
  }
  return converted;
}

}  // namespace cleave
