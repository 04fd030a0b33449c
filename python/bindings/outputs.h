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
  cpu::Job job;
};

std::vector<Array> views_of(const Request& request);

/// Dense arrays of the pieces' shapes, not yet filled.
std::vector<Array> allocate_outputs(const Request& request);

/// The arrays in `out`, unless their count, types, shapes or memory are wrong.
std::vector<Array> checked_outputs(const Request& request, const nb::list& out);

}  // namespace cleave::python
