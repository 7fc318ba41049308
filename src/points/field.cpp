#include "points/field.hpp"

#include <algorithm>
#include <numeric>

#include "base/arguments.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/memory_order.hpp"
#include "gridlerp/types/message.hpp"
#include "points/affine.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp {

Field::Field(const ConstView& data, Options chosen, const std::vector<int>& named, Index count,
             std::string_view what)
    : samples(data), options(std::move(chosen)) {
  axes = addressed_axes(named, count, data.shape.rank(), {}, what);
  check_options(options, rank(), "sampling");
  if (options.method == Method::texture) check_texture(options, data.dtype, rank());
  for (int number = 0; number < rank(); ++number) {
    along[number] = {.length = data.shape[axes[number]],
                     .boundary = options.boundary.along(number, Boundary::fill),
                     .basis = options.basis(number)};
    if (along[number].length == 0) {
      fail("data has no samples along axis ", axes[number], " (shape ", to_string(data.shape), ")");
    }
    tie_knots(number);
  }
}

void Field::tie_knots(int number, std::vector<double> widths) {
  LatticeAxis& axis = along[number];
  const bool is_spline = axis.basis.is_prefiltered;
  if (widths.empty() && is_spline && has_own_ends(options.ends, axis.boundary, axis.length))
    widths.assign(axis.length - 1, 1);
  axis.basis.has_pieces = !widths.empty() && axis.basis.is_polynomial && axis.basis.taps > 2;
  knots[number] = nullptr;
  if (!axis.basis.has_pieces) return;
  if (axis.length > points::farthest_index / 2)
    fail("axis ", axes[number], " has over 2^29 nodes, too many for a cubic in each; use 'linear'");
  knots[number] = std::make_shared<const Knots>(std::move(widths), is_spline,
                                                axis.boundary == Boundary::periodic, options.ends);
}

void Field::place_pieces(const std::function<ConstView(const ConstView&)>& place) {
  for (int number = 0; number < rank(); ++number) {
    if (!knots[number]) continue;
    std::vector<double> numbers;
    for (Index cell = 0; cell < along[number].cells(); ++cell) {
      const auto own = same_bits<std::array<double, 8>>(knots[number]->piece(cell));
      numbers.insert(numbers.end(), own.begin(), own.end());
    }
    const std::vector<float> rounded(numbers.begin(), numbers.end());
    along[number].double_pieces = static_cast<const Piece<double>*>(place(numbers).data);
    along[number].float_pieces = static_cast<const Piece<float>*>(place(rounded).data);
  }
}

Basis Field::basis() const {
  Basis joint = options.basis();
  for (int number = 0; number < rank(); ++number) {
    if (knots[number]) joint.method = Basis::several;
  }
  return joint;
}

void Field::pair(std::vector<int> paired, const Shape& sizes, std::string_view name) {
  batch_axes = std::move(paired);
  batch = sizes;
  for (int number = 0; number < batch.rank(); ++number) {
    const Index size = samples.shape[batch_axes[number]];
    if (size == 1 || batch[number] == 1 || size == batch[number]) continue;
    fail(name, " has a batch of ", batch[number], ", but data has ", size, " along axis ",
         batch_axes[number], " of batch_axes; they must be equal, or one of them 1");
  }
  if (options.method == Method::texture && batch.elements() != 1)
    fail("method 'texture' cannot give each item positions of its own; use method 'linear'");
}

Index Field::items_along(int axis) const {
  const auto paired = std::ranges::find(batch_axes, axis);
  return paired == batch_axes.end() ? 1 : batch[static_cast<int>(paired - batch_axes.begin())];
}

int Field::output_axis(int axis, int point_rank) const {
  const auto before = std::ranges::count_if(axes, [&](int addressed) { return addressed < axis; });
  return before == 0 ? axis : axis - static_cast<int>(before) + point_rank;
}

