// The weights at a spot. Tables for `resample` hold these too, so a map gives the same bits with a
// table and without.
#pragma once

#include <utility>

#include "axis/window.hpp"
#include "base/compiler.hpp"
#include "lines/spot.hpp"

// The host makes vectors only of a loop that holds no other loop and no call.
#if defined(__CUDACC__)
#define GRIDLERP_UNROLL_WHOLLY GRIDLERP_UNROLL
#define GRIDLERP_INLINE
#else
#define GRIDLERP_UNROLL_WHOLLY _Pragma("GCC unroll 128")
#define GRIDLERP_INLINE GRIDLERP_INLINE_LAMBDA
#endif

namespace gridlerp::lines {

/// Each of these has `taps`, and a `weigh` for the samples from `taps / 2 - 1` before the cell.
namespace weighers {

/// A share of a cell that was rounded to 1 would leave the far taps with no weight, and so unread.
template <class Work>
GRIDLERP_HD Work short_of_one(Work share) {
  constexpr Work most = 1 - std::numeric_limits<Work>::epsilon() / 2;
  return share < most ? share : most;
}

struct Straight {
  static constexpr int taps = 2;

  template <class Work>
  GRIDLERP_HD static void weigh(const Rule& rule, Work fraction, Work remainder, Work* weights) {
    // `pair_up`, for two that are known to sum to 1 once they are rounded.
    weights[0] = (rule.pairs & (fraction != 1)) ? 1 - fraction : remainder;
    weights[1] = (rule.pairs & (remainder != 1)) ? 1 - remainder : fraction;
  }
};

template <class Record>
struct Polynomial {
  static constexpr int taps = Record::taps;

  template <class Work>
  GRIDLERP_HD static void weigh(const Rule& rule, Work fraction, Work remainder, Work* weights) {
    const Split<Work> at{0, short_of_one(fraction), fraction == 0 ? 1 : short_of_one(remainder)};
    Record::weigh(Parameters<Work>{static_cast<Work>(rule.a)}, at, false, weights);
  }
};

template <int Radius>
struct Lanczos {
  static constexpr int taps = 2 * Radius;

  GRIDLERP_HD static void weigh(const Rule& /*rule*/, float fraction, float /*remainder*/,
                                float* weights) {
    points::weigh_lanczos_in_float<Radius>(short_of_one(fraction), weights);
  }

  /// The sine of the distance is common to all the taps, and cancels. Those of the window are
  /// evenly spaced, so all follow from the first and the last.
  GRIDLERP_HD static void weigh(const Rule& /*rule*/, double fraction, double remainder,
                                double* weights) {
    constexpr Shares shares;
    const double near_sinc = kernels::central_sinc(fraction / Radius);
    const double far_sinc = kernels::central_sinc(remainder / Radius);
    double total = 0;
    GRIDLERP_ALWAYS_UNROLL
    for (int step = 0; step < Radius; ++step) {
      const double sine = shares.of[Radius - 1 - step] * fraction * near_sinc +
                          shares.of[step] * remainder * far_sinc;
      const double before = step + fraction;
      const double after = (Radius - 1 - step) + remainder;
      const auto term = [&](int away, double distance) {
        return (away % 2 == 0 ? sine : -sine) * fraction * remainder / (distance * distance);
      };
      weights[Radius - 1 - step] = step == 0 ? near_sinc * remainder : term(step, before);
      weights[taps - 1 - step] =
          step == Radius - 1 ? far_sinc * fraction : term(Radius - 1 - step, after);
      total += weights[Radius - 1 - step] + weights[taps - 1 - step];
    }
    const double scale = 1 / total;
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < taps; ++tap) weights[tap] *= scale;
    weights[Radius - 1] = fraction == 0 ? 1 : weights[Radius - 1];
  }

 private:
  /// sin(pi k / Radius) over sin(pi (Radius - 1) / Radius).
  struct Shares {
    double of[Radius] = {};

    GRIDLERP_HD constexpr Shares() {
      const auto sine = [](int k) { return k * kernels::sinc(static_cast<double>(k) / Radius); };
      for (int k = 0; k < Radius; ++k) of[k] = sine(k) / sine(Radius - 1);
    }
  };
};

/// The prefilter and the B-spline in one. Beyond the four knots, each weight is the pole times the
/// one before.
template <int Radius>
struct Cardinal {
  static constexpr int taps = 2 * Radius;

