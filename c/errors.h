// Where exceptions end, and arguments from C are checked.
#pragma once

#include <span>
#include <string_view>

#include "base/refusal.h"
#include "cleave.h"

namespace cleave::c {

/// Borrows the diagnostic's text.
CleaveDiagnostic view_of(const Diagnostic& diagnostic);

/// To be called in a handler: the error for the exception that it has caught.
CleaveError current_error() noexcept;

[[noreturn]] void refuse_argument(std::string_view name, std::string_view fault);

template <typename T>
T* required(T* pointer, std::string_view name) {
  if (!pointer) refuse_argument(name, "is null");
  return pointer;
}

/// An empty array needs no address.
template <typename T>
std::span<T> array_of(T* first, size_t count, std::string_view name) {
  return count == 0 ? std::span<T>() : std::span(required(first, name), count);
}

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw Refusal(result.error());
  return *std::move(result);
}

}  // namespace cleave::c