Passes<PointPass> Field::describe(const View& out, int point_rank, bool slopes) const {
  const ConstView& summed = this->summed();
  const ComplexFill fill = resolve_fill(options, out.dtype);
  Passes<PointPass> passes;
  PointPass& pass = passes.pass[0];
  pass.in = static_cast<const char*>(summed.data);
  pass.out = static_cast<char*>(out.data);
  pass.in_type = real_part(summed.dtype);
  pass.out_type = real_part(out.dtype);
  pass.byte_swapped = summed.byte_swapped && size_of(summed.dtype) > 1;
  pass.sums_in_double = needs_double(out.dtype);
  pass.moves_bits = options.basis().picks && !slopes && must_move_bits(pass.in_type, pass.out_type);
  pass.fill = fill.real;
  pass.basis = basis();
  pass.rank = rank();
  pass.is_widened = is_widened;
  if (slopes) pass.slopes = {0, rank()};
  pass.lattice = lattice(out.dtype);
  pass.sample_type = real_part(samples.dtype);
  pass.samples_swapped = samples.byte_swapped;
  pass.nodata = Nodata(options, samples.dtype, out.dtype);
  pass.marker = pass.nodata.result.real;
  pass.nodata.can_collide &= !slopes;
  pass.colliding_sums = pass.nodata.colliding_sums();
  if (pass.hides_missing()) pass.missing_samples = pass.lattice.values.missing_samples;
  pass.cell_layout = pass.hides_missing() ? nullptr : cell_layout;

  const auto add_channel = [&](Index extent, Index sample_stride, Index summed_stride,
                               Index out_stride) {
    pass.channels_an_item *= extent;
    const Dim summed_last = pass.channels.dim[pass.channels.count - 1];
    // Textures number their channels before there is an output, so they may not merge by its
    // strides. Nor may those that have fills of their own.
    if (options.method != Method::texture && fills.empty() && summed_last.extent > 1 &&
        summed_last.in_stride == extent * summed_stride &&
        pass.sample_strides[pass.channels.count - 1] == extent * sample_stride &&
        summed_last.out_stride == extent * out_stride) {
      extent *= summed_last.extent;
      pass.channels.drop_innermost();
    }
    pass.channels.add({extent, summed_stride, out_stride});
    if (extent != 1) pass.sample_strides[pass.channels.count - 1] = sample_stride;
  };
  for (int axis = 0; axis < samples.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) != 0 || items_along(axis) != 1) continue;
    add_channel(samples.shape[axis], samples.strides[axis], summed.strides[axis],
                out.strides[output_axis(axis, point_rank)]);
  }
  for (const Scalar& own : fills)
    pass.fills[pass.fill_count++] = resolve_fill({.fill = own}, out.dtype).real;
  if (!is_complex(samples.dtype)) return passes;
  if (fill.real == fill.imaginary && !options.nodata) {
    add_channel(2, size_of(pass.sample_type), size_of(pass.in_type), size_of(pass.out_type));
    return passes;
  }
  PointPass& imaginary = passes.pass[passes.count++] = pass;
  imaginary.part_offset = size_of(pass.sample_type);
  imaginary.lattice.values.samples = static_cast<const char*>(samples.data) + imaginary.part_offset;
  imaginary.lattice.values.fill = fill.imaginary.value;
  imaginary.in += size_of(pass.in_type);
  imaginary.out += size_of(pass.out_type);
  imaginary.fill = fill.imaginary;
  imaginary.marker = pass.nodata.result.imaginary;
  // Only once both parts are written can a result be told from a mark.
  pass.nodata.can_collide = false;
  pass.colliding_sums = {};
  return passes;
}

bool Field::needs_double(DType output) const {
  // A spline's coefficients, and so their rounding, can be this many times the samples'.
  constexpr double gains[] = {1, 1, 2, 3, 4.8, 7.5};
  constexpr double most_gain = 128;
  Roughness roughness;
  double gain = 1;
  for (int number = 0; number < rank(); ++number) {
    const Basis& own = along[number].basis;
    roughness +=
        {.roundings = own.taps, .is_delicate = knots[number] && knots[number]->is_delicate()};
    gain *= gains[own.order];
  }
  return (options.order > 3 && gain > most_gain) ||
         sums_need_double(samples.dtype, output, options, roughness);
}

void Field::interleave(const Shape& points, Stream stream) {
  constexpr Index fewest_points_a_cell = 2;
  constexpr Index fewest_reads = 1 << 22;
  const Basis joint = basis();
  if (!samples.device.is_cuda() || !joint.is_polynomial || joint.picks || joint.is_prefiltered ||
      options.nodata || rank() > 3 || size_of(samples.dtype) > 4)
    return;
  int channel = -1;
  Index cells = 1;
  for (int axis = 0; axis < samples.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) != 0) {
      cells *= samples.shape[axis];
    } else if (samples.shape[axis] > 1 && items_along(axis) == 1) {
      channel = axis;
    }
  }
  // Points in rows are likely to be an image's, and to read close together.
  const Index count = points.elements();
  if (channel < 0 || samples.shape[channel] % 4 != 0 || std::ranges::count(points, count) == 0 ||
      std::abs(samples.strides[channel]) < cells || count < fewest_points_a_cell * cells ||
      count * (samples.shape.elements() / cells) < fewest_reads)
    return;
  std::vector<int> order(samples.shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + channel, order.begin() + channel + 1, order.end());
  const View moved = in_order(scratch(samples.dtype, samples.shape, samples.device, stream), order);
  copy(samples, moved, stream);
  samples = moved;
}

Shape Field::output_shape(const Shape& points) const {
  Shape shape;
  for (int axis = 0; axis < samples.shape.rank(); ++axis) {
    if (axis == std::ranges::min(axes)) {
      for (const Index size : points) shape.push_back(size);
    }
    if (std::ranges::count(axes, axis) == 0)
      shape.push_back(samples.shape[axis] == 1 ? items_along(axis) : samples.shape[axis]);
  }
  return shape;
}

