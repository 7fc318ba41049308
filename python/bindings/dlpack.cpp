// The arrays of any other library, as DLPack's capsules.
#include <nanobind/ndarray.h>

#include "python/bindings/bindings.hpp"

namespace gridlerp::python {
namespace {

/// Since version 1, this comes before the tensor.
struct Versioned {
  std::uint32_t major, minor;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// The capsule keeps its tensor, and so must outlive any use of the address.
nb::tuple describe(const nb::capsule& capsule) {
  const bool has_version = PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0;
  const void* const held = capsule.data(has_version ? "dltensor_versioned" : "dltensor");
  if (has_version && static_cast<const Versioned*>(held)->major != 1)
    throw TypeError("only versions 0 and 1 of DLPack are supported");
  const nb::dlpack::dltensor& tensor = has_version
                                           ? static_cast<const Versioned*>(held)->tensor
                                           : *static_cast<const nb::dlpack::dltensor*>(held);
  const auto listed = [&](const std::int64_t* items) {
    return nb::tuple(nb::cast(std::vector(items, items + (items == nullptr ? 0 : tensor.ndim))));
  };
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
                        listed(tensor.shape), listed(tensor.strides));
}

Lent allocate(const Shape& shape, std::string_view dtype, int device) {
  const auto array = std::make_shared<Array>(parse_dtype(dtype), shape, device_of(device));
  return {*array, array};
}

/// `code` is DLPack's for the kind of number.
nb::object capsule_of(const Lent& lent, std::uint8_t code) {
  const View& view = lent.view;
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  const bool is_on_gpu = view.device.is_cuda();
  return nb::cast(nb::ndarray<>(view.data, shape.size(), shape.data(), nb::find(lent), nullptr,
                                {code, static_cast<std::uint8_t>(8 * size_of(view.dtype)), 1},
                                is_on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                                is_on_gpu ? view.device.index() : 0));
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("describe_capsule", describe);
  module.def("allocate", allocate, WithoutGil());
  module.def("capsule_of", capsule_of);
}

}  // namespace gridlerp::python
