// Shares points out among blocks.
#pragma once

#include "cuda/points/kernels.hpp"

namespace gridlerp::cuda {

/// The points a thread, unless its kernel says otherwise.
int usual_points(const PointPass& pass, bool is_mapped);

/// `boxed_points` is a thread's points in a kernel that always stages a box, and otherwise 0.
PointTiling tile_points(const PointPass& pass, bool is_mapped, int boxed_points = 0);

/// As many launches as the limits of a grid call for.
void launch_all(PointKernel kernel, const PointPass& pass, PointTiling tiling, Stream stream);

}  // namespace gridlerp::cuda
