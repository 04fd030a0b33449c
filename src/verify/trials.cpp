#include "verify/trials.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/refusal.h"
#include "os/process.h"
#include "verify/compare.h"
#include "verify/flat_lists.h"
#include "verify/library.h"
#include "verify/subject.h"

namespace cleave::verification {
namespace {

/// A trial ends once this many of its draws have run.
constexpr int kEnoughDraws = 4;

/// What the child is about to do. It says so first, in case it does not survive.
struct Step {
  size_t trial = 0;
  bool is_second = false;
  std::string inputs{};  ///< Empty while a model loads.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, trial, is_second, inputs)

void send(const std::string& kind, const nlohmann::json& content) {
  const nlohmann::json message{{"kind", kind}, {"content", content}};
  os::send_line(message.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

std::string occasion(const Step& step) {
  return step.inputs.empty() ? "as it loads" : "on " + step.inputs;
}

Diagnostic second_fails(const Step& step, std::string reason) {
  return {"verify.fails", fmt::format("the second model fails {}", occasion(step)),
          std::move(reason), "do not use it in place of the first, which does not fail there"};
}

/// The child's side.
class Runner {
 public:
  Runner(const Runtime& runtime, const onnx::Document& first, const onnx::Document& second,
         const VerifyOptions& options)
      : first_(runtime, first),
        second_(runtime, second),
        second_inputs_(second.model().graph->inputs),
        is_random_(has_random_operators(first.model())),
        options_(options) {}

  void run(const std::vector<Trial>& trials, size_t start) {
    try {
      begin({start});
      first_.load();
      for (size_t i = start; i < trials.size() && !differs_; ++i) run(trials[i], i);
    } catch (const RuntimeError& error) {
      send("failure", error.what());
    }
  }

 private:
  void begin(Step step) { send("step", step_ = std::move(step)); }

  void run(const Trial& trial, size_t index) {
    int compared = 0;
    std::string refusal;
    for (int draw = 0; draw < trial.draws && compared < kEnoughDraws && !differs_; ++draw) {
      Values inputs = trial.inputs(draw);
      const std::string description = describe(inputs);
      Values expected;
      try {
        begin({index, false, description});
        expected = first_.run(inputs);
      } catch (const RuntimeError& error) {
        if (refusal.empty()) refusal = fmt::format("{}: {}", occasion(step_), error.what());
        continue;
      }
      begin({index, true});
      second_.load();
      begin({index, true, description});
      check(expected, second_.run(flatten(std::move(inputs), second_inputs_)));
      ++compared;
    }
    if (compared == 0) send("skipped", refusal);
  }

  void check(const Values& expected, Values actual) {
    for (const auto& [name, datum] : expected) {
      const std::optional<Difference> difference =
          compare(name, datum, take_whole(actual, name).value_or(Datum{}), options_);
      if (!difference) continue;
      differs_ = true;
      std::string how = "do not use one model in place of the other";
      if (difference->is_in_floats)
        how = "if this is only rounding, allow it with --atol or --rtol";
      if (is_random_) how += "; note that an unrolled loop draws other random numbers";
      send("problem", Diagnostic{"verify.differs", difference->what,
                                 "both models were given " + step_.inputs, std::move(how)});
    }
    if (!differs_) send("same", step_.inputs);
  }

  Subject first_;
  Subject second_;
  const std::vector<Port>& second_inputs_;
  bool is_random_;
  const VerifyOptions& options_;
  Step step_;
  bool differs_ = false;
};

}  // namespace

Verdict run_trials(const onnx::Document& first, const onnx::Document& second,
                   const std::vector<Trial>& trials, const VerifyOptions& options,
                   const Progress& progress) {
  const std::filesystem::path library = find_onnxruntime(options.onnxruntime);
  Verdict verdict{.is_exact = options.atol == 0 && options.rtol == 0};
  Step step;
  std::optional<std::string> failure;
  const auto work = [&] {
    try {
      const Runtime runtime(library);
      send("version", runtime.version());
      Runner(runtime, first, second, options).run(trials, step.trial);
    } catch (const Refusal& refusal) {
      send("refusal", refusal.diagnostic);
    }
  };
  const auto receive = [&](const std::string& line) {
    const nlohmann::json message = nlohmann::json::parse(line, nullptr, false);
    if (!message.contains("content")) return;  // onnxruntime's own output.
    const nlohmann::json& kind = message["kind"];
    const nlohmann::json& content = message["content"];
    if (kind == "refusal") throw Refusal(content.get<Diagnostic>());
    if (kind == "version") verdict.onnxruntime = content;
    if (kind == "step") step = content;
    if (kind == "same") verdict.same.push_back(content);
    if (kind == "skipped") verdict.skipped.push_back(content);
    if (kind == "problem") verdict.problems.push_back(content);
    if (kind == "failure") failure = content;
    if (progress) progress(static_cast<int64_t>(step.trial), std::ssize(trials));
  };
  for (; step.trial < trials.size(); step = {step.trial + 1}) {
    failure.reset();
    if (const std::optional<std::string> death =
            os::run_in_child(work, receive, std::chrono::seconds(options.timeout_seconds))) {
      failure = "onnxruntime " + *death;
    }
    if (!failure) break;
    if (step.is_second) {
      verdict.problems.push_back(second_fails(step, *failure));
      break;
    }
    verdict.skipped.push_back(fmt::format("{}: {}", occasion(step), *failure));
    if (step.inputs.empty()) break;
  }
  if (verdict.same.empty() && verdict.problems.empty()) {
    verdict.problems.push_back(
        {"verify.nothing-ran", "the first model runs on none of the inputs, so nothing is compared",
         "it fails " + verdict.skipped.front(),
         step.inputs.empty() && failure
             ? "use an onnxruntime that loads it, or check the results in another way"
             : "give inputs that it accepts with --inputs"});
  }
  return verdict;
}

}  // namespace cleave::verification
