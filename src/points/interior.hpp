// What the quick point kernels of both back ends share.
#pragma once

#include "points/pass.hpp"

namespace gridlerp {

/// Calls `use<Rank, Taps>()` for two or four taps. Over three axes, only two have a quick way.
template <class Use>
void with_rank_and_taps(int rank, int taps, Use use) {
  const auto with_taps = [&]<int Rank>() {
    taps == 2 ? use.template operator()<Rank, 2>() : use.template operator()<Rank, 4>();
  };
  if (rank == 1) return with_taps.template operator()<1>();
  if (rank == 2) return with_taps.template operator()<2>();
  if (rank == 3) return with_taps.template operator()<3>();
  if (rank == 4) return use.template operator()<4, 2>();
  rank == 5 ? use.template operator()<5, 2>() : use.template operator()<6, 2>();
}

/// Returns `use(radius)`, with the radius as a `std::integral_constant`.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <int Least = 2, class Use>
GRIDLERP_HD auto with_radius(int radius, Use use) {
  if constexpr (Least < 8) {
    if (radius != Least) return with_radius<Least + 1>(radius, use);
  }
  return use(std::integral_constant<int, Least>());
}

/// `bases::All::visit` among the polynomials of `Taps` taps.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <int Taps, class Use>
GRIDLERP_HD void visit_polynomials(Basis basis, Use use) {
  bases::All::visit(basis, [&](auto record) {
    if constexpr (decltype(record)::is_polynomial && decltype(record)::taps == Taps) use(record);
  });
}

/// Makes the values of an `Interval` show in a quick sum.
template <class Work>
class NanWithin {
 public:
  GRIDLERP_HD explicit NanWithin(const Interval& values)
      : lowest_(static_cast<Work>(values.lowest)), highest_(static_cast<Work>(values.highest)) {}

  GRIDLERP_HD Work operator()(Work value) const {
    const Work unless_above = value <= highest_ ? static_cast<Work>(NAN) : value;
    return value >= lowest_ ? unless_above : value;
  }

 private:
  Work lowest_;
  Work highest_;
};

template <class Work, int Rank, int Taps>
GRIDLERP_HD bool weighs_all(const Work (&weights)[Rank][Taps]) {
  bool has_all = true;
  GRIDLERP_UNROLL
  for (int at = 0; at < Rank * Taps; ++at) has_all &= weights[at / Taps][at % Taps] != 0;
  return has_all;
}

/// What a point outside gives under `fill`: for a slope, NaN or 0.
inline double outside_value(const PointPass& pass) {
  const LatticeValues& values = pass.lattice.values;
  if (pass.has_slopes()) return values.fill_is_missing || std::isnan(values.fill) ? NAN : 0;
  return load_widened<double>(pass.out_type, reinterpret_cast<const char*>(&pass.fill.bits), false);
}

/// How a point is to be made. One axis can force the later ways on the others.
enum class Way { interior, fill, general };

/// What the quick kernels need of one axis.
struct InteriorAxis {
  /// Added to a position's whole part, it gives the window's first sample.
  int to_start;
  /// The last start of a window that is inside.
  int last_start;
  int length;
  int stride;
  Boundary boundary;
  /// A little more than `fill` lets a position lie outside.
  float slack;
  /// After which the samples repeat, or 0.
  int cycle;
  /// Whether what lies outside is samples or the fill value, and no sum of them.
  bool folds;
  bool pads_with_zero;
  /// See `points::Run`.
  std::int8_t order;

  InteriorAxis() = default;
  InteriorAxis(const PointPass& pass, int axis);

  GRIDLERP_HD bool holds(int start) const {
    return static_cast<unsigned>(start) <= static_cast<unsigned>(last_start);
  }

  /// Whether the position `index + rest` is the fill value, by more than any rounding.
  template <class Work>
  GRIDLERP_HD bool is_clearly_fill(int index, Work rest) const {
    return boundary == Boundary::fill && is_beyond(index, rest);
  }
  template <class Work>
  GRIDLERP_HD bool is_beyond(int index, Work rest) const {
    return index + (rest < 1 - slack ? 0 : 1) < 0 || index + (rest > slack ? 1 : 0) >= length;
  }

