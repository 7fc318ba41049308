// A point's terms, on either back end. A term is its scaled value times its weights, the first
// axis first, and is rounded to a whole number.
#pragma once

#include <new>

#include "adjoint/fixed_point.hpp"
#include "adjoint/windows.hpp"
#include "points/widened_window.hpp"

namespace gridlerp::adjoint {

/// Calls `add(number, cell, term)` for each tap. The general loop skips the weights of zero, which
/// a value that is not finite needs. `offset(axis, tap)` is a tap's part of its cell.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <bool Skips, int Axis = 0, class Loop, class Where, class Add>
GRIDLERP_HD void spread(const AdjointPass& pass, const Windows<Loop>& windows,
                        typename Loop::Work value, Where& offset, Add& add,
                        typename Loop::Offset cell = 0, int number = 0) {
  repeat<Loop::known_taps>(windows.taps(pass, Axis), [&](int tap) {
    const auto weight = windows.axes[Axis].weights[tap];
    if (Skips && weight == 0) return;
    if (Axis + 1 == (Loop::is_general ? pass.rank : Loop::rank)) {
      add(number * Loop::taps + tap, cell + offset(Axis, tap), value * weight);
    } else if constexpr (Axis + 1 < Loop::rank) {
      spread<Skips, Axis + 1>(pass, windows, value * weight, offset, add, cell + offset(Axis, tap),
                              number * Loop::taps + tap);
    }
  });
}

/// Any value, with any weights.
template <class Loop>
GRIDLERP_HD void splat_value(const AdjointPass& pass, const Windows<Loop>& windows,
                             typename Loop::Work scaled, const Cells<typename Loop::Work>& cells) {
  const auto offset = [&](int axis, int tap) { return windows.offset(pass, axis, tap); };
  const auto add = [&](int /*number*/, Index cell, typename Loop::Work term) {
    cells.add(cell, term);
  };
  if (scaled != 0) spread<true>(pass, windows, scaled, offset, add);
}

/// The windows of a point in the general loop, plain or antialiased.
template <class Work>
class AnyWindows {
 public:
  GRIDLERP_HD AnyWindows(const AdjointPass& pass, const Origin<max_point_rank>& item,
                         const Point<Loop<Work>>& point)
      : pass_(pass) {
    if (pass.is_widened) {
      widen(item, point.place());
    } else {
      new (&plain_) Windows<Loop<Work>>(pass, item, point);
    }
  }

  /// The bits by which its weights could make a value grow.
  GRIDLERP_HD int gain() const {
    int bits = 0;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      int most = 0;
      for (int tap = 0; tap < (pass_.is_widened ? terms(axis) : plain_.taps(pass_, axis)); ++tap) {
        most = std::max(
            most, exponent_of(pass_.is_widened ? static_cast<Work>(widened_[axis].term(tap).weight)
                                               : plain_.axes[axis].weights[tap]));
      }
      bits += most + 1 - exponent_bias<Work>;
    }
    return bits;
  }

  GRIDLERP_HD void splat(Work scaled, const Cells<Work>& cells) const {
    if (!pass_.is_widened) return splat_value(pass_, plain_, scaled, cells);
    if (!reads_ || scaled == 0) return;
    int numbers[max_point_rank] = {};
    for (int axis = 0; axis >= 0;) {
      double term = scaled;
      Index cell = 0;
      for (axis = 0; axis < pass_.rank; ++axis) {
        const WidenedWindow::Term own = widened_[axis].term(numbers[axis]);
        if (own.weight == 0 || own.sample == boundaries::fill_sample) break;
        term *= own.weight;
        cell += own.sample * pass_.lines[axis].stride;
      }
      if (axis == pass_.rank) cells.add(cell, static_cast<Work>(term));
      for (axis = std::min(axis, pass_.rank - 1); axis >= 0 && ++numbers[axis] == terms(axis);)
        numbers[axis--] = 0;
    }
  }

 private:
  GRIDLERP_HD int terms(int axis) const { return reads_ ? widened_[axis].terms() : 0; }

  [[gnu::noinline]] GRIDLERP_HD_COLD void widen(const Origin<max_point_rank>& item, Place place) {
    GRIDLERP_NO_UNROLL
    for (int axis = 0; axis < pass_.rank; ++axis) {
      const LatticeAxis& along = pass_.lattice.axes[axis];
      double position = item.map->held(axis, along, place);
      if (along.basis.picks)
        position = ::floor(position) + (position - ::floor(position) >= 0.5 ? 1 : 0);
      if (boundaries::has_no_value(position, along.boundary) ||
          (along.boundary == Boundary::fill &&
           boundaries::is_outside(position, along.length, false)))
        return;
      const int radius = along.basis.is_prefiltered
                             ? kernels::spline_radius(pass_.in_double, along.basis.order)
                             : along.basis.taps / 2;
      (new (widened_ + axis) WidenedWindow)
          ->place(along.basis, {pass_.lattice.values.a, radius}, along,
                  boundaries::bring_near(position, along.length, along.boundary),
                  item.map->widths[axis], item.map->rounding[axis]);
    }
    reads_ = true;
  }

  const AdjointPass& pass_;
  /// A GPU sets aside the largest stack for each of its threads.
  union {
    Windows<Loop<Work>> plain_;
    WidenedWindow widened_[max_point_rank];
  };
  bool reads_ = false;
};

/// The same for a lean loop.
template <class Loop>
struct LeanWindows {
  GRIDLERP_HD LeanWindows(const AdjointPass& of, const Origin<Loop::rank>& item,
                          const Point<Loop>& point)
      : pass(of), windows(of, item, point) {}

  GRIDLERP_HD void splat(typename Loop::Work scaled,
                         const Cells<typename Loop::Work>& cells) const {
    splat_value(pass, windows, scaled, cells);
  }

  const AdjointPass& pass;
  Windows<Loop> windows;
};

template <class Loop>
using SplatWindows =
    std::conditional_t<Loop::is_general, AnyWindows<typename Loop::Work>, LeanWindows<Loop>>;

/// Whether a point plainly has no weight above 1, so that its values alone settle their exponents.
template <class Loop>
GRIDLERP_HD bool lies_inside(const AdjointPass& pass, const Origin<Loop::rank>& item,
                             const Point<Loop>& point) {
  bool is_inside = pass.lean_taps != 0;
  GRIDLERP_NO_UNROLL
  for (int axis = 0; axis < pass.rank && is_inside; ++axis) {
    const LatticeAxis& along = pass.lattice.axes[axis];
    const double position = coordinate_of<Loop>(pass, item, axis, point.place()) +
                            static_cast<double>(point.shift(pass, item, axis));
    const int rim = along.basis.taps / 2 - 1;
    is_inside = position >= rim && position <= static_cast<double>(along.length - 1 - rim);
  }
  return is_inside;
}

/// The exponent that a value's plane needs for it, with weights that have that `gain`.
template <class Work>
GRIDLERP_HD int exponent_for(const AdjointPass& pass, Work value, int gain) {
  return value == 0 || !sums::is_finite(value)
             ? 0
             : std::max(exponent_of(value), 1) + std::max(gain - pass.spare_bits, 0);
}

}  // namespace gridlerp::adjoint
