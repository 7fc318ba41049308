#include "lines/pass.hpp"

#include <algorithm>

#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace lines {

Rule::Rule(const Options& options, Boundary usual, Index samples, bool in_double)
    : length(samples),
      boundary(options.boundary.along(0, usual)),
      basis(options.basis()),
      a(options.a),
      cycle(boundaries::period(boundary, length)),
      inverse_cycle(cycle == 0 ? 0 : 1 / static_cast<double>(cycle)) {
  if (basis.is_prefiltered) basis.taps = 2 * kernels::spline_radius(in_double, basis.order);
}

bool rule_needs_double(const Options& options, Boundary usual, Index length) {
  const Boundary boundary = options.boundary.along(0, usual);
  return boundary == Boundary::extrapolate ||
         (options.basis().is_prefiltered && extension_grows(boundary, length));
}

bool is_curved(const Options& options) {
  return options.basis().is_hermite || options.ends == gridlerp::Ends::not_a_knot;
}

void check_curve_length(const Options& options, Index length) {
  if (length >= 2) return;
  fail("method '", name_of(options.method), "' needs at least 2 samples along the axis, but there ",
       "is ", length, "; use method 'nearest' or 'linear'");
}

Samples::Samples(const ConstView& data, int axis, RawFormat raw, const char*& first)
    : Elements{real_part(data.dtype), data.byte_swapped, data.strides[axis]} {
  if (raw.packing == Packing::none) {
    first += std::exchange(raw.channel, 0) * stride;
    stride *= std::exchange(raw.channels, 1);
  }
  decoder = Decoder(raw, dtype);
}

}  // namespace lines

namespace {

using lines::Task;

/// Coordinates that are flat, or that broadcast against the data.
struct Broadcast {
  lines::Elements elements;
  Index count = 0;
  /// For each axis of the data: in bytes, and in lines.
  std::array<Index, max_rank> strides{};
  std::array<Index, max_rank> numbers{};

  Broadcast() = default;
  Broadcast(const ConstView& view, int axis) {
    const int own = view.shape.rank() == 1 ? 0 : axis;
    elements = {view.dtype, view.byte_swapped, view.strides[own]};
    count = view.shape[own];
    Index lines = 1;
    for (int other = view.shape.rank() - 1; other >= 0; --other) {
      if (other == own || view.shape[other] == 1 || view.strides[other] == 0) continue;
      strides[other] = view.strides[other];
      numbers[other] = lines;
      lines *= view.shape[other];
    }
  }
};

/// Whether a sum of that value is stored as `stored`.
bool comes_out_as(double value, const Fill& stored, const Fill& fill, DType dtype) {
  std::uint64_t bits = 0;
  store_narrowed(dtype, value, fill, reinterpret_cast<char*>(&bits));
  return bits == stored.bits || std::isnan(value);
}

}  // namespace

LinePass::LinePass(Task job, const lines::LineArrays& arrays, const Options& options,
                   const StepTables* steps)
    : task(job),
      in(static_cast<const char*>(arrays.in.data)),
      out(static_cast<char*>(arrays.out.data)),
      at(static_cast<const char*>(arrays.at.data)),
      samples(arrays.in, arrays.axis, steps != nullptr ? steps->raw : RawFormat(), in),
      results{real_part(arrays.out.dtype), false, arrays.out.strides[arrays.axis]},
      padded(arrays.out.shape[arrays.axis]),
      min_valid(options.min_valid) {
  const auto& [data, result, axis, wanted, given_nodes, cycle_start, is_checked] = arrays;
  const Index length = steps != nullptr ? steps->length : data.shape[axis];
  const Boundary usual = given_nodes ? Boundary::fill : Boundary::clamp;
  if (lines::is_curved(options) || (given_nodes && options.basis().taps > 2)) {
    lines::check_curve_length(options, length);
    curve.recipe = {.method = options.method, .has_nodata = options.nodata.has_value()};
    curve.is_not_a_knot = options.ends == gridlerp::Ends::not_a_knot;
  }
  // A wide end cell beside a narrow one magnifies the rounding of a not-a-knot end.
  sums_in_double = types_need_double(data.dtype, result.dtype) ||
                   (is_curved() ? curve.is_not_a_knot && given_nodes
                                : lines::rule_needs_double(options, usual, length));
  rule = lines::Rule(options, usual, length, sums_in_double);
  // Tiles are cut for the widest of them.
  if (is_curved()) rule.basis = basis_of(Method::makima);
  rule.pairs = size_of(data.dtype) <= 2;
  rule.is_strict = !given_nodes && options.boundary.empty();

  Broadcast of_points;
  if (cycle_start) {
    of_points = Broadcast(wanted, 1);
    maps = wanted.shape[0];
    first_map = boundaries::wrap(*cycle_start, maps);
    map_stride = wanted.strides[0];
    of_points.strides = of_points.numbers = {};
  } else {
    of_points = Broadcast(wanted, axis);
  }
  points = of_points.elements;
  if (!given_nodes && !types_need_double(points.dtype, points.dtype))
    placing.keys = lines::Keys::single;
  outputs = task == Task::rebin ? padded : of_points.count;
  const Broadcast of_nodes = given_nodes ? Broadcast(*given_nodes, axis) : Broadcast();
  if (given_nodes) nodes = static_cast<const char*>(given_nodes->data);
  node_elements = of_nodes.elements;
  node_count = of_nodes.count;

  factor_parts = steps != nullptr ? steps->multiply.parts : 1;
  const DType out_type = factor_parts == 2 ? results.dtype : result.dtype;
  settle_results(options, data.dtype, out_type);

  const bool is_numbered = maps > 1 || task == Task::rebin || solves();
  Index number = 1;
  if (is_complex(data.dtype)) {
    const ComplexFill fills = resolve_fill(options, out_type);
    has_second_part_ = is_numbered || nodata.is_given || fills.real != fills.imaginary;
    if (!has_second_part_) add_axis({2, {size_of(samples.dtype), size_of(results.dtype)}});
  }
  for (int other = data.shape.rank() - 1; other >= 0; --other) {
    if (other == axis) continue;
    add_axis({result.shape[other],
              {data.shape[other] == 1 ? 0 : data.strides[other], result.strides[other],
               of_points.strides[other], of_nodes.strides[other], is_numbered ? number : 0,
               task == Task::rebin ? of_points.numbers[other] : 0, of_nodes.numbers[other]}});
    number *= result.shape[other];
  }
  simplify();
}

