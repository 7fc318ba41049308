// Tables for coordinates that many lines share, so that the axis engine can serve.
#pragma once

#include "axis/filter.hpp"
#include "lines/pass.hpp"

namespace gridlerp::lines {

/// For `maps` maps, one after another. It gives the bits that they give with no table.
Filter filter_at(std::span<const double> positions, Index maps, Index length,
                 const Options& options, bool in_double);

/// The same for the first line of a pass that reads nodes on the host.
Filter filter_among_nodes(const LinePass& pass, const Options& options);

/// For the first line of a `rebin` on the host. Nothing if its windows differ too much in width.
std::optional<Filter> filter_over_cells(const LinePass& pass);

}  // namespace gridlerp::lines
