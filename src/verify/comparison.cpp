#include "verify/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <span>

#include "verify/add_once.h"
#include "verify/flat_lists.h"
#include "verify/packet.h"
#include "verify/rounding.h"
#include "verify/seeds.h"

namespace cleave::verification {
namespace {

constexpr int kFloat16Units = 4;
constexpr double kFloat16Unit = 0x1p-10;
/// A search ends after this many crashes of the first model, or two hangs.
constexpr int kMostSetbacks = 32;
/// A guess has hung if it takes this many times the longest run so far, and this much more.
constexpr int kSlowestGuess = 20;
constexpr std::chrono::seconds kGrace{5};
constexpr uint64_t kJitters = 4;

Program program_of(const onnx::Document& document, const VerifyOptions& options) {
  const Graph& graph = *document.model().graph;
  return {[&document] { return document.serialize_rooted(); }, graph.inputs,
          names_of(graph.outputs), has_random_operators(document.model()),
          std::chrono::seconds(options.timeout_seconds)};
}

Program program_of(const Candidate& candidate, const VerifyOptions& options) {
  Program program = program_of(candidate.lead(), options);
  program.aliases = names_of(candidate.interface().graph->outputs);
  if (!candidate.rest()) return program;
  Program rest = program_of(*candidate.rest(), options);
  program.encode_rest = std::move(rest.encode);
  program.handover = {names_of(program.inputs), program.outputs, names_of(rest.inputs)};
  program.inputs = candidate.interface().graph->inputs;
  program.outputs = std::move(rest.outputs);
  program.is_random |= rest.is_random;
  return program;
}

std::pair<Program, Program> programs_of(const onnx::Document& first, const Candidate& second,
                                        const VerifyOptions& options) {
  Program a = program_of(first, options);
  Program b = program_of(second, options);
  b.original = first.model().graph;
  if (a.is_random || b.is_random) {
    const auto seeded = std::make_shared<std::vector<std::string>>();
    const std::vector encoders{&a.encode, &b.encode, &b.encode_rest};
    for (std::function<std::string()>* encode : encoders) {
      if (!*encode) continue;
      seeded->push_back((*encode)());
      *encode = [seeded, index = seeded->size() - 1] { return (*seeded)[index]; };
    }
    seed_alike(seeded->front(), std::span(*seeded).subspan(1));
  }
  return {std::move(a), std::move(b)};
}

Program rounded_program(Program program) {
  for (std::function<std::string()>* encode : {&program.encode, &program.encode_rest}) {
    if (*encode) *encode = [plain = *encode] { return rounding_each_step(plain()); };
  }
  return program;
}

Tolerance with_float16_units(Tolerance tolerance) {
  tolerance.of_typical = kFloat16Units * kFloat16Unit;
  return tolerance;
}

bool agree(const Result<Values>& expected, const Result<Values>& actual,
           const Tolerance& tolerance) {
  return expected && actual && compare(*expected, *actual, tolerance).empty();
}

/// A crash may come of harm that the other model did to their process, so it must happen twice.
Result<Values> run_fairly(Subject& subject, const Values& inputs) {
  Result<Values> outputs = subject.run(inputs);
  return outputs || outputs.error().code != Engine::kCrash ? outputs : subject.run(inputs);
}

}  // namespace

Comparison::Side::Side(Engine& engine, const Program& program)
    : plain(engine, program),
      optimized(engine, program, true),
      rounded(engine, rounded_program(program)) {}

Comparison::Comparison(Engine& engine, const onnx::Document& first, const Candidate& second,
                       const VerifyOptions& options)
    : Comparison(engine, programs_of(first, second, options), first.model(), second.interface(),
                 options) {}

Comparison::Comparison(Engine& engine, const std::pair<Program, Program>& programs,
                       const Model& first, const Model& second, const VerifyOptions& options)
    : first_(engine, programs.first),
      second_(engine, programs.second),
      second_outputs_(second.graph->outputs),
      is_random_(programs.first.is_random),
      has_float16_(mentions(first, ElementType::kFloat16)),
      tolerance_{options.atol, options.rtol},
      optimized_tolerance_{options.atol, options.rtol, 0, optimizer_tolerance(first)},
      coverage_(engine, first, programs.first),
      evidence_(*first.graph),
      verdict_{.engine = engine.name(),
               .onnxruntime = engine.version(),
               .is_exact = tolerance_ == Tolerance{},
               .optimized_tolerance = optimized_tolerance_.of_largest} {
  if (verdict_.is_exact) return;
  add_caveat(fmt::format("each comparison also allows floats {:g} + {:g} * abs(a)", options.atol,
                         options.rtol));
}

Comparison::Outcome Comparison::try_inputs(Trial trial, bool is_guess) {
  if (const Status loaded = first_.plain.load(); !loaded) {
    leave_out("as it loads", loaded.error());
    return Outcome::kStop;
  }
  const Values inputs = trial();
  if (!tried_.insert(std::hash<std::string>()(packet::pack(inputs))).second)
    return Outcome::kLeftOut;
  const Result<Values> expected = run_first(inputs, is_guess);
  if (!expected) return leave_out("on " + describe(inputs), expected.error());
  if (const Outcome outcome = judge(inputs, *expected); outcome != Outcome::kSame) return outcome;
  verdict_.same.push_back(describe(inputs));
  agreed_.push_back(std::move(trial));
  const bool shows_more = evidence_.note(inputs, *expected);
  return coverage_.observe(inputs) || shows_more ? Outcome::kSameAndNew : Outcome::kSame;
}

Result<Values> Comparison::run_first(const Values& inputs, bool is_guess) {
  using std::chrono::seconds, std::chrono::steady_clock;
  const steady_clock::time_point start = steady_clock::now();
  Result<Values> outputs = first_.plain.run(
      inputs, is_guess && longest_run_ ? ceil<seconds>(kSlowestGuess * *longest_run_) + kGrace
                                       : seconds::max());
  const steady_clock::duration taken = steady_clock::now() - start;
  const bool has_hung = !outputs && outputs.error().code == Engine::kTimeout;
  if (!has_hung) time_taken_ += taken;
  if (!outputs) return outputs;
  longest_run_ = std::max(longest_run_, std::optional(taken));
  for (const auto& [name, datum] : *outputs) {
    for (const Array& item : datum.items) elements_given_ += static_cast<double>(item.size());
  }
  return outputs;
}

Comparison::Outcome Comparison::leave_out(const std::string& occasion, const Diagnostic& failure) {
  verdict_.skipped.push_back(fmt::format("{}: {}", occasion, failure.what));
  if (failure.code == Engine::kCrash) ++setbacks_;
  if (failure.code == Engine::kTimeout) setbacks_ += kMostSetbacks / 2;
  return setbacks_ < kMostSetbacks ? Outcome::kLeftOut : Outcome::kStop;
}

Comparison::Outcome Comparison::judge(const Values& inputs, const Values& expected) {
  if (const Status loaded = second_.plain.load(); !loaded) {
    add_failure("as it loads", loaded.error());
    return Outcome::kStop;
  }
  const std::string occasion = describe(inputs);
  const Result<Values> actual = run_fairly(second_.plain, inputs);
  if (!actual) {
    if (has_other_length(expected)) {
      return leave_out("on " + occasion, {.what = "its list has another length than was pinned"});
    }
    add_failure("on " + occasion, actual.error());
    return Outcome::kStop;
  }
  const std::vector<Difference> differences = compare(expected, *actual, tolerance_);
  if (differences.empty() || is_float16_rounding(inputs, expected, *actual)) return Outcome::kSame;
  if (is_first_unreliable(inputs, expected, *actual)) {
    return leave_out("on " + occasion, {.what = "it does not agree with itself"});
  }
  add_differences(differences, occasion);
  return Outcome::kStop;
}

/// Given --length for an output, the second model fails on purpose where the list has another.
bool Comparison::has_other_length(const Values& expected) const {
  return std::ranges::any_of(expected, [&](const auto& output) {
    const size_t length = output.second.items.size();
    return output.second.kind == Datum::Kind::kList &&
           pinned_length(second_outputs_, output.first).value_or(length) != length;
  });
}

bool Comparison::is_float16_rounding(const Values& inputs, const Values& expected,
                                     const Values& actual) {
  if (!has_float16_) return false;
  const bool is_slight = compare(expected, actual, with_float16_units(tolerance_)).empty();
  const Result<Values> first = first_.rounded.run(inputs);
  const Result<Values> second = second_.rounded.run(inputs);
  const bool is_proved = agree(first, second, tolerance_);
  // A wrong weight can be slight too, so size alone decides only if a copy does not run.
  if (!is_proved && (!is_slight || (first && second))) return false;
  add_caveat(fmt::format(
      "{} rounds float16 differently as the graph changes; differences of {} {} units in the last "
      "place {}",
      verdict_.engine, is_slight ? "up to" : "over", kFloat16Units,
      is_proved ? "vanish once every step is rounded" : "were allowed"));
  verdict_.is_exact = false;
  return true;
}

/// Stale stored shapes, or memory that an engine leaves unset, can make the first model give one
/// result now and another then.
bool Comparison::is_first_unreliable(const Values& inputs, const Values& expected,
                                     const Values& actual) {
  if (!agree(expected, first_.plain.run(inputs), tolerance_)) return true;
  const Result<Values> optimized = first_.optimized.run(inputs);
  return !agree(expected, optimized, optimized_tolerance_) &&
         agree(optimized, actual, optimized_tolerance_);
}

void Comparison::judge_optimized(const Values& inputs) {
  const Result<Values> expected = first_.optimized.run(inputs);
  const Result<Values> actual = run_fairly(second_.optimized, inputs);
  if (agree(expected, actual, optimized_tolerance_)) {
    ++verdict_.optimized;
    return;
  }
  const Result<Values> plain = first_.plain.run(inputs);
  if (agree(plain, actual, optimized_tolerance_) ||
      (has_float16_ && agree(second_.plain.run(inputs), actual, optimized_tolerance_))) {
    ++verdict_.optimized;
    return;
  }

  const std::string occasion = describe(inputs) + ", with optimisations on";
  if (const Status loaded = second_.optimized.load(); expected && !loaded) {
    add_failure("as it loads with optimisations on", loaded.error());
  } else if (!agree(plain, expected, optimized_tolerance_)) {
    add_caveat(
        "with optimisations on, the first model itself fails or gives "
        "other results on some inputs, which are not compared there");
  } else if (!actual) {
    add_failure("on " + occasion, actual.error());
  } else if (is_sensitive(inputs, *plain)) {
    add_caveat(
        "on some inputs a rounding error changes the first model's results, "
        "so those are compared only with optimisations off");
  } else {
    add_differences(compare(*expected, *actual, optimized_tolerance_), occasion);
  }
}

/// Whether rounding errors can tip the results, as they can a ranking of nearly equal scores.
bool Comparison::is_sensitive(const Values& inputs, const Values& expected) {
  if (has_float16_ && !agree(expected, first_.rounded.run(inputs), optimized_tolerance_))
    return true;
  for (uint64_t seed = 0; seed < kJitters; ++seed) {
    if (!agree(expected, first_.plain.run(jittered(inputs, seed)), optimized_tolerance_))
      return true;
  }
  return false;
}

void Comparison::add_caveat(std::string caveat) { add_once(verdict_.caveats, std::move(caveat)); }

void Comparison::add_failure(const std::string& occasion, const Diagnostic& failure) {
  verdict_.problems.push_back({"verify.fails", "the second model fails " + occasion, failure.what,
                               "do not use it in place of the first, which does not fail there"});
}

void Comparison::add_differences(const std::vector<Difference>& differences,
                                 const std::string& occasion) {
  for (const auto& [what, is_in_floats] : differences) {
    std::string how = is_in_floats ? "if this is only rounding, allow it with --atol or --rtol"
                                   : "do not use one model in place of the other";
    if (is_random_) how += "; note that an unrolled loop draws other random numbers";
    verdict_.problems.push_back(
        {"verify.differs", what, "both models were given " + occasion, std::move(how)});
  }
}

Verdict Comparison::conclude(const std::function<void()>& pulse) {
  if (agreed_.empty() && verdict_.has_passed()) {
    verdict_.problems.push_back(
        {"verify.nothing-ran", "the first model runs on none of the inputs, so nothing is compared",
         "it fails " + verdict_.skipped.front(),
         first_.plain.load()
             ? "give inputs that it accepts with --inputs, or with --dim, --shape and --value"
             : fmt::format("use an {} that loads it, or check the results in another way",
                           verdict_.engine)});
  }
  coverage_.conclude(verdict_);
  evidence_.conclude(verdict_);
  for (Subject* done : {&first_.plain, &first_.rounded, &second_.plain, &second_.rounded}) {
    done->unload();
  }
  for (size_t i = 0; i < agreed_.size() && verdict_.has_passed(); ++i) {
    pulse();
    judge_optimized(agreed_[i]());
  }
  return std::move(verdict_);
}

}  // namespace cleave::verification
