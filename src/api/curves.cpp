#include "api/curves.hpp"

#include "base/arguments.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/run.hpp"

namespace gridlerp {
namespace {

/// Points that are fewer than this in a row make poor lines.
constexpr Index shortest_row = 64;

/// One of the output's axes.
struct SharedAxis {
  Index size;
  Index in_stride;
  Index at_stride;
  Index out_stride;
};

/// Those of the points, as few as their strides allow. The last is the one to run along.
std::vector<SharedAxis> axes_of_points(const ConstView& coordinates, int first, const View& out,
                                       int first_out) {
  std::vector<SharedAxis> axes{{1, 0, 0, size_of(out.dtype)}};
  for (int axis = first; axis < coordinates.shape.rank(); ++axis) {
    const SharedAxis own{coordinates.shape[axis], 0, coordinates.strides[axis],
                         out.strides[first_out + axis - first]};
    if (own.size == 1) continue;
    const SharedAxis last = axes.back();
    const bool runs_on = last.size == 1 || (last.at_stride == own.size * own.at_stride &&
                                            last.out_stride == own.size * own.out_stride);
    if (runs_on) axes.pop_back();
    axes.push_back(own);
    axes.back().size *= runs_on ? last.size : 1;
  }
  if (axes.back().size < shortest_row)
    std::iter_swap(std::ranges::max_element(axes, {}, &SharedAxis::size), axes.end() - 1);
  return axes;
}

template <class Adjust>
void read_lines(lines::LineArrays arrays, const Options& options, Stream stream, Adjust adjust) {
  arrays.in = lines::readable(arrays.in, arrays.out, stream, "data");
  if (arrays.at.data != nullptr)
    arrays.at = lines::readable(arrays.at, arrays.out, stream, "coordinates");
  LinePass pass(lines::Task::read_maps, arrays, options);
  adjust(pass.curve);
  lines::run_parts(pass, options, arrays.out,
                   [&](const LinePass& part) { backend_of(arrays.out.device).run(part, stream); });
}

}  // namespace

void read_curves(const Field& field, const ConstView& coordinates, const View& out, Stream stream,
                 bool derives, bool is_relative) {
  const ConstView& data = field.samples;
  const int addressed = field.axes[0];
  for (Index channel = 0; channel < std::ssize(field.fills); ++channel) {
    Field one = field;
    one.samples = data.slice(data.shape.rank() - 1, channel, channel + 1);
    one.options.fill = std::exchange(one.fills, {})[channel];
    read_curves(one, coordinates, out.slice(out.shape.rank() - 1, channel, channel + 1), stream,
                derives, is_relative);
  }
  if (!field.fills.empty()) return;

  std::vector<SharedAxis> axes = axes_of_points(coordinates, field.batch.rank(), out, addressed);
  const int point_rank = coordinates.shape.rank() - field.batch.rank();
  for (int axis = 0; axis < data.shape.rank(); ++axis) {
    if (axis == addressed) continue;
    const int own = field.output_axis(axis, point_rank);
    const auto paired = std::ranges::find(field.batch_axes, axis) - field.batch_axes.begin();
    const SharedAxis carried{
        out.shape[own], data.shape[axis] == 1 ? 0 : data.strides[axis],
        field.items_along(axis) == 1 ? 0 : coordinates.strides[static_cast<int>(paired)],
        out.strides[own]};
    axes.insert(axes.end() - 1, carried);
  }
  lines::LineArrays arrays{data, out, static_cast<int>(axes.size()) - 1, coordinates};
  arrays.in.shape = arrays.in.strides = arrays.at.strides = arrays.out.strides = {};
  for (const SharedAxis& axis : axes) {
    arrays.in.shape.push_back(axis.size);
    arrays.in.strides.push_back(axis.in_stride);
    arrays.at.strides.push_back(axis.at_stride);
    arrays.out.strides.push_back(axis.out_stride);
  }
  arrays.at.shape = arrays.out.shape = arrays.in.shape;
  const LatticeAxis& along = field.along[0];
  arrays.in.shape[arrays.axis] = along.length;
  arrays.in.strides[arrays.axis] = data.strides[addressed];

  Options options = field.options;
  options.boundary = along.boundary;
  read_lines(arrays, options, stream, [&](lines::Curve& curve) {
    curve.axis = along;
    curve.recipe.derives = derives;
    curve.recipe.scale = along.scale == 0 ? 1 : along.scale;
    if (is_relative) curve.count = {.step = 1, .unit = 1};
  });
}

CurveResize::CurveResize(const Steps& steps, int axis, Options options)
    : steps_(steps), axis_(axis), options_(std::move(options)) {
  if (steps.outputs == 0) return;
  lines::check_curve_length(options_, steps.length);
  if (steps.stretched) {
    fail("method '", name_of(options_.method), "' has no kernel to widen for a shrink; turn ",
         "antialias off, or use method 'cubic' or 'area'");
  }
  options_.boundary = options_.boundary.along(0, steps.usual_boundary);
  // It is only for the means of a shrink.
  options_.min_valid = 0;
}

void CurveResize::operator()(const ConstView& data, const View& out, Stream stream) const {
  check_output_dtype(data.dtype, out.dtype, options_);
  ConstView none(nullptr, DType::float64, {out.shape[axis_]}, out.device);
  none.strides[0] = 0;
  read_lines({data, out, axis_, none}, options_, stream, [&](lines::Curve& curve) {
    const auto real = [](Index whole) { return static_cast<double>(whole); };
    curve.count = {real(steps_.step), real(steps_.start), real(steps_.unit), real(first_output_),
                   real(first_sample_)};
  });
}

Part CurveResize::part(const std::vector<Range>& outputs, DType data) const {
  check_part(options_, outputs, {steps_.outputs});
  // A slope reads two cells on each side, and rounding may take a position to the next cell.
  Range reads{steps_.centre_of(outputs[0].begin).index - 3,
              steps_.centre_of(outputs[0].end - 1).index + 5};
  const bool wraps =
      options_.boundary[0] == Boundary::periodic && (reads.begin < 0 || reads.end > steps_.length);
  reads = {wraps ? 0 : std::max<Index>(reads.begin, 0),
           wraps ? steps_.length : std::min(reads.end, steps_.length)};
  CurveResize own = *this;
  own.first_output_ = outputs[0].begin;
  own.first_sample_ = reads.begin;
  const auto state = std::make_shared<Part::State>(data, result_dtype(data, options_));
  state->axes = {axis_};
  state->reads = {reads};
  state->writes = outputs;
  state->run = std::move(own);
  return Part(state);
}

}  // namespace gridlerp
