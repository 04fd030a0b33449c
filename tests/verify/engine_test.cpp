// Verification through a second engine, with neither onnxruntime nor a process.
#include <gtest/gtest.h>

#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "cleave/verify.h"
#include "onnx/document.h"
#include "onnx/schema.h"
#include "verify/formula.h"

namespace cleave::verification {
namespace {

using protozero::pbf_writer;

void add_port(pbf_writer& graph, uint32_t field, const std::string& name) {
  pbf_writer port(graph, field);
  port.add_string(onnx::value_info_field::kName, name);
  pbf_writer type(port, onnx::value_info_field::kType);
  pbf_writer tensor(type, onnx::type_field::kTensor);
  tensor.add_int32(onnx::tensor_type_field::kElement, static_cast<int>(ElementType::kFloat32));
  pbf_writer shape(tensor, onnx::tensor_type_field::kShape);
  pbf_writer(shape, onnx::kContentField).add_string(onnx::dim_field::kName, "n");
}

/// A model that applies the operators in turn to float[n] x, and gives y.
std::string chain(const std::vector<std::string>& ops) {
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(onnx::model_field::kIrVersion, 10);
  pbf_writer(model, onnx::model_field::kOpset).add_int64(onnx::opset_field::kVersion, 18);
  {
    pbf_writer graph(model, onnx::model_field::kGraph);
    for (size_t i = 0; i < ops.size(); ++i) {
      pbf_writer node(graph, onnx::graph_field::kNode);
      node.add_string(onnx::node_field::kInput, i == 0 ? "x" : std::to_string(i));
      node.add_string(onnx::node_field::kOutput, i + 1 == ops.size() ? "y" : std::to_string(i + 1));
      node.add_string(onnx::node_field::kOp, ops[i]);
    }
    add_port(graph, onnx::graph_field::kInput, "x");
    add_port(graph, onnx::graph_field::kOutput, "y");
  }
  return bytes;
}

/// Runs chains of Neg, Abs and Identity, and can be given the faults that real engines have.
struct SignEngine : Engine {
  struct Chain : Session {
    explicit Chain(const SignEngine& owner) : engine(owner) {}

    Result<Values> run(const Values& inputs, const std::vector<std::string>& outputs,
                       std::chrono::seconds /*patience*/) override {
      Array array = inputs.at("x").items.at(0);
      if (array.size() % engine.multiple != 0) return Diagnostic{"engine.fails", "a bad size"};
      ++runs;
      for (size_t at = sizeof(float) - 1; at < array.bytes.size(); at += sizeof(float)) {
        char& top = array.bytes[at];
        for (const std::string& op : ops) {
          if (op == "Neg") top = static_cast<char>(top ^ 0x80);
          if (op == "Abs") top = static_cast<char>(top & 0x7f);
        }
      }
      return Values{{outputs.at(0), Datum::of(array)}};
    }

    bool is_alive() const override { return !engine.loses_sessions || runs == 0; }

    const SignEngine& engine;
    std::vector<std::string> ops;
    int runs = 0;
  };

  std::string name() const override { return "signs"; }
  std::string version() const override { return "1"; }

  Result<std::unique_ptr<Session>> load(std::string_view model, bool optimizes) override {
    ++loads;
    auto session = std::make_unique<Chain>(*this);
    const onnx::Document document(model);
    for (const ir::Node* node : document.model().graph->nodes) {
      const bool repeats = !session->ops.empty() && session->ops.back() == node->op;
      if (optimizes && node->op == unoptimizable) return Diagnostic{"engine.fails", "no kernel"};
      if (!(optimizes && merges_repeats && repeats)) session->ops.push_back(node->op);
    }
    return {std::move(session)};
  }

  size_t multiple = 1;
  bool merges_repeats = false;
  std::string unoptimizable;
  bool loses_sessions = false;
  int loads = 0;
};

class OtherEngine : public testing::Test {
 protected:
  Result<Verdict> compare(const std::vector<std::string>& first,
                          const std::vector<std::string>& second, const Progress& progress = {}) {
    const std::string a = chain(first);
    const std::string b = chain(second);
    return verify(std::string_view(a), std::string_view(b), options, progress);
  }