  template <class Work>
  GRIDLERP_HD static void weigh(const Rule& /*rule*/, Work fraction, Work remainder,
                                Work* weights) {
    // The prefilter's weights, from sqrt(3) on.
    constexpr double root = kernels::spline_pole(3) + 2;
    constexpr double ratio = kernels::spline_pole(3);
    constexpr Work filter[4] = {Work(root), Work(root * ratio), Work(root * ratio * ratio),
                                Work(root * ratio * ratio * ratio)};
    Work knots[4];
    bases::Spline<3>::weigh(Parameters<Work>{}, {0, fraction, remainder}, false, knots);
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      Work sum = 0;
      GRIDLERP_ALWAYS_UNROLL
      for (int knot = 0; knot < 4; ++knot) {
        sum = kernels::fused(filter[knot < tap ? tap - knot : knot - tap], knots[knot], sum);
      }
      weights[Radius - 2 + tap] = fraction == 0 ? Work(tap == 1 ? 1 : 0) : sum;
    }
    constexpr auto pole = static_cast<Work>(kernels::spline_pole(3));
    GRIDLERP_UNROLL_WHOLLY
    for (int step = 2; step < Radius; ++step) {
      weights[Radius - 1 - step] = weights[Radius - step] * pole;
      weights[Radius + step] = weights[Radius + step - 1] * pole;
    }
  }
};

/// The same for the other orders. Beyond the six knots, a weight has a term for each pole.
template <int Order, int Radius>
struct AnyCardinal {
  static constexpr int taps = 2 * Radius;

  /// Calls `use(tap, weight)` for each in turn, so that they need not be kept.
  template <class Work, class Use>
  GRIDLERP_HD static void each(Work fraction, Work remainder, Use use) {
    constexpr Terms terms;
    Work knots[6] = {};
    bases::Spline<Order>::weigh(Parameters<Work>{}, {0, fraction, remainder}, false,
                                knots + (6 - bases::Spline<Order>::taps) / 2);
    // For each pole, its part in the weights at the first knot and at the last.
    Work ends[poles][2] = {};
    GRIDLERP_UNROLL_WHOLLY
    for (int pole = 0; pole < poles; ++pole) {
      GRIDLERP_UNROLL_WHOLLY
      for (int knot = 0; knot < 6; ++knot) {
        const auto factor =
            static_cast<Work>(kernels::spline_gain(Order, pole) * terms.powers[pole][knot]);
        ends[pole][0] = kernels::fused(factor, knots[knot], ends[pole][0]);
        ends[pole][1] = kernels::fused(factor, knots[5 - knot], ends[pole][1]);
      }
    }
    GRIDLERP_UNROLL_WHOLLY
    for (int tap = 0; tap < taps; ++tap) {
      const int own = tap - (Radius - 3);
      Work sum = 0;
      if (own > 0 && own < 5) {
        GRIDLERP_UNROLL_WHOLLY
        for (int knot = 0; knot < 6; ++knot)
          sum =
              kernels::fused(static_cast<Work>(terms.filter[knot < own ? own - knot : knot - own]),
                             knots[knot], sum);
      } else {
        GRIDLERP_UNROLL_WHOLLY
        for (int pole = 0; pole < poles; ++pole)
          sum = kernels::fused(static_cast<Work>(terms.powers[pole][own < 5 ? -own : own - 5]),
                               ends[pole][own < 5 ? 0 : 1], sum);
      }
      use(tap, fraction == 0 ? Work(own == 2 ? 1 : 0) : sum);
    }
  }

  template <class Work>
  GRIDLERP_HD static void weigh(const Rule& /*rule*/, Work fraction, Work remainder,
                                Work* weights) {
    each(fraction, remainder, [&](int tap, Work weight) GRIDLERP_INLINE { weights[tap] = weight; });
  }

 private:
  static constexpr int poles = kernels::spline_poles(Order);

  struct Terms {
    double powers[poles][Radius] = {};
    double filter[5] = {};

