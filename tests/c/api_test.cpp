// The C API, through the shared library.
#include <cleave.h>
#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr int32_t kInt32 = 6;
constexpr int32_t kString = 8;

/// Empty for a success.
std::string code_of(CleaveError error) {
  if (!error) return "";
  for (const char* part : {error->what, error->why, error->how}) EXPECT_STRNE(part, "");
  const std::string code = error->code;
  cleave_error_free(error);
  return code;
}

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string bytes_of(const void* start, size_t size) {
  return {static_cast<const char*>(start), size};
}

/// Whether a node of the serialized model has this operator, which is field 4.
bool has_op(const std::string& model, const std::string& op) {
  return model.find(std::string{'\x22', static_cast<char>(op.size())} + op) != std::string::npos;
}

class Rewriter : public testing::Test {
 protected:
  Rewriter() { fs::create_directory(folder); }
  ~Rewriter() override {
    cleave_report_free(report);
    fs::remove_all(folder);
  }

  const CleaveReport** next_report() {
    cleave_report_free(report);
    return &report;
  }
  std::string check(const CleaveOptions& options) {
    return code_of(cleave_check(MODEL, &options, next_report()));
  }
  std::string lower_bytes(const CleaveOptions* options) {
    return code_of(cleave_lower_bytes(model.data(), model.size(), options, next_report()));
  }

  const fs::path folder = "c-api-größe";
  const std::string output = folder / "out.onnx";
  const std::string model = contents_of(MODEL);
  const CleaveReport* report = nullptr;
};

TEST_F(Rewriter, AFileAndMemoryGiveTheSameModel) {
  ASSERT_EQ(code_of(cleave_lower(MODEL, output.c_str(), nullptr, nullptr, next_report())), "");
  EXPECT_EQ(report->remaining_count, 0U);
  EXPECT_EQ(report->model, nullptr);
  EXPECT_NE(std::string(report->json).find("\"SplitToSequence\""), std::string::npos);
  EXPECT_TRUE(has_op(model, "SplitToSequence"));
  EXPECT_FALSE(has_op(contents_of(output), "SplitToSequence"));
  ASSERT_EQ(lower_bytes(nullptr), "");
  EXPECT_EQ(bytes_of(report->model, report->model_size), contents_of(output));
  EXPECT_EQ(report->rest, nullptr);
}

TEST_F(Rewriter, WhatRemainsIsData) {
  ASSERT_EQ(check({.target = "static"}), "");
  ASSERT_GT(report->remaining_count, 0U);
  EXPECT_TRUE(std::string(report->remaining[0].code).starts_with("target."));
  EXPECT_NE(std::string(report->remaining[0].how).find("steps"), std::string::npos);
}

TEST_F(Rewriter, EachPinMakesTheModelStatic) {
  const CleaveNumber steps{"steps", 3};
  ASSERT_EQ(check({.target = "static", .dims = &steps, .dim_count = 1}), "");
  EXPECT_EQ(report->remaining_count, 0U);

  const int64_t extents[] = {4, 3, 64};
  const CleaveShape shape{"x", extents, 3};
  CleaveOptions options{.target = "static", .shapes = &shape, .shape_count = 1};
  ASSERT_EQ(check(options), "");
  EXPECT_EQ(report->remaining_count, 0U);

  const int64_t too_few_trips = 2;
  options.max_unroll = &too_few_trips;
  ASSERT_EQ(check(options), "");
  EXPECT_GT(report->remaining_count, 0U);
}

TEST_F(Rewriter, AValueMustFitItsInput) {
  const CleaveNumber steps{"steps", 1};
  const std::vector<int32_t> numbers(256, 1);
  CleaveValue value{"x", kInt32, numbers.data(), numbers.size()};
  const CleaveOptions options{.dims = &steps, .dim_count = 1, .values = &value, .value_count = 1};
  EXPECT_EQ(check(options), "");
  value.count = 255;
  EXPECT_EQ(check(options), "option.bad-value");
  value.count = SIZE_MAX;
  EXPECT_EQ(check(options), "c.bad-argument");
  value = {"x", kString, numbers.data(), 1};
  EXPECT_EQ(check(options), "c.bad-argument");
}

TEST_F(Rewriter, TheRestGoesToAFileOrToMemory) {
  const CleaveOptions options{.target = "static", .rest = true};
  EXPECT_EQ(code_of(cleave_lower(MODEL, output.c_str(), nullptr, &options, next_report())),
            "option.rest");
  const std::string rest = folder / "rest.onnx";
  ASSERT_EQ(code_of(cleave_lower(MODEL, output.c_str(), rest.c_str(), &options, next_report())),
            "");
  ASSERT_EQ(lower_bytes(&options), "");
  EXPECT_EQ(bytes_of(report->rest, report->rest_size), contents_of(rest));
  EXPECT_TRUE(has_op(contents_of(rest), "Loop"));
}

