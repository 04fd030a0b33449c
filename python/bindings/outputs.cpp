#include "outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/memory.h"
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
nb::list make_each(const Request& request, const Make& make) {
  PerAxis shape(request.cut, request.input.shape());
  auto arrays = nb::steal<nb::list>(PyList_New(request.cut.pieces.count()));
  if (!arrays.is_valid()) throw nb::python_error();
  for (int64_t piece = 0; piece < request.cut.pieces.count(); ++piece) {
    PyList_SET_ITEM(arrays.ptr(), piece, make(piece, shape.with_size_of(piece)).release());
  }
  return arrays;
}

/// Leaner than nanobind's capsule, which matters for a block that holds a few small pieces.
nb::object owner_of(void* block) {
  PyObject* const capsule = PyCapsule_New(
      block, nullptr, [](PyObject* self) { cpu::free_block(PyCapsule_GetPointer(self, nullptr)); });
  if (capsule != nullptr) return nb::steal(capsule);
  cpu::free_block(block);
  throw nb::python_error();
}

[[noreturn]] void refuse_output(size_t index, std::string_view problem) {
  raise({"kernel.output-layout", fmt::format("output {} is {}", index, problem),
         "a piece is written in place, as one dense block in row-major order",
         "pass a writable C-contiguous array, such as numpy.empty makes"});
}

void check_output(const Request& request, size_t index, const Array& array) {
  const Array& input = request.input;
  if (array.type() != input.type() && !PyArray_EquivTypes(array.type(), input.type())) {
    raise(cpu::wrong_output_type(index, array.type_name(), input.type_name()));
  }
  if (!cpu::is_piece_shape(request.cut, input.shape(), index, array.shape())) {
    raise(cpu::wrong_output_shape(request.cut, input.shape(), index, array.shape()));
  }
  if (!array.is_dense()) refuse_output(index, "not contiguous");
  if (!array.is_writable()) refuse_output(index, "read-only");
}

}  // namespace

nb::list views_of(const Request& request) {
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

nb::list allocate_outputs(const Request& request, std::span<void*> places) {
  PyArray_Descr* const type = request.input.type();
  if (request.input.holds_references()) {
    return make_each(request, [&](int64_t piece, std::span<const int64_t> shape) {
      Py_INCREF(type);
      Array array =
          Array::adopt(PyArray_Empty(static_cast<int>(shape.size()), shape.data(), type, 0));
      places[piece] = array.data();
      return array;
    });
  }
  cpu::PieceAllocator allocator(request.job.layout);
  nb::object block;
  return make_each(request, [&](int64_t piece, std::span<const int64_t> shape) {
    const cpu::PieceAllocator::Allocation place = unwrap(allocator.next());
    if (place.opens_block) block = owner_of(place.data);
    places[piece] = place.data;
    return Array::over(place.data, type, shape, {}, block, true);
  });
}

std::vector<Array> check_outputs(const Request& request, const nb::list& out,
                                 std::span<void*> places) {
  if (out.size() != places.size()) raise(cpu::wrong_output_count(request.cut, out.size()));
  std::vector<Array> wrappers;
  for (size_t index = 0; index < places.size(); ++index) {
    const nb::handle value = PyList_GET_ITEM(out.ptr(), index);
    if (!is_tensor(value)) refuse_output(index, "not an array");
    Array array = Array::from(value, "an output");
    check_output(request, index, array);
    places[index] = array.data();
    if (!array.object().is(value)) wrappers.push_back(std::move(array));
  }
  return wrappers;
}

void OverlapCheck::operator()(const Request& request, std::span<void* const> places) {
  const void* const input = request.input.data();
  if (std::ranges::equal(places, passed_) && !cpu::may_overlap_input(request.job, input, places)) {
    return;
  }
  unwrap(cpu::check_memory(request.job, input, places));
  passed_.assign(places.begin(), places.end());
}

}  // namespace cleave::python