  /// For a window that is not inside: the outcomes of `points::window_at` that need no sum of
  /// samples, without its cost. `rest` is the position's fraction before any rounding. It leaves
  /// `start` inside whatever the way, unless the window `MayWrap` from the last sample to the
  /// first.
  template <bool MayWrap, class Work, int Taps>
  GRIDLERP_HD Way settle(Work rest, bool slope, int& start, Work (&weights)[Taps]) const {
    const int index = start - to_start;
    int first = start;
    start = first < 0 ? 0 : last_start;
    if (rest != rest) return Way::general;
    if (boundary == Boundary::fill) {
      if (is_clearly_fill(index, rest)) return Way::fill;
      if constexpr (Taps == 4) {
        if (index == (first < 0 ? 0 : length - 2)) return reflect(first < 0, weights);
      }
      if constexpr (Taps > 4) {
        if (!slope && index >= 0 && index < length - 1)
          return straddle(first - start, Work(1), weights);
      }
      const bool is_a_sample = Taps == 2 || weights[Taps / 2 - 1] == 1 || slack > 0.5F;
      if (!is_a_sample || slope || !is_at_end(index, rest)) return Way::general;
      return gather_on(first < 0 ? 0 : Taps - 1, Work(1), weights);
    }
    // A slope has rules of its own on a sample, and beside the fill value.
    const bool is_delicate = (Taps == 2 ? rest : weights[0]) == 0 || boundary == Boundary::pad;
    if (!folds || (slope && is_delicate)) return Way::general;
    const Work total = slope ? 0 : 1;
    if (cycle != 0) {
      if (index <= -points::farthest_index || index >= points::farthest_index) return Way::general;
      first = nearer(first);
      if (first < 0 || first >= cycle) first = (first % cycle + cycle) % cycle;
      if (holds(first) || (MayWrap && boundary == Boundary::periodic)) {
        start = first;
        return Way::interior;
      }
      if (boundary == Boundary::periodic) return Way::general;
      if (const int back = reflected(first); holds(back)) {
        start = back;
        return reverse(weights);
      }
      first -= first < length ? 0 : cycle;
      start = first < 0 ? 0 : last_start;
    } else if (is_clear(first)) {
      if (boundary == Boundary::pad) return Way::fill;
      return gather_on(first < 0 ? 0 : Taps - 1, total, weights);
    }
    return straddle(first - start, total, weights);
  }

  /// A window's start, up to a cycle nearer to the first one.
  GRIDLERP_HD int nearer(int start) const {
    return start + (start < 0 ? cycle : (start >= cycle ? -cycle : 0));
  }
  /// Where a window's samples start if it lies in a reflection, where they run backwards.
  GRIDLERP_HD int reflected(int start) const { return turn() - start - (length - 1 - last_start); }
  /// Whether a window lies wholly outside.
  GRIDLERP_HD bool is_clear(int start) const {
    return start <= last_start - length || start >= length;
  }

  /// For a boundary that reflects: a place and the sample that it shows sum to this.
  GRIDLERP_HD int turn() const { return cycle - (boundary == Boundary::symmetric ? 1 : 0); }

 private:
  /// Whether `fill` gives a position that has no window the end sample.
  template <class Work>
  GRIDLERP_HD bool is_at_end(int index, Work rest) const {
    const bool has_cells = slack > 0.5F;
    if (index == length - 1) return rest == 0 || (has_cells && rest < Work(0.5));
    return has_cells && index == -1 && rest > Work(0.5);
  }

  template <class Work, int Taps>
  GRIDLERP_HD static Way gather_on(int slot, Work total, Work (&weights)[Taps]) {
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps; ++tap) weights[tap] = tap == slot ? total : 0;
    return Way::interior;
  }

  template <class Work, int Taps>
  GRIDLERP_HD static Way reverse(Work (&weights)[Taps]) {
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps / 2; ++tap) {
      const Work early = weights[tap];
      weights[tap] = weights[Taps - 1 - tap];
      weights[Taps - 1 - tap] = early;
    }
    return Way::interior;
  }

  /// `boundaries::fold` in registers, for a window that lies `shift` from the end's own.
  template <class Work, int Taps>
  GRIDLERP_HD Way straddle(int shift, Work total, Work (&weights)[Taps]) const {
    constexpr unsigned fill_slot = 1U << Taps;
    const int gap = boundary == Boundary::symmetric ? 1 : 0;
    Work folded[Taps + 1] = {};
    unsigned used = 0;
    const auto add = [&](int slot, Work weight) {
      used |= weight == 0 ? 0 : 1U << slot;
      // An index that is not a constant puts the array in memory, which only many taps repay.
      if constexpr (Taps > 4) {
        folded[slot] += weight;
      } else {
        GRIDLERP_UNROLL
        for (int own = 0; own < Taps; ++own) folded[own] += own == slot ? weight : 0;
      }
    };
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      const int place = tap + shift;
      const int end = place < 0 ? 0 : Taps - 1;
      const int mirrored = 2 * end - place + (place < 0 ? -gap : gap);
      const bool is_inside = place >= 0 && place < Taps;
      if (Taps > 4 && boundary == Boundary::fill && !is_inside) {
        add(end, 2 * weights[tap]);
        add(mirrored, -weights[tap]);
      } else {
        const int beyond = boundary == Boundary::pad ? Taps : (cycle == 0 ? end : mirrored);
        add(is_inside ? place : beyond, weights[tap]);
      }
    }
    const bool is_spread = (used & (used - 1)) != 0;
    GRIDLERP_UNROLL
    for (int tap = 0; tap < Taps; ++tap)
      weights[tap] = !is_spread && used == 1U << tap ? total : folded[tap];
    if (used == fill_slot) return Way::fill;
    return used < fill_slot || pads_with_zero ? Way::interior : Way::general;
  }

  /// The outer tap goes through the end sample.
  template <class Work>
  GRIDLERP_HD static Way reflect(bool is_below, Work (&weights)[4]) {
    const Work a = weights[0];
    const Work b = weights[1];
    const Work c = weights[2];
    const Work d = weights[3];
    weights[0] = is_below ? kernels::fused(Work(2), a, b) : 0;
    weights[1] = is_below ? c - a : a;
    weights[2] = is_below ? d : b - d;
    weights[3] = is_below ? 0 : kernels::fused(Work(2), d, c);
    return Way::interior;
  }
};

}  // namespace gridlerp
