// Matrix products.
#include <algorithm>
#include <map>
#include <string>

#include "facts/rule.h"

namespace cleave::facts {
namespace {

using enum ElementType;

Dim take_last(Shape& shape) {
  const Dim last = shape.back();
  shape.pop_back();
  return last;
}

void multiply(Site& site, std::optional<Shape> a, std::optional<Shape> b) {
  Site::require(a != Shape{} && b != Shape{});
  if (!a || !b) return;
  Shape matrix;
  const Dim inner = take_last(*a);
  if (!a->empty()) matrix.push_back(take_last(*a));
  if (b->size() > 1) matrix.push_back(take_last(*b));
  site.same(inner, take_last(*b));
  Shape& shape = site.out().shape.emplace(*site.broadcast(a, b));
  shape.insert(shape.end(), matrix.begin(), matrix.end());
}

void matmul(Site& site) { multiply(site, site.in(0).shape, site.in(1).shape); }

void integer_matmul(Site& site) {
  site.out().type = kInt32;
  matmul(site);
}

void quantized_matmul(Site& site) {
  site.out().type = site.in(7).type;
  multiply(site, site.in(0).shape, site.in(3).shape);
}

/// An operand with its last two axes swapped, if the attribute says so.
std::optional<Shape> transposed(Site& site, std::optional<Shape> shape,
                                std::string_view attribute) {
  if (shape && shape->size() > 1 && site.integer(attribute, 0) != 0) {
    std::swap(shape->back(), (*shape)[shape->size() - 2]);
  }
  return shape;
}

void gemm_of(Site& site, const std::optional<Shape>& a, size_t second) {
  multiply(site, transposed(site, a, "transA"),
           transposed(site, site.shape_of_rank(second, 2), "transB"));
}

void gemm(Site& site) { gemm_of(site, site.shape_of_rank(0, 2), 1); }

void quantized_gemm(Site& site) {
  site.out().type = site.has(8) ? site.in(8).type : kFloat32;
  gemm_of(site, site.shape_of_rank(0, 2), 3);
}

void fused_matmul(Site& site) {
  const auto operand = [&](size_t input, const std::string& letter) {
    std::optional<Shape> shape = site.in(input).shape;
    if (shape && site.integer("transBatch" + letter, 0) != 0) {
      site.require_rank(input, 3, kHighestRank);
      std::rotate(shape->begin(), shape->begin() + 1, shape->end() - 1);
    }
    return transposed(site, shape, "trans" + letter);
  };
  multiply(site, operand(0, "A"), operand(1, "B"));
}

/// The weights are packed, and attributes give their extents.
void packed_matmul(Site& site) {
  const std::optional<int64_t> inner = site.node.integer("K");
  const std::optional<int64_t> outer = site.node.integer("N");
  if (!inner || !outer) return;
  const bool is_transposed = site.integer("transB", 1) != 0;
  multiply(site, site.in(0).shape, is_transposed ? Shape{*inner, *outer} : Shape{*outer, *inner});
  if (site.node.op == "MatMulNBits") Site::require_same(site.shape_of_rank(5, 1)[0], *outer);
}

void grouped_matmul(Site& site) {
  const Shape tokens = site.shape_of_rank(0, 2);
  const Shape weights = *transposed(site, site.shape_of_rank(1, 3), "transB");
  const Shape groups = site.shape_of_rank(2, 2);
  const Shape bias = site.shape_of_rank(3, 2);
  Site::require_same(tokens[1], weights[1]);
  Site::require_same(tokens[0], groups[0]);
  Site::require_same(bias[0], weights[0]);
  Site::require_same(bias[1], weights[2]);
  site.out().shape = {tokens[0], groups[1], weights[2]};
}

/// Works out an Einsum's shape. In a term, "." stands for the ellipsis.
class Einsum {
 public:
  explicit Einsum(Site& site) : site_(site) {}

  void read_input(size_t input, std::string_view term) {
    const bool has_ellipsis = term.find('.') != std::string_view::npos;
    const size_t labels = term.size() - (has_ellipsis ? 1 : 0);
    site_.require_rank(input, labels, has_ellipsis ? kHighestRank : labels);
    const Shape shape = site_.in(input).shape.value_or(site_.unknown(labels));
    auto next = shape.begin();
    for (const char label : term) {
      if (label != '.') {
        read_label(label, *next++);
        continue;
      }
      const Shape batch(next, next + static_cast<ptrdiff_t>(shape.size() - labels));
      next += std::ssize(batch);
      if (!site_.in(input).shape) batch_.reset();
      Site::require(!has_batch_ || !batch_ || batch_->size() == batch.size());
      has_batch_ = true;
      batch_ = site_.broadcast(batch_, batch);
    }
  }

