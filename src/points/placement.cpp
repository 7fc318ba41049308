#include "points/placement.hpp"

#include <algorithm>
#include <numbers>

#include "base/float_mode.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

double residue_at(const std::vector<double>& residues, std::size_t node) {
  return residues.empty() ? 0 : residues[node];
}

double span_of(const LatticeAxis& axis) {
  return axis.offset_of(axis.extent.last, axis.end_residues.last);
}

void add_node(UnevenNodes& nodes, const LatticeAxis& axis, double offset) {
  nodes.residues.resize(nodes.values.size());
  nodes.values.push_back(axis.extent.first + offset);
  nodes.residues.push_back(offset - axis.offset_of(nodes.values.back(), 0));
}

/// Half a step of `dtype` at `value`. An axis's slack covers that of a double.
double rounding_of(double value, DType dtype) {
  if (value == 0 || is_integer(dtype) || dtype == DType::float64) return 0;
  return std::ldexp(1.0, std::ilogb(value) - significant_bits(dtype));
}

/// `last` is the number of the last sample's node.
void place_ends(const UnevenNodes& nodes, std::size_t last, DType dtype, LatticeAxis& axis) {
  axis.end_residues = {residue_at(nodes.residues, 0), residue_at(nodes.residues, last)};
  axis.place({nodes.values[0], nodes.values[last]});
  const double step = 1 / std::fabs(axis.scale);
  axis.end_roundings = {std::min(rounding_of(axis.extent.first, dtype), step / 4),
                        std::min(rounding_of(axis.extent.last, dtype), step / 4)};
  if (!is_integer(dtype)) return;
  // Integers are exact, however large.
  axis.slack = std::min(axis.slack, 0x1p-10 / step + 9e-16 * static_cast<double>(axis.length));
}

/// In samples, how far from even steps the nodes could be if they were meant to be even: by their
/// own type's rounding, or by that of adding up.
double rounding_among(const UnevenNodes& nodes, const LatticeAxis& axis) {
  const bool are_floats = std::ranges::all_of(
      nodes.values, [](double node) { return node == static_cast<float>(node); });
  const double epsilon =
      std::max(are_floats ? 0x1p-22 : 0x1p-50, 0x1p-52 * static_cast<double>(axis.length));
  const double magnitude = std::max(std::fabs(axis.extent.first), std::fabs(axis.extent.last));
  return std::min(epsilon * magnitude * std::fabs(axis.scale), 0.01);
}

/// In samples, the largest distance of a node from even steps.
double unevenness(const UnevenNodes& nodes, const LatticeAxis& axis) {
  double largest = 0;
  for (std::size_t node = 0; node < nodes.values.size(); ++node) {
    const double offset = axis.offset_of(nodes.values[node], residue_at(nodes.residues, node));
    largest = std::max(largest, std::fabs(offset * axis.scale - static_cast<double>(node)));
  }
  return largest;
}

bool has_two_taps(Method method) {
  return basis_of(method).taps == 2;
}

/// A whole turn with both of its ends would otherwise repeat a step late.
void refuse_closed_turn(const LatticeAxis& axis, double rounding, const std::string& name) {
  for (const double turn : {360.0, 2 * std::numbers::pi}) {
    if (std::fabs(std::fabs(span_of(axis)) - turn) * std::fabs(axis.scale) > rounding) continue;
    fail(name, " spans ", turn, ", so its last node seems to repeat the first, but boundary ",
         "'periodic' would put a step between them; give period=", turn == 360 ? "360" : "2*pi");
  }
}

