// Where a grid's samples lie.
#pragma once

#include "gridlerp/types/options.hpp"
#include "gridlerp/types/placement.hpp"

namespace gridlerp {

/// What `LatticeAxis::nodes` and `residues` are to point to. Both are empty for even steps.
struct UnevenNodes {
  std::vector<double> values;
  std::vector<double> residues;
};

/// Checks what `placement` says of its axis `number`, and gives `axis` its extent. A period also
/// sets the boundary, and may shorten the axis by a last sample that repeats the first.
UnevenNodes place_axis(const Placement& placement, int number, int data_axis, Method method,
                       LatticeAxis& axis);

/// The widths of the cells, if `method` needs them. Refuses options that uneven ones cannot take.
std::vector<double> widths_of(const UnevenNodes& nodes, const Options& options, Method method,
                              std::string_view name);

/// Refuses nodes that do not rise or fall strictly.
void check_nodes(const Nodes& nodes, std::string_view name);

/// An axis that searches checked `nodes`, which must outlive it.
LatticeAxis axis_through(const Nodes& nodes);

/// `count` even steps from the first node of `axis` to the last.
UnevenNodes even_steps(const LatticeAxis& axis, Index count);

}  // namespace gridlerp
