#include "verify/evidence.h"

#include <algorithm>
#include <cmath>

#include "arrays/numbers.h"
#include "report/printer.h"

namespace cleave::verification {

Evidence::Evidence(const Graph& graph) : graph_(graph) {
  for (const Port& port : graph.outputs) outputs_[port.value->name] = Shown::kNothing;
}

Evidence::Shown Evidence::shown_by(const Array& array) {
  if (array.size() == 0) return Shown::kNothing;
  const std::optional<FloatFormat> format = float_format(array.type);
  if (!format) {
    const bool is_zero =
        array.strings.empty() && array.bytes.find_first_not_of('\0') == std::string::npos;
    return is_zero ? Shown::kZeros : Shown::kNumbers;
  }
  Shown shown = Shown::kNothing;
  for (size_t i = 0, size = array.size(); i < size && shown != Shown::kNumbers; ++i) {
    const double magnitude = std::abs(float_value(*format, array.element(i)));
    if (std::isfinite(magnitude)) shown = magnitude == 0 ? Shown::kZeros : Shown::kNumbers;
  }
  return shown;
}

Evidence::Shown Evidence::least() const {
  Shown least = Shown::kNumbers;
  for (const auto& [name, shown] : outputs_) least = std::min(least, shown);
  return least;
}

bool Evidence::has_shown_anything() const {
  const auto has_numbers = [](const auto& output) { return output.second == Shown::kNumbers; };
  return !has_blank_outputs() || std::ranges::any_of(outputs_, has_numbers);
}

bool Evidence::note(const Values& inputs, const Values& outputs) {
  for (const auto& [value, declaration] : graph_.inputs) {
    const auto given = inputs.find(value->name);
    if (given == inputs.end() || !declaration->type.shape) continue;
    const std::vector<StoredDim>& dims = *declaration->type.shape;
    for (const Array& item : given->second.items) {
      for (size_t axis = 0; axis < std::min(dims.size(), item.shape.size()); ++axis) {
        if (dims[axis].value < 0)
          sizes_[dimension_name(value->name, axis, dims[axis])].insert(item.shape[axis]);
      }
    }
  }
  bool is_news = false;
  for (const auto& [name, datum] : outputs) {
    Shown& best = outputs_[name];
    for (size_t i = 0; i < datum.items.size() && best != Shown::kNumbers; ++i) {
      const Shown shown = shown_by(datum.items[i]);
      is_news |= shown > best;
      best = std::max(best, shown);
    }
  }
  return is_news;
}

void Evidence::conclude(Verdict& verdict) const {
  verdict.sizes = sizes_;
  std::vector<std::string> zeros;
  for (const auto& [name, shown] : outputs_) {
    if (shown == Shown::kNothing) verdict.unexercised.push_back(name);
    if (shown == Shown::kZeros) zeros.push_back(name);
  }
  if (!zeros.empty()) verdict.caveats.push_back("always zero: " + Printer::listing(zeros, ", "));
  if (verdict.has_passed() && !has_shown_anything()) {
    verdict.problems.push_back(
        {"verify.nothing-shown",
         std::string("every output is empty, NaN or infinite on all the inputs tried") +
             (zeros.empty() ? "" : ", or zero"),
         "such results agree whatever the models compute",
         "give real inputs, on which the model finds something, with --inputs"});
  }
}

}  // namespace cleave::verification