/// Two taps read a repeated end as any other sample. Wider windows wrap, and so leave it out.
void close_cycle(double period, double rounding, Method method, DType dtype,
                 const std::string& name, UnevenNodes& nodes, LatticeAxis& axis) {
  if (!(period > 0) || !std::isfinite(period))
    fail("period is ", period, ", but must be a finite number more than 0");
  const double gap = (period - std::fabs(span_of(axis))) * std::fabs(axis.scale);
  if (gap < -rounding)
    fail(name, " spans ", std::fabs(span_of(axis)), ", which is more than the period of ", period);
  const bool repeats_end = axis.length > 1 && gap <= rounding;
  axis.period = std::copysign(period, axis.scale);
  axis.boundary = repeats_end && has_two_taps(method) ? Boundary::clamp : Boundary::periodic;
  if (axis.boundary == Boundary::clamp) return;
  if (repeats_end) {
    nodes.values.resize(--axis.length);
    place_ends(nodes, axis.length - 1, dtype, axis);
  }
  add_node(nodes, axis, axis.period);
  axis.scale = static_cast<double>(axis.length) / axis.period;
}

/// Returns whether the nodes have to be searched.
bool settle_spacing(const UnevenNodes& nodes, DType dtype, double rounding, Method method,
                    const std::string& name, LatticeAxis& axis) {
  const double uneven = unevenness(nodes, axis);
  // Nodes that lie only a few doubles apart cannot be even, whether or not they were meant to be.
  const double magnitude = std::max(std::fabs(axis.extent.first), std::fabs(axis.extent.last));
  const bool is_too_fine =
      !is_integer(dtype) && uneven <= 0x1p-50 * magnitude * std::fabs(axis.scale);
  axis.slack = std::min(axis.slack, 0x1p-16);
  if (uneven <= std::min(axis.slack, 1e-9 + 9e-16 * static_cast<double>(axis.length))) return false;
  const bool repeats = axis.period == 0 && boundaries::period(axis.boundary, axis.length) != 0;
  if (has_two_taps(method) && !repeats) return true;
  if (uneven <= rounding) {
    if (!has_two_taps(method)) axis.slack += uneven;  // So that each node reads its own sample.
    return has_two_taps(method);
  }
  if (is_too_fine) return true;
  if (repeats) {
    fail(name, " is unevenly spaced, which boundary '", name_of(axis.boundary),
         "' cannot repeat; give a period, or use clamp, pad, fill or extrapolate there");
  }
  if (!basis_of(method).has_radius) return true;
  fail(name, " is unevenly spaced", axis.period == 0 ? "" : " over its period", ", which method '",
       name_of(method), "' cannot take; use nearest, linear, cubic or spline");
}

Nodes nodes_of(const Placement& placement, int number, Index length) {
  if (!placement.nodes.empty()) return placement.nodes[number];
  if (placement.extent.empty()) return Nodes::between({0, static_cast<double>(length - 1)});
  return Nodes::between({placement.extent[number].first, placement.extent[number].last});
}

}  // namespace

Nodes::Nodes(const ConstView& each, Stream stream)
    : values_(read_numbers(each, stream, "each of nodes")), dtype_(each.dtype) {
  if (!is_integer(dtype_) || size_of(dtype_) < 8) return;
  const DefaultFloatMode float_mode;
  const Array dense = copy_to(Device::cpu(), each, stream);
  const auto add_residues = [&](auto integers) {
    for (const auto integer : integers) residues_.push_back(Coordinate::of(integer).residue);
  };
  dtype_ == DType::int64 ? add_residues(dense.values<std::int64_t>())
                         : add_residues(dense.values<std::uint64_t>());
  if (std::ranges::all_of(residues_, [](double residue) { return residue == 0; }))
    residues_.clear();
}

