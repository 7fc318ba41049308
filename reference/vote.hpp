// `label` from its definition: `linear` of a mask of each value, and then the highest of those.
#pragma once

#include <map>

#include "reference/grid.hpp"

namespace gridlerp::reference {

/// The weights of one output along one axis, by sample. The fill value is sample -1.
struct Votes {
  std::map<Index, Real> weights;
  /// Unset if the axis shrinks.
  std::optional<Index> nearest;
  bool is_fill = false;

  Votes(Index length, Boundary boundary, const Reading& reading) {
    const auto mask_of = [&](Index sample, Boundary edge) {
      return Line(
          length, [sample](Index at) { return Value{at == sample ? 1.0L : 0}; }, edge,
          sample == -1 ? 1 : 0);
    };
    const Boundary ends = boundary == Boundary::extrapolate ? Boundary::clamp : boundary;
    for (Index sample = -1; sample < length; ++sample) {
      const Real weight =
          mask_of(sample, boundary).at(reading.position, {.radius = 1}, reading.step).value;
      if (std::fabs(weight) > 1e-15L) weights[sample] = weight;
      if (reading.step == 1 &&
          mask_of(sample, ends).at(reading.position, {.method = Method::nearest}).value == 1)
        nearest = sample;
    }
    is_fill = weights.size() == 1 && weights.contains(-1);
  }
};

struct Totals {
  /// Of the valid values.
  std::map<Real, Real> of_label;
  Real valid = 0;
  bool is_whole = true;
  /// Whether a valid sample is the nearest along each axis that does not shrink.
  bool has_value = false;
};

/// `values` are in C order, with a row of `axes` for each of theirs. NaN is missing.
inline void count(std::span<const Real> values, std::span<const Index> shape,
                  std::span<const Votes* const> axes, Real fill, Totals& totals, Real weight = 1,
                  bool vouches = true) {
  const auto add = [&](Real value, Real own, bool is_nearest) {
    totals.is_whole = totals.is_whole && !std::isnan(value);
    if (std::isnan(value)) return;
    totals.of_label[value] += own;
    totals.valid += own;
    totals.has_value = totals.has_value || is_nearest;
  };
  if (axes.empty()) return add(values[0], weight, vouches);
  const std::size_t inner = values.size() / shape[0];
  for (const auto& [sample, own] : axes[0]->weights) {
    const bool is_nearest = axes[0]->nearest ? sample == axes[0]->nearest : own > 0;
    if (sample == -1) {
      add(fill, weight * own, is_nearest);
    } else {
      count(values.subspan(sample * inner, inner), shape.subspan(1), axes.subspan(1), fill, totals,
            weight * own, vouches && is_nearest);
    }
  }
}

}  // namespace gridlerp::reference
