// The public C++ interface. Expected values are written out by hand.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "cleave/kernel.h"

namespace {
std::atomic<int64_t> allocations;
}

// NOLINTBEGIN(misc-new-delete-overloads): these count; the memory is still malloc's.
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }
// NOLINTEND(misc-new-delete-overloads)

namespace cleave {
namespace {

using Ints = std::vector<int64_t>;
using Values = std::vector<int32_t>;
constexpr auto kInt32 = ElementType::kInt32;
constexpr int32_t kMatrix[] = {0, 1, 2, 3, 4, 5};
constexpr int64_t kShape[] = {2, 3};
constexpr int64_t kOneAndTwo[] = {1, 2};
const Split kColumns{.axis = 1, .split = SplitArgument{kOneAndTwo}};

template <typename T = int32_t>
std::vector<T> values_of(const Tensor& tensor) {
  return {tensor.elements<T>().begin(), tensor.elements<T>().end()};
}

template <typename Outcome>
std::string code_of(const Outcome& outcome) {
  return outcome ? "accepted" : outcome.error().code;
}

TEST(Kernel, SplitsInOneCall) {
  const std::vector<Tensor> pieces = *split(kColumns, {kMatrix, kInt32, kShape});
  ASSERT_EQ(pieces.size(), 2);
  EXPECT_EQ(pieces[1].shape, (Ints{2, 2}));
  EXPECT_EQ(values_of(pieces[0]), (Values{0, 3}));
  EXPECT_EQ(values_of(pieces[1]), (Values{1, 2, 4, 5}));
}

TEST(Kernel, SequencesDropTheAxisAndMayBeEmpty) {
  const SplitToSequence unbind{.axis = -1, .keepdims = false};
  const std::vector<Tensor> pieces = *split_to_sequence(unbind, {kMatrix, kInt32, kShape});
  ASSERT_EQ(pieces.size(), 3);
  EXPECT_EQ(pieces[2].shape, Ints{2});
  EXPECT_EQ(values_of(pieces[2]), (Values{2, 5}));
  EXPECT_TRUE(split_to_sequence(unbind, {nullptr, kInt32, Ints{2, 0}})->empty());
  EXPECT_EQ(split_to_sequence(unbind, {nullptr, kInt32, Ints{0, 2}})->size(), 2);
}

TEST(Kernel, ViewsPointIntoTheInputAndCanBeSplitAgain) {
  const View right = Plan::create(kColumns, kInt32, kShape)->views(kMatrix)[1];
  EXPECT_EQ(right.data, &kMatrix[1]);
  EXPECT_EQ(right.strides, (Ints{12, 4}));
  EXPECT_EQ(values_of(split({.axis = 1, .num_outputs = 2}, right)->back()), (Values{2, 5}));
  const Plan unbind = *Plan::create(SplitToSequence{.axis = 1, .keepdims = false}, kInt32, kShape);
  EXPECT_EQ(unbind.views(kMatrix)[2].strides, Ints{12});
}

TEST(Kernel, CopiesStrings) {
  const std::string long_word(100, 'e');
  const std::vector<std::string> words{"a", "b", "c", "d", long_word, ""};
  constexpr auto kWidth = static_cast<int64_t>(sizeof(std::string));
  const Ints reversed{-3 * kWidth, -kWidth};
  const auto pieces = split(kColumns, {&words.back(), ElementType::kString, kShape, reversed});
  EXPECT_EQ(values_of<std::string>((*pieces)[0]), (std::vector<std::string>{"", "c"}));
  EXPECT_EQ(values_of<std::string>((*pieces)[1]),
            (std::vector<std::string>{long_word, "d", "b", "a"}));
}

TEST(Kernel, RefusesWhatItCannotPlan) {
  EXPECT_EQ(code_of(Plan::create(kColumns, kInt32, Ints{2, 4})), "split.sum-mismatch");
  EXPECT_EQ(code_of(Plan::create(kColumns, ElementType::kInt4, kShape)), "kernel.element-type");
  EXPECT_EQ(code_of(Plan::create(kColumns, kInt32, kShape, Ints{4})), "kernel.bad-strides");
  EXPECT_EQ(code_of(Plan::create(kColumns, kInt32, kShape, Ints{4, INT64_MAX})),
            "kernel.bad-strides");
  EXPECT_EQ(code_of(Plan::create(kColumns, kInt32, Ints{INT64_MAX, 3})), "split.too-large");
  EXPECT_EQ(code_of(Plan::create(SplitToSequence{}, kInt32, Ints{INT64_MAX, 0})),
            "kernel.too-many-pieces");
  EXPECT_EQ(code_of(split(kColumns, {nullptr, kInt32, kShape})), "kernel.null-pointer");
}

TEST(Kernel, ChecksOutputsBeforeWriting) {
  Values memory{0, 1, 2, 3, 4, 5, -1, -1, -1, -1, -1, -1};
  const Values before = memory;
  const Ints narrow{2, 1};
  const Ints wide{2, 2};
  const Plan plan = *Plan::create(kColumns, kInt32, kShape);
  const Output first{&memory[10], kInt32, narrow};
  const auto run = [&](const Output& second) {
    return code_of(plan.run(memory.data(), std::array{first, second}));
  };
  EXPECT_EQ(code_of(plan.run(memory.data(), std::array{first})), "kernel.output-count");
  EXPECT_EQ(run({&memory[6], ElementType::kFloat32, wide}), "kernel.output-type");
  EXPECT_EQ(run({&memory[6], kInt32, narrow}), "kernel.output-shape");
  EXPECT_EQ(run({nullptr, kInt32, wide}), "kernel.null-pointer");
  EXPECT_EQ(run({&memory[5], kInt32, wide}), "kernel.overlap");
  EXPECT_EQ(run({&memory[7], kInt32, wide}), "kernel.overlap");
  EXPECT_EQ(memory, before);
  EXPECT_EQ(run({&memory[6], kInt32, wide}), "accepted");
  EXPECT_EQ(memory, (Values{0, 1, 2, 3, 4, 5, 1, 2, 4, 5, 0, 3}));
}

TEST(Kernel, RunsOnThreadsWithoutAllocating) {
  constexpr int32_t kRows = 200'000;
  Values input(size_t{2} * kRows);
  std::iota(input.begin(), input.end(), 0);
  const Plan plan = *Plan::create(Split{.axis = 1, .num_outputs = 2}, kInt32, Ints{kRows, 2});
  const std::vector<Tensor> pieces = *plan.run(input.data());
  const std::array<Output, 2> outputs{pieces[1], pieces[0]};
  const int64_t before = allocations;
  const Status status = plan.run(input.data(), outputs);
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(status);
  EXPECT_EQ(pieces[0].elements<int32_t>().back(), 2 * kRows - 1);
}

}  // namespace
}  // namespace cleave
