#define CLEAVE_IMPORTS_NUMPY
#include "arrays.h"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <vector>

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
  using Code = nb::dlpack::dtype_code;
  const auto from = [](const char* module, const std::string& type_name) {
    const nb::object scalar = nb::module_::import_(module).attr(type_name.c_str());
    return nb::module_::import_("numpy").attr("dtype")(scalar);
  };
  const auto sized = [&](const char* kind) { return fmt::format("{}{}", kind, type.bits); };
  if (type.lanes == 1 && type.bits % 8 == 0) {
    switch (static_cast<Code>(type.code)) {
      case Code::Int:
        return from("numpy", sized("int"));
      case Code::UInt:
        return from("numpy", sized("uint"));
      case Code::Float:
        return from("numpy", sized("float"));
      case Code::Complex:
        return from(type.bits == 32 ? "ml_dtypes" : "numpy", sized("complex"));
      case Code::Bool:
        return from("numpy", "bool_");
      case Code::Bfloat:
        return from("ml_dtypes", sized("bfloat"));
      case Code::Float8_E4M3FN:
        return from("ml_dtypes", "float8_e4m3fn");
      case Code::Float8_E4M3FNUZ:
        return from("ml_dtypes", "float8_e4m3fnuz");
      case Code::Float8_E5M2:
        return from("ml_dtypes", "float8_e5m2");
      case Code::Float8_E5M2FNUZ:
        return from("ml_dtypes", "float8_e5m2fnuz");
      case Code::Float8_E8M0FNU:
        return from("ml_dtypes", "float8_e8m0fnu");
      default:
        break;
    }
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

bool is_tensor(nb::handle value) {
  return PyArray_Check(value.ptr()) || nb::hasattr(value, "__dlpack__");
}

Array Array::from(nb::handle value, std::string_view name) {
  if (PyArray_Check(value.ptr())) return Array(nb::borrow(value));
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
