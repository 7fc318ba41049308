#include "gridlerp/grid.hpp"

#include "api/curves.hpp"
#include "backend.hpp"
#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/lazy.hpp"
#include "base/overlap.hpp"
#include "gridlerp/types/memory_order.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/pass.hpp"
#include "points/field.hpp"
#include "points/placement.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp {
namespace {

/// The grid on one device, for sums in one precision.
struct Replica {
  Field field;
  std::vector<Array> owned{};

  ConstView own(Array array) { return owned.emplace_back(std::move(array)); }
};

/// For `LatticeAxis::buckets`. Empty for even steps.
std::vector<int> buckets_of(const LatticeAxis& axis, const std::vector<double>& nodes) {
  if (nodes.empty() || axis.length > 1 << 29) return {};
  std::vector<int> buckets(2 * axis.length + 2);
  int cell = 0;
  for (int bucket = 0; bucket < std::ssize(buckets); ++bucket) {
    while (cell + 1 < axis.cells() && axis.bucket_of(nodes[cell + 1]) < bucket) ++cell;
    buckets[bucket] = cell;
  }
  return buckets;
}

Index addressed_count(const ConstView& data, const Placement& placement) {
  if (!placement.extent.empty() && !placement.nodes.empty()) fail("give extent or nodes, not both");
  for (const std::size_t count :
       {placement.extent.size(), placement.nodes.size(), placement.axes.size()}) {
    if (count != 0) return static_cast<Index>(count);
  }
  return data.shape.rank();
}

/// The CPU is fastest if channels lie as they will in the results, unless many are interleaved.
/// Otherwise C order is.
View laid_out_for_points(const View& dense, const ConstView& like, const std::vector<int>& axes) {
  constexpr Index most_interleaved = 4;
  const View same = laid_out_like(dense, like, axes);
  const Index interleaved = same.strides[std::ranges::max(axes)] / size_of(dense.dtype);
  return dense.device.is_cuda() || interleaved > most_interleaved ? dense : same;
}

View first_row(View rows) {
  rows.shape = points_of(rows.shape);
  rows.strides = points_of(rows.strides);
  return rows;
}

}  // namespace

struct Grid::State {
  Array data;
  /// With no nodes, coefficients or cell layout yet.
  Field field;
  /// Empty along an axis of even steps.
  std::vector<UnevenNodes> uneven_nodes;
  /// The fill value that a gradient goes by: that of the values, whatever its own type.
  std::optional<Scalar> fill;
  Index max_extra_bytes;

  State(const ConstView& given, const Placement& placement, const Options& options, Stream stream)
      : field(given, options, placement.axes, addressed_count(given, placement),
              placement.nodes.empty() || placement.nodes[0].are_ends() ? "extent" : "nodes"),
        uneven_nodes(field.rank()),
        max_extra_bytes(placement.max_extra_bytes) {
    check_output_dtype(given.dtype, result_dtype(given.dtype, options), options);
    const DType output = result_dtype(given.dtype, options);
    resolve_fill(options, output);
    if (is_integer(output) && !options.nodata) fill = 0;
    check_per_axis(placement.period.size(), "period", field.rank(), "the grid");
    field.options.boundary.clear();
    for (int number = 0; number < field.rank(); ++number) {
      const Method method = options.method.along(number);
      const int axis = field.axes[number];
      uneven_nodes[number] = place_axis(placement, number, axis, method, field.along[number]);
      field.tie_knots(number, widths_of(uneven_nodes[number], options, method,
                                        concat("nodes (axis ", axis, ")")));
      field.options.boundary.push_back(field.along[number].boundary);
    }
    if (options.method == Method::texture) check_texture(field.options, given.dtype, field.rank());
    if (options.basis().is_hermite) lines::check_curve_length(options, field.along[0].length);
    refuse_capture(given.device, stream, "making a Grid");
    data = Array(given.dtype, given.shape, given.device);
    const View samples = laid_out_for_points(data, given, field.axes);
    copy(given, samples, stream);
    synchronize(given.device, stream);
    field.samples = samples;
  }

  const Replica& on(Device device, DType output) const {
    const bool in_double = field.options.basis().is_prefiltered && field.needs_double(output);
    return replicas_.get(2 * number_of(device) + (in_double ? 1 : 0), [&] {
      Replica replica{field};
      backend_of(device).on_own_stream(
          [&](Stream stream) { build(replica, device, output, stream); });
      return replica;
    });
  }

