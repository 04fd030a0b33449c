// What a value of the input model has become: a tensor, or a compound that some pass defines.
#pragma once

#include <any>
#include <functional>
#include <memory>
#include <span>
#include <typeinfo>
#include <vector>

#include "emit/if_builder.h"
#include "emit/loop_builder.h"

namespace cleave::rewrite {

using namespace emit;

class Compound;
class Ports;
class Walk;

/// At most one member is set; neither is for an input or output that is left out.
struct Replacement {
  Replacement(Value* value = nullptr) : tensor(value) {}
  explicit Replacement(std::shared_ptr<Compound> parts) : compound(std::move(parts)) {}

  Value* tensor = nullptr;
  std::shared_ptr<Compound> compound;
};
using Replacements = std::vector<Replacement>;

/// How one attempt at a loop's body carries a compound. Each method that says false has made the
/// guess for the next attempt weaker.
class Carried {
 public:
  virtual ~Carried() = default;

  /// What the body starts a trip with.
  virtual Replacement input() const = 0;
  /// Whether all that a trip ends with is sure to be part of the loop's result.
  virtual bool reaches_result() const = 0;
  /// Whether `input` gave the body all that it asked for.
  virtual bool sufficed() = 0;
  /// Whether what a trip ends with can be carried in the same way.
  virtual bool set_next(const Replacement& next) = 0;
  /// Makes the next attempt assume nothing about extents or, with `and_ranks`, about shapes.
  virtual void give_up(bool and_ranks) = 0;
  /// These are called before and after the Loop is appended.
  virtual void close() = 0;
  virtual Replacement result() = 0;
};

/// Several tensors that stand for one value, such as a list. Control flow passes it on through
/// these methods, without knowing what it is.
class Compound {
 public:
  virtual ~Compound() = default;

  /// Only compounds of one kind can be merged, picked from, or carried in each other's place.
  bool is_like(const Compound* other) const { return other && typeid(*other) == typeid(*this); }

  /// It now stands for the original value.
  virtual void on_bind(Builder& b, const Value& original) const = 0;
  /// A node needs it as a tensor. Either throws, or has the walk repeated.
  virtual void on_misuse(Walk& walk, const Value& original, const Node& reader) const = 0;
  /// The same, in runs where `must_be_false` is; any other run that uses it fails.
  virtual Replacement fail_if(Builder& b, Value* must_be_false) const = 0;
  /// Gives this or `otherwise` from an If, as its `result`. Call what it returns after the If is
  /// appended.
  virtual std::function<Replacement()> merge(Walk& walk, IfBuilder& branches,
                                             const Compound& otherwise,
                                             const Value* result) const = 0;
  /// Gives the candidate at `index`, an int64 scalar, as `result`, without control flow; or throws.
  /// This is the first of them.
  virtual Replacement pick(Walk& walk, Builder& b, std::span<const Compound* const> candidates,
                           Value* index, const Value& result) const = 0;
  /// Carries it through a loop to its `result`, which may be null; reports call it `name`. `guess`
  /// starts empty, and lasts from one attempt to the next.
  virtual std::unique_ptr<Carried> carry(Walk& walk, LoopBuilder& loop, std::any& guess,
                                         const Value* result, const Value& name) const = 0;
  /// Makes it outputs of the model, in place of the original's.
  virtual void give_out(Walk& walk, Ports& ports, const Port& original) const = 0;
};

}  // namespace cleave::rewrite