LinePass::LinePass(const ConstView& checked, int axis, const lines::Placing& how)
    : task(Task::check_order), placing(how), nodes(static_cast<const char*>(checked.data)) {
  const Broadcast of_nodes(checked, axis);
  node_elements = of_nodes.elements;
  node_count = of_nodes.count;
  for (int other = 0; other < checked.shape.rank(); ++other) {
    if (of_nodes.numbers[other] == 0) continue;
    add_axis({checked.shape[other],
              {.nodes = of_nodes.strides[other], .node_number = of_nodes.numbers[other]}});
  }
  simplify();
}

void LinePass::settle_results(const Options& options, DType in_type, DType out_type) {
  const ComplexFill fills = resolve_fill(options, out_type);
  fill = part == 0 ? fills.real : fills.imaginary;
  moves_bits = rule.basis.picks && must_move_bits(samples.dtype, results.dtype);
  if (moves_bits && is_half(samples.dtype)) lossy_pick = HUGE_VAL;
  if (moves_bits && is_integer(samples.dtype)) lossy_pick = boundaries::far_away;
  is_exotic = rule.length >= lines::Rule::longest_quick;
  if (!options.nodata) return;
  if (part == 0) nodata = Nodata(options, in_type, out_type);
  const bool is_last_part = part == (nodata.in_results.is_complex ? 1 : 0);
  marks = {nodata.in_samples.parts[0].lowest.value, nodata.in_samples.parts[0].highest.value};
  has_plain_marks =
      !nodata.in_samples.is_complex && (!is_integer(in_type) || size_of(in_type) < 8 ||
                                        std::fabs(marks.lowest) < boundaries::far_away);
  colliding = is_last_part ? nodata.colliding_sums() : Interval();
  const Fill& result = part == 0 ? nodata.result.real : nodata.result.imaginary;
  missing = load_widened<double>(results.dtype, reinterpret_cast<const char*>(&result.bits), false);
  const bool fill_collides = !nodata.fill_is_missing && may_collide(fill.value);
  is_exotic = is_exotic || fill_collides || !comes_out_as(missing, result, fill, results.dtype);
}

std::optional<LinePass> LinePass::imaginary(const Options& options, DType out_type) const {
  if (!has_second_part_) return std::nullopt;
  LinePass pass = *this;
  pass.part = 1;
  pass.in += size_of(samples.dtype);
  pass.out += size_of(results.dtype);
  pass.settle_results(options, samples.dtype, out_type);
  return pass;
}

LinePass LinePass::order_check(char* faults) const {
  LinePass pass = *this;
  pass.task = Task::check_order;
  pass.node_faults = faults;
  pass.rank = 1;
  pass.axes[0] = {};
  for (const auto& [extent, step] : std::span(axes, rank)) {
    if (step.node_number != 0)
      pass.add_axis({extent, {.nodes = step.nodes, .node_number = step.node_number}});
  }
  pass.simplify();
  return pass;
}

LinePass LinePass::with_slopes(void* memory) const {
  LinePass pass = *this;
  const Line& step = axes[rank - 1].step;
  const bool lie_across = step.number == 1 && std::abs(step.in) < std::abs(samples.stride);
  pass.curve.slopes = memory;
  pass.curve.slope_line_step = lie_across ? 1 : rule.length;
  pass.curve.slope_step = lie_across ? line_count() : 1;
  return pass;
}

Index LinePass::node_lines() const {
  Index count = 1;
  for (const auto& [extent, step] : std::span(axes, rank))
    count *= step.node_number != 0 ? extent : 1;
  return count;
}

Index LinePass::line_count() const {
  Index count = 1;
  for (const lines::LineAxis& axis : std::span(axes, rank)) count *= axis.extent;
  return count;
}

void LinePass::add_axis(const lines::LineAxis& axis) {
  if (axis.extent != 1) axes[axes[0].extent == 1 ? 0 : rank++] = axis;
}

/// Orders the axes as they lie in memory, and merges those that run on from each other.
void LinePass::simplify() {
  std::stable_sort(axes, axes + rank, [](const lines::LineAxis& a, const lines::LineAxis& b) {
    const auto distance = [](const Line& step) {
      return std::abs(step.in != 0 ? step.in : (step.out != 0 ? step.out : step.nodes));
    };
    return distance(a.step) > distance(b.step);
  });
  int kept = 0;
  for (const lines::LineAxis& axis : std::span(axes + 1, rank - 1)) {
    if (axes[kept].step == Line().moved(axis.step, axis.extent)) {
      axes[kept] = {axes[kept].extent * axis.extent, axis.step};
    } else {
      axes[++kept] = axis;
    }
  }
  rank = kept + 1;
}

}  // namespace gridlerp
