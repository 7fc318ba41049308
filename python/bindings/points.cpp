#include "gridlerp/types/message.hpp"
#include "python/bindings/operand.hpp"

namespace gridlerp::python {
namespace {

/// The arguments of `sample` and `affine` but for their arrays.
struct PointArguments {
  Options options;
  std::vector<int> axes;
  Shape shape;

  nb::object sample(nb::handle data, nb::handle coordinates, nb::handle out) const {
    const Operand given(data, "data");
    const Operand points = given.beside(coordinates, "coordinates");
    return given.produce(Sampling(points.view, options, axes), out);
  }

  Warping warping(nb::handle given_matrix, nb::handle given_offset) const {
    const View matrix = on_host(given_matrix, "matrix");
    View offset = on_host(given_offset, "offset");
    if (offset.shape.rank() == 0) offset.shape = offset.strides = {1};
    const bool is_rough = matrix.dtype == DType::float32 || offset.dtype == DType::float32;
    return Warping({rows_of(matrix), read_numbers(offset, nullptr, "offset"), shape,
                    is_rough ? DType::float32 : DType::float64},
                   options, axes);
  }

  nb::object affine(nb::handle data, nb::handle matrix, nb::handle offset, nb::handle out) const {
    return Operand(data, "data").produce(warping(matrix, offset), out);
  }

 private:
  /// A flat matrix is a diagonal.
  static std::vector<std::vector<double>> rows_of(const View& matrix) {
    if (matrix.shape.rank() != 1) return read_rows(matrix, nullptr, "matrix");
    const std::vector<double> diagonal = read_numbers(matrix, nullptr, "matrix");
    if (diagonal.size() > max_rank)
      fail("matrix is flat, so it is a diagonal, but has ", diagonal.size(),
           " values; give one for each axis");
    std::vector rows(diagonal.size(), std::vector<double>(diagonal.size()));
    for (std::size_t axis = 0; axis < rows.size(); ++axis) rows[axis][axis] = diagonal[axis];
    return rows;
  }
};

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

nb::bytes sampler_bytes(const Grid& grid, std::string_view method, int device) {
  const auto lattice =
      grid.lattice(grid.data().dtype, grid.rank(), parse_method(method), device_of(device));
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
  nb::class_<Gradient, Operation>(module, "Gradient").def(nb::init<Grid>());
  nb::class_<Warping, Operation>(module, "Warping");
  const auto any = nb::arg().none();
  nb::class_<PointArguments>(module, "PointArguments")
      .def(nb::init<Options, std::vector<int>, Shape>())
      .def("sample", &PointArguments::sample, any, any, any)
      .def("warping", &PointArguments::warping, any, any)
      .def("affine", &PointArguments::affine, any, any, any, any);
}

}  // namespace gridlerp::python
