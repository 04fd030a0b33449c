#include "facts/rule.h"

#include <fmt/format.h>

#include <numeric>

#include "cleave/rules.h"

namespace cleave::facts {

void Site::set_output(size_t output, ElementType type, const std::optional<Shape>& shape) {
  if (output >= outputs.size()) return;
  outputs[output].type = type;
  outputs[output].shape = shape;
}

std::string_view Site::text(std::string_view attribute, std::string_view otherwise) const {
  const Attribute* found = node.find(attribute);
  return found ? found->text : otherwise;
}

std::optional<std::vector<int64_t>> Site::list(std::string_view attribute, size_t input) const {
  if (const Attribute* found = node.find(attribute)) return found->integers;
  return has(input) ? inference.integers(node.input(input)) : std::vector<int64_t>{};
}

std::optional<std::vector<Dim>> Site::dims_in(std::string_view attribute, size_t input) const {
  const Attribute* found = node.find(attribute);
  if (!found) return in(input).contents;
  return std::vector<Dim>(found->integers.begin(), found->integers.end());
}

std::optional<std::vector<size_t>> Site::axes(std::optional<std::vector<int64_t>> listed,
                                              size_t rank) const {
  if (!listed) return std::nullopt;
  std::vector<size_t> resolved(listed->empty() ? rank : 0);
  std::iota(resolved.begin(), resolved.end(), 0);
  for (const int64_t each : *listed) {
    const Result<size_t> index = resolve_axis(each, rank);
    require(static_cast<bool>(index));
    resolved.push_back(*index);
  }
  return resolved;
}

size_t Site::axis(int64_t axis, size_t rank) const {
  const Result<size_t> resolved = resolve_axis(axis, rank);
  if (!resolved) throw Contradiction{fmt::format("{}: {}", node.op, resolved.error().what)};
  return *resolved;
}

std::optional<size_t> Site::length_of(size_t input) const {
  if (in(input).rank() != 1) return std::nullopt;
  const std::optional<int64_t> length = in(input).shape->front().constant();
  if (!length || static_cast<uint64_t>(*length) > kHighestRank) return std::nullopt;
  return static_cast<size_t>(*length);
}

Shape Site::unknown(size_t rank) const {
  Shape shape;
  while (shape.size() < rank) shape.push_back(unknown());
  return shape;
}

std::optional<Shape> Site::shape_in(size_t input) const {
  if (in(input).contents) return in(input).contents;
  const std::optional<size_t> rank = length_of(input);
  return rank ? std::optional(unknown(*rank)) : std::nullopt;
}

Shape Site::shape_of_rank(size_t input, size_t rank) const {
  require_rank(input, rank);
  return in(input).shape ? *in(input).shape : unknown(rank);
}

Dim Site::same(Dim a, Dim b) const {
  if (a.constant() && b.constant() && a != b) {
    throw Contradiction{
        fmt::format("{}: the extents {} and {} differ", node.op, a.offset, b.offset)};
  }
  return b.constant() || dims.level(b) < dims.level(a) ? b : a;
}

std::optional<Shape> Site::broadcast(const std::optional<Shape>& a,
                                     const std::optional<Shape>& b) const {
  if (!a || !b) return std::nullopt;
  Shape result = a->size() >= b->size() ? *a : *b;
  for (size_t back = 1; back <= std::min(a->size(), b->size()); ++back) {
    const Dim left = (*a)[a->size() - back];
    const Dim right = (*b)[b->size() - back];
    const bool must_match = left.constant() && right.constant() && left != 1 && right != 1;
    result[result.size() - back] = must_match ? same(left, right) : dims.broadcast(left, right);
  }
  return result;
}

void Site::require_rank(size_t input, size_t lowest, size_t highest) const {
  const size_t rank = in(input).rank().value_or(lowest);
  require(rank >= lowest && rank <= highest);
}

void Site::require_axis(int64_t axis) const {
  require(!in(0).shape || resolve_axis(axis, in(0).shape->size()));
}

void Site::misjudged_from(Dim extent) {
  // It cannot have a number for what the inputs' dimensions decide.
  if (dims.deciding_names(extent).empty()) load_check = LoadCheck::kMisjudges;
}

void RuleTable::add(std::string_view domain, Names ops, OpsetRange opsets, const Rule& rule) {
  for (const std::string_view op : ops) entries_[op].push_back({domain, opsets, rule});
}

const Rule* RuleTable::find(const Node& node, int64_t opset) const {
  const auto found = entries_.find(node.op);
  if (found == entries_.end()) return nullptr;
  const std::string_view domain = node.is_standard() ? std::string_view() : node.domain;
  for (const Entry& entry : found->second) {
    if (entry.domain == domain && opset >= entry.opsets.first && opset <= entry.opsets.last) {
      return &entry.rule;
    }
  }
  return nullptr;
}

void same_shape(Site& site) { site.out().shape = site.in(0).shape; }

}  // namespace cleave::facts