TEST_F(Rewriter, AnErrorLeavesNoReportAndNoFile) {
  const CleaveError error = cleave_lower("absent.onnx", output.c_str(), nullptr, nullptr, &report);
  ASSERT_NE(error, nullptr);
  EXPECT_STREQ(error->file, "absent.onnx");
  EXPECT_EQ(code_of(error), "file.unreadable");
  EXPECT_EQ(report, nullptr);
  EXPECT_TRUE(fs::is_empty(folder));

  const CleaveNumber twice[] = {{"steps", 1}, {"steps", 2}};
  EXPECT_EQ(check({.target = "none"}), "option.unknown-target");
  EXPECT_EQ(check({.lengths = twice, .length_count = 1}), "option.unknown-list");
  EXPECT_EQ(check({.dims = twice, .dim_count = 2}), "c.bad-argument");
  EXPECT_EQ(check({.dim_count = 1}), "c.bad-argument");
  EXPECT_EQ(check({.keepdims = 3}), "c.bad-argument");
  EXPECT_EQ(code_of(cleave_check(nullptr, nullptr, &report)), "c.bad-argument");
  EXPECT_EQ(code_of(cleave_check(MODEL, nullptr, nullptr)), "c.bad-argument");
  EXPECT_EQ(code_of(cleave_lower_bytes(nullptr, 0, nullptr, &report)), "file.empty");
}

class Kernel : public testing::Test {
 protected:
  ~Kernel() override { cleave_plan_free(plan); }

  const std::array<int32_t, 6> input{0, 1, 2, 3, 4, 5};
  const std::array<int64_t, 2> shape{2, 3};
  CleaveTensorType type{kInt32, 2, shape.data(), nullptr};
  const CleavePlan* plan = nullptr;
};

TEST_F(Kernel, EqualPiecesAreCopied) {
  ASSERT_EQ(code_of(cleave_plan_split(&type, -1, nullptr, 2, &plan)), "");
  std::array<int64_t, 2> extents{};
  size_t bytes = 0;
  ASSERT_EQ(code_of(cleave_plan_piece(plan, 1, extents.data(), &bytes)), "");
  EXPECT_EQ(extents, (std::array<int64_t, 2>{2, 1}));
  EXPECT_EQ(bytes, 8U);
  std::vector<int32_t> left(4);
  std::vector<int32_t> right(2);
  void* const outputs[] = {left.data(), right.data()};
  ASSERT_EQ(code_of(cleave_plan_run(plan, input.data(), outputs, 2, 0)), "");
  EXPECT_EQ(left, (std::vector{0, 1, 3, 4}));
  EXPECT_EQ(right, (std::vector{2, 5}));
}

TEST_F(Kernel, ViewsFollowNegativeStrides) {
  const int64_t strides[] = {12, -4};
  type.strides = strides;
  ASSERT_EQ(code_of(cleave_plan_chunks(&type, 1, 2, &plan)), "");
  ASSERT_EQ(cleave_plan_count(plan), 2U);
  const void* starts[2];
  ASSERT_EQ(code_of(cleave_plan_views(plan, &input[2], starts, 2)), "");
  EXPECT_EQ(starts[0], &input[2]);
  EXPECT_EQ(starts[1], input.data());
}

TEST_F(Kernel, OnlyAnEmptyTensorNeedsNoAddress) {
  const void* starts[] = {&type, &type};
  ASSERT_EQ(code_of(cleave_plan_chunks(&type, 1, 2, &plan)), "");
  EXPECT_EQ(code_of(cleave_plan_views(plan, nullptr, starts, 2)), "c.bad-argument");
  cleave_plan_free(plan);
  const int64_t no_rows[] = {0, 3};
  type.shape = no_rows;
  ASSERT_EQ(code_of(cleave_plan_chunks(&type, 1, 2, &plan)), "");
  ASSERT_EQ(code_of(cleave_plan_views(plan, nullptr, starts, 2)), "");
  EXPECT_EQ(starts[0], nullptr);
  EXPECT_EQ(starts[1], nullptr);
}

TEST_F(Kernel, BadCallsAreRefused) {
  const int64_t sizes[] = {1, 1};
  EXPECT_EQ(code_of(cleave_plan_split(&type, 1, sizes, 2, &plan)), "split.sum-mismatch");
  EXPECT_EQ(plan, nullptr);
  EXPECT_EQ(code_of(cleave_plan_split(nullptr, 0, sizes, 2, &plan)), "c.bad-argument");
  type.type = kString;
  EXPECT_EQ(code_of(cleave_plan_split(&type, 0, sizes, 2, &plan)), "c.bad-argument");
  type.type = kInt32;
  ASSERT_EQ(code_of(cleave_plan_split(&type, 0, sizes, 2, &plan)), "");

  std::vector<int32_t> row(3, -1);
  void* const outputs[] = {row.data(), row.data()};
  int64_t extents[2];
  size_t bytes = 0;
  EXPECT_EQ(code_of(cleave_plan_run(plan, input.data(), outputs, 2, 1)), "kernel.overlap");
  EXPECT_EQ(code_of(cleave_plan_run(plan, nullptr, outputs, 2, 1)), "kernel.null-pointer");
  EXPECT_EQ(code_of(cleave_plan_run(plan, input.data(), outputs, 1, 1)), "c.bad-argument");
  EXPECT_EQ(code_of(cleave_plan_piece(plan, 2, extents, &bytes)), "c.bad-argument");
  EXPECT_EQ(row, std::vector(3, -1));
}

}  // namespace