    GRIDLERP_HD constexpr Terms() {
      for (int pole = 0; pole < poles; ++pole) {
        for (int step = 0; step < Radius; ++step)
          powers[pole][step] =
              step == 0 ? 1 : powers[pole][step - 1] * kernels::spline_pole(Order, pole);
      }
      for (int step = 0; step < 5; ++step) filter[step] = kernels::spline_prefilter(Order, step);
    }
  };
};

}  // namespace weighers

template <class Work, int Order>
constexpr int spline_taps = 2 * kernels::spline_radius(sizeof(Work) == sizeof(double), Order);
template <class Work>
constexpr int most_taps = spline_taps<Work, 5>;

/// Calls `use` with the weigher of `basis`, if that is a spline of another order than 3.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Work, class Use>
GRIDLERP_HD void visit_other_orders(const Basis& basis, Use use) {
  if (basis.order == 2) use(weighers::AnyCardinal<2, spline_taps<Work, 2> / 2>());
  if (basis.order == 4) use(weighers::AnyCardinal<4, spline_taps<Work, 4> / 2>());
  if (basis.order == 5) use(weighers::AnyCardinal<5, spline_taps<Work, 5> / 2>());
}

/// Calls `use` with the weigher of `basis`, which has from `Fewest` to `Most` taps. Only room for
/// the most of all takes in the splines of other orders.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Work, int Fewest = 2, int Most = most_taps<Work>, class Use>
GRIDLERP_HD void visit_weigher(const Basis& basis, Use use) {
  const auto offer = [&](bool suits, auto weigher) GRIDLERP_INLINE {
    if constexpr (decltype(weigher)::taps >= Fewest && decltype(weigher)::taps <= Most) {
      if (Most == 2 || (suits && basis.taps == decltype(weigher)::taps)) use(weigher);
    }
  };
  offer(true, weighers::Straight());
  bases::All::visit(basis, [&]<class Record>(Record /*record*/) GRIDLERP_INLINE {
    if constexpr (Record::is_polynomial && !Record::is_prefiltered && Record::taps > 2)
      offer(true, weighers::Polynomial<Record>());
  });
  [&]<int... Radius>(std::integer_sequence<int, Radius...>) GRIDLERP_INLINE {
    (offer(basis.has_radius, weighers::Lanczos<Radius>()), ...);
  }(std::integer_sequence<int, 2, 3, 4, 5, 6, 7, 8>());
  offer(basis.is_prefiltered, weighers::Cardinal<spline_taps<Work, 3> / 2>());
  if constexpr (Most == most_taps<Work>) visit_other_orders<Work>(basis, use);
}

/// The weights of a window that needs no folding. The last one makes their sum 1; if it would have
/// to change its sign for that, it is left. A spline's is no more than rounding anyway. Returns the
/// sum.
template <class Weigher, class Work>
GRIDLERP_HD Work weigh_and_close(const Rule& rule, Work fraction, Work remainder, Work* weights) {
  constexpr int last = Weigher::taps - 1;
  Weigher::weigh(rule, fraction, remainder, weights);
  if constexpr (last == 1) return 1;
  Work sum = weights[0];
  GRIDLERP_UNROLL_WHOLLY
  for (int tap = 1; tap < last; ++tap) sum += weights[tap];
  const bool closes = (Weigher::taps > bases::Lanczos::taps) | ((1 - sum) * weights[last] > 0);
  weights[last] = closes ? 1 - sum : weights[last];
  return sum + weights[last];
}

/// The same, which says whether they may be used.
template <class Weigher, class Work>
GRIDLERP_HD bool weigh_inside(const Rule& rule, Work fraction, Work remainder, Work* weights) {
  return weigh_and_close<Weigher>(rule, fraction, remainder, weights) == 1;
}

