// The methods: one record for each, which is all that the engines know of it.
#pragma once

#include "gridlerp/math/lanczos.hpp"

namespace gridlerp {

enum class Method {
  nearest,  ///< The sample at floor(x + 1/2), copied bit for bit.
  linear,   ///< 2 taps.
  cubic,    ///< Keys' cubic convolution, 4 taps.
  spline,   ///< The interpolating B-spline of order 2 to 5.
  lanczos,  ///< A windowed sinc of 2 * radius taps, normalised.
  area,     ///< For `resize` only: the mean over the output's cell.
  texture,  ///< Linear as NVIDIA's texture unit computes it; approximate.
  pchip,    ///< Along one axis: the cubic pieces that keep the samples' shape.
  makima,   ///< Along one axis: Akima's cubic pieces, modified so that flat runs stay flat.
  label,    ///< The value with the most weight among the taps of `linear`.
};

/// A position as a whole part and the rest. A method that picks gets the rest rounded to 0 or 1.
template <class Real>
struct Split {
  int index = 0;
  Real fraction = 0;
  /// The way on to the next whole number.
  Real remainder = 1 - fraction;
};

/// What weights may depend on besides the position.
template <class Real>
struct Parameters {
  Real a = 0;
  int radius = 0;
  /// Whether the samples have up to 16 bits.
  bool are_narrow = false;
};

/// A record's facts as plain data.
struct Basis {
  /// In place of a method: each axis has a basis of its own, and this says what holds for all.
  static constexpr auto several = static_cast<Method>(-1);

  Method method = Method::linear;
  /// Zero for a method that has no record.
  int taps = 0;
  /// Zero but for a spline.
  int order = 0;
  bool is_polynomial = false;
  bool picks = false;
  bool is_prefiltered = false;
  bool has_radius = false;
  bool covers_cells = false;
  bool is_hermite = false;
  bool votes = false;
  /// Whether each cell has a `Piece` of its own in place of the record's weights.
  bool has_pieces = false;

  GRIDLERP_HD constexpr bool varies() const { return method == several; }
};

/// The cubic in one cell of an axis with uneven nodes. The value and the slope at each of its nodes
/// are sums of the three taps about that node, and this holds the outer two's weights.
template <class Real>
struct alignas(16) Piece {
  struct Node {
    Real value[2];
    Real slope[2];
  };
  Node early;
  Node late;

  GRIDLERP_HD void weigh(Split<Real> at, bool slope, Real* weights) const {
    Real first[3];
    Real last[3];
    // The late node's Hermite polynomials are the early one's, backwards.
    weigh_about(early, at.fraction, at.remainder, slope, 1, first);
    weigh_about(late, at.remainder, at.fraction, slope, -1, last);
    weights[0] = first[0];
    weights[1] = first[1] + last[0];
    weights[2] = first[2] + last[1];
    weights[3] = last[2];
  }

 private:
  GRIDLERP_HD static void weigh_about(const Node& node, Real t, Real rest, bool slope, Real sign,
                                      Real* weights) {
    const Real factor = slope ? -6 * sign * t : rest * kernels::fused(Real(2), t, Real(1));
    const Real of_slope = rest * (slope ? kernels::fused(Real(-3), t, Real(1)) : sign * t * rest);
    weights[0] = kernels::fused(node.value[0], rest * factor, node.slope[0] * of_slope);
    weights[2] = kernels::fused(node.value[1], rest * factor, node.slope[1] * of_slope);
    weights[1] = kernels::fused(rest, factor, -(weights[0] + weights[2]));
  }
};

/// A record has a `method`, a `name`, the most `taps` that it has at a point, and whichever of the
/// flags below differ from these. `weigh` gives a window's weights or their slopes, and `at` the
/// weight at a distance, for tables.
namespace bases {

struct Usual {
  /// Its weights are polynomials, which the point loops evaluate for a window of `taps`.
  static constexpr bool is_polynomial = true;
  /// It is the nearest sample, and keeps the type.
  static constexpr bool picks = false;
  /// It sums a spline's coefficients in place of the samples.
  static constexpr bool is_prefiltered = false;
  /// It has 2 * `radius` taps.
  static constexpr bool has_radius = false;
  /// It is the mean over an output's cell.
  static constexpr bool covers_cells = false;
  /// Its slopes at the nodes depend on the samples, so it has no weights.
  static constexpr bool is_hermite = false;
  /// Its weights are votes for the samples' values, and it keeps the type.
  static constexpr bool votes = false;
  static constexpr int order = 0;
};

struct Linear : Usual {
  static constexpr Method method = Method::linear;
  static constexpr const char* name = "linear";
  static constexpr int taps = 2;

