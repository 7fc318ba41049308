#include "gridlerp/interp.hpp"

#include "api/along.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/resample.hpp"
#include "lines/tables.hpp"
#include "lines/votes.hpp"
#include "points/placement.hpp"

namespace gridlerp {
namespace {

using namespace along;

bool fits_float(DType dtype) {
  return !types_need_double(dtype, dtype);
}

/// A short list on the host as floats, if that changes none of it. Floats are searched sooner.
ConstView narrowed(const ConstView& points) {
  if (fits_float(points.dtype) || points.device.is_cuda() || points.shape.rank() != 1 ||
      points.shape[0] > most_tabled)
    return points;
  const std::vector<double> wide = read_numbers(points, nullptr, "at");
  const auto is_float = [](double point) {
    return std::fabs(point) < 0x1p53 && static_cast<float>(point) == point;
  };
  if (!std::ranges::all_of(wide, is_float)) return points;
  return std::vector<float>(wide.begin(), wide.end());
}

/// With the boundary that a call has.
Options interp_options(Options options, const Along& call) {
  check_options(options, 1, "interp");
  if (options.method == Method::texture)
    fail("method 'texture' is not for interp; use method 'linear'");
  options.boundary = call.period ? Boundary::periodic : options.boundary.along(0, Boundary::fill);
  return options;
}

/// Whether a method has a meaning among any nodes.
bool takes_any_nodes(const Options& options) {
  if (options.method == Method::cubic) return options.a == -0.5;
  if (options.method == Method::spline) return options.order == 3;
  return !options.basis().has_radius;
}

/// Looks at a few nodes, which settles it for most tables.
bool are_plainly_uneven(ConstView nodes, Stream stream) {
  const Index step = std::max<Index>(nodes.shape[0] / 8, 1);
  nodes.shape[0] = (nodes.shape[0] - 1) / step + 1;
  nodes.strides[0] *= step;
  const std::vector<double> few = read_numbers(nodes, stream, "nodes");
  const double rounding = 0x1p-48 * std::max(std::fabs(few.front()), std::fabs(few.back()));
  for (std::size_t at = 2; at < few.size(); ++at) {
    const double first = few[1] - few[0];
    const double room = std::fabs(first) / static_cast<double>(8 * step) + rounding;
    if (std::fabs(few[at] - few[at - 1] - first) > room) return true;
  }
  return false;
}

/// The axis of even nodes, if the points are to become a map. Wide windows on even nodes do that,
/// and boundaries that repeat with no period to say how.
std::optional<LatticeAxis> even_axis(const Coordinates& nodes, int axis, const Options& options,
                                     const Along& call, Device device, Stream stream) {
  const bool repeats = !call.period && boundaries::period(options.boundary[0], 1) != 0;
  const bool needs_even = repeats || !takes_any_nodes(options);
  if (!needs_even && (options.basis().taps == 2 || lines::is_curved(options) || !nodes.is_shared()))
    return std::nullopt;
  if (!nodes.is_shared()) {
    const std::string shape = concat(" needs even nodes that all lines share, but nodes has shape ",
                                     to_string(nodes.view.shape));
    if (repeats)
      fail("boundary '", name_of(options.boundary[0]), "'", shape,
           "; give a period, or use clamp, pad, fill or extrapolate");
    if (options.method == Method::spline)
      fail("a spline of order ", options.order, shape, "; use order 3");
    if (options.method == Method::cubic)
      fail("cubic with an a of ", options.a, shape, "; leave a out");
    fail("method '", name_of(options.method), "'", shape, "; use cubic or spline");
  }
  refuse_capture(device, stream, "interp that has to look at its shared nodes");
  if (!needs_even && are_plainly_uneven(nodes.view, stream)) return std::nullopt;
  LatticeAxis placed{.length = nodes.view.shape[0], .boundary = options.boundary[0]};
  Placement placement;
  placement.nodes.emplace_back(nodes.view, stream);
  if (call.period) placement.period = {call.period};
  const UnevenNodes uneven = place_axis(placement, 0, axis, options.method, placed);
  const bool is_even = widths_of(uneven, options, options.method, "nodes").empty();
  return is_even || needs_even ? std::optional(placed) : std::nullopt;
}

/// Points among even nodes, as a map for `resample`.
struct EvenMap {
  View positions;
  /// Without a last sample that only repeats the first.
  Index length;
  Options options;

