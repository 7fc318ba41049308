// What every call can do. Python runs them all through this one class.
#include "gridlerp/shrink.hpp"
#include "python/bindings/operand.hpp"

namespace gridlerp::python {
namespace {

using Bounds = std::pair<Index, Index>;

/// The shape and the type of a result.
auto outline_of(const Operation& operation, const View& input) {
  const View result = form_of(operation, input);
  return std::pair(result.shape, name_of(result.dtype));
}

Part part_of(const Operation& operation, const std::vector<Bounds>& outputs, std::string_view dtype,
             const std::optional<Shape>& shape) {
  std::vector<Range> ranges;
  ranges.reserve(outputs.size());
  for (const auto& [begin, end] : outputs) ranges.push_back({begin, end});
  return shape ? operation.part(ranges, parse_dtype(dtype), *shape)
               : operation.part(ranges, parse_dtype(dtype));
}

void make_adjoint(Adjoint* adjoint, const Operation& forward, const Shape& shape,
                  std::optional<std::string_view> dtype) {
  new (adjoint) Adjoint(forward, shape, dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt);
}

std::vector<Bounds> reads_of(const Part& part) {
  std::vector<Bounds> bounds;
  for (const auto& [begin, end] : part.reads()) bounds.emplace_back(begin, end);
  return bounds;
}

}  // namespace

void bind_operation(nb::module_& module) {
  nb::class_<Operation>(module, "Operation")
      .def("form", outline_of)
      .def(
          "prepare",
          [](const Operation& operation, int device) { operation.prepare(device_of(device)); },
          WithoutGil())
      .def("part", part_of, nb::arg(), nb::arg(), nb::arg().none() = nb::none(), WithoutGil());
  nb::class_<Adjoint, Operation>(module, "Adjoint")
      .def("__init__", make_adjoint, nb::arg(), nb::arg(), nb::arg().none(),
           nb::keep_alive<1, 2>());
  nb::class_<Part, Operation>(module, "Part")
      .def_prop_ro("reads", reads_of)
      .def_prop_ro("dtype", [](const Part& part) { return name_of(part.output_dtype()); });
  nb::class_<Shrink>(module, "Shrink")
      .def_static("of", &Shrink::of)
      .def_prop_ro("number", &Shrink::number)
      .def("sums", &Shrink::sums, WithoutGil())
      .def("total", &Shrink::total)
      .def("rest", &Shrink::rest, WithoutGil());
}

}  // namespace gridlerp::python