  void read(const ConstView& coordinates, const View& out, const Shape& expected, bool slopes,
            Stream stream) const {
    if (slopes && field.options.method == Method::texture)
      fail("method 'texture' has no gradient; use method 'linear'");
    if (slopes && field.options.basis().votes)
      fail("method 'label' has no gradient; use method 'linear' on a mask of each label");
    check_coordinates(coordinates, out.device, stream);
    check_arrays(coordinates, out, expected, stream, "coordinates");
    check_output_dtype(data.dtype(), out.dtype, slopes ? Options{} : field.options);
    if (out.shape.elements() == 0) return;
    const Field& ready = on(out.device, out.dtype).field;
    const ConstView points =
        overlap(coordinates, out) ? scratch_copy(coordinates, stream) : coordinates;
    const bool is_curved = field.options.basis().is_hermite;
    const auto read_by = [&](const Field& own, const View& to, bool derives) {
      if (!is_curved) return own.read(rows_of(points), to, stream, derives);
      read_curves(own, rows_of(points)[0], derives ? first_row(to) : to, stream, derives);
    };
    if (!slopes) return read_by(ready, out, false);
    Field sloped = ready;
    if (!sloped.options.fill) sloped.options.fill = fill;
    if (!(sloped.options.nodata || is_curved) || out.shape[0] == field.rank())
      return read_by(sloped, out, true);
    // A value has to be kept off the mark, and a slope must not be.
    read_by(ready, first_row(out), false);
    read_by(sloped, out.slice(0, 1, out.shape[0]), true);
  }

 private:
  void build(Replica& replica, Device device, DType output, Stream stream) const {
    Field& ready = replica.field;
    if (device != data.device()) {
      ready.samples = replica.own(copy_to(
          device, field.samples, device.is_cuda() && !data.device().is_cuda() ? stream : nullptr));
    }
    for (int number = 0; number < field.rank(); ++number) {
      const auto place = [&]<class T>(const std::vector<T>& numbers) -> const T* {
        if (numbers.empty()) return nullptr;
        return static_cast<const T*>(replica.own(copy_to(device, numbers, stream)).data);
      };
      LatticeAxis& along = ready.along[number];
      along.nodes = place(uneven_nodes[number].values);
      along.residues = place(uneven_nodes[number].residues);
      along.buckets = place(buckets_of(along, uneven_nodes[number].values));
      // A period may have left out a repeated end.
      ready.samples = ready.samples.slice(field.axes[number], 0, along.length);
    }
    ready.place_pieces(
        [&](const ConstView& numbers) { return replica.own(copy_to(device, numbers, stream)); });
    if (field.options.basis().is_prefiltered) {
      Array coefficients(ready.coefficient_dtype(output), ready.coefficient_shape(), device);
      const View laid_out = laid_out_like(coefficients, ready.samples, field.axes);
      if (coefficients.bytes() != 0) ready.prefilter(laid_out, output, stream);
      replica.own(std::move(coefficients));
      ready.coefficients = laid_out;
    }
    if (field.options.method == Method::texture && device.is_cuda() && data.bytes() != 0) {
      ready.make_textures(
          [&](const Shape& shape) {
            return replica.owned.emplace_back(data.dtype(), shape, device).view();
          },
          stream);
    }
    if (suits_cell_layout(device)) add_cell_layout(replica, device, stream);
  }

  bool suits_cell_layout(Device device) const {
    const bool is_plain = field.options.method == Method::linear &&
                          data.dtype() == DType::float32 && field.rank() > 1 &&
                          (field.rank() <= 3 || device.is_cuda()) &&
                          data.shape().rank() == field.rank();
    return is_plain && data.shape().elements() < 1 << 30 &&
           4 * data.bytes() <=
               std::min(max_extra_bytes, backend_of(device).room_for_cells(data.bytes()));
  }

  void add_cell_layout(Replica& replica, Device device, Stream stream) const {
    const Index count = data.shape().elements();
    Array cells(DType::float32, {4 * count}, device);
    backend_of(device).lay_out_cells(replica.field.lattice(DType::float64), field.rank(), count,
                                     static_cast<float*>(cells.data()), stream);
    replica.field.cell_layout = static_cast<const float*>(replica.own(std::move(cells)).data);
  }

  LazyMap<Replica> replicas_;
};

