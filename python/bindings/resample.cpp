#include "python/bindings/bindings.hpp"

namespace gridlerp::python {

namespace {

std::optional<Device> gpu_of(std::optional<int> through) {
  return through ? std::optional(device_of(*through)) : std::nullopt;
}

void make_resampling(Resampling* resampling, const Resampler& plan, int axis, Index first_line,
                     std::optional<int> through, const std::optional<View>& positions) {
  new (resampling) Resampling(plan, {axis, nullptr, first_line, gpu_of(through), positions});
}

void make_remapping(Remapping* remapping, const View& positions, const Options& options, int axis,
                    std::optional<Index> length, std::optional<int> through) {
  new (remapping) Remapping(positions, options, {axis, length, nullptr, gpu_of(through)});
}

void make_plan(Resampler* plan, const View& positions, Index length, const Options& options,
               const RawFormat& raw, const std::optional<View>& subtract, bool subtract_mean,
               const std::optional<View>& multiply, std::optional<Index> pad_to,
               StreamHandle stream) {
  new (plan) Resampler(positions, length, options, {raw, subtract, multiply, pad_to, subtract_mean},
                       stream_of(stream));
}

void make_format(RawFormat* raw, int shift, std::optional<std::uint32_t> mask,
                 std::optional<bool> is_signed, std::string_view packing, int channels,
                 int channel) {
  new (raw) RawFormat{shift, mask, is_signed, parse_packing(packing), channels, channel};
}

void bind_maps(nb::module_& module) {
  module.def(
      "locate",
      [](const View& coordinates, const View& at, const View& out) {
        copy(locate(coordinates, at), out);
      },
      WithoutGil());
  module.def(
      "locate_evenly",
      [](const View& coordinates, const View& out) {
        copy(locate(coordinates, out.shape[0]), out);
      },
      WithoutGil());
  module.def(
      "wavelength_positions",
      [](const View& wavelengths, const View& out) {
        copy(wavelength_positions(wavelengths, out.shape[0]), out);
      },
      WithoutGil());
  module.def(
      "polynomial_positions",
      [](const View& coefficients, const View& out) {
        copy(
            polynomial_positions(read_numbers(coefficients, nullptr, "coefficients"), out.shape[0]),
            out);
      },
      WithoutGil());
  module.def(
      "read_map",
      [](const std::string& path) {
        const auto map = std::make_shared<Array>(read_map(path));
        return Lent{*map, map};
      },
      WithoutGil());
}

}  // namespace

void bind_resample(nb::module_& module) {
  bind_maps(module);
  nb::class_<RawFormat>(module, "RawFormat")
      .def("__init__", make_format, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg());
  nb::class_<Resampler>(module, "Resampler")
      .def("__init__", make_plan, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), WithoutGil())
      .def_prop_ro("has_parts", &Resampler::has_parts)
      .def_prop_ro("line_elements", &Resampler::line_elements)
      .def(
          "first_maps",
          [](const Resampler& plan, Index count) {
            const View maps = copy_to({}, plan.positions().slice(0, 0, count)).view();
            return Lent{maps, maps.owner};
          },
          WithoutGil())
      .def(
          "sum_of_lines",
          [](const Resampler& plan, const View& data, int axis, StreamHandle stream,
             const View& out) {
            copy(plan.sum_of_lines(data, {axis, stream_of(stream)}), out, stream_of(stream));
          },
          WithoutGil());
  nb::class_<Resampling, Operation>(module, "Resampling")
      .def("__init__", make_resampling, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none());
  nb::class_<Remapping, Operation>(module, "Remapping")
      .def("__init__", make_remapping, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none());
}

}  // namespace gridlerp::python
