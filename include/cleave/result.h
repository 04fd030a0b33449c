#pragma once

#include <memory>
#include <utility>
#include <variant>

#include "cleave/diagnostic.h"

namespace cleave {

/// Success, or the reason for a refusal. Success costs one null pointer.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Diagnostic error) : error_(std::make_shared<const Diagnostic>(std::move(error))) {}

  explicit operator bool() const { return error_ == nullptr; }
  /// Requires a refusal.
  const Diagnostic& error() const { return *error_; }

 private:
  std::shared_ptr<const Diagnostic> error_;
};

/// A value, or the reason why there is none. `*` and `->` require a value; `error()` a refusal.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Diagnostic error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return *std::get_if<0>(&state_); }
  const T& operator*() const& { return *std::get_if<0>(&state_); }
  T&& operator*() && { return std::move(**this); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Diagnostic& error() const { return *std::get_if<1>(&state_); }

 private:
  std::variant<T, Diagnostic> state_;
};

}  // namespace cleave