Grid::Grid(const ConstView& data, const Placement& placement, const Options& options,
           Stream stream) {
  const DefaultFloatMode float_mode;
  state_ = std::make_shared<const State>(data, placement, options, stream);
  state_->on(data.device, output_dtype());
}

void Grid::prepare(Device device) const {
  const DefaultFloatMode float_mode;
  state_->on(device, output_dtype());
  if (state_->field.options.basis().is_hermite) return backend_of(device).prepare_lines();
  backend_of(device).prepare_points(state_->field.options.method.along(0));
}

Shape Grid::output_shape(const Shape& coordinates) const {
  const Shape points = points_of(coordinates);
  refuse_rows_last(coordinates, {rank(), rank() + 1});
  if (coordinates[0] != rank()) {
    fail("coordinates has ", coordinates[0], " rows along its axis 0 (shape ",
         to_string(coordinates), "), but the grid has ", rank(), rank() == 1 ? " axis" : " axes",
         " and needs a row for each");
  }
  return state_->field.output_shape(points);
}

Shape Grid::gradient_shape(const Shape& coordinates) const {
  Shape shape{rank()};
  for (const Index size : output_shape(coordinates)) shape.push_back(size);
  return shape;
}

DType Grid::output_dtype() const {
  return result_dtype(data().dtype, state_->field.options);
}

DType Grid::gradient_dtype() const {
  return is_integer(output_dtype()) ? result_dtype(data().dtype, {}) : output_dtype();
}

ConstView Grid::data() const& {
  return state_->field.samples;
}

int Grid::rank() const {
  return state_->field.rank();
}

Index Grid::bytes(Device device) const {
  const DefaultFloatMode float_mode;
  Index sum = device == data().device ? state_->data.bytes() : 0;
  const Replica& replica = state_->on(device, output_dtype());
  for (const Array& array : replica.owned) sum += array.bytes();
  return sum + (replica.field.textures ? replica.field.textures->bytes() : 0);
}

void Grid::operator()(const ConstView& coordinates, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  state_->read(coordinates, out, output_shape(coordinates.shape), false, stream);
}

void Grid::gradient(const ConstView& coordinates, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  state_->read(coordinates, out, gradient_shape(coordinates.shape), true, stream);
}

Array Grid::gradient(const ConstView& coordinates, Stream stream) const {
  return Gradient(*this)(coordinates, stream);
}

void Grid::value_and_gradient(const ConstView& coordinates, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  state_->read(coordinates, out, Gradient(*this, true).output_shape(coordinates.shape), true,
               stream);
}

Array Grid::value_and_gradient(const ConstView& coordinates, Stream stream) const {
  return Gradient(*this, true)(coordinates, stream);
}

Lattice<max_point_rank> Grid::lattice(DType dtype, int rank, Method method, Device device,
                                      int order) const& {
  const DefaultFloatMode float_mode;
  const Field& field = state_->field;
  if (data().shape.rank() != field.rank() || is_complex(data().dtype)) {
    fail(
        "a sampler reads one real value a point, but this grid is complex or has channels; make a "
        "grid of each");
  }
  Method widest = Method::nearest;
  for (int number = 0; number < field.rank(); ++number)
    widest = std::max(widest, field.options.method.along(number));
  if (field.basis().is_prefiltered && widest != Method::spline)
    fail("a sampler cannot mix spline with ", name_of(widest), "; call the grid");
  if (dtype != data().dtype || rank != field.rank() || method != widest) {
    fail<TypeError>("the sampler is for ", name_of(dtype), ", ", rank, " axes and ",
                    name_of(method), ", but the grid has ", name_of(data().dtype), ", ",
                    field.rank(), " axes and ", name_of(widest));
  }
  if (order != field.options.order)
    fail<TypeError>("the sampler is for order ", order, ", but the grid's is ",
                    field.options.order);
  const DType value =
      points::outgrows_float(order, rank) ? DType::float64 : result_dtype(dtype, {});
  if (value == DType::float32 && field.basis().is_prefiltered && field.needs_double(value))
    fail("nodes this uneven need a sampler that sums in double; make the grid of float64");
  const Field& ready = state_->on(device, value).field;
  Lattice<max_point_rank> described = ready.lattice(value);
  if (ready.textures) described.values.texture = ready.textures->only_object();
  if (ready.textures && described.values.texture == 0) {
    fail(
        "the grid is larger than one texture, and a sampler holds only one; call the grid, or use "
        "method 'linear'");
  }
  return described;
}

}  // namespace gridlerp