  EvenMap(const LatticeAxis& placed, const Coordinates& nodes, const Coordinates& points, int axis,
          lines::Placing placing, Options given, Device device, Stream stream)
      : length(placed.length), options(std::move(given)) {
    options.boundary = placed.boundary;
    const int own_axis = points.is_shared() ? 0 : axis;
    positions =
        scratch(DType::float64, points.view.shape, points.is_listed() ? Device() : device, stream);
    ConstView unread = positions;
    unread.shape[own_axis] = nodes.view.shape[0];
    const lines::LineArrays arrays{unread, positions, own_axis,
                                   lines::readable(points.view, positions, stream, points.name),
                                   lines::readable(nodes.view, positions, stream, nodes.name)};
    placing.locates_infinity = true;
    const Options outwards{.boundary =
                               placing.period != 0 ? Boundary::periodic : Boundary::extrapolate};
    backend_of(positions.device).run(pass_of(Task::locate, arrays, outwards, placing), stream);
  }
};

}  // namespace

Shape Interpolation::output_shape(const Shape& data) const {
  const int axis = axis_of(data, call_.axis);
  if (const Index count = Coordinates{nodes_, "nodes"}.count(data, axis); count != data[axis]) {
    fail("nodes has ", count, " values for a line, but data has ", data[axis],
         " samples along axis ", axis, " (shape ", to_string(data), ")");
  }
  Shape shape;
  for (int other = 0; other < data.rank(); ++other) {
    if (other != axis) shape.push_back(data[other]);
    if (other == axis && at_.shape.rank() != 0)
      shape.push_back(Coordinates{at_, "at"}.count(data, axis));
  }
  return shape;
}

void Interpolation::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const Options options = interp_options(options_, call_);
  const bool makes_any = check_call(data, out, output_shape(data.shape), options_, stream);
  const int axis = axis_of(data.shape, call_.axis);
  lines::LineArrays arrays{data, out, axis, {}};
  Coordinates nodes{nodes_, "nodes"};
  Coordinates points{at_, "at"};
  if (at_.shape.rank() == 0) {
    points.view.shape = {1};
    points.view.strides = {size_of(at_.dtype)};
    arrays.out.shape = arrays.out.strides = data.shape;
    for (int other = 0; other < data.shape.rank(); ++other) {
      arrays.out.shape[other] = other == axis ? 1 : data.shape[other];
      arrays.out.strides[other] =
          other == axis ? size_of(out.dtype) : out.strides[other - (other > axis ? 1 : 0)];
    }
  }
  points.count(data.shape, axis);
  nodes.settle(data.shape, axis, stream);
  points.settle(data.shape, axis, stream);
  const Index count = data.shape.elements() / data.shape[axis];
  // On a GPU, a table's second pass for missing samples costs more than the search.
  const bool suits_table = !lines::is_curved(options) &&
                           (!data.device.is_cuda() || !(options.nodata || options.basis().picks));
  const bool earns_table =
      suits_table && nodes.is_shared() && points.is_listed() && count >= 256 &&
      data.shape[axis] + arrays.out.shape[axis] <= most_tabled &&
      data.shape.elements() + out.shape.elements() >= (data.device.is_cuda() ? 1 << 23 : 1 << 16);
  if (earns_table) {
    refuse_capture(data.device, stream, "interp with points on the host");
    if (!nodes.is_listed()) nodes.view = copy_to({}, nodes.view, stream).view();
  }
  lines::Placing placing = placing_of(nodes_.dtype, at_.dtype, call_.period);
  const bool are_checked = check_order(nodes, placing, stream);
  if (!makes_any) return;

