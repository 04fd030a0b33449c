// One copy of a loop's body for each trip. If data may end the loop early, the later copies run
// all the same, unable to fail, and the number of trips that counted picks the results. Their
// state goes on as if the loop did, so that a counter stays known and shows where it must end.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "emit/ops.h"
#include "emit/transaction.h"
#include "facts/bounds.h"
#include "passes/control/deciders.h"
#include "passes/control/loop.h"
#include "passes/control/speculation.h"

namespace cleave::control {
namespace {

/// The search for a bound that only the condition holds may use this share of the allowed nodes.
constexpr size_t kSearchShare = 8;

bool is_comparison(const Node& node) {
  return node.op == "Equal" || node.op.starts_with("Less") || node.op.starts_with("Greater");
}

/// Whether, on the trip just made, something that the condition compares was known.
bool counts_trips(Walk& walk, Builder& b, const Graph& body) {
  std::vector<const Value*> pending{body.outputs[0].value};
  std::unordered_set<const Node*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* node = value ? value->producer : nullptr;
    if (!node || !seen.insert(node).second) continue;
    if (walk.catalog().callee(*node)) return true;
    if (is_comparison(*node) && b.facts().integer(walk.lookup(value).tensor)) return true;
    if (is_comparison(*node)) continue;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    for (const Graph* graph : node->subgraphs()) {
      for (const Port& output : graph->outputs) pending.push_back(output.value);
    }
  }
  return false;
}

class Unroller {
 public:
  Unroller(Walk& walk, Builder& b, const LoopSource& source, const UnrollLimits& limits)
      : walk_(walk),
        b_(b),
        source_(source),
        limits_(limits),
        attempt_(b),
        count_(b.facts(source.trips).scalar()),
        condition_(source.condition),
        carried_(source.initial),
        scanned_(source.has_scan_outputs() ? source.body.outputs.size() - carried_.size() - 1 : 0) {
  }

  Result<Replacements> run() try {
    if (walk_.catalog().summary(source_.body).has_seeded_randomness) return seeded_generator();
    const bool is_bounded = count_ && is_at_most(b_.dims(), *count_, limits_.trips);
    for (; !has_ended(); ++trip_) {
      const bool is_sure = is_sure_to_run();
      if (!is_sure && !limits_.allows_early_exit) return Diagnostic{};
      if (!is_sure && source_.trips && !count_) return unbounded();
      if (!is_sure && trip_ > 0 && !is_bounded && !may_find_bound()) return unbounded();
      if (trip_ >= limits_.trips) return past_the_limit(is_sure);
      if (attempt_.added().nodes > limits_.nodes) return too_many_nodes();
      finish_trip(is_sure ? run_body() : run_unless_ended());
      if (!source_.condition && b_.facts().integer(condition_) != 1) return disputed_condition();
    }
    if (trip_ == 0 && !scanned_.empty()) {
      return Diagnostic{.why = "it makes no trips, so the shapes of its scan outputs are unknown",
                        .how = "export the model without it"};
    }
    Replacements results = collect_results();
    attempt_.commit();
    return results;
  } catch (const CannotSpeculate& obstacle) {
    if (walk_.state<Memo>().speculations > 0) throw;
    return decided_at_run_time(obstacle.why, obstacle.options,
                               "export it with a fixed number of trips");
  }

 private:
  bool has_ended() const {
    return (count_ && is_at_most(b_.dims(), *count_, trip_)) || b_.facts().integer(condition_) == 0;
  }
  bool is_within_count() const {
    return !source_.trips || (count_ && is_at_most(b_.dims(), trip_ + 1, *count_));
  }
  bool is_sure_to_run() const {
    return !is_running_ && is_within_count() &&
           (!condition_ || b_.facts().integer(condition_) == 1);
  }
  bool may_find_bound() const {
    return source_.has_loop_ports && attempt_.added().nodes <= limits_.nodes / kSearchShare &&
           counts_trips(walk_, b_, source_.body);
  }

  Replacements run_body() {
    Replacements inputs = std::move(carried_);
    inputs.insert(inputs.begin(),
                  {b_.constant(ElementType::kInt64, source_.control_shape(0), {trip_}),
                   b_.constant(ElementType::kBool, source_.control_shape(1), {1})});
    return source_.run(b_, std::move(inputs), GraphMode::kInline, {});
  }

  Replacements run_unless_ended() {
    const auto require = [&](Value* holds) {
      if (b_.facts().integer(holds) == 1) return;
      holds = as_scalar(b_, holds);
      is_running_ = is_running_ ? b_.op("And", {is_running_, holds}) : holds;
    };
    if (!is_within_count()) require(less(b_, scalar_constant(b_, trip_), source_.trips));
    if (condition_) require(condition_);
    Value* one_more = to_int64(b_, is_running_);
    extra_trips_ = extra_trips_ ? add(b_, extra_trips_, one_more) : one_more;
    exits_.push_back(carried_);
    return speculate(walk_, b_, is_running_, [&] {
      Replacements outputs = run_body();
      condition_ = outputs[0].tensor;  // For the report, if this trip cannot be kept.
      return outputs;
    });
  }