  SignEngine engine;
  VerifyOptions options{.onnxruntime = "/no/such/library", .engine = &engine};
};

TEST_F(OtherEngine, PassesEqualModels) {
  const Verdict verdict = *compare({"Identity"}, {"Neg", "Neg"});
  EXPECT_TRUE(verdict.has_passed());
  EXPECT_GT(verdict.sizes.at("n").size(), 2U);
  EXPECT_EQ(verdict.optimized, std::ssize(verdict.same));
  EXPECT_NE(to_text(verdict).find("in signs 1."), std::string::npos);
  EXPECT_EQ(engine.loads, 4);
}

TEST_F(OtherEngine, FindsADifference) {
  EXPECT_EQ(compare({"Identity"}, {"Abs"})->problems.at(0).code, "verify.differs");
}

TEST_F(OtherEngine, FindsSizesThatNoRuleKnows) {
  engine.multiple = 32;
  const Verdict verdict = *compare({"Abs"}, {"Neg", "Abs"});
  EXPECT_TRUE(verdict.has_passed());
  EXPECT_TRUE(verdict.sizes.at("n").contains(32) && verdict.sizes.at("n").contains(64));
}

TEST_F(OtherEngine, BlamesAWrongOptimizerOnlyIfItHarmsTheSecondModel) {
  engine.merges_repeats = true;
  EXPECT_FALSE(compare({"Identity"}, {"Neg", "Neg"})->has_passed());
  EXPECT_TRUE(compare({"Neg", "Neg"}, {"Identity"})->has_passed());
}

TEST_F(OtherEngine, RequiresTheSecondModelToLoadOptimizedIfTheFirstDoes) {
  engine.merges_repeats = true;
  engine.unoptimizable = "Identity";
  EXPECT_EQ(compare({"Neg", "Neg"}, {"Identity"})->problems.at(0).code, "verify.fails");
  EXPECT_TRUE(compare({"Identity"}, {"Identity"})->has_passed());
}

TEST_F(OtherEngine, LoadsALostSessionAgain) {
  engine.loses_sessions = true;
  const Verdict verdict = *compare({"Abs"}, {"Abs"});
  EXPECT_TRUE(verdict.has_passed());
  EXPECT_GE(engine.loads, 4 * std::ssize(verdict.same));
}

TEST_F(OtherEngine, TakesWholeFeedsFromMemory) {
  options.feeds = {{{"x", Datum::of({ElementType::kFloat32, {2}, "onetwo.."})}}};
  EXPECT_EQ(compare({"Identity"}, {"Abs"})->same, std::vector<std::string>{"x [2]"});
  options.feeds[0]["x"].items[0].shape = {3};
  EXPECT_EQ(compare({"Identity"}, {"Abs"}).error().code, "inputs.wrong-type");
}

TEST_F(OtherEngine, StopsWhenProgressThrows) {
  struct Stop {};
  const Progress impatient = [](int64_t done, int64_t /*total*/) {
    if (done == 2) throw Stop{};
  };
  EXPECT_THROW((void)compare({"Abs"}, {"Abs"}, impatient), Stop);
}

TEST(Formula, FollowsTheNamesThatExportersWrite) {
  const Sizes sizes{{"past", 10}, {"seq", 3}};
  EXPECT_EQ(evaluate_formula("past + seq", sizes), 13);
  EXPECT_EQ(evaluate_formula("past - seq - 1", sizes), 6);
  EXPECT_EQ(evaluate_formula("1+2*((past - 1)//seq)", sizes), 7);
  for (const char* name : {"past", "batch-size", "past +", "(past", "past//0", "past seq", "",
                           "past*9223372036854775807"}) {
    EXPECT_EQ(evaluate_formula(name, sizes), std::nullopt) << name;
  }
}

}  // namespace
}  // namespace cleave::verification
