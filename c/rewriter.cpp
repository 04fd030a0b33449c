#include <algorithm>
#include <memory>

#include "cleave/convert.h"
#include "errors.h"

namespace cleave::c {
namespace {

std::vector<CleaveDiagnostic> views_of(const std::vector<Diagnostic>& diagnostics) {
  std::vector<CleaveDiagnostic> views(diagnostics.size());
  std::ranges::transform(diagnostics, views.begin(), view_of);
  return views;
}

class OwnedReport : public CleaveReport {
 public:
  explicit OwnedReport(Report report)
      : CleaveReport{},
        report_(std::move(report)),
        json_(to_json(report_)),
        text_(to_text(report_)),
        remaining_(views_of(report_.remaining)),
        notes_(views_of(report_.notes)) {
    static_cast<CleaveReport&>(*this) = {json_.c_str(),     text_.c_str(), remaining_.data(),
                                         remaining_.size(), notes_.data(), notes_.size()};
  }

  void hold(const Lowered& lowered) {
    model_ = lowered.serialize();
    model = model_.data();
    model_size = model_.size();
    if (const std::optional<Lowered> second = lowered.rest()) {
      rest_ = second->serialize();
      rest = rest_.data();
      rest_size = rest_.size();
    }
  }

 private:
  Report report_;
  std::string json_;
  std::string text_;
  std::vector<CleaveDiagnostic> remaining_;
  std::vector<CleaveDiagnostic> notes_;
  std::string model_;
  std::string rest_;
};

int64_t pinned_by(const CleaveNumber& pin) { return pin.number; }

std::vector<int64_t> pinned_by(const CleaveShape& pin) {
  const auto extents = array_of(pin.extents, pin.rank, "extents");
  return {extents.begin(), extents.end()};
}

InputValue pinned_by(const CleaveValue& pin) {
  Array array{static_cast<ElementType>(pin.type)};
  const size_t width = byte_width(array.type);
  if (width == 0) refuse_argument("type", "is not a type of whole bytes");
  if (pin.count > PTRDIFF_MAX / width) refuse_argument("count", "is more than memory holds");
  if (pin.count != 1) array.shape = {static_cast<int64_t>(pin.count)};
  const auto bytes =
      array_of(static_cast<const char*>(pin.elements), pin.count * width, "elements");
  array.bytes.assign(bytes.begin(), bytes.end());
  return array;
}

template <typename Pin>
auto by_name(const Pin* pins, size_t count, std::string_view field) {
  std::map<std::string, decltype(pinned_by(*pins))> map;
  for (const Pin& pin : array_of(pins, count, field)) {
    if (!map.emplace(required(pin.name, "name"), pinned_by(pin)).second) {
      refuse_argument(field, "has one name twice");
    }
  }
  return map;
}

ConvertOptions options_of(const CleaveOptions* given) {
  if (!given) return {};
  if (given->keepdims < 0 || given->keepdims > CLEAVE_KEEPDIMS_ONNXRUNTIME) {
    refuse_argument("keepdims", "is none of the CLEAVE_KEEPDIMS constants");
  }
  constexpr Keepdims kReadings[] = {Keepdims::kByProducer, Keepdims::kSpec, Keepdims::kOnnxruntime};
  LowerOptions options{.flatten_io = given->flatten_io,
                       .lengths = by_name(given->lengths, given->length_count, "lengths"),
                       .dims = by_name(given->dims, given->dim_count, "dims"),
                       .keepdims = kReadings[given->keepdims],
                       .shapes = by_name(given->shapes, given->shape_count, "shapes"),
                       .values = by_name(given->values, given->value_count, "values"),
                       .rest = given->rest};
  if (given->target) options.target = given->target;
  if (given->max_unroll) options.max_unroll = *given->max_unroll;
  return {.lowering = std::move(options)};
}

/// Whatever the process's code page is.
std::filesystem::path path_of(const char* utf8, std::string_view name) {
  const std::string_view text = required(utf8, name);
  return std::u8string(text.begin(), text.end());
}

}  // namespace
}  // namespace cleave::c

using namespace cleave::c;

CleaveError cleave_lower(const char* input, const char* output, const char* rest_output,
                         const CleaveOptions* options, const CleaveReport** report) try {
  *required(report, "report") = nullptr;
  cleave::ConvertOptions conversion = options_of(options);
  conversion.output = path_of(output, "output");
  if (rest_output) conversion.rest = path_of(rest_output, "rest_output");
  *report = new OwnedReport(value_of(convert(path_of(input, "input"), conversion)).report);
  return nullptr;
} catch (...) {
  return current_error();
}

CleaveError cleave_check(const char* input, const CleaveOptions* options,
                         const CleaveReport** report) try {
  *required(report, "report") = nullptr;
  *report = new OwnedReport(value_of(convert(path_of(input, "input"), options_of(options))).report);
  return nullptr;
} catch (...) {
  return current_error();
}

CleaveError cleave_lower_bytes(const void* model, size_t size, const CleaveOptions* options,
                               const CleaveReport** report) try {
  *required(report, "report") = nullptr;
  const auto bytes = array_of(static_cast<const char*>(model), size, "model");
  const cleave::Converted converted =
      value_of(convert(std::string_view(bytes.data(), size), options_of(options)));
  auto owned = std::make_unique<OwnedReport>(converted.report);
  owned->hold(converted.lowered);
  *report = owned.release();
  return nullptr;
} catch (...) {
  return current_error();
}

void cleave_report_free(const CleaveReport* report) {
  delete static_cast<const OwnedReport*>(report);
}