  void finish_trip(Replacements outputs) {
    condition_ = source_.tensor(walk_, outputs, 0);
    const size_t first_scan = source_.initial.size() + 1;
    for (size_t i = 0; i < scanned_.size(); ++i) {
      scanned_[i].push_back(unsqueeze(b_, source_.tensor(walk_, outputs, first_scan + i), 0));
    }
    outputs.resize(first_scan);
    outputs.erase(outputs.begin());
    carried_ = std::move(outputs);
  }

  /// The node's output, if an early exit changes it and anything reads it.
  const Value* affected_output(size_t index) const {
    const Value* output = source_.node.outputs[index];
    return extra_trips_ && output && (output->is_output || !output->readers.empty()) ? output
                                                                                     : nullptr;
  }

  Replacements collect_results() {
    Replacements results = std::move(carried_);
    for (size_t i = 0; i < results.size(); ++i) {
      const Value* output = affected_output(i);
      if (!output) continue;
      Replacements candidates;
      for (const Replacements& state : exits_) candidates.push_back(state[i]);
      candidates.push_back(results[i]);
      results[i] = pick(walk_, b_, candidates, extra_trips_, *output);
    }
    for (const std::vector<Value*>& rows : scanned_) {
      const Value* output = affected_output(results.size());
      if (!output) {
        results.emplace_back(extra_trips_ ? rows[0] : concat(b_, rows));
        continue;
      }
      require_one_shape(b_, rows, *output);
      if (b_.opset() < since::kSliceBoundsAsInputs) {
        throw CannotSpeculate{"this opset cannot trim a tensor at run time"};
      }
      Value* made = add(b_, as_index(b_, extra_trips_), trip_ - std::ssize(exits_));
      results.emplace_back(slice(b_, concat(b_, rows), 0, 0, made));
    }
    return results;
  }

  Diagnostic decided_at_run_time(const std::string& obstacle, const std::string& other_options,
                                 std::string last_resort) const {
    Deciders deciders(b_);
    deciders.of_contents(source_.trips).of_contents(is_running_).of_contents(condition_);
    const std::string options = deciders.options_unless_worse_than(other_options);
    return {.why = fmt::format("its trips depend on {}, and {}", deciders.in_words(), obstacle),
            .how = !options.empty()         ? "fix their number with " + options
                   : !other_options.empty() ? "fix the shapes in its body with " + other_options
                                            : std::move(last_resort)};
  }

  /// Exporters write "no limit" as the largest int32 or int64.
  bool has_constant_limit() const {
    return count_ && count_->constant() && count_->offset < std::numeric_limits<int32_t>::max();
  }

  Diagnostic unbounded() const {
    if (has_constant_limit()) return too_many_trips(count_->offset, limits_.trips);
    return decided_at_run_time("no bound on them is known", "",
                               "export it with a constant limit on its trips");
  }

  Diagnostic past_the_limit(bool is_sure) const {
    if (has_constant_limit()) return too_many_trips(count_->offset, limits_.trips);
    if (is_sure) {
      return {.why = fmt::format("it makes more than the {} trips that may be unrolled", trip_),
              .how = "pass a larger --max-unroll"};
    }
    return decided_at_run_time(fmt::format("it may make more than {}", trip_), "",
                               "if it has a bound, pass that as --max-unroll");
  }

  Diagnostic too_many_nodes() const {
    return {.why = fmt::format("its trips would take more than {} nodes", limits_.nodes),
            .how = "export its body alone, and repeat it in the caller"};
  }

  static Diagnostic disputed_condition() {
    return {.why =
                "it is given no condition, and runtimes disagree on whether that of its body "
                "counts",
            .how = "give the Loop a condition input"};
  }

  Walk& walk_;
  Builder& b_;
  const LoopSource& source_;
  UnrollLimits limits_;
  Transaction attempt_;
  std::optional<Dim> count_;
  int64_t trip_ = 0;
  Value* condition_;
  Replacements carried_;
  std::vector<std::vector<Value*>> scanned_;

  // These begin with the first trip that data may skip.
  Value* is_running_ = nullptr;
  Value* extra_trips_ = nullptr;     // How many of those trips a run makes.
  std::vector<Replacements> exits_;  // What is carried before each of them.
};

}  // namespace

Diagnostic seeded_generator() {
  return {.why = "each copy of its seeded generator would give the same numbers",
          .how = "remove the seed"};
}

Diagnostic too_many_trips(int64_t trips, int64_t most) {
  return {.why = fmt::format("it makes up to {} trips, and {} may be unrolled", trips, most),
          .how = fmt::format("pass --max-unroll {}", trips)};
}

Diagnostic not_unrolled(Builder& b, std::string_view subject, const Diagnostic& reason) {
  return {"target.loop", fmt::format("{} cannot run {}", b.target().name, subject),
          "it cannot be unrolled: " + reason.why, reason.how};
}

Result<Replacements> as_unrolled(Walk& walk, Builder& b, const LoopSource& source,
                                 const UnrollLimits& limits) {
  return Unroller(walk, b, source, limits).run();
}

}  // namespace cleave::control