UnevenNodes place_axis(const Placement& placement, int number, int data_axis, Method method,
                       LatticeAxis& axis) {
  const std::optional<double> none;
  const std::optional<double>& period =
      placement.period.empty() ? none : placement.period[placement.period.size() == 1 ? 0 : number];
  axis.ends_at_nodes = true;
  if (placement.nodes.empty() && placement.extent.empty() && !period) return {};
  const Nodes given = nodes_of(placement, number, axis.length);
  const std::string name = concat(given.are_ends() ? "extent" : "nodes", " (axis ", data_axis, ")");
  UnevenNodes nodes{given.values(), given.residues()};
  if (std::ssize(nodes.values) != (given.are_ends() ? 2 : axis.length)) {
    fail(name, " has ", nodes.values.size(), " values, but ",
         given.are_ends() ? "needs a first and a last"
                          : concat("that axis has ", axis.length, " samples"));
  }
  if (!given.are_ends() && (axis.length > 1 || !std::isfinite(nodes.values[0])))
    check_nodes(given, name);
  place_ends(nodes, nodes.values.size() - 1, given.dtype(), axis);
  if (!std::isfinite(span_of(axis)) || !std::isfinite(axis.scale) ||
      (axis.length == 1 && span_of(axis) != 0)) {
    fail("extent is ", axis.extent.first, " to ", axis.extent.last, " for axis ", data_axis,
         ", which has ", axis.length,
         axis.length == 1 ? " sample; give its coordinate twice"
                          : " samples; give two finite ends that differ");
  }
  const double rounding = rounding_among(nodes, axis);
  if (period) {
    if (given.are_ends()) nodes = even_steps(axis, axis.length);
    close_cycle(*period, rounding, method, given.dtype(), name, nodes, axis);
  } else {
    if (axis.boundary == Boundary::periodic) refuse_closed_turn(axis, rounding, name);
    if (given.are_ends()) return {};
  }
  if (!settle_spacing(nodes, given.dtype(), rounding, method, name, axis)) return {};
  if (!is_integer(given.dtype())) nodes.residues.clear();
  return nodes;
}

std::vector<double> widths_of(const UnevenNodes& nodes, const Options& options, Method method,
                              std::string_view name) {
  if (nodes.values.empty() || has_two_taps(method)) return {};
  if (method == Method::spline && options.order != 3) {
    fail(name, " is unevenly spaced, which a spline of order ", options.order,
         " cannot take; use order 3");
  }
  if (method == Method::cubic && options.a != -0.5) {
    fail(name, " is unevenly spaced, where cubic has the slopes of parabolas and no a of ",
         options.a, "; leave a out");
  }
  std::vector<double> widths(nodes.values.size() - 1);
  for (std::size_t cell = 0; cell < widths.size(); ++cell) {
    widths[cell] = (nodes.values[cell + 1] - nodes.values[cell]) +
                   (residue_at(nodes.residues, cell + 1) - residue_at(nodes.residues, cell));
  }
  return widths;
}

void check_nodes(const Nodes& nodes, std::string_view name) {
  const std::vector<double>& values = nodes.values();
  if (values.size() < 2) fail(name, " has ", values.size(), " values, but needs at least 2");
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i]))
      fail(name, "[", i, "] is ", values[i], ", but every coordinate must be finite");
  }
  const auto exact = [&](std::size_t i) {
    return std::pair(values[i], residue_at(nodes.residues(), i));
  };
  const bool rising = exact(values.size() - 1) > exact(0);
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (rising ? exact(i) > exact(i - 1) : exact(i) < exact(i - 1)) continue;
    fail(name, " is not monotonic: ", name, "[", i - 1, "] is ", values[i - 1], " and ", name, "[",
         i, "] is ", values[i], "; they must rise or fall strictly");
  }
}

LatticeAxis axis_through(const Nodes& nodes) {
  LatticeAxis axis{.length = std::ssize(nodes.values()),
                   .nodes = nodes.values().data(),
                   .residues = nodes.residues().empty() ? nullptr : nodes.residues().data()};
  place_ends({nodes.values(), nodes.residues()}, axis.length - 1, nodes.dtype(), axis);
  return axis;
}

UnevenNodes even_steps(const LatticeAxis& axis, Index count) {
  // Counting steps, unlike scaling j / (count - 1), lands exactly on a table of whole numbers.
  const double step = span_of(axis) / static_cast<double>(std::max<Index>(count - 1, 1));
  UnevenNodes steps;
  for (Index j = 0; j < count; ++j) add_node(steps, axis, static_cast<double>(j) * step);
  if (count > 1) {
    steps.values.back() = axis.extent.last;
    steps.residues.back() = axis.end_residues.last;
  }
  return steps;
}

}  // namespace gridlerp
