// `label` at points, on either back end.
#pragma once

#include "base/labels.hpp"
#include "points/pass.hpp"

namespace gridlerp {

/// The pass whose windows those of a vote are, and which knows nothing of its samples' values.
inline PointPass for_windows(PointPass pass) {
  pass.basis = basis_of(Method::linear);
  // Under `pad`, a fill value of zero would be left out of the windows.
  pass.lattice.values = {.fill = 1};
  pass.nodata = {};
  pass.missing_samples = pass.colliding_sums = {};
  return pass;
}

/// The general path's vote.
template <int Rank = max_point_rank>
GRIDLERP_HD_COLD void write_vote(const PointPass& pass, const double* positions,
                                 const char* samples, const Fill& fill, char* to) {
  const votes::Keys keys(pass.in_type, pass.nodata);
  const votes::Samples<> source{pass, pass.nodata, keys, fill, samples};
  source.write(
      votes::elect_at<Rank>(pass.lattice.axes, pass.rank, positions, pass.nodata.is_given, source),
      to);
}

}  // namespace gridlerp