/// `Window`'s fold for a window that hangs over one end, whose sample is tap `end`. It stays where
/// it is, and names no tap at run time, so that it needs only registers. Returns the fill's weight.
template <int Taps, class Work>
GRIDLERP_HD Work fold_in_place(Work (&weights)[Taps], int end, bool is_first, Boundary boundary) {
  const bool slopes = sizeof(Work) == sizeof(double) && boundary == Boundary::extrapolate;
  Work turned[Taps];
  Work on_end = 0;
  Work on_next = 0;
  GRIDLERP_UNROLL
  for (int tap = 0; tap < Taps; ++tap) {
    const int beyond = is_first ? end - tap : tap - end;
    const Work outside = turned[Taps - 1 - tap] = beyond > 0 ? weights[tap] : 0;
    weights[tap] = beyond > 0 ? 0 : weights[tap];
    on_end =
        slopes ? kernels::fused(static_cast<Work>(1 + beyond), outside, on_end) : on_end + outside;
    if (slopes) on_next = kernels::fused(static_cast<Work>(-beyond), outside, on_next);
  }
  if (boundary == Boundary::pad) return on_end;
  const bool reflects = boundary != Boundary::clamp && !slopes;
  if (reflects) on_end = boundary == Boundary::fill ? 2 * on_end : 0;
  const int next = is_first ? end + 1 : end - 1;
  // Tap t goes to `pivot - t`, so the taps in reverse are moved round, a power of two at a time.
  const int pivot = 2 * end + (boundary == Boundary::symmetric ? end - next : 0);
  const int shift = pivot + 1 - (pivot + 1 >= Taps ? Taps : 0);
  GRIDLERP_UNROLL
  for (int step = 1; step < Taps; step *= 2) {
    Work moved[Taps];
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps; ++tap) moved[(tap + step) % Taps] = turned[tap];
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps; ++tap)
      turned[tap] = (shift & step) != 0 ? moved[tap] : turned[tap];
  }
  const Work sign = boundary == Boundary::fill ? -1 : (reflects ? 1 : 0);
  GRIDLERP_UNROLL
  for (int tap = 0; tap < Taps; ++tap)
    weights[tap] +=
        kernels::fused(sign, turned[tap], tap == end ? on_end : (tap == next ? on_next : 0));
  return 0;
}

/// An output as `AxisTable` holds it.
template <class Work, int Capacity = most_taps<Work>>
struct Window {
  Index first = 0;
  Work fill_weight = 0;
  Work weights[Capacity];

  /// For a spot that has been settled.
  GRIDLERP_HD_COLD Window(const Spot<Work, Index>& spot, Rule rule) {
    const int taps = rule.basis.taps;
    const bool pairs = rule.pairs;
    rule.pairs = false;
    Work raw[Capacity];
    bool is_balanced = true;
    const int before = rule.radius() - 1;
    if (!spot.reads()) {
      fill_weight = spot.cell == spot.fill ? 1 : static_cast<Work>(not_a_number());
    } else if (spot.fraction < 0 || spot.remainder < 0) {
      GRIDLERP_NO_UNROLL
      for (int tap = 0; tap < taps; ++tap)
        raw[tap] = tap == before ? spot.remainder : (tap == before + 1 ? spot.fraction : 0);
    } else {
      visit_weigher<Work, 2, Capacity>(rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
        is_balanced = weigh_inside<Weigher>(rule, spot.fraction, spot.remainder, raw);
      });
    }
    first = spot.reads() ? spot.cell - before : 0;
    const bool folds = spot.reads() && rule.boundary != Boundary::periodic &&
                       (first < 0 || first + taps > rule.length);
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < taps; ++tap) weights[tap] = spot.reads() && !folds ? raw[tap] : 0;
    if (folds) fold(raw, rule);
    if (folds || !is_balanced) balance(std::span<Work>(weights, taps), false, fill_weight);
    if (pairs && taps == 2 && fill_weight == 0) pair_up(weights[0], weights[1]);
  }

  /// The fill value's comes after the last tap's.
  GRIDLERP_HD Work weight(int tap, int taps) const {
    return tap == taps ? fill_weight : weights[tap];
  }

 private:
  GRIDLERP_HD void fold(const Work* raw, const Rule& rule) {
    const Index unfolded = first;
    const int taps = rule.basis.taps;
    first = first < 0 || rule.length < taps ? 0 : rule.length - taps;
    const auto is_inside = [&](int tap) {
      return unfolded + tap >= 0 && unfolded + tap < rule.length;
    };
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      if (raw[tap] == 0 || is_inside(tap)) continue;
      boundaries::extend(unfolded + tap, rule.length, rule.boundary, [&](Index sample, double by) {
        Work& sum = sample == boundaries::fill_sample ? fill_weight : weights[sample - first];
        sum = kernels::fused(static_cast<Work>(by), raw[tap], sum);
      });
    }
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      if (is_inside(tap)) weights[unfolded + tap - first] += raw[tap];
    }
  }
};

}  // namespace gridlerp::lines
