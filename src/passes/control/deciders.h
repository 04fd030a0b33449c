// Traces a value back to what the user could pin, so that advice names options that work.
#pragma once

#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "emit/builder.h"

namespace cleave::control {

using namespace emit;

class Deciders {
 public:
  explicit Deciders(Builder& b) : b_(b) {}

  /// Each adds what decides one aspect of a value of the new model, which may be null.
  Deciders& of_contents(const Value* value);
  Deciders& of_shape(const Value* value);
  Deciders& of_extent(const Value* value, size_t axis);

  /// "the dimension n and the values of 'x'"
  std::string in_words() const;
  /// The options that fix it all; empty if pins cannot.
  std::string options() const;
  /// The same, but empty if that takes the value of an input, and the other options are not empty.
  std::string options_unless_worse_than(const std::string& others) const {
    return values_.empty() || others.empty() ? options() : "";
  }

 private:
  struct Question {
    const Value* value;
    bool is_about_contents;
  };

  Deciders& trace(Question first);
  void visit_contents(const Value* value);
  void visit_shape(const Value* value);
  void visit_inputs(const Node& node, bool is_about_contents);
  bool explain(Dim dim);

  Builder& b_;
  std::vector<Question> pending_;
  std::unordered_set<const Value*> seen_[2];
  std::set<std::string> dims_;
  std::set<std::string> shapes_;
  std::set<std::string> values_;
  bool is_computed_ = false;  ///< By arithmetic that is not evaluated, whatever is pinned.
  bool is_in_loop_ = false;
};

}  // namespace cleave::control
