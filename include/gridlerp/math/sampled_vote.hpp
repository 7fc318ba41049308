// `label` for the public sampler.
#pragma once

#include "gridlerp/math/vote.hpp"

namespace gridlerp::votes {

/// What a sampler gives for labels of `T`: its usual `Work`, unless a double would round them.
template <class T, class Work>
struct LabelFor {
  using Type = Work;
};
template <>
struct LabelFor<long, double> {
  using Type = long;
};
template <>
struct LabelFor<unsigned long, double> {
  using Type = unsigned long;
};
template <>
struct LabelFor<long long, double> {
  using Type = long long;
};
template <>
struct LabelFor<unsigned long long, double> {
  using Type = unsigned long long;
};

/// Samples of `T` as a `Ballot`'s source. Their keys are those of a `Label`, which holds them all.
template <class T, class Label>
struct TypedSamples {
  const LatticeValues& values;

  GRIDLERP_HD static Key bits_of(Label label) {
    Key bits = 0;
    memcpy(&bits, &label, sizeof label);
    return bits;
  }
  GRIDLERP_HD static Label label_of(Key key) {
    const Key bits = order().bits_of(key);
    Label label = 0;
    memcpy(&label, &bits, sizeof label);
    return label;
  }
  /// In an integer, NaN is 0, and the highest may have been rounded up.
  GRIDLERP_HD static Label held(double value) {
    if constexpr (order().infinity == 0) {
      const Label highest = label_of(~Key{0});
      if (!(value < static_cast<double>(highest))) return value == value ? highest : 0;
    }
    return static_cast<Label>(value);
  }

  GRIDLERP_HD static constexpr Order order() { return Order::of(Label()); }
  GRIDLERP_HD Key bits(Index offset) const {
    const char* const first = static_cast<const char*>(values.samples);
    return bits_of(static_cast<Label>(*reinterpret_cast<const T*>(first + offset)));
  }
  GRIDLERP_HD bool is_missing(Key key) const {
    return values.has_nodata && values.missing_samples.may_hold(static_cast<double>(label_of(key)));
  }
  GRIDLERP_HD FillVote fill() const {
    return {values.fill_is_missing, true, order().key_of(bits_of(held(values.fill)))};
  }
  GRIDLERP_HD static bool fill_is_below(Key /*key*/) { return false; }
};

/// By value, so that only this rare path makes a thread copy the kernel's argument.
template <class T, class Label, int Rank, class Positions>
GRIDLERP_HD_COLD Label label_anywhere(Lattice<Rank> lattice, Positions positions) {
  const LatticeValues& values = lattice.values;
  const TypedSamples<T, Label> samples{values};
  const auto [outcome, key] =
      elect_at<Rank>(lattice.axes, Rank, positions.along, values.has_nodata, samples);
  if (outcome == Outcome::label) return samples.label_of(key);
  if (outcome == Outcome::no_value && samples.order().infinity != 0)
    return samples.held(not_a_number());
  return samples.held(outcome == Outcome::missing ? values.nodata : values.fill);
}

/// `positions.along` has one for each axis.
template <class T, class Label, int Rank, class Positions>
GRIDLERP_HD Label label_at(const Lattice<Rank>& lattice, Positions positions) {
  if constexpr (Rank <= 3) {
    float weights[Rank][2];
    Index first = 0;
    bool is_inside = !lattice.values.has_nodata;
    GRIDLERP_ALWAYS_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const Split<float> at = points::split<float>(positions.along[axis], false);
      bases::Linear::weigh<float>({}, at, false, weights[axis]);
      is_inside &= at.index >= 0 && at.index + 1 < lattice.axes[axis].length &&
                   at.index < points::farthest_index;
      first += (is_inside ? at.index : 0) * lattice.axes[axis].stride;
    }
    if (is_inside) {
      const TypedSamples<T, Label> samples{lattice.values};
      Key keys[1 << Rank];
      int counts[1 << Rank];
      bool differ = false;
      GRIDLERP_ALWAYS_UNROLL
      for (int corner = 0; corner < 1 << Rank; ++corner) {
        Index offset = first;
        GRIDLERP_ALWAYS_UNROLL
        for (int axis = 0; axis < Rank; ++axis)
          offset += (corner >> (Rank - 1 - axis) & 1) * lattice.axes[axis].stride;
        keys[corner] = samples.order().key_of(samples.bits(offset));
        differ |= keys[corner] != keys[0];
      }
      if (!differ) return samples.label_of(keys[0]);
      count_corners(weights, counts);
      return samples.label_of(elect_among(keys, counts));
    }
  }
  return label_anywhere<T, Label>(lattice, positions);
}

}  // namespace gridlerp::votes
