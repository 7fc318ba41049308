#include "python/bindings/operand.hpp"

namespace gridlerp::python {
namespace {

/// A matrix or an offset: where it is if that is the data's GPU, and otherwise on the host.
struct Numbers {
  std::optional<Operand> kept;
  View view;

  Numbers(const Operand& data, nb::handle given, const char* name) {
    const bool is_plain = nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given) ||
                          nb::isinstance<nb::int_>(given) || nb::isinstance<nb::float_>(given);
    if (data.view.device.is_cuda() && !is_plain) kept.emplace(given, name);
    const bool stays =
        kept && kept->view.device == data.view.device && kept->library.is(data.library);
    view = stays ? kept->view : on_host(given, name);
  }
};

/// The arguments of `sample`, `affine` and `perspective` but for their arrays.
struct PointArguments {
  Options options;
  Shape shape;
  Addressing call;
  PerAxis<bool> antialias;

  PointArguments(Options chosen, std::vector<int> axes, const Shape& sizes,
                 std::vector<int> batch_axes, bool relative, const nb::list& fills,
                 const std::vector<bool>& widens)
      : options(std::move(chosen)),
        shape(sizes),
        call{std::move(axes), nullptr, std::move(batch_axes), relative} {
    antialias.assign(widens.begin(), widens.end());
    for (const nb::handle fill : fills) call.fills.push_back(scalar_of(fill).value());
  }

  nb::object sample(nb::handle data, nb::handle coordinates, nb::handle out) const {
    const Operand given(data, "data");
    const Operand points = given.beside(coordinates, "coordinates");
    return given.produce(Sampling(points.view, options, call), out);
  }

  nb::object sample_rows(nb::handle data, nb::handle rows, nb::handle out) const {
    const Operand given(data, "data");
    std::vector<Operand> kept;
    std::vector<ConstView> views;
    for (const nb::handle row : rows)
      views.emplace_back(kept.emplace_back(given.beside(row, "coordinates")).view);
    return given.produce(Sampling(CoordinateRows(std::move(views)), options, call), out);
  }

  /// `sizes` is the data's shape.
  nb::object splat(nb::handle values, nb::handle coordinates, bool are_rows, const Shape& sizes,
                   nb::handle out) const {
    const Operand given(values, "values");
    std::vector<Operand> kept;
    std::vector<ConstView> views;
    for (const nb::handle row : are_rows ? nb::borrow(coordinates) : nb::make_tuple(coordinates))
      views.emplace_back(kept.emplace_back(given.beside(row, "coordinates")).view);
    const Sampling sampling = are_rows ? Sampling(CoordinateRows(std::move(views)), options, call)
                                       : Sampling(views[0], options, call);
    return given.produce(Adjoint(sampling, sizes, options.dtype), out);
  }

  /// It owns its numbers. With no offset, the matrix is a homography.
  Warping warping(nb::handle matrix, nb::handle offset) const {
    const auto own = [](nb::handle given, const char* name) -> ConstView {
      return copy_to(Device::cpu(), on_host(given, name));
    };
    if (offset.is_none())
      return Warping::perspective({.shape = shape, .matrices = own(matrix, "matrix")}, options,
                                  call);
    return Warping({.shape = shape,
                    .matrices = own(matrix, "matrix"),
                    .offsets = own(offset, "offset"),
                    .antialias = antialias},
                   options, call);
  }

  /// It owns its coordinates too.
  Sampling sampling(nb::handle coordinates) const {
    return Sampling(copy_to(Device::cpu(), on_host(coordinates, "coordinates")), options, call);
  }

  nb::object affine(nb::handle data, nb::handle matrix, nb::handle offset, nb::handle out) const {
    const Operand given(data, "data");
    const Numbers steps(given, matrix, "matrix");
    const Numbers shifts(given, offset, "offset");
    return given.produce(Warping({.shape = shape,
                                  .matrices = steps.view,
                                  .offsets = shifts.view,
                                  .antialias = antialias},
                                 options, on(given)),
                         out);
  }

  nb::object perspective(nb::handle data, nb::handle matrix, nb::handle out) const {
    const Operand given(data, "data");
    const Numbers numbers(given, matrix, "matrix");
    return given.produce(
        Warping::perspective({.shape = shape, .matrices = numbers.view}, options, on(given)), out);
  }

 private:
  Addressing on(const Operand& data) const {
    Addressing own = call;
    own.stream = stream_of(data.stream);
    return own;
  }
};

/// Writes the numbers of each group's points to `order`, end to end, and returns their counts.
std::vector<Index> group_points(const Sampling& sampling, const Shape& data, const Shape& cell,
                                const View& order) {
  std::vector<Index> numbers;
  std::vector<Index> counts;
  for (const std::vector<Index>& group : sampling.groups(data, cell)) {
    numbers.insert(numbers.end(), group.begin(), group.end());
    counts.push_back(std::ssize(group));
  }
  copy(numbers, order);
  return counts;
}

void make_grid(Grid* grid, const View& data, const std::vector<View>& extent,
               const std::vector<View>& nodes, std::vector<int> axes,
               std::vector<std::optional<double>> period, std::optional<Index> max_extra_bytes,
               const Options& options, StreamHandle stream) {
  Placement placement{.axes = std::move(axes), .period = std::move(period)};
  if (!extent.empty() && !nodes.empty()) throw ValueError("give extent or nodes, not both");
  for (const View& ends : extent) placement.nodes.push_back(Nodes::between(Nodes(ends)));
  for (const View& along : nodes) placement.nodes.emplace_back(along);
  placement.max_extra_bytes = max_extra_bytes.value_or(placement.max_extra_bytes);
  new (grid) Grid(data, placement, options, stream_of(stream));
}

nb::bytes sampler_bytes(const Grid& grid, std::string_view method, int order, int device) {
  const auto lattice =
      grid.lattice(grid.data().dtype, grid.rank(), parse_method(method), device_of(device), order);
  return nb::bytes(&lattice, sizeof(LatticeValues) + grid.rank() * sizeof(LatticeAxis));
}

}  // namespace

void bind_points(nb::module_& module) {
  nb::class_<Grid, Operation>(module, "Grid")
      .def("__init__", make_grid, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), WithoutGil())
      .def_prop_ro("rank", &Grid::rank)
      .def(
          "memory", [](const Grid& grid, int device) { return grid.bytes(device_of(device)); },
          WithoutGil())
      .def(
          "copy_data", [](const Grid& grid, const View& out) { copy(grid.data(), out); },
          WithoutGil())
      .def("sampler", sampler_bytes);
  nb::class_<Gradient, Operation>(module, "Gradient").def(nb::init<Grid, bool>());
  nb::class_<Warping, Operation>(module, "Warping").def("block_shape", &Warping::block_shape);
  nb::class_<Sampling, Operation>(module, "Sampling").def("group", group_points, WithoutGil());
  const auto any = nb::arg().none();
  nb::class_<PointArguments>(module, "PointArguments")
      .def(nb::init<Options, std::vector<int>, Shape, std::vector<int>, bool, nb::list,
                    std::vector<bool>>())
      .def("sample_rows", &PointArguments::sample_rows, any, any, any)
      .def("perspective", &PointArguments::perspective, any, any, any)
      .def("sample", &PointArguments::sample, any, any, any)
      .def("splat", &PointArguments::splat, any, any, nb::arg(), nb::arg(), any)
      .def("warping", &PointArguments::warping, any, any)
      .def("sampling", &PointArguments::sampling)
      .def("affine", &PointArguments::affine, any, any, any, any);
}

}  // namespace gridlerp::python
