// What a `Resampler` holds, and what its adjoint shares with it.
#pragma once

#include "axis/transpose.hpp"
#include "gridlerp/resample.hpp"
#include "lines/line_plan.hpp"

namespace gridlerp {

struct Resampler::State : LinePlan {
  using LinePlan::LinePlan;

  /// For the adjoint, by precision: the table of one map, or null if it would be too large.
  LazyMap<std::unique_ptr<const Transpose>> transposes;
  /// By device: the factors of `multiply` in float64.
  LazyMap<Array> factors;
  /// The plan that only takes off the mean line.
  LazyMap<Resampler> centring;
};

void check_positions(const ConstView& positions, Stream stream);
/// For a call that brings its own maps.
void check_own_maps(const ConstView& positions, const Shape& data, int axis, const LinePlan& plan,
                    Stream stream);

/// `Remapping` with a derivative. The arrays have been checked.
void read_line_derivative(const ConstView& data, const ConstView& positions, const View& out,
                          const Options& options, const Lines& lines, Stream stream);

}  // namespace gridlerp
