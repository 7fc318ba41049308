// The normalised weights of a Lanczos window at any fraction.
#pragma once

#include "gridlerp/math/kernels.hpp"

namespace gridlerp::points {

/// The weight of the tap at distance `step + f`, or its slope, is the line between its values at 0
/// and 1 plus f (1 - f) times a polynomial in f - 1/2. The compiler fits these to
/// `kernels::lanczos`, to within 1e-8 over a whole window.
template <int Radius, bool OfSlope>
struct LanczosFit {
  static constexpr int terms = (Radius < 4 ? 12 : 10) + (OfSlope ? 2 : 0);

  float at_samples[Radius + 1] = {};
  float coefficients[Radius][terms] = {};

  GRIDLERP_HD constexpr LanczosFit() {
    double nodes[terms] = {};
    double values[Radius][terms] = {};
    for (int node = 0; node < terms; ++node) {
      // Chebyshev's nodes are the sines of evenly spaced angles.
      const double angle = (node + 0.5) / terms - 0.5;
      nodes[node] = kernels::pi / 2 * angle * kernels::sinc(angle < 0 ? -angle : angle);
      const double f = nodes[node] + 0.5;
      // A central difference this wide is right to 1e-10.
      constexpr double apart = OfSlope ? 0x1p-18 : 0;
      double early[Radius] = {};
      double late[Radius] = {};
      weigh(f + apart, late);
      if (OfSlope) weigh(f - apart, early);
      for (int step = 0; step < Radius; ++step) {
        const double value = (late[step] - early[step]) / (OfSlope ? 2 * apart : 1);
        const double line = at_sample(step) * (1 - f) + at_sample(step + 1) * f;
        values[step][node] = (value - line) / (f * (1 - f));
      }
    }
    for (int step = 0; step < Radius; ++step) {
      at_samples[step] = static_cast<float>(at_sample(step));
      interpolate(nodes, values[step]);
      for (int power = 0; power < terms; ++power)
        coefficients[step][power] = static_cast<float>(values[step][power]);
    }
  }

 private:
  GRIDLERP_HD static constexpr double at_sample(int step) {
    if (step == 0 || !OfSlope) return step == 0 && !OfSlope ? 1 : 0;
    return (step % 2 == 0 ? 1 : -1) * kernels::sinc(static_cast<double>(step) / Radius) / step;
  }

  GRIDLERP_HD static constexpr void weigh(double f, double* weights) {
    double sum = 0;
    for (int step = 0; step < Radius; ++step) {
      weights[step] = kernels::lanczos(step + f, Radius);
      sum += weights[step] + kernels::lanczos(step + 1 - f, Radius);
    }
    for (int step = 0; step < Radius; ++step) weights[step] /= sum;
  }

  /// Turns a polynomial's values at `nodes` into its coefficients, by divided differences.
  GRIDLERP_HD static constexpr void interpolate(const double* nodes, double* values) {
    for (int order = 1; order < terms; ++order) {
      for (int at = terms - 1; at >= order; --at)
        values[at] = (values[at] - values[at - 1]) / (nodes[at] - nodes[at - order]);
    }
    for (int node = terms - 2; node >= 0; --node) {
      for (int at = node; at < terms - 1; ++at) values[at] -= nodes[node] * values[at + 1];
    }
  }
};

/// Taps that mirror each other share the even and the odd part of their polynomial.
template <int Radius, bool OfSlope = false>
GRIDLERP_HD void weigh_lanczos_in_float(float fraction, float* weights) {
  constexpr LanczosFit<Radius, OfSlope> fit;
  const float rest = 1 - fraction;
  const float bump = fraction * rest;
  const float offset = fraction - 0.5F;
  const float square = offset * offset;
  GRIDLERP_ALWAYS_UNROLL
  for (int step = 0; step < Radius; ++step) {
    float even = fit.coefficients[step][fit.terms - 2];
    float odd = fit.coefficients[step][fit.terms - 1];
    GRIDLERP_ALWAYS_UNROLL
    for (int power = fit.terms - 4; power >= 0; power -= 2) {
      even = kernels::fused(even, square, fit.coefficients[step][power]);
      odd = kernels::fused(odd, square, fit.coefficients[step][power + 1]);
    }
    const float first = fit.at_samples[step];
    const float last = fit.at_samples[step + 1];
    const float own =
        OfSlope ? kernels::fused(first, rest, last * fraction) : (step == 0 ? rest : 0);
    const float other =
        OfSlope ? kernels::fused(first, fraction, last * rest) : (step == 0 ? fraction : 0);
    weights[Radius - 1 - step] = kernels::fused(kernels::fused(offset, odd, even), bump, own);
    const float mirrored = kernels::fused(kernels::fused(-offset, odd, even), bump, other);
    weights[Radius + step] = OfSlope ? -mirrored : mirrored;
  }
}

/// The same for a radius that is known only at run time, from `Least` to 8.
template <bool OfSlope, int Least = 2>
GRIDLERP_HD void weigh_any_lanczos_in_float(int radius, float fraction, float* weights) {
  if constexpr (Least < 8) {
    if (radius != Least)
      return weigh_any_lanczos_in_float<OfSlope, Least + 1>(radius, fraction, weights);
  }
  weigh_lanczos_in_float<Least, OfSlope>(fraction, weights);
}

/// The weights, or with `slope` their derivatives.
GRIDLERP_HD void weigh_lanczos(int radius, double fraction, bool slope, float* weights) {
  slope ? weigh_any_lanczos_in_float<true>(radius, static_cast<float>(fraction), weights)
        : weigh_any_lanczos_in_float<false>(radius, static_cast<float>(fraction), weights);
}

GRIDLERP_HD void weigh_lanczos(int radius, double fraction, bool slope, double* weights) {
  double values[16];
  double slopes[16];
  double sum = 0;
  double sum_slope = 0;
  GRIDLERP_NO_UNROLL
  for (int tap = 0; tap < 2 * radius; ++tap) {
    const double offset = fraction - (tap + 1 - radius);
    values[tap] = kernels::lanczos(::fabs(offset), radius);
    slopes[tap] =
        slope ? kernels::lanczos_slope(::fabs(offset), radius) * (offset < 0 ? -1 : 1) : 0;
    sum += values[tap];
    sum_slope += slopes[tap];
  }
  for (int tap = 0; tap < 2 * radius; ++tap)
    weights[tap] = (slope ? slopes[tap] - values[tap] * sum_slope / sum : values[tap]) / sum;
}

}  // namespace gridlerp::points