Lattice<max_point_rank> Field::lattice(DType output) const {
  const Nodata nodata(options, samples.dtype, output);
  Lattice<max_point_rank> described;
  described.values = {samples.data,
                      coefficients.data,
                      0,
                      resolve_fill(options, output).real.value,
                      nodata.result.real.value,
                      options.a,
                      options.radius,
                      nodata.is_given,
                      nodata.fill_is_missing,
                      size_of(samples.dtype) <= 2};
  described.values.varies = basis().varies();
  if (nodata.is_given) {
    const auto interval_of = [](const Marks& marks) {
      return Interval{marks.parts[0].lowest.value, marks.parts[0].highest.value};
    };
    described.values.missing_samples = interval_of(nodata.in_samples);
    described.values.missing_results = interval_of(nodata.in_results);
    described.values.beside_nodata = nodata.above.value;
  }
  for (int number = 0; number < rank(); ++number) {
    LatticeAxis& axis = described.axes[number] = along[number];
    axis.stride = samples.strides[axes[number]];
    if (options.basis().is_prefiltered)
      axis.coefficient_stride = coefficients.strides[axes[number]];
  }
  return described;
}

void read_once(Field& field, const View& out, Stream stream, const std::function<void()>& read) {
  const ConstView data = field.samples;
  check_output_dtype(data.dtype, out.dtype, field.options);
  resolve_fill(field.options, out.dtype);
  if (out.shape.elements() == 0) return;
  if (overlap(data, out)) field.samples = scratch_copy(data, stream);
  View prepared;
  std::vector<ConstView> pieces;
  if (field.options.basis().is_prefiltered && !field.is_widened) {
    refuse_capture(data.device, stream, "a one-call spline, unlike a Grid,");
    prepared =
        scratch(field.coefficient_dtype(out.dtype), field.coefficient_shape(), data.device, stream);
    const View coefficients = laid_out_like(prepared, data, field.axes);
    field.coefficients = coefficients;
    field.prefilter(coefficients, out.dtype, stream);
    field.place_pieces([&](const ConstView& numbers) {
      const View placed = scratch(numbers.dtype, numbers.shape, data.device, stream);
      copy(numbers, placed, stream);
      return pieces.emplace_back(placed);
    });
  }
  if (field.options.method == Method::texture && data.device.is_cuda()) {
    field.make_textures(
        [&](const Shape& shape) {
          return prepared = scratch(data.dtype, shape, data.device, stream);
        },
        stream);
  }
  read();
  if (field.textures) field.textures->outlast(stream);
}

void read_with_fills(Field& field, const std::vector<Scalar>& fills, const View& out, Stream stream,
                     const std::function<void(const Field&, const View&)>& read) {
  const auto read_part = [&](Field& own, const View& part) {
    read_once(own, part, stream, [&] { read(own, part); });
  };
  if (fills.empty()) return read_part(field, out);
  const int last = field.samples.shape.rank() - 1;
  const Index count = std::ssize(fills);
  if (field.options.fill) fail("give one fill, or one for each channel, but not both");
  if (std::ranges::count(field.axes, last) != 0 ||
      std::ranges::count(field.batch_axes, last) != 0) {
    fail("fill has ", count, " values, one for each channel of the last axis, but the points are ",
         "read along that axis; give one fill, or put the channels last");
  }
  if (count != field.samples.shape[last]) {
    fail("fill has ", count, " values, but the last axis of data has ", field.samples.shape[last],
         " channels; give one, or one for each");
  }
  for (const Scalar& fill : fills) resolve_fill({.fill = fill}, out.dtype);
  field.options.fill = fills[0];
  if (std::ranges::count(fills, fills[0]) == count) return read_part(field, out);
  if (count <= PointPass::most_fills && !field.options.nodata && !is_complex(field.samples.dtype) &&
      !field.options.basis().is_prefiltered && field.options.method != Method::texture) {
    field.fills = fills;
    return read_part(field, out);
  }
  if (overlap(field.samples, out)) field.samples = scratch_copy(field.samples, stream);
  for (Index channel = 0; channel < count; ++channel) {
    Field one = field;
    one.samples = field.samples.slice(last, channel, channel + 1);
    one.options.fill = fills[channel];
    read_part(one, out.slice(out.shape.rank() - 1, channel, channel + 1));
  }
}

void check_coordinates(const ConstView& coordinates, Device device, Stream stream) {
  if (is_complex(coordinates.dtype)) fail<TypeError>("coordinates is complex, but must be real");
  if (coordinates.device != device) {
    fail("coordinates is on ", name_of(coordinates.device), " but the other arrays are on ",
         name_of(device), "; put all on one device");
  }
  check_input(coordinates, stream, "coordinates");
}

}  // namespace gridlerp
