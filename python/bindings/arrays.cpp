#define CLEAVE_IMPORTS_NUMPY
#include "arrays.h"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <vector>

#include "base/element_table.h"
#include "error.h"

namespace cleave::python {
namespace {

using namespace nb::literals;

[[noreturn]] void refuse_tensor(std::string_view name, const std::string& why) {
  raise({"kernel.bad-tensor", fmt::format("cannot use {} as an array", name), why,
         "pass a NumPy array, or a plain DLPack tensor in CPU memory "
         "(in PyTorch: tensor.detach().cpu().resolve_conj())"});
}

nb::object numpy_type_of(nb::dlpack::dtype type, std::string_view name) {
  using enum Encoding;
  const nb::object dtype = nb::module_::import_("numpy").attr("dtype");
  const auto from_ml_dtypes = [&](std::string_view type_name) {
    return dtype(
        nb::module_::import_("ml_dtypes").attr(nb::str(type_name.data(), type_name.size())));
  };
  const auto encoding = static_cast<Encoding>(type.code);
  if (type.lanes == 1 && type.bits >= 8) {
    for (const ElementInfo& info : element_table()) {
      if (info.encoding != encoding || info.bits != type.bits) continue;
      const bool is_numpy_type = encoding <= kFloat || encoding == kComplex || encoding == kBool;
      return is_numpy_type ? dtype(std::string(info.name)) : from_ml_dtypes(info.name);
    }
    if (encoding == kComplex && type.bits == 32) return from_ml_dtypes("complex32");  // Not ONNX's.
  }
  refuse_tensor(name, fmt::format("NumPy has no type for DLPack's code {} with {} x {} bits",
                                  type.code, type.lanes, type.bits));
}

nb::object dlpack_capsule_of(nb::handle tensor) {
  const nb::object export_tensor = tensor.attr("__dlpack__");
  try {
    return export_tensor("max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return export_tensor();  // The protocol's way with a producer from before DLPack 1.0.
  }
}

// numpy.from_dlpack would do, but it refuses bfloat16 and the 8-bit floats.
Array from_dlpack(nb::handle value, std::string_view name) {
  using DlpackTensor = nb::ndarray<nb::ro, nb::device::cpu>;
  // PyTorch exports such a view without its sign.
  if (nb::hasattr(value, "is_neg") && nb::bool_(value.attr("is_neg")())) {
    refuse_tensor(name, "its sign is not in its memory; call resolve_neg() on it");
  }
  const nb::object capsule = dlpack_capsule_of(value);
  nb::ndarray<nb::device::cpu> writable;
  DlpackTensor tensor;
  if (nb::try_cast(capsule, writable, false)) {
    tensor = DlpackTensor(writable);
  } else if (!nb::try_cast(capsule, tensor, false)) {
    refuse_tensor(name, "its elements are not in CPU memory");
  }
  const nb::object type = numpy_type_of(tensor.dtype(), name);
  std::vector<int64_t> strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (int64_t& stride : strides) stride *= static_cast<int64_t>(tensor.itemsize());
  const nb::capsule owner(new DlpackTensor(tensor),
                          [](void* held) noexcept { delete static_cast<DlpackTensor*>(held); });
  return Array::over(const_cast<void*>(tensor.data()), reinterpret_cast<PyArray_Descr*>(type.ptr()),
                     {tensor.shape_ptr(), tensor.ndim()}, strides, owner, writable.is_valid());
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Array Array::convert(nb::handle value, std::string_view name) {
  try {
    return is_tensor(value) ? from_dlpack(value, name) : adopt(PyArray_FROM_O(value.ptr()));
  } catch (const nb::python_error& error) {
    const bool is_refusal = nb::hasattr(error.value(), "how");
    if (is_refusal || !error.matches(PyExc_Exception)) throw;
    refuse_tensor(name, nb::str(error.value()).c_str());
  }
}

Array Array::adopt(PyObject* array) {
  if (array == nullptr) throw nb::python_error();
  return Array(nb::steal(array));
}

Array Array::over(void* data, PyArray_Descr* type, std::span<const int64_t> shape,
                  std::span<const int64_t> strides, nb::handle owner, bool writable) {
  Py_INCREF(type);
  Array array = adopt(PyArray_NewFromDescr(&PyArray_Type, type, static_cast<int>(shape.size()),
                                           shape.data(), strides.empty() ? nullptr : strides.data(),
                                           data, writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(array.get(), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

std::string Array::type_name() const {
  return nb::str(nb::handle(reinterpret_cast<PyObject*>(type()))).c_str();
}

}  // namespace cleave::python
