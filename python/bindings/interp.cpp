#include "python/bindings/bindings.hpp"

namespace gridlerp::python {
namespace {

template <class Kind>
void bind_kind(nb::module_& module, const char* name) {
  nb::class_<Kind, Operation>(module, name)
      .def(
          "__init__",
          [](Kind* made, const View& nodes, const View& at, const Options& options, int axis,
             std::optional<double> period) { new (made) Kind(nodes, at, options, {axis, period}); },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("has_parts", &Kind::has_parts, WithoutGil());
}

}  // namespace

void bind_interp(nb::module_& module) {
  bind_kind<Interpolation>(module, "Interpolation");
  bind_kind<Rebinning>(module, "Rebinning");
}

}  // namespace gridlerp::python
