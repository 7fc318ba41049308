#include "plan/placement.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "plan/positions.hpp"

namespace gridlerp::plan {
namespace {

/// The largest distance of a node from even steps, over the magnitude of the nodes.
double unevenness(const std::vector<double>& nodes) {
  const std::vector<double> even = even_steps(nodes, std::ssize(nodes));
  double largest = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i)
    largest = std::max(largest, std::fabs(nodes[i] - even[i]));
  return largest / std::max(std::fabs(nodes.front()), std::fabs(nodes.back()));
}

bool place_nodes(const std::vector<double>& nodes, const std::string& name, Method method,
                 LatticeAxis& axis) {
  if (std::ssize(nodes) != axis.length) {
    fail(name, " has ", nodes.size(), " values, but that axis has ", axis.length, " samples");
  }
  if (nodes.size() > 1 || !std::isfinite(nodes[0])) check_coordinates(nodes, name);
  axis.place({nodes.front(), nodes.back()});
  const double uneven = nodes.size() > 1 ? unevenness(nodes) : 0;
  if (uneven <= 0x1p-51) return false;
  const bool repeats = boundaries::period(axis.boundary, axis.length) != 0;
  const bool can_search =
      method == Method::nearest || method == Method::linear || method == Method::texture;
  if (can_search && !repeats) return true;
  // Steps that were meant to be even are off by their own type's rounding, or that of adding up.
  const bool are_floats =
      std::ranges::all_of(nodes, [](double node) { return node == static_cast<float>(node); });
  const double in_samples =
      uneven * std::max(std::fabs(nodes.front()), std::fabs(nodes.back())) * std::fabs(axis.scale);
  if (uneven <= (are_floats ? 0x1p-22 : 0x1p-52 * static_cast<double>(axis.length)) &&
      in_samples < 0.01) {
    if (!can_search) axis.slack += in_samples;  // So that each node still reads its own sample.
    return can_search;
  }
  if (repeats) {
    fail(name, " is unevenly spaced, which boundary '", name_of(axis.boundary),
         "' cannot repeat; use clamp, pad, fill or extrapolate there");
  }
  fail(name, " is unevenly spaced, which method '", name_of(method),
       "' cannot take; use nearest or linear");
}

}  // namespace

bool place_axis(const Placement& placement, int number, int data_axis, Method method,
                LatticeAxis& axis) {
  if (!placement.nodes.empty()) {
    return place_nodes(placement.nodes[number], concat("nodes (axis ", data_axis, ")"), method,
                       axis);
  }
  if (placement.extent.empty()) return false;
  const auto [first, last] = placement.extent[number];
  axis.place({first, last});
  if (!std::isfinite(last - first) || !std::isfinite(axis.scale) ||
      (axis.length == 1 && first != last)) {
    fail("extent is ", first, " to ", last, " for axis ", data_axis, ", which has ", axis.length,
         axis.length == 1 ? " sample; give its coordinate twice"
                          : " samples; give two finite ends that differ");
  }
  return false;
}

}  // namespace gridlerp::plan
