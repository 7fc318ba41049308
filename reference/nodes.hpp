// Reading in physical units, straight from the definitions in extended precision.
#pragma once

#include <algorithm>
#include <optional>

#include "reference/line.hpp"

namespace gridlerp::reference {

/// Where `point` lies among `nodes`, which rise or fall, with node i at i. With a period, the first
/// comes again after the last.
inline Real position_among(std::vector<Real> nodes, Real point, std::optional<double> period = {}) {
  if (nodes.back() < nodes.front()) {
    for (Real& node : nodes) node = -node;
    point = -point;
  }
  if (period && (point < nodes.front() || point > nodes.back())) {
    point -= std::floor((point - nodes.front()) / *period) * *period;
    if (point > nodes.back()) nodes.push_back(nodes.front() + *period);
  }
  const auto cell = std::upper_bound(nodes.begin() + 1, nodes.end() - 1, point) - nodes.begin() - 1;
  return static_cast<Real>(cell) + (point - nodes[cell]) / (nodes[cell + 1] - nodes[cell]);
}

/// How a new cell is covered by the cells between `edges`, in which NaN is missing.
struct Coverage {
  Value mean;
  /// As shares of the new cell.
  Real covered = 0;
  Real valid = 0;

  Coverage(const std::vector<Real>& edges, const std::vector<Real>& means, Real from, Real to,
           std::optional<double> period) {
    const Real low = std::min(from, to);
    const Real high = std::max(from, to);
    const auto turn_of = [&](Real point) {
      return period ? std::lround((point - edges[0]) / *period) : 0;
    };
    const int more = period ? 2 : 0;
    for (long turn = turn_of(low) - more; turn <= turn_of(high) + more; ++turn) {
      const Real shift = static_cast<Real>(turn) * period.value_or(0);
      for (std::size_t cell = 0; cell < means.size(); ++cell) {
        const Real share = (std::min(high, std::max(edges[cell], edges[cell + 1]) + shift) -
                            std::max(low, std::min(edges[cell], edges[cell + 1]) + shift)) /
                           (high - low);
        if (share <= 0) continue;
        covered += share;
        if (std::isnan(means[cell])) continue;
        valid += share;
        mean = {mean.value + share * means[cell], std::max(mean.scale, std::fabs(means[cell]))};
      }
    }
    mean.value /= valid;
  }
};

}  // namespace gridlerp::reference
