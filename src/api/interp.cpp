#include "gridlerp/interp.hpp"

#include "adjoint/reduce.hpp"
#include "api/adjoint.hpp"
#include "api/part.hpp"
#include "axis/transpose.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "base/plan_cache.hpp"
#include "base/precision.hpp"
#include "gridlerp/resample.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/cells.hpp"
#include "lines/run.hpp"
#include "lines/tables.hpp"
#include "lines/votes.hpp"
#include "points/placement.hpp"

namespace gridlerp {
namespace {

using lines::Keys;
using lines::Task;

/// Shared coordinates get a table if they are no more than this together.
constexpr Index most_tabled = 1 << 16;

/// Nodes or points, and what errors call them.
struct Coordinates {
  ConstView view;
  std::string_view name;

  /// How many each line has.
  Index count(const Shape& data, int axis) const {
    if (is_complex(view.dtype)) fail<TypeError>(name, " is complex, but must be real");
    if (view.shape.rank() == 1) return view.shape[0];
    lines::check_broadcast(view.shape, data, axis, name, "flat");
    return view.shape[axis];
  }

  bool is_shared() const { return view.shape.rank() == 1; }
  bool is_listed() const { return is_shared() && !view.device.is_cuda(); }

  /// One line of them for many of the data's is as good as flat.
  void settle(const Shape& data, int axis, Stream stream) {
    check_input(view, stream, name);
    if (is_shared() || view.shape.elements() != view.shape[axis] || data.elements() == data[axis])
      return;
    view.shape = {view.shape[axis]};
    view.strides = {view.strides[axis]};
  }
};

bool fits_float(DType dtype) {
  return !types_need_double(dtype, dtype);
}

lines::Placing placing_of(DType nodes, DType points, std::optional<double> period) {
  if (period && !(*period > 0 && std::isfinite(*period)))
    fail("period is ", *period, ", but must be a finite number more than 0");
  lines::Placing placing{.has_single_points = points == DType::float32,
                         .period = period.value_or(0)};
  const bool has_whole_period =
      placing.period == std::floor(placing.period) && placing.period < 0x1p63;
  if (is_integer(nodes) && is_integer(points) && std::max(size_of(nodes), size_of(points)) == 8 &&
      has_whole_period) {
    placing.keys = Keys::whole;
    const auto is_unsigned = [](DType dtype) {
      return visit_real(dtype, []<class T>(T /*number*/) { return std::is_unsigned_v<T>; });
    };
    placing.bias = is_unsigned(nodes) && is_unsigned(points) ? std::uint64_t{1} << 63U : 0;
  } else if (!is_integer(nodes)) {
    placing.rounding = std::ldexp(1.0, -significant_bits(nodes));
  }
  return placing;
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

/// A byte for each line of `checked`, on its device, that is set if they are out of order.
View faults_of(const ConstView& checked, int axis, const lines::Placing& placing, Stream stream) {
  const ConstView native =
      checked.device.is_cuda() && checked.byte_swapped ? scratch_copy(checked, stream) : checked;
  LinePass pass(native, axis, placing);
  View faults = scratch(DType::uint8, {pass.line_count()}, checked.device, stream);
  pass.node_faults = static_cast<char*>(faults.data);
  backend_of(checked.device).run(pass, stream);
  return faults;
}

/// Refuses shared coordinates that are out of order, and returns whether it could tell. On a GPU
/// that takes a wait, which a graph has no room for.
bool check_order(const Coordinates& given, const lines::Placing& placing, Stream stream) {
  const auto& [view, name] = given;
  if (!given.is_shared() || backend_of(view.device).is_capturing(stream)) return false;
  char fault = 0;
  copy(faults_of(view, 0, placing, stream), View(&fault, DType::uint8, {1}), stream);
  if (fault == 0) return true;
  const Nodes nodes(view, stream);
  const std::vector<double>& values = nodes.values();
  if (view.dtype == DType::int64 && std::ranges::count(values, -0x1p63) != 0)
    fail(name, " has NaT, or the lowest int64, which stands for it");
  if (values.size() == 1) fail(name, "[0] is ", values[0], ", but every coordinate must be finite");
  check_nodes(nodes, name);
  const double span = std::fabs(values.back() - values.front());
  if (placing.period != 0 && span > placing.period)
    fail(name, " spans ", span, ", which is more than the period of ", placing.period);
  fail(name,
       " has integers that are too large to tell apart among points of another kind; give both the "
       "same type");
}

/// For nodes that have been checked.
LinePass pass_of(Task task, const lines::LineArrays& arrays, const Options& options,
                 const lines::Placing& placing) {
  LinePass pass(task, arrays, options);
  pass.placing = placing;
  pass.are_checked = true;
  return pass;
}

/// The filter of coordinates on the host, from the cache. Null if `make` declines.
std::shared_ptr<const Separable> cached_table(const LinePass& pass, const lines::LineArrays& arrays,
                                              const Options& options,
                                              const std::function<std::optional<Filter>()>& make) {
  PlanKey key(pass.task == Task::rebin ? "rebin" : "interp", options);
  key.add(pass.sums_in_double);
  key.add(pass.rule.length);
  key.add(pass.placing.period);
  key.add(pass.placing.has_single_points);
  for (const ConstView& view : {arrays.at, arrays.nodes.value()}) {
    std::vector<char> bytes(view.shape[0] * size_of(view.dtype));
    copy(view, View(bytes.data(), view.dtype, view.shape));
    key.add(view.dtype);
    key.add(bytes);
  }
  return cached_plan(key, [&]() -> std::shared_ptr<const Separable> {
    std::optional<Filter> filter = make();
    if (!filter) return nullptr;
    return std::make_shared<const Separable>(std::vector{std::move(*filter)}, options);
  });
}

/// The arrays as a pass can read them.
lines::LineArrays readable(const lines::LineArrays& arrays, const Coordinates& nodes,
                           const Coordinates& points, Stream stream) {
  const View& out = arrays.out;
  return {lines::readable(arrays.in, out, stream, "data"), out, arrays.axis,
          lines::readable(points.view, out, stream, points.name),
          lines::readable(nodes.view, out, stream, nodes.name)};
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

/// With a method and a boundary that say nothing.
Options rebin_options(Options options, const Along& call) {
  if (options.method == Method::area) options.method = Method::linear;
  check_options(options, 1, "rebin");
  if (options.method != Method::linear)
    fail("rebin takes means over cells, and has no method '", name_of(options.method),
         "'; use interp to read at points");
  if (const Boundary boundary = options.boundary.along(0, Boundary::fill);
      boundary != Boundary::fill && !(call.period && boundary == Boundary::periodic)) {
    fail("rebin fills the cells that are not covered, and has no boundary '", name_of(boundary),
         "'; give a period for an axis that repeats");
  }
  return options;
}

/// One line of each type with no memory, which is enough to make a table for.
lines::LineArrays outline_of(const ConstView& nodes, const ConstView& points, Index length,
                             Index outputs, DType in, DType out) {
  return {ConstView(nullptr, in, {length}), View(nullptr, out, {outputs}), 0, points, nodes};
}

/// New cells may go round any number of times.
lines::Placing without_period(const lines::Placing& placing) {
  return {placing.keys, placing.bias};
}

/// Whether a `rebin` tries for a table. That changes its last bits, so it goes by the edges alone.
bool is_tabled(const Coordinates& edges, const Coordinates& wanted) {
  return edges.is_shared() && wanted.is_shared() &&
         edges.view.shape[0] + wanted.view.shape[0] <= most_tabled;
}

void bring_to_host(Coordinates& edges, Coordinates& wanted, Device device, Stream stream) {
  refuse_capture(device, stream, "rebin with shared edges");
  for (Coordinates* given : {&edges, &wanted}) {
    if (given->view.device.is_cuda()) given->view = copy_to({}, given->view, stream).view();
  }
}

/// For edges on the host, which it checks. Null if the cells suit no table.
std::shared_ptr<const Separable> table_over_cells(const Coordinates& edges,
                                                  const Coordinates& wanted, Index length, DType in,
                                                  DType out, const Options& options,
                                                  const Along& call) {
  const lines::Placing placing = placing_of(edges.view.dtype, wanted.view.dtype, call.period);
  check_order(edges, placing, nullptr);
  check_order(wanted, without_period(placing), nullptr);
  if (wanted.view.shape[0] < 2 || options.min_valid != 0) return nullptr;
  const lines::LineArrays arrays =
      outline_of(edges.view, wanted.view, length, wanted.view.shape[0] - 1, in, out);
  const LinePass pass = pass_of(Task::rebin, arrays, options, placing);
  return cached_table(pass, arrays, options, [&] { return lines::filter_over_cells(pass); });
}

Part part_of(const Separable& table, const Options& options, DType data, int axis, Range outputs) {
  return Part(std::make_shared<Part::State>(
      options, data, std::vector{axis}, std::vector{outputs},
      Shape{table.filters()[0].table().outputs()},
      [&](bool /*in_double*/) -> const Separable& { return table; }, std::vector{0}));
}

/// Checks what both operations share. Returns false if there is nothing to make.
bool check_call(const ConstView& data, const View& out, const Shape& shape, const Options& options,
                Stream stream) {
  check_arrays(data, out, shape, stream);
  check_output_dtype(data.dtype, out.dtype, options);
  resolve_fill(options, out.dtype);
  return out.shape.elements() != 0;
}

int axis_of(const Shape& data, int axis) {
  axis = normalize_axis(axis, data.rank());
  if (data[axis] == 0)
    fail("data has no samples along axis ", axis, " (shape ", to_string(data), ")");
  return axis;
}

/// Gathers masses for cells that each cover very many others, so that many threads share the work.
void rebin_lines(LinePass pass, Device device, Stream stream) {
  const Index cells = pass.node_count - 1;
  int levels = 0;
  for (Index each = cells / pass.outputs; cells / pass.outputs >= 256 && each >= 16;
       each >>= lines::Mass::shift)
    pass.mass_count += lines::masses_at(++levels, cells);
  const View masses =
      levels == 0 ? View()
                  : scratch(DType::uint8, {pass.line_count(), pass.mass_count, sizeof(lines::Mass)},
                            device, stream);
  pass.masses = static_cast<lines::Mass*>(masses.data);
  pass.task = Task::gather_masses;
  while (pass.mass_levels < levels) {
    ++pass.mass_levels;
    backend_of(device).run(pass, stream);
  }
  pass.task = Task::rebin;
  backend_of(device).run(pass, stream);
}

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

Shape Rebinning::output_shape(const Shape& data) const {
  const int axis = axis_of(data, call_.axis);
  const Index count = Coordinates{edges_, "edges"}.count(data, axis);
  if (count != data[axis] + 1 && !(call_.period && count == data[axis])) {
    fail("edges has ", count, " values for a line, but needs ", data[axis] + 1,
         ": one more than the cells along axis ", axis, " of data (shape ", to_string(data), ")");
  }
  Shape shape = data;
  shape[axis] = Coordinates{new_edges_, "new_edges"}.count(data, axis) - 1;
  if (shape[axis] < 0)
    fail("new_edges is empty, but needs one value more than there are new cells");
  return shape;
}

void Rebinning::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const Options options = rebin_options(options_, call_);
  const bool makes_any = check_call(data, out, output_shape(data.shape), options, stream);
  const int axis = axis_of(data.shape, call_.axis);
  Coordinates edges{edges_, "edges"};
  Coordinates wanted{new_edges_, "new_edges"};
  edges.settle(data.shape, axis, stream);
  wanted.settle(data.shape, axis, stream);
  if (is_tabled(edges, wanted)) {
    bring_to_host(edges, wanted, data.device, stream);
    if (const auto table = table_over_cells(edges, wanted, data.shape[axis], data.dtype, out.dtype,
                                            options, call_))
      return table->apply(data, out, {&axis, 1}, stream);
  }
  const lines::Placing placing = placing_of(edges_.dtype, new_edges_.dtype, call_.period);
  const lines::Placing unbounded = without_period(placing);
  const bool are_checked = check_order(edges, placing, stream);
  const bool are_wanted_checked = check_order(wanted, unbounded, stream);
  if (!makes_any) return;

  lines::LineArrays arrays{data, out, axis, {}};
  arrays = readable(arrays, edges, wanted, stream);
  const View faults = are_checked ? View() : faults_of(arrays.nodes.value(), axis, placing, stream);
  const View wanted_faults =
      are_wanted_checked ? View() : faults_of(arrays.at, axis, unbounded, stream);
  LinePass pass = pass_of(Task::rebin, arrays, options, placing);
  pass.node_faults = static_cast<char*>(faults.data);
  pass.at_faults = static_cast<const char*>(wanted_faults.data);
  lines::run_parts(pass, options, out,
                   [&](const LinePass& part) { rebin_lines(part, data.device, stream); });
}

void Rebinning::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const Options options = rebin_options(options_, call_);
  check_adjoint(options, values, out, output_shape(out.shape), stream);
  if (values.shape.elements() == 0) return adjoint::fill_with_zeros(out, stream);
  const int axis = axis_of(out.shape, call_.axis);
  Coordinates edges{edges_, "edges"};
  Coordinates wanted{new_edges_, "new_edges"};
  edges.settle(out.shape, axis, stream);
  wanted.settle(out.shape, axis, stream);
  std::shared_ptr<const Separable> table;
  if (is_tabled(edges, wanted)) {
    bring_to_host(edges, wanted, out.device, stream);
    table =
        table_over_cells(edges, wanted, out.shape[axis], DType::float64, DType::float64, {}, call_);
  }
  if (!table) {
    fail("rebin has an adjoint only for edges that all lines share, up to ", most_tabled,
         " in all, and for new cells of like sizes; detach the data, or use resize with 'area'");
  }
  Transpose(table->filters(), {&axis, 1}, false).apply(values, out, stream);
}

bool Rebinning::has_parts(Index length) const {
  const DefaultFloatMode float_mode;
  const Coordinates edges{edges_, "edges"};
  const Coordinates wanted{new_edges_, "new_edges"};
  const DType any = DType::complex128;
  Options options = rebin_options(options_, call_);
  options.dtype.reset();
  return edges.is_listed() && wanted.is_listed() && is_tabled(edges, wanted) &&
         edges_.shape[0] == length + 1 &&
         table_over_cells(edges, wanted, length, any, any, options, call_) != nullptr;
}

Part Rebinning::part(const std::vector<Range>& outputs, DType data) const {
  const DefaultFloatMode float_mode;
  const Index length = edges_.shape.elements() - 1;
  if (!has_parts(length))
    fail("only a rebin with a table of flat edges can be cut along its lines");
  const Options options = rebin_options(options_, call_);
  return part_of(*table_over_cells({edges_, "edges"}, {new_edges_, "new_edges"}, length, data,
                                   output_dtype(data), options, call_),
                 options, data, call_.axis, outputs.at(0));
}

void Rebinning::prepare(Device device) const {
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

void rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
           const View& out, const Options& options, const Along& call) {
  Rebinning(edges, new_edges, options, call)(data, out, call.stream);
}

Array rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
            const Options& options, const Along& call) {
  return Rebinning(edges, new_edges, options, call)(data, call.stream);
}

}  // namespace gridlerp
