// `affine` and `perspective`.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "api/adjoint.hpp"
#include "api/point_part.hpp"
#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "gridlerp/sample.hpp"
#include "gridlerp/types/message.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

/// A map as it meets data of some shape.
struct Warp {
  std::vector<int> batch_axes;
  Matrices matrices;
  Field field;
  /// Where each axis of the field's output stands in the map's.
  std::vector<int> places;

  Warp(const ConstView& data, const AffineMap& map, bool is_projective, const Options& options,
       const Addressing& call, Stream stream)
      : batch_axes(batch_axes_of(call.batch_axes, data.shape.rank())),
        matrices(map, is_projective, data.shape, call.axes, batch_axes, stream),
        field(data, options, matrices.axes, matrices.form.rows, "matrix") {
    if (call.relative)
      fail("relative is for sample; a matrix has each point's index in it already");
    if (!call.derivative.empty())
      fail("derivative is for sample; give it the coordinates that the matrix makes");
    field.pair(batch_axes, matrices.batch, "matrix");
    places.resize(field.output_shape(matrices.shape()).rank());
    std::iota(places.begin(), places.end(), 0);
    if (matrices.form.columns != field.rank()) return;
    // With an output axis for each addressed one, they stay in their places.
    std::ranges::stable_partition(
        places.begin() + std::ranges::min(field.axes), places.end(),
        [&](int axis) { return std::ranges::count(field.axes, axis) != 0; });
    for (int column = 0; column < field.rank(); ++column) {
      const auto is_before = [&](int axis) { return axis < field.axes[column]; };
      matrices.form.order[std::ranges::count_if(field.axes, is_before)] = column;
    }
  }

  /// Refuses what is wrong with the matrices that are on the host.
  void check(const PerAxis<bool>& antialias) {
    if (field.options.basis().is_hermite)
      fail("method '", name_of(field.options.method), "' takes no matrix; use resample or sample");
    check_per_axis(antialias.size(), "antialias", field.rank(), "affine");
    for (int number = 0; number < field.rank(); ++number) {
      const Basis& basis = field.along[number].basis;
      if (!antialias.along(number, false) || basis.picks) continue;
      if (basis.method == Method::texture)
        fail("method 'texture' cannot antialias; use method 'linear'");
      if (field.options.ends != Ends::natural)
        fail(
            "ends 'not-a-knot' is for reading between samples; turn antialias off, or leave ends "
            "out");
      matrices.form.widened |= 1U << number;
    }
    field.is_widened = matrices.form.widened != 0;
    matrices.check();
  }

  /// Checks it too.
  adjoint::Reading reading(const AffineMap& map, const Addressing& call, Stream stream) {
    if (!field.samples.device.is_cuda()) matrices.move_to(Device::cpu(), stream);
    check(map.antialias);
    return {.shape = matrices.shape(), .matrices = matrices, .fills = call.fills};
  }

  Shape output_shape() const {
    const Shape gathered = field.output_shape(matrices.shape());
    Shape shape = gathered;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[places[axis]] = gathered[axis];
    return shape;
  }
};

/// With antialiasing, the items that do not shrink take the plain pass, and the rest one of their
/// own.
void read_warp(Field& field, Matrices matrices, const std::vector<Scalar>& fills, const View& out,
               Stream stream) {
  const bool widens = matrices.form.widened != 0;
  const bool is_unseen =
      widens && (matrices.steps.device.is_cuda() || matrices.offsets.device.is_cuda());
  std::array<bool, 2> has_pass = {is_unseen || !widens, is_unseen};
  if (widens && !is_unseen)
    matrices.for_each(
        [&](const Matrix& matrix) { has_pass.at(matrix.widest() > 1 ? 1 : 0) = true; });
  if (!matrices.is_one_on_host()) matrices.move_to(out.device, stream);
  // One pass could write over what the next reads.
  const bool has_both = has_pass[0] && has_pass[1];
  if (has_both || !fills.empty()) matrices = matrices.copied(stream);
  if (has_both && overlap(field.samples, out)) field.samples = scratch_copy(field.samples, stream);
  const auto read = [&](Field& own, bool is_widened) {
    own.is_widened = is_widened;
    read_with_fills(own, fills, out, stream, [&](const Field& ready, const View& part) {
      ready.read(matrices, part, stream);
    });
  };
  if (has_both) {
    Field plain = field;
    read(plain, false);
  }
  read(field, has_pass[1]);
}

}  // namespace