  /// The ellipsis, then the labels that occur once, in order.
  std::optional<std::string> implicit_output() {
    std::string term;
    for (const auto& [label, use] : labels_) {
      if (use.count == 1) term += label;
    }
    // Runtimes disagree on whether capitals come first.
    if (!term.empty() && term.front() < 'a' && term.back() >= 'a') {
      site_.load_check = LoadCheck::kMisjudges;
      return std::nullopt;
    }
    return "." + term;
  }

  std::optional<Shape> shape_of(std::string_view term) {
    Shape shape;
    for (const char label : term) {
      if (label == '.' ? !batch_ : !labels_.contains(label)) return std::nullopt;
      if (label == '.') {
        shape.insert(shape.end(), batch_->begin(), batch_->end());
        continue;
      }
      // Load-time inference takes a label's first extent, even a 1 that the kernel stretches.
      const Use& use = labels_.at(label);
      if (use.first == 1 && use.extent != 1) site_.load_check = LoadCheck::kMisjudges;
      shape.push_back(use.extent);
    }
    return shape;
  }

 private:
  struct Use {
    Dim first;
    Dim extent;
    int count = 0;
  };

  void read_label(char label, Dim extent) {
    Use& use = labels_.try_emplace(label, Use{extent, extent}).first->second;
    if (use.extent != 1 && extent != 1) Site::require_same(use.extent, extent);
    use.extent = site_.dims.broadcast(use.extent, extent);
    ++use.count;
  }

  Site& site_;
  std::map<char, Use> labels_;
  std::optional<Shape> batch_ = Shape{};
  bool has_batch_ = false;
};

void einsum(Site& site) {
  std::string equation;
  for (const char letter : site.text("equation", "")) {
    const bool is_repeated_dot = letter == '.' && equation.ends_with('.');
    if (letter != ' ' && !is_repeated_dot) equation += letter;
  }
  const size_t arrow = equation.find("->");
  const std::string_view inputs = std::string_view(equation).substr(0, arrow);
  Einsum reader(site);
  size_t start = 0;
  for (size_t input = 0; start <= inputs.size(); ++input) {
    const std::string_view term = inputs.substr(start, inputs.find(',', start) - start);
    if (std::ranges::count(term, '.') > 1) return;
    reader.read_input(input, term);
    start += term.size() + 1;
  }
  const std::optional<std::string> output =
      arrow == std::string::npos ? reader.implicit_output() : equation.substr(arrow + 2);
  if (output) site.out().shape = reader.shape_of(*output);
}

}  // namespace

void add_product_rules(RuleTable& table) {
  table.add({"MatMul"}, since(1), {matmul});
  table.add({"MatMulInteger"}, since(10), {integer_matmul});
  table.add({"QLinearMatMul"}, since(10), {quantized_matmul});
  table.add({"Gemm"}, {1, 28}, {gemm});
  table.add({"Gemm"}, since(29), {[](Site& site) { gemm_of(site, site.in(0).shape, 1); }});
  table.add({"GroupedMatMul"}, since(29), {grouped_matmul});
  table.add({"Einsum"}, since(12), {einsum});

  table.add_microsoft({"DynamicQuantizeMatMul", "GemmFastGelu"}, {matmul});
  table.add_microsoft({"MatMulInteger16"}, {[](Site& site) {
                        site.out().type = kUndefined;
                        matmul(site);
                      }});
  table.add_microsoft({"MatMulIntegerToFloat"}, {[](Site& site) {
                        site.out().type = site.in(2).type;
                        matmul(site);
                      }});
  table.add_microsoft({"FusedMatMul", "TransposeMatMul"}, {fused_matmul});
  table.add_microsoft({"MatMulBnb4", "MatMulNBits"}, {packed_matmul});
  table.add_microsoft({"FusedGemm"}, {gemm});
  table.add_microsoft({"QGemm"}, {quantized_gemm});
}

}  // namespace cleave::facts