  /// For narrow samples the two sum to 1 with no rounding, and so return any flat field.
  template <class Real>
  GRIDLERP_HD static void weigh(Parameters<Real> how, Split<Real> at, bool slope, Real* weights) {
    weights[0] = slope ? -1 : at.remainder;
    weights[1] = slope ? 1 : (how.are_narrow ? 1 - at.remainder : at.fraction);
  }

  GRIDLERP_HD static double at(Parameters<double> /*how*/, double distance) {
    return distance < 1 ? 1 - distance : 0;
  }
};

/// It has a second tap for when it extrapolates.
struct Nearest : Linear {
  static constexpr Method method = Method::nearest;
  static constexpr const char* name = "nearest";
  static constexpr bool picks = true;

  template <class Real>
  GRIDLERP_HD static void weigh(Parameters<Real> /*how*/, Split<Real> at, bool slope,
                                Real* weights) {
    weights[0] = slope ? -Real(0) : at.remainder;
    weights[1] = slope ? 0 : at.fraction;
  }
};

/// Four taps from two pieces in t from 0 to 1: `inner` at distance t, and `outer` at 1 + t.
template <class Pieces>
struct FourTaps : Usual {  // NOLINT(bugprone-crtp-constructor-accessibility): it has no state
  static constexpr int taps = 4;

  template <class Real>
  GRIDLERP_HD static void weigh(Parameters<Real> how, Split<Real> at, bool slope, Real* weights) {
    const Real a = how.a;
    weights[0] = slope ? Pieces::outer_slope(a, at.fraction) : Pieces::outer(a, at.fraction);
    weights[1] = slope ? Pieces::inner_slope(a, at.fraction) : Pieces::inner(a, at.fraction);
    weights[2] = slope ? -Pieces::inner_slope(a, at.remainder) : Pieces::inner(a, at.remainder);
    weights[3] = slope ? -Pieces::outer_slope(a, at.remainder) : Pieces::outer(a, at.remainder);
  }

  GRIDLERP_HD static double at(Parameters<double> how, double distance) {
    if (distance < 1) return Pieces::inner(how.a, distance);
    return distance < 2 ? Pieces::outer(how.a, distance - 1) : 0;
  }
};

/// Keys' kernel, factored so that it is exactly zero at distances 1 and 2, whatever `a` is.
struct Cubic : FourTaps<Cubic> {
  static constexpr Method method = Method::cubic;
  static constexpr const char* name = "cubic";

  template <class Real>
  GRIDLERP_HD static Real inner(Real a, Real t) {
    return (t - 1) * kernels::fused(kernels::fused(a + 2, t, Real(-1)), t, Real(-1));
  }
  template <class Real>
  GRIDLERP_HD static Real outer(Real a, Real t) {
    return a * t * ((1 - t) * (1 - t));
  }
  template <class Real>
  GRIDLERP_HD static Real inner_slope(Real a, Real t) {
    return t * kernels::fused(3 * (a + 2), t, -2 * (a + 3));
  }
  template <class Real>
  GRIDLERP_HD static Real outer_slope(Real a, Real t) {
    return a * (1 - t) * kernels::fused(Real(-3), t, Real(1));
  }
};

/// A B-spline, by de Boor's recurrence. An even order has its knots between the samples, and one
/// tap of its window has no weight.
template <int Order>
struct BSpline : Usual {
  static constexpr int taps = 2 * (Order / 2 + 1);