AffineMap rotation(double degrees, Index rows, Index columns) {
  const DefaultFloatMode float_mode;
  // Taking whole quarter turns out first leaves those exact.
  const double quarters = std::nearbyint(degrees / 90);
  const double rest = (degrees - 90 * quarters) * std::numbers::pi / 180;
  double cosine = std::cos(rest);
  double sine = std::sin(rest);
  for (int turn = 0; turn < std::fmod(std::fmod(quarters, 4) + 4, 4); ++turn) {
    cosine = -std::exchange(sine, cosine);
  }
  const double y = static_cast<double>(rows - 1) / 2;
  const double x = static_cast<double>(columns - 1) / 2;
  return {{{cosine, sine}, {-sine, cosine}},
          {y - cosine * y - sine * x, x + sine * y - cosine * x}};
}

Warping Warping::perspective(ProjectiveMap map, Options options, Addressing call) {
  Warping warping({std::move(map.matrix), {}, map.shape, map.rounded_to, std::move(map.matrices)},
                  std::move(options), std::move(call));
  warping.is_projective_ = true;
  return warping;
}

Shape Warping::output_shape(const Shape& data) const {
  const DefaultFloatMode float_mode;
  return Warp(outline(data), map_, is_projective_, {}, call_, call_.stream).output_shape();
}

void Warping::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  Warp warp(data, map_, is_projective_, options_, call_, stream);
  Matrices& matrices = warp.matrices;
  const bool is_texture = options_.method == Method::texture;
  if (is_texture && is_projective_)
    fail("method 'texture' has no perspective; use method 'linear'");
  if (is_texture || !data.device.is_cuda()) matrices.move_to(Device::cpu(), stream);
  warp.check(map_.antialias);
  check_arrays(data, out, warp.output_shape(), stream);
  read_warp(warp.field, std::move(matrices), call_.fills, reordered(out, warp.places), stream);
}

void Warping::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  Warp warp(out, map_, is_projective_, options_, call_, stream);
  check_adjoint(options_, values, out, warp.output_shape(), stream);
  const adjoint::Reading reading = warp.reading(map_, call_, stream);
  adjoint::splat(warp.field, reading, reordered(values, warp.places), out, stream);
}

void Warping::map_gradient(const ConstView& data, const ConstView& values,
                           const std::optional<View>& matrix, const std::optional<View>& offset,
                           Stream stream) const {
  const DefaultFloatMode float_mode;
  Warp warp(data, map_, is_projective_, options_, call_, stream);
  check_gradient(options_, data, values, warp.output_shape(), stream);
  const adjoint::Reading reading = warp.reading(map_, call_, stream);
  if (warp.field.is_widened)
    fail("an antialiased map has no gradient of its matrix or its offset; turn antialias off");
  if (matrix) {
    const Shape given = map_.matrices ? map_.matrices->shape
                                      : Shape{std::ssize(map_.matrix), std::ssize(map_.matrix[0])};
    check_gradient_of("matrix", given, *matrix, data.device, stream);
  }
  if (offset) {
    const int rows = warp.matrices.form.rows;
    if (is_projective_) fail("a homography has no offset; its last column stands for one");
    const Shape given = map_.offsets ? map_.offsets->shape
                                     : Shape{map_.offset.empty() ? rows : std::ssize(map_.offset)};
    if (const Index count = given.rank() == 0 ? 1 : given.end()[-1]; count != 1 && count != rows)
      fail("offset has ", count, " values, but matrix has ", rows, " rows");
    check_gradient_of("offset", given, *offset, data.device, stream);
  }
  take_map_gradient(warp.field, reading, reordered(values, warp.places), matrix, offset, stream);
}

