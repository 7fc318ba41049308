#include "python/bindings/operand.hpp"

namespace gridlerp::python {
namespace {

/// The arguments of `resize` but for its arrays.
struct ResizeArguments {
  Shape shape;
  Options options;
  Resizing how;

  ResizeArguments(const Shape& sizes, Options chosen, std::vector<int> axes, std::string_view align,
                  const std::vector<bool>& antialias)
      : shape(sizes), options(std::move(chosen)), how{std::move(axes), parse_align(align)} {
    how.antialias.assign(antialias.begin(), antialias.end());
  }

  Resizer plan(const View& data, StreamHandle stream) const {
    const ReleasedGil released;
    return cached_resizer(data, shape, options, how, stream_of(stream));
  }

  nb::object run(nb::handle data, nb::handle out) const {
    const Operand given(data, "data");
    return given.produce(plan(given.view, given.stream), out);
  }
};

}  // namespace

void bind_resize(nb::module_& module) {
  nb::class_<Resizer, Operation>(module, "Resizer").def_prop_ro("axes", [](const Resizer& plan) {
    return plan.axes();
  });
  nb::class_<ResizeArguments>(module, "ResizeArguments")
      .def(nb::init<const Shape&, Options, std::vector<int>, std::string_view,
                    const std::vector<bool>&>())
      .def("plan", &ResizeArguments::plan)
      .def("run", &ResizeArguments::run, nb::arg().none(), nb::arg().none());
}

}  // namespace gridlerp::python
