// `label` along lines. Those with no table are a batch for the point engine, which has the kernels.
#pragma once

#include "axis/table.hpp"
#include "lines/pass.hpp"

namespace gridlerp::lines {

/// The table of the point engine's own windows, so that a map has the same votes with and without.
AxisTable votes_at(std::span<const double> positions, Index length, Boundary boundary);

/// `read_maps`, for arrays that are `readable`.
void vote_on_maps(const LineArrays& arrays, const Options& options, Stream stream);

/// The map, on `device`, of the `points` among the `nodes`. It is flat if both are.
View map_among(const ConstView& nodes, const ConstView& points, int axis, Placing placing,
               bool are_checked, Device device, Stream stream);

}  // namespace gridlerp::lines