  if (const auto even = even_axis(nodes, axis, options, call_, data.device, stream)) {
    const EvenMap map(*even, nodes, points, axis, placing, options, data.device, stream);
    const ConstView samples = data.slice(axis, 0, map.length);
    return points.is_shared() ? resample(samples, map.positions, arrays.out, map.options,
                                         {.axis = axis, .stream = stream})
                              : lines::read_maps({samples, arrays.out, axis, map.positions},
                                                 map.options, nullptr, stream);
  }
  if (options.basis().votes) {
    const Device device = nodes.is_shared() && points.is_listed() ? Device() : data.device;
    const View map =
        lines::map_among(nodes.view, points.view, axis, placing, are_checked, device, stream);
    return map.shape.rank() == 1
               ? resample(data, map, arrays.out, options, {.axis = axis, .stream = stream})
               : lines::read_maps({data, arrays.out, axis, map}, options, nullptr, stream);
  }
  if (placing.keys == Keys::twice && fits_float(nodes_.dtype) && !call_.period &&
      !options.basis().picks) {
    points.view = narrowed(points.view);
    if (fits_float(points.view.dtype)) placing.keys = Keys::single;
    placing.has_single_nodes =
        options.boundary[0] == Boundary::fill || options.boundary[0] == Boundary::clamp;
  }
  if (earns_table && options.basis().taps == 2) {
    arrays.at = points.view;
    arrays.nodes = nodes.view;
    const LinePass pass = pass_of(Task::read_nodes, arrays, options, placing);
    return cached_table(pass, arrays, options,
                        [&] { return lines::filter_among_nodes(pass, options); })
        ->apply(data, arrays.out, {&axis, 1}, stream);
  }
  arrays = readable(arrays, nodes, points, stream);
  LinePass pass = pass_of(Task::read_nodes, arrays, options, placing);
  pass.are_checked = are_checked;
  lines::run_parts(pass, options, out,
                   [&](const LinePass& part) { backend_of(data.device).run(part, stream); });
}

bool Interpolation::has_parts(Index length) const {
  // A wide window that wraps leaves out a repeated end, and so would count the samples otherwise.
  const Coordinates nodes{nodes_, "nodes"};
  if (!nodes.is_listed() || !Coordinates{at_, "at"}.is_listed() || nodes_.shape[0] != length)
    return false;
  if (options_.basis().taps == 2) return true;
  const DefaultFloatMode float_mode;
  return !call_.period && !lines::is_curved(options_) &&
         even_axis(nodes, call_.axis, interp_options(options_, call_), call_, {}, nullptr);
}

Part Interpolation::part(const std::vector<Range>& outputs, DType data) const {
  const DefaultFloatMode float_mode;
  const Options options = interp_options(options_, call_);
  const Index length = nodes_.shape.elements();
  if (!has_parts(length))
    fail("only an interp with flat nodes and points on the host can be cut along its lines, ",
         "and with cubic pieces only on even nodes");
  const Range range = outputs.at(0);
  if (range.begin < 0 || range.size() <= 0 || range.end > at_.shape[0])
    fail("outputs ", range.begin, " up to ", range.end, " are not a part of the ", at_.shape[0],
         " points");
  const Coordinates nodes{nodes_, "nodes"};
  const Coordinates points{at_.slice(0, range.begin, range.end), "at"};
  const lines::Placing placing = placing_of(nodes_.dtype, at_.dtype, call_.period);
  check_order(nodes, placing, nullptr);
  if (const auto even = even_axis(nodes, call_.axis, options, call_, {}, nullptr)) {
    const EvenMap map(*even, nodes, points, call_.axis, placing, options, {}, nullptr);
    return Resampler(map.positions, map.length, map.options)
        .part({0, range.size()}, data, call_.axis);
  }
  if (options.basis().votes) {
    return Resampler(lines::map_among(nodes_, points.view, 0, placing, true, {}, nullptr), length,
                     options)
        .part({0, range.size()}, data, call_.axis);
  }
  const lines::LineArrays arrays =
      outline_of(nodes_, points.view, length, range.size(), data, output_dtype(data));
  const Separable table(
      {lines::filter_among_nodes(pass_of(Task::read_nodes, arrays, options, placing), options)},
      options);
  return part_of(table, options, data, call_.axis, {0, range.size()});
}

void Interpolation::prepare(Device device) const {
  if (options_.basis().votes) backend_of(device).prepare_points(Method::label);
  backend_of(device).prepare_lines();
}

void interp(const ConstView& data, const ConstView& nodes, const ConstView& at, const View& out,
            const Options& options, const Along& call) {
  Interpolation(nodes, at, options, call)(data, out, call.stream);
}

Array interp(const ConstView& data, const ConstView& nodes, const ConstView& at,
             const Options& options, const Along& call) {
  return Interpolation(nodes, at, options, call)(data, call.stream);
}

}  // namespace gridlerp
