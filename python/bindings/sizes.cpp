#include "sizes.h"

#include <fmt/format.h>

#include "error.h"

namespace cleave::python {

Sizes::Sizes(nb::handle value) {
  if (value.is_none() || read_integers(value)) return;
  const Array array = Array::from(value, "the sizes");
  const bool is_integer = PyArray_ISINTEGER(array.get());
  if (!is_integer && PyArray_SIZE(array.get()) != 0) {
    raise({"split.sizes-type", fmt::format("the sizes hold {} values", array.type_name()),
           "a size is a whole number of elements, below 2^63", "pass integers"});
  }
  const Array wide = Array::adopt(
      PyArray_FROM_OTF(array.object().ptr(), NPY_INT64, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
  const auto* const first = reinterpret_cast<const int64_t*>(wide.data());
  values_.assign(first, first + PyArray_SIZE(wide.get()));
  rank_ = array.shape().size();
}

/// The usual case, without the cost of an array: an int, or a list or tuple of them.
bool Sizes::read_integers(nb::handle value) {
  PyObject* scalar = value.ptr();
  const bool is_list = PyList_CheckExact(scalar) || PyTuple_CheckExact(scalar);
  const std::span<PyObject*> items =
      is_list ? std::span(PySequence_Fast_ITEMS(scalar), PySequence_Fast_GET_SIZE(scalar))
              : std::span(&scalar, 1);
  values_.resize(items.size());
  int64_t* next = values_.data();
  for (PyObject* item : items) {
    if (!PyLong_CheckExact(item)) return false;
    int overflow = 0;
    *next++ = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow != 0) return false;
  }
  rank_ = is_list ? 1 : 0;
  return true;
}

std::optional<SplitArgument> Sizes::argument() const {
  if (!rank_) return std::nullopt;
  return SplitArgument{values_, *rank_};
}

}  // namespace cleave::python
