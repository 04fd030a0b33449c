// Split and SplitToSequence on the CPU. docs/cpp.md is the manual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cleave/executor.h"
#include "cleave/result.h"
#include "cleave/rules.h"
#include "cleave/tensor.h"

namespace cleave {

/// An operator resolved against one type, shape and set of strides. A plan is immutable, cheap to
/// copy and holds no data pointers, so any number of threads may run it at once.
///
/// `input` always points at the element whose indices are all zero. The kernel may read, but never
/// writes, the gaps between the elements of a strided input.
class Plan {
 public:
  /// Strides are in bytes, of any sign. None means dense and row-major.
  static Result<Plan> create(const Split& op, ElementType type, std::span<const int64_t> shape,
                             std::span<const int64_t> strides = {});
  static Result<Plan> create(const SplitToSequence& op, ElementType type,
                             std::span<const int64_t> shape, std::span<const int64_t> strides = {});

  size_t output_count() const;
  std::vector<int64_t> output_shape(size_t index) const;

  /// Copies the pieces into new tensors.
  Result<std::vector<Tensor>> run(const void* input, Executor& executor = shared_pool()) const;

  /// Copies the pieces into `outputs`, or refuses their count, types, shapes or overlap before it
  /// writes a byte. Allocates nothing for up to 256 outputs of a fixed-width type.
  Status run(const void* input, std::span<const Output> outputs,
             Executor& executor = shared_pool()) const;

  /// The same for a host that made the outputs from `output_shape`. Never allocates for a
  /// fixed-width type.
  void run_unchecked(const void* input, std::span<void* const> outputs,
                     Executor& executor = shared_pool()) const;

  /// The pieces where they lie. Copies no element.
  std::vector<View> views(const void* input) const;

 private:
  struct State;
  explicit Plan(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  static Result<Plan> create(Result<Cut> cut, const Input& input);

  std::shared_ptr<const State> state_;
};

/// Plans and runs in one call.
Result<std::vector<Tensor>> split(const Split& op, const Input& input,
                                  Executor& executor = shared_pool());
Result<std::vector<Tensor>> split_to_sequence(const SplitToSequence& op, const Input& input,
                                              Executor& executor = shared_pool());

}  // namespace cleave
