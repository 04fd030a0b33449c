// One row for each ruling of docs/semantics.md, under the same number.
#include "cleave/rules.h"

#include <gtest/gtest.h>

#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "base/text.h"
#include "split/layout.h"

namespace cleave {
namespace {

using Ints = std::vector<int64_t>;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr auto kInt32 = ElementType::kInt32;

SplitArgument tensor(Ints values, size_t rank = 1, ElementType type = ElementType::kInt64) {
  static std::deque<Ints> storage;
  return {storage.emplace_back(std::move(values)), rank, type};
}
SplitArgument scalar(int64_t value) { return tensor({value}, 0); }
SplitArgument attribute(Ints values) {
  SplitArgument argument = tensor(std::move(values));
  argument.is_attribute = true;
  return argument;
}

template <typename Op>
struct Row {
  const char* ruling;
  Op op;
  Ints shape;
  std::string expected;  // The shapes of the pieces, or the code of the refusal.
};

template <typename Op>
void expect_rows(const std::vector<Row<Op>>& rows) {
  for (const Row<Op>& row : rows) {
    const Result<Cut> cut = resolve(row.op, row.shape);
    std::string actual = cut ? "" : cut.error().code;
    for (int64_t i = 0; cut && i < cut->pieces.count(); ++i) {
      actual += list_text(cut->piece_shape(row.shape, i));
    }
    EXPECT_EQ(actual, row.expected) << row.ruling;
  }
}

TEST(Rules, Split) {
  expect_rows<Split>({
      {"S1", {.num_outputs = 3}, {7}, "[3][3][1]"},
      {"S1", {.num_outputs = 4}, {7}, "[2][2][2][1]"},
      {"S2", {.num_outputs = 4}, {6}, "[2][2][2][0]"},
      {"S2", {.num_outputs = 3}, {2}, "[1][1][0]"},
      {"S2", {.num_outputs = 2}, {1}, "[1][0]"},
      {"S3", {.num_outputs = 4}, {5}, "split.too-many-outputs"},
      {"S3", {.num_outputs = 3}, {1}, "split.too-many-outputs"},
      {"S3", {.num_outputs = kMax - 1}, {kMax}, "split.too-many-outputs"},
      {"S4", {.num_outputs = 1}, {0}, "[0]"},
      {"S4", {.num_outputs = 3}, {0}, "[0][0][0]"},
      {"S5", {.output_count = 3, .opset = 2}, {6}, "[2][2][2]"},
      {"S5", {.output_count = 3, .opset = 11}, {6}, "[2][2][2]"},
      {"S5", {.output_count = 3, .opset = 13}, {0}, "[0][0][0]"},
      {"S6", {.output_count = 3, .opset = 13}, {7}, "split.not-divisible"},
      {"S7", {.output_count = 3}, {6}, "split.no-source"},
      {"S8", {.split = tensor({3, 3}), .num_outputs = 2}, {6}, "split.both-sources"},
      {"S9", {.split = std::nullopt, .num_outputs = 2}, {6}, "[3][3]"},
      {"S10", {.num_outputs = 3, .output_count = 2}, {6}, "split.count-mismatch"},
      {"S10", {.num_outputs = 2, .output_count = 3}, {6}, "split.count-mismatch"},
      {"S11", {.num_outputs = 0}, {6}, "split.no-pieces"},
      {"S11", {.num_outputs = -1}, {6}, "split.no-pieces"},
      {"S12", {.split = tensor({2, 0, 4})}, {6}, "[2][0][4]"},
      {"S12", {.split = tensor({0, 0, 0})}, {0}, "[0][0][0]"},
      {"S13", {.split = tensor({}), .output_count = 2}, {6}, "split.count-mismatch"},
      {"S14", {.split = tensor({-1, 7})}, {6}, "split.negative-size"},
      {"S15", {.split = tensor({2, 3})}, {6}, "split.sum-mismatch"},
      {"S15", {.split = tensor({kMax, kMax, 8})}, {6}, "split.sum-mismatch"},
      {"S15", {.split = tensor({2, 4}), .output_count = 3}, {6}, "split.count-mismatch"},
      {"S16", {.split = scalar(6)}, {6}, "split.sizes-rank"},
      {"S16", {.split = tensor({2, 4}, 2)}, {6}, "split.sizes-rank"},
      {"S17", {.split = tensor({2, 4}, 1, kInt32)}, {6}, "split.sizes-type"},
      {"S18", {.axis = -1, .split = attribute({2, 4}), .opset = 2}, {5, 6}, "[5, 2][5, 4]"},
      {"S19", {.num_outputs = 1}, {}, "split.bad-axis"},
      {"S19", {.axis = 1, .num_outputs = 1}, {6}, "split.bad-axis"},
      {"S19", {.axis = -2, .num_outputs = 1}, {6}, "split.bad-axis"},
      {"S20", {.output_count = 2, .opset = 1}, {6}, "split.unsupported-opset"},
      {"S21", {.split = attribute({2, 4}), .opset = 13}, {6}, "split.sizes-attribute"},
      {"S22", {.split = tensor({2, 4}), .opset = 11}, {6}, "split.sizes-input"},
      {"S22", {.num_outputs = 2, .opset = 13}, {6}, "split.num-outputs-opset"},
  });
}

TEST(Rules, SplitToSequence) {
  expect_rows<SplitToSequence>({
      {"Q1", {}, {2, 3}, "[1, 3][1, 3]"},
      {"Q1", {.keepdims = false}, {2, 3}, "[3][3]"},
      {"Q1", {.keepdims = false}, {2}, "[][]"},
      {"Q2", {.split = scalar(3)}, {4}, "[3][1]"},
      {"Q2", {.split = scalar(5)}, {7}, "[5][2]"},
      {"Q2", {.axis = -2, .split = scalar(5000)}, {1, 8400, 80}, "[1, 5000, 80][1, 3400, 80]"},
      {"Q3", {.split = scalar(9)}, {4}, "[4]"},
      {"Q3", {.split = scalar(kMax)}, {4}, "[4]"},
      {"Q4", {.split = scalar(0)}, {4}, "split.bad-chunk-size"},
      {"Q5", {.split = scalar(-1)}, {4}, "split.bad-chunk-size"},
      {"Q6", {.split = scalar(1), .keepdims = false}, {2}, "[1][1]"},
      {"Q7", {.split = scalar(3), .keepdims = false}, {4}, "[3][1]"},
      {"Q8", {.split = tensor({1, 1}), .keepdims = false}, {2}, "[1][1]"},
      {"Q9", {.split = std::nullopt, .keepdims = false}, {2, 3}, "[3][3]"},
      {"Q10", {.split = tensor({4})}, {4}, "[4]"},
      {"Q11", {.split = tensor({2})}, {4}, "split.sum-mismatch"},
      {"Q11", {.split = tensor({1, 2})}, {4}, "split.sum-mismatch"},
      {"Q12", {.split = tensor({0, 4})}, {4}, "[0][4]"},
      {"Q12", {.split = tensor({0, 0, 0})}, {0}, "[0][0][0]"},
      {"Q13", {.split = tensor({-1, 5})}, {4}, "split.negative-size"},
      {"Q14", {.split = tensor({})}, {4}, "split.sum-mismatch"},
      {"Q15", {.split = tensor({})}, {0}, ""},
      {"Q16", {}, {0}, ""},
      {"Q16", {.split = scalar(2), .keepdims = false}, {0}, ""},
      {"Q17", {.split = tensor({1, 3}, 1, kInt32)}, {4}, "[1][3]"},
      {"Q18", {.split = tensor({1, 3}, 2)}, {4}, "split.sizes-rank"},
      {"Q19", {.keepdims = true}, {2}, "[1][1]"},
      {"Q20", {}, {}, "split.bad-axis"},
  });
}

TEST(Rules, ElementTypes) {
  EXPECT_TRUE(check_element_type(Split{.opset = 11}, ElementType::kComplex128));
  EXPECT_FALSE(check_element_type(Split{.opset = 11}, ElementType::kBfloat16));
  EXPECT_TRUE(check_element_type(Split{.opset = 13}, ElementType::kBfloat16));
  EXPECT_FALSE(check_element_type(Split{}, ElementType::kFloat8E4M3Fn));
  EXPECT_FALSE(check_element_type(SplitToSequence{.opset = 23}, ElementType::kBfloat16));
  EXPECT_TRUE(check_element_type(SplitToSequence{.opset = 24}, ElementType::kBfloat16));
  EXPECT_FALSE(check_element_type(SplitToSequence{}, ElementType::kInt4));
}

TEST(Rules, AHugeRegularCutTakesNoSpace) {
  const Result<Pieces> pieces = resolve_pieces(SplitToSequence{}, int64_t{1} << 40);
  ASSERT_TRUE(pieces);
  EXPECT_EQ(pieces->count(), int64_t{1} << 40);
  EXPECT_EQ(pieces->size(pieces->count() - 1), 1);
}

TEST(Layout, CollapsesAroundTheAxis) {
  const Ints shape{2, 3, 7, 5};
  const Result<Layout> layout = layout_of(*resolve(Split{2, tensor({3, 4})}, shape), shape, 4);
  ASSERT_TRUE(layout);
  EXPECT_EQ(layout->rows, 6);
  EXPECT_EQ(layout->run_offset(1), 60);
  EXPECT_EQ(layout->run_bytes(1), 80);
  EXPECT_EQ(layout->total_bytes(), 840);
}

TEST(Layout, RefusesOverflowUnlessEmpty) {
  const Split halves{.num_outputs = 2};
  const Ints huge{4, kMax / 8};
  EXPECT_EQ(layout_of(*resolve(halves, huge), huge, 4).error().code, "split.too-large");
  const Ints empty{kMax - 1, kMax, 0};
  EXPECT_EQ(layout_of(*resolve(halves, empty), empty, 4)->total_bytes(), 0);
}

TEST(Diagnostic, NamesStayText) {
  const Diagnostic diagnostic{"a.b", "'\x1b[2J\xff' \"é\"", "w", "h", "", "x\ny"};
  EXPECT_EQ(to_text(diagnostic),
            "'\\x1b[2J\\xff' \"é\" [a.b]\n  node: x\\ny\n  why:  w\n  how:  h");
}

}  // namespace
}  // namespace cleave