  template <class Real>
  GRIDLERP_HD static void weigh(Parameters<Real> /*how*/, Split<Real> at, bool slope,
                                Real* weights) {
    constexpr bool is_even = Order % 2 == 0;
    const bool is_late = is_even && at.fraction >= Real(0.5);
    const Real t = is_even ? at.fraction + Real(is_late ? -0.5 : 0.5) : at.fraction;
    const Real rest = is_even ? Real(is_late ? 1.5 : 0.5) - at.fraction : at.remainder;
    // There is a zero at either end.
    Real own[Order + 3] = {0, 1};
    double factorial = 1;
    GRIDLERP_ALWAYS_UNROLL
    for (int degree = 1; degree <= Order; ++degree) {
      const bool subtracts = slope && degree == Order;
      factorial *= degree < Order ? degree : 1;
      GRIDLERP_ALWAYS_UNROLL
      for (int tap = Order; tap >= 0; --tap) {
        if (tap > degree) continue;
        const Real rising = tap == 0 ? 0 : (t + Real(degree - tap)) * own[tap];
        const Real blend =
            tap == degree ? rising : kernels::fused(rest + Real(tap), own[tap + 1], rising);
        own[tap + 1] = subtracts ? kernels::fused(Real(-1), own[tap + 1], own[tap]) : blend;
      }
    }
    const Real scale = slope ? Real(1 / factorial) : Real(1 / (factorial * Order));
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < taps; ++tap) weights[tap] = (is_late ? own[tap] : own[tap + 1]) * scale;
  }
};

/// The usual one takes fewer steps.
template <>
struct BSpline<3> : FourTaps<BSpline<3>> {
  template <class Real>
  GRIDLERP_HD static Real inner(Real /*a*/, Real t) {
    return kernels::fused(kernels::fused(Real(0.5), t, Real(-1)), t * t, Real(2) / 3);
  }
  template <class Real>
  GRIDLERP_HD static Real outer(Real /*a*/, Real t) {
    return (1 - t) * (1 - t) * ((1 - t) * (Real(1) / 6));
  }
  template <class Real>
  GRIDLERP_HD static Real inner_slope(Real /*a*/, Real t) {
    return t * kernels::fused(Real(1.5), t, Real(-2));
  }
  template <class Real>
  GRIDLERP_HD static Real outer_slope(Real /*a*/, Real t) {
    return (1 - t) * (1 - t) * Real(-0.5);
  }
};

template <int Order>
struct Spline : BSpline<Order> {
  static constexpr Method method = Method::spline;
  static constexpr const char* name = "spline";
  static constexpr bool is_prefiltered = true;
  static constexpr int order = Order;

  /// The cardinal spline, which is the prefilter and the B-spline in one, cut off at the radius.
  GRIDLERP_HD static double at(Parameters<double> how, double distance) {
    constexpr int taps = BSpline<Order>::taps;
    const int whole = static_cast<int>(distance);
    if (distance == whole || whole >= how.radius) return whole == 0 ? 1 : 0;
    double weights[taps];
    BSpline<Order>::weigh(how, {0, distance - whole}, false, weights);
    const int first = whole + 1 - taps / 2;
    double sum = 0;
    constexpr int poles = kernels::spline_poles(Order);
    GRIDLERP_ALWAYS_UNROLL
    for (int number = 0; number < poles; ++number) {
      const double pole = kernels::spline_pole(Order, number);
      double term = kernels::spline_gain(Order, number);
      for (int step = first < 0 ? -first : first; step > 0; --step) term *= pole;
      GRIDLERP_ALWAYS_UNROLL
      for (int tap = 0; tap < taps; ++tap) {
        sum = kernels::fused(term, weights[tap], sum);
        term *= first + tap < 0 ? 1 / pole : pole;
      }
    }
    return sum;
  }
};

/// Its weights at a point are `points::weigh_lanczos`, which takes the fraction in double.
struct Lanczos : Usual {
  static constexpr Method method = Method::lanczos;
  static constexpr const char* name = "lanczos";
  static constexpr int taps = 16;
  static constexpr bool is_polynomial = false;
  static constexpr bool has_radius = true;

