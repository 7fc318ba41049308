// Views and options.
#include <algorithm>

#include "gridlerp/types/message.hpp"
#include "python/bindings/bindings.hpp"

namespace gridlerp::python {
namespace {

void make_view(View* view, std::uintptr_t address, std::string_view dtype, const Shape& shape,
               const Strides& strides, bool strides_count_elements, int device, bool byte_swapped) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  new (view) View(reinterpret_cast<void*>(address), parse_dtype(dtype), shape, device_of(device));
  const Index unit = strides_count_elements ? size_of(view->dtype) : 1;
  for (int axis = 0; axis < strides.rank(); ++axis) view->strides[axis] = strides[axis] * unit;
  view->byte_swapped = byte_swapped;
}

void make_options(Options* options, const std::vector<std::string>& methods,
                  const std::vector<std::string>& boundaries, nb::handle fill, nb::handle nodata,
                  const std::optional<std::string>& dtype, double a, int radius, double min_valid,
                  int order, std::string_view ends) {
  std::vector<Method> parsed(methods.size());
  std::ranges::transform(methods, parsed.begin(), parse_method);
  new (options) Options{.method = Methods(parsed),
                        .fill = scalar_of(fill),
                        .nodata = scalar_of(nodata),
                        .a = a,
                        .radius = radius,
                        .min_valid = min_valid,
                        .order = order,
                        .ends = parse_ends(ends)};
  for (const std::string& name : boundaries) options->boundary.push_back(parse_boundary(name));
  if (dtype) options->dtype = parse_dtype(*dtype);
}

}  // namespace

std::optional<Scalar> scalar_of(nb::handle number) {
  if (number.is_none()) return std::nullopt;
  if (nb::isinstance<nb::int_>(number)) {
    return Scalar(std::strtold(nb::str(number).c_str(), nullptr));
  }
  return Scalar(nb::cast<double>(number.attr("real")), nb::cast<double>(number.attr("imag")));
}

void bind_common(nb::module_& module) {
  module.attr("max_rank") = max_rank;
  nb::class_<View>(module, "View")
      .def("__init__", make_view)
      .def_ro("shape", &View::shape)
      .def_ro("strides", &View::strides)
      .def_prop_ro("dtype", [](const View& view) { return name_of(view.dtype); })
      .def_prop_ro("device", [](const View& view) { return number_of(view.device); });
  nb::class_<Lent>(module, "Lent")
      .def_ro("view", &Lent::view)
      .def_prop_ro("address", [](const Lent& lent) {
        return reinterpret_cast<std::uintptr_t>(lent.view.data);
      });
  nb::class_<Options>(module, "Options")
      .def("__init__", make_options, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());

  module.def("strides_like",
             [](const View& like, const Shape& shape) { return strides_like(like, shape, 1); });
  module.def("device_number", [](std::string_view name) { return number_of(parse_device(name)); });
  module.def(
      "synchronize",
      [](int device, StreamHandle stream) { synchronize(device_of(device), stream_of(stream)); },
      WithoutGil());
  module.def(
      "download",
      [](const View& from, const View& to, StreamHandle stream, std::string_view name) {
        refuse_capture(from.device, stream_of(stream), concat("reading ", name, " from the GPU"));
        copy(from, to, stream_of(stream));
      },
      WithoutGil());
}

}  // namespace gridlerp::python
