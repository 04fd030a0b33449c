#include "outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/memory.h"
#include "cpu/scratch.h"
#include "error.h"

namespace cleave::python {
namespace {

/// A piece's shape or strides, which are the input's but for the axis.
class PerAxis {
 public:
  PerAxis(const Cut& cut, std::span<const int64_t> of_input) : cut_(cut) {
    for (size_t axis = 0; axis < of_input.size(); ++axis) {
      if (cut.keeps_axis || axis != cut.axis) values_[rank_++] = of_input[axis];
    }
  }

  std::span<const int64_t> values() const { return {values_.data(), rank_}; }
  std::span<const int64_t> with_size_of(int64_t piece) {
    if (cut_.keeps_axis) values_[cut_.axis] = cut_.pieces.size(piece);
    return values();
  }

 private:
  const Cut& cut_;
  std::array<int64_t, NPY_MAXDIMS> values_;
  size_t rank_ = 0;
};

template <typename Make>
std::vector<Array> make_each(const Request& request, const Make& make) {
  PerAxis shape(request.cut, request.input.shape());
  std::vector<Array> arrays;
  arrays.reserve(static_cast<size_t>(request.cut.pieces.count()));
  for (int64_t piece = 0; piece < request.cut.pieces.count(); ++piece) {
    arrays.push_back(make(piece, shape.with_size_of(piece)));
  }
  return arrays;
}

[[noreturn]] void refuse_output(size_t index, std::string_view problem) {
  raise({"kernel.output-layout", fmt::format("output {} is {}", index, problem),
         "a piece is written in place, as one dense block in row-major order",
         "pass a writable C-contiguous array, such as numpy.empty makes"});
}

}  // namespace

std::vector<Array> views_of(const Request& request) {
  const Array& input = request.input;
  const Pieces& pieces = request.cut.pieces;
  const PerAxis strides(request.cut, input.strides());
  const int64_t step = request.job.layout.rows == 0 ? 0 : input.strides()[request.cut.axis];
  return make_each(request, [&](int64_t piece, std::span<const int64_t> shape) {
    const int64_t offset = pieces.size(piece) == 0 ? 0 : pieces.offset(piece) * step;
    return Array::over(input.data() + offset, input.type(), shape, strides.values(), input.object(),
                       input.is_writable());
  });
}

std::vector<Array> allocate_outputs(const Request& request) {
  PyArray_Descr* const type = request.input.type();
  if (request.input.holds_references()) {
    return make_each(request, [&](int64_t /*piece*/, std::span<const int64_t> shape) {
      Py_INCREF(type);
      return Array::adopt(PyArray_Empty(static_cast<int>(shape.size()), shape.data(), type, 0));
    });
  }
  cpu::PieceAllocator allocator(request.job.layout);
  nb::object block;
  return make_each(request, [&](int64_t /*piece*/, std::span<const int64_t> shape) {
    const cpu::PieceAllocator::Allocation place = unwrap(allocator.next());
    if (place.opens_block) block = nb::capsule(place.data, cpu::free_block);
    return Array::over(place.data, type, shape, {}, block, true);
  });
}

std::vector<Array> checked_outputs(const Request& request, const nb::list& out) {
  const Array& input = request.input;
  if (std::cmp_not_equal(out.size(), request.cut.pieces.count())) {
    raise(cpu::wrong_output_count(request.cut, out.size()));
  }
  std::vector<Array> arrays;
  arrays.reserve(out.size());
  cpu::Scratch<void*> places(out.size());
  for (const nb::handle value : out) {
    const size_t index = arrays.size();
    if (!is_tensor(value)) refuse_output(index, "not an array");
    const Array& array = arrays.emplace_back(Array::from(value, "an output"));
    if (array.type() != input.type() && !PyArray_EquivTypes(array.type(), input.type())) {
      raise(cpu::wrong_output_type(index, array.type_name(), input.type_name()));
    }
    if (!cpu::is_piece_shape(request.cut, input.shape(), index, array.shape())) {
      raise(cpu::wrong_output_shape(request.cut, input.shape(), index, array.shape()));
    }
    if (!array.is_dense()) refuse_output(index, "not contiguous");
    if (!array.is_writable()) refuse_output(index, "read-only");
    places[index] = array.data();
  }
  unwrap(cpu::check_memory(request.job, input.data(), places.span()));
  return arrays;
}

}  // namespace cleave::python