Part Warping::part_of_points(const std::vector<Range>& outputs, DType data,
                             const Shape& shape) const {
  const DefaultFloatMode float_mode;
  Warp warp(outline(shape, data), map_, is_projective_, options_, call_, call_.stream);
  Matrices& matrices = warp.matrices;
  matrices.move_to(Device::cpu(), call_.stream);
  warp.check(map_.antialias);
  check_part(options_, outputs, warp.output_shape());
  std::vector<Range> gathered;
  for (const int place : warp.places) gathered.push_back(outputs[place]);
  PointPart part(warp.field, call_.fills, gathered, matrices.form.columns);
  matrices.steps = part.batch_of(matrices.steps);
  matrices.offsets = part.batch_of(matrices.offsets);
  for (int axis = 0; axis < matrices.batch.rank(); ++axis)
    matrices.batch[axis] = std::max(matrices.steps.shape[axis], matrices.offsets.shape[axis]);
  matrices = matrices.copied(nullptr);
  if (warp.field.is_widened)
    matrices.for_each([&](const Matrix& matrix) { part.excerpt.widen(matrix); });
  matrices.for_each([&](const Matrix& matrix) { part.excerpt.add_points(matrix, part.points); });
  part.excerpt.settle();
  Shape& sizes = matrices.part_shape.emplace();
  for (const Range range : part.points) {
    matrices.form.corner[sizes.rank()] = range.begin;
    sizes.push_back(range.size());
  }
  for (int row = 0; row < matrices.form.rows; ++row)
    matrices.form.shift[row] = part.excerpt.shift(row);
  return part.finish(outputs,
                     [matrices, options = options_, paired = warp.batch_axes, places = warp.places](
                         const ConstView& block, const std::vector<Scalar>& fills, const View& out,
                         Stream stream) {
                       Field field(block, options, matrices.axes, matrices.form.rows, "matrix");
                       field.pair(paired, matrices.batch, "matrix");
                       read_warp(field, matrices, fills, reordered(out, places), stream);
                     });
}

Shape Warping::block_shape(const Shape& data, const Shape& chunk) const {
  const DefaultFloatMode float_mode;
  check_block_shape(chunk, data, "chunk");
  Warp warp(outline(data), map_, is_projective_, {}, call_, call_.stream);
  Shape block = warp.output_shape();
  if (block.elements() == 0) return block;
  warp.matrices.move_to(Device::cpu(), call_.stream);
  warp.matrices.check();
  Shape lengths;
  Shape addressed;
  for (const int axis : warp.field.axes) {
    lengths.push_back(data[axis]);
    addressed.push_back(std::min(chunk[axis], data[axis]));
  }
  const Shape points = suit_chunks(warp.matrices.first(), lengths, addressed);
  for (int axis = 0; axis < points.rank(); ++axis)
    block[warp.places[std::ranges::min(warp.field.axes) + axis]] = points[axis];
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (std::ranges::count(warp.field.axes, axis) != 0) continue;
    // Items with maps of their own are likely to read different blocks.
    block[warp.places[warp.field.output_axis(axis, points.rank())]] =
        warp.field.items_along(axis) > 1 ? 1 : std::min(chunk[axis], data[axis]);
  }
  return block;
}

AffineMap affine_map(AffineMap map, const Shape& data, const std::vector<int>& axes) {
  const DefaultFloatMode float_mode;
  Matrices matrices(map, false, data, axes, {}, nullptr);
  matrices.move_to(Device::cpu(), nullptr);
  matrices.check();
  const Matrix matrix = matrices.first();
  const bool is_rough = matrix.epsilon == Matrix::epsilon_of(DType::float32);
  map = {.shape = matrices.shape(),
         .rounded_to = is_rough ? DType::float32 : DType::float64,
         .antialias = map.antialias};
  for (int row = 0; row < matrix.rows; ++row) {
    map.matrix.emplace_back(matrix.at[row], matrix.at[row] + matrix.columns);
    map.offset.push_back(matrix.at[row][matrix.columns]);
  }
  return map;
}

Shape affine_shape(const Shape& data, const AffineMap& map, const std::vector<int>& axes) {
  return Warping(map, {}, {axes}).output_shape(data);
}

void affine(const ConstView& data, const AffineMap& map, const View& out, const Options& options,
            const Addressing& call) {
  Warping(map, options, call)(data, out, call.stream);
}

Array affine(const ConstView& data, const AffineMap& map, const Options& options,
             const Addressing& call) {
  return Warping(map, options, call)(data, call.stream);
}

void perspective(const ConstView& data, const ProjectiveMap& map, const View& out,
                 const Options& options, const Addressing& call) {
  Warping::perspective(map, options, call)(data, out, call.stream);
}

Array perspective(const ConstView& data, const ProjectiveMap& map, const Options& options,
                  const Addressing& call) {
  return Warping::perspective(map, options, call)(data, call.stream);
}

}  // namespace gridlerp
