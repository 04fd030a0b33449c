// NumPy arrays for the kernel modules. Call everything here with the GIL held.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cpu/source.h"

// NumPy's table of functions is defined by the one file that sets CLEAVE_IMPORTS_NUMPY.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL cleave_numpy_api
#ifndef CLEAVE_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace cleave::python {

namespace nb = nanobind;

/// Must precede any other use of NumPy in a module.
void import_numpy();

/// Owns a reference to a NumPy array.
class Array {
 public:
  /// A NumPy array as it is, a DLPack tensor without a copy, or else what `numpy.asarray` makes.
  /// `name` is what a refusal calls the value.
  static Array from(nb::handle value, std::string_view name) {
    return PyArray_Check(value.ptr()) ? Array(nb::borrow(value)) : convert(value, name);
  }
  /// An array over memory that `owner` keeps alive. No strides means dense.
  static Array over(void* data, PyArray_Descr* type, std::span<const int64_t> shape,
                    std::span<const int64_t> strides, nb::handle owner, bool writable);
  /// Takes over a new reference, or raises the pending exception if there is none.
  static Array adopt(PyObject* array);

  PyArrayObject* get() const { return reinterpret_cast<PyArrayObject*>(object_.ptr()); }
  const nb::object& object() const { return object_; }
  /// Gives the reference to the caller.
  PyObject* release() && { return object_.release().ptr(); }
  std::byte* data() const { return static_cast<std::byte*>(PyArray_DATA(get())); }
  PyArray_Descr* type() const { return PyArray_DESCR(get()); }
  std::string type_name() const;
  std::span<const int64_t> shape() const { return {PyArray_DIMS(get()), rank()}; }
  std::span<const int64_t> strides() const { return {PyArray_STRIDES(get()), rank()}; }
  bool is_dense() const { return PyArray_IS_C_CONTIGUOUS(get()); }
  bool is_writable() const { return PyArray_ISWRITEABLE(get()); }
  /// Objects and variable-width strings, whose bytes may not simply be copied.
  bool holds_references() const { return PyDataType_REFCHK(type()); }
  cpu::Source source() const {
    return {PyArray_ITEMSIZE(get()), shape(), is_dense() ? std::span<const int64_t>{} : strides()};
  }

 private:
  explicit Array(nb::object object) : object_(std::move(object)) {}
  static Array convert(nb::handle value, std::string_view name);
  size_t rank() const { return static_cast<size_t>(PyArray_NDIM(get())); }

  nb::object object_;
};

/// Whether `Array::from` gives the value's own memory rather than a copy.
inline bool is_tensor(nb::handle value) {
  return PyArray_Check(value.ptr()) || nb::hasattr(value, "__dlpack__");
}

}  // namespace cleave::python
