// The steps that make one output's weights. A table is built with them, and so are the weights of a
// kernel that has no table.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "gridlerp/math/sums.hpp"

namespace gridlerp {

/// How far tap `tap` lies from a position that is `fraction` past tap `radius - 1`.
GRIDLERP_HD double distance_of(int tap, int radius, double fraction) {
  return tap < radius ? (radius - 1 - tap) + fraction : (tap - radius + 1) - fraction;
}

/// Scales `weights` so that they sum to 1.
GRIDLERP_HD void normalize(std::span<double> weights) {
  sums::Total<double> total;
  for (const double weight : weights) total.add(weight);
  const double sum = total.value();
  for (double& weight : weights) weight /= sum;
}

/// What a kernel makes of samples that are all 1, after the blocks in `before`.
template <class Work>
GRIDLERP_HD Work sum_of_ones(std::span<const Work> weights, bool blocked,
                             sums::Total<Work> before = {}) {
  const auto count = static_cast<int>(weights.size());
  const auto sum_from = [&](int begin, int end) {
    Work sum = 0;
    for (int tap = begin; tap < end; ++tap) sum += weights[tap];
    return sum;
  };
  if (!blocked) return sum_from(0, count);
  for (int begin = 0; begin < count; begin += sums::block_taps)
    before.add(
        sum_from(begin, count - begin < sums::block_taps ? count : begin + sums::block_taps));
  return before.value();
}

/// Makes that sum exactly 1, with a fill value of 1. The last taps take up the shortfall, since no
/// later addition can round it away again. No weight changes its sign or becomes zero, so the same
/// samples are read.
template <class Work>
GRIDLERP_HD void balance(std::span<Work> weights, bool blocked, Work& fill_weight,
                         sums::Total<Work> before = {}) {
  constexpr Work negligible = std::numeric_limits<Work>::epsilon() / 16;
  const auto find_shortfall = [&] {
    return 1 - (sum_of_ones<Work>(weights, blocked, before) + fill_weight);
  };
  Work shortfall = find_shortfall();
  // More than rounding is missing from an output that has no value, or that is no weighted mean.
  if (shortfall == 0 || !(std::fabs(shortfall) < Work(0x1p-10))) return;
  const auto take_up = [&](Work& weight) {
    GRIDLERP_NO_UNROLL
    for (int tries = 0; tries < 3 && shortfall != 0 && std::fabs(weight) > negligible; ++tries) {
      const Work moved = weight + shortfall;
      const bool keeps_sign = moved != 0 && (moved < 0) == (weight < 0);
      weight = keeps_sign ? moved : std::copysign(negligible, weight);
      shortfall = find_shortfall();
    }
  };
  take_up(fill_weight);
  GRIDLERP_UNROLL
  for (int tap = static_cast<int>(weights.size()) - 1; tap >= 0; --tap) {
    if (shortfall == 0) break;
    take_up(weights[tap]);
  }
}

/// Makes two balanced weights sum to 1 before any rounding.
template <class Work>
GRIDLERP_HD void pair_up(Work& a, Work& b) {
  const bool a_is_smaller = std::fabs(a) < std::fabs(b);
  const Work rest = 1 - (a_is_smaller ? b : a);
  if (a + b != 1 || rest == 0) return;
  a = a_is_smaller ? rest : a;
  b = a_is_smaller ? b : rest;
}

}  // namespace gridlerp
