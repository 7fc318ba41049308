// The private module under the Python package. Arrays cross as plain descriptions of memory.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "gridlerp/gridlerp.hpp"
#include "gridlerp/types/memory_order.hpp"
#include "python/bindings/gil.hpp"

namespace gridlerp::python {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<ReleasedGil>;

/// A `cudaStream_t` as Python's array libraries give it.
using StreamHandle = std::uintptr_t;

inline Stream stream_of(StreamHandle handle) {
  return reinterpret_cast<Stream>(handle);  // NOLINT(performance-no-int-to-ptr)
}

/// A GPU's number, or -1 for the CPU.
inline Device device_of(int number) {
  return number < 0 ? Device::cpu() : Device::cuda(number);
}

inline int number_of(Device device) {
  return device.is_cuda() ? device.index() : -1;
}

inline Strides strides_in_elements(const View& view) {
  Strides strides = view.strides;
  for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] /= size_of(view.dtype);
  return strides;
}

/// Whole numbers are read as such, since a double cannot hold every 64-bit one.
std::optional<Scalar> scalar_of(nb::handle number);

/// Memory of the library's that Python holds a share of.
struct Lent {
  View view;
  std::shared_ptr<const void> owner;
};

void bind_common(nb::module_& module);
void bind_shortcuts(nb::module_& module);
void bind_memo(nb::module_& module);
void bind_operand(nb::module_& module);
void bind_operation(nb::module_& module);
void bind_resample(nb::module_& module);
void bind_interp(nb::module_& module);
void bind_resize(nb::module_& module);
void bind_points(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_job(nb::module_& module);
void bind_xla(nb::module_& module);
void bind_dlpack(nb::module_& module);

}  // namespace gridlerp::python

template <>
struct nanobind::detail::type_caster<gridlerp::Shape> {
  NB_TYPE_CASTER(gridlerp::Shape, const_name("tuple[int, ...]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<nanobind::tuple>(source)) return false;
    const Py_ssize_t rank = PyTuple_Size(source.ptr());
    if (rank > gridlerp::max_rank) return false;
    for (Py_ssize_t axis = 0; axis < rank; ++axis) {
      const gridlerp::Index size = PyLong_AsLongLong(PyTuple_GetItem(source.ptr(), axis));
      if (size == -1 && PyErr_Occurred() != nullptr) {
        PyErr_Clear();
        return false;
      }
      value.push_back(size);
    }
    return true;
  }

  static handle from_cpp(const gridlerp::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    object sizes = steal(PyTuple_New(shape.rank()));
    for (int axis = 0; sizes.is_valid() && axis < shape.rank(); ++axis) {
      PyObject* const size = PyLong_FromLongLong(shape[axis]);
      if (size == nullptr || PyTuple_SetItem(sizes.ptr(), axis, size) != 0) return {};
    }
    return sizes.release();
  }
};
