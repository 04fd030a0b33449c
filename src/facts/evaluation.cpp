#include "facts/evaluation.h"

#include <cmath>
#include <cstring>

#include "arrays/numbers.h"
#include "base/checked.h"
#include "base/element_table.h"

namespace cleave::facts {
namespace {

using enum ElementType;

bool is_denormal(FloatFormat format, double number) {
  return number != 0 && std::abs(number) < std::ldexp(1.0, 1 - format.bias());
}

void store_bits(Array& array, size_t index, uint64_t bits) {
  const size_t width = byte_width(array.type);
  decline_unless(index < array.bytes.size() / width);
  std::memcpy(array.bytes.data() + index * width, &bits, width);
}

std::string_view element_at(const Array& array, size_t index) {
  decline_unless(index < array.bytes.size() / byte_width(array.type));
  return array.element(index);
}

}  // namespace

Array& Evaluation::make_output(Extents shape) {
  decline_unless(byte_width(site.out().type) > 0);
  site.out().shape.emplace(shape.begin(), shape.end());
  decline_unless(checked_product(shape).value_or(most_elements + 1) <= most_elements);
  return outputs.emplace_back(Array::blank(site.out().type, std::move(shape)));
}

std::vector<int64_t> Evaluation::list(std::string_view attribute, size_t input) const {
  if (const Attribute* found = site.node.find(attribute)) return found->integers;
  return has(input) ? integers_of(in(input)) : std::vector<int64_t>{};
}

size_t Evaluation::axis(int64_t otherwise) const {
  return static_cast<size_t>(wrapped(site.integer("axis", otherwise), std::ssize(in(0).shape)));
}

const Evaluator* find_evaluator(const Node& node) {
  static const EvaluatorTable table = [] {
    EvaluatorTable all;
    add_arithmetic_evaluators(all);
    add_layout_evaluators(all);
    add_scan_evaluators(all);
    return all;
  }();
  const auto found = node.is_standard() ? table.find(node.op) : table.end();
  return found == table.end() ? nullptr : &found->second;
}

bool is_real(ElementType type) {
  return type == kFloat32 || type == kFloat64 || type == kFloat16 || type == kBfloat16;
}

int64_t integer_at(const Array& array, size_t index) {
  const ElementInfo& info = info_of(array.type);
  const int64_t number = signed_value(element_at(array, index));
  if (info.encoding == Encoding::kSigned) return number;
  if (info.encoding == Encoding::kBool) return number != 0 ? 1 : 0;
  decline_unless(info.encoding == Encoding::kUnsigned && (number >= 0 || info.bits < 64));
  return number >= 0 ? number : number + (int64_t{1} << info.bits);
}

std::vector<int64_t> integers_of(const Array& array) {
  std::vector<int64_t> integers(array.size());
  for (size_t i = 0; i < integers.size(); ++i) integers[i] = integer_at(array, i);
  return integers;
}

double real_at(const Array& array, size_t index) {
  if (!is_real(array.type)) {
    const int64_t number = integer_at(array, index);
    decline_unless(is_exact_in_float64(number));
    return static_cast<double>(number);
  }
  const FloatFormat format = *float_format(array.type);
  const double number = float_value(format, element_at(array, index)).real();
  decline_unless(!std::isnan(number) && !is_denormal(format, number));
  return number;
}

void store(Array& array, size_t index, int64_t number) {
  store_bits(array, index, static_cast<uint64_t>(number));
  decline_unless(integer_at(array, index) == number);
}

void store(Array& array, size_t index, double number) {
  decline_unless(is_real(array.type));
  store_bits(array, index, float_bits(*float_format(array.type), number));
  const double stored = real_at(array, index);
  // A number that rounds up to the least normal one may have been flushed to zero first.
  decline_unless(stored == number || (array.type == kFloat32 && std::isfinite(stored) &&
                                      !is_denormal(*float_format(kFloat32), number)));
}

bool is_nonzero(const Array& array, size_t index) {
  return is_real(array.type) ? real_at(array, index) != 0 : integer_at(array, index) != 0;
}

std::partial_ordering order_of(const Array& a, size_t in_a, const Array& b, size_t in_b) {
  if (!is_real(a.type)) return integer_at(a, in_a) <=> integer_at(b, in_b);
  const double left = real_at(a, in_a);
  const double right = real_at(b, in_b);
  decline_unless(left != right || std::signbit(left) == std::signbit(right));
  return left <=> right;
}

void broadcast_into(Array& result, const Array& source) {
  for_each_index(result.shape, [&](size_t offset, Index index) {
    copy_element(source, broadcast_offset(index, source.shape), result, offset);
  });
}

void copy_element(const Array& from, size_t source, Array& to, size_t destination) {
  const size_t width = byte_width(to.type);
  decline_unless(from.type == to.type && destination < to.bytes.size() / width);
  element_at(from, source).copy(to.bytes.data() + destination * width, width);
}

int64_t wrapped(int64_t position, int64_t extent) {
  decline_unless(position >= -extent && position < extent);
  return position < 0 ? position + extent : position;
}

size_t offset_of(Index index, const Extents& shape) {
  decline_unless(index.size() == shape.size());
  size_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    decline_unless(index[axis] >= 0 && index[axis] < shape[axis]);
    offset = offset * static_cast<size_t>(shape[axis]) + static_cast<size_t>(index[axis]);
  }
  return offset;
}

size_t broadcast_offset(Index index, const Extents& shape) {
  decline_unless(index.size() >= shape.size());
  index = index.last(shape.size());
  size_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    offset = offset * static_cast<size_t>(shape[axis]) + static_cast<size_t>(index[axis]);
  }
  return offset;
}

}  // namespace cleave::facts
