// The three kinds of result: views, new arrays, and the caller's own.
#pragma once

#include <span>
#include <vector>

#include "arrays.h"
#include "cleave/pieces.h"
#include "cpu/checks.h"

namespace cleave::python {

/// An input and how to cut it.
struct Request {
  const Array& input;
  const Cut& cut;
  const cpu::Job& job;
};

nb::list views_of(const Request& request);

/// Dense arrays of the pieces' shapes, not yet filled. Sets `places` to their addresses.
nb::list allocate_outputs(const Request& request, std::span<void*> places);

/// Refuses `out` if its count, types, shapes or layouts are wrong, and else sets `places`. Those of
/// DLPack tensors are valid for as long as the result lives.
[[nodiscard]] std::vector<Array> check_outputs(const Request& request, const nb::list& out,
                                               std::span<void*> places);

/// Refuses outputs that overlap the input or each other. It remembers the last ones that passed,
/// since comparing them with each other takes a sort. So it serves one job only.
class OverlapCheck {
 public:
  void operator()(const Request& request, std::span<void* const> places);

 private:
  std::vector<void*> passed_;
};

}  // namespace cleave::python