  GRIDLERP_HD static double at(Parameters<double> how, double distance) {
    return distance < how.radius ? kernels::lanczos(distance, how.radius) : 0;
  }
};

/// The same as a polynomial, for sums in float.
template <int Radius>
struct FittedLanczos : Usual {
  static constexpr int taps = 2 * Radius;

  GRIDLERP_HD static void weigh(Parameters<float> /*how*/, Split<float> at, bool slope,
                                float* weights) {
    slope ? points::weigh_lanczos_in_float<Radius, true>(at.fraction, weights)
          : points::weigh_lanczos_in_float<Radius>(at.fraction, weights);
  }
};

struct Area : Linear {
  static constexpr Method method = Method::area;
  static constexpr const char* name = "area";
  static constexpr bool is_polynomial = false;
  static constexpr bool covers_cells = true;
};

/// Its weights are those of texture.hpp.
struct Texture : Linear {
  static constexpr Method method = Method::texture;
  static constexpr const char* name = "texture";
  static constexpr bool is_polynomial = false;
};

/// The taps are those that the slopes at a cell's nodes depend on.
template <Method Which, int Taps>
struct Hermite : Linear {
  static constexpr Method method = Which;
  static constexpr const char* name = Which == Method::pchip ? "pchip" : "makima";
  static constexpr int taps = Taps;
  static constexpr bool is_polynomial = false;
  static constexpr bool is_hermite = true;
};

struct Label : Linear {
  static constexpr Method method = Method::label;
  static constexpr const char* name = "label";
  static constexpr bool is_polynomial = false;
  static constexpr bool votes = true;
};

template <class Record>
GRIDLERP_HD constexpr bool is_record_of(Basis basis) {
  return basis.method == Record::method && (Record::order == 0 || basis.order == Record::order);
}

template <class... Records>
struct List {
  /// Calls `use` with the record of `basis`. Not for these headers, since NVRTC takes a generic
  /// lambda for host code.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
  template <class Use>
  GRIDLERP_HD static constexpr void visit(Basis basis, Use use) {
    ((is_record_of<Records>(basis) ? use(Records{}) : void()), ...);
  }

  GRIDLERP_HD static constexpr Basis describe(Method method, int order) {
    Basis basis;
    ((basis = !is_record_of<Records>({method, 0, order})
                  ? basis
                  : Basis{method, Records::taps, Records::order, Records::is_polynomial,
                          Records::picks, Records::is_prefiltered, Records::has_radius,
                          Records::covers_cells, Records::is_hermite, Records::votes}),
     ...);
    return basis;
  }

  /// For a polynomial of up to `Capacity` taps, which go in the middle of a window of `taps`.
  template <int Capacity, class Real>
  GRIDLERP_HD static void weigh(Basis basis, Parameters<Real> how, Split<Real> at, bool slope,
                                Real* weights, int taps = Capacity) {
    ((is_record_of<Records>(basis) ? weigh_as<Records, Capacity>(how, at, slope, weights, taps)
                                   : void()),
     ...);
  }

 private:
  template <class Record, int Capacity, class Real>
  GRIDLERP_HD static void weigh_as(Parameters<Real> how, Split<Real> at, bool slope, Real* weights,
                                   int taps) {
    if constexpr (Record::is_polynomial && Record::taps <= Capacity)
      Record::weigh(how, at, slope, weights + (taps - Record::taps) / 2);
  }
};

using All = List<Nearest, Linear, Cubic, Spline<2>, Spline<3>, Spline<4>, Spline<5>, Lanczos, Area,
                 Texture, Hermite<Method::pchip, 4>, Hermite<Method::makima, 6>, Label>;

}  // namespace bases

/// With no radius, the taps are the most that the method has.
GRIDLERP_HD constexpr Basis basis_of(Method method, int radius = 0, int order = 3) {
  Basis basis = bases::All::describe(method, order);
  if (basis.has_radius && radius > 0) basis.taps = 2 * radius;
  return basis;
}

}  // namespace gridlerp
