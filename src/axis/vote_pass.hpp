// `label` by tables. A vote cannot be taken an axis at a time, so one pass reads along them all.
#pragma once

#include <span>

#include "axis/filter.hpp"
#include "base/labels.hpp"

namespace gridlerp {

/// One axis's table, in the memory of either back end.
struct VoteAxis {
  const Index* first;
  const float* weights;
  const float* fill_weights;
  /// Each output's nearest sample. Null with no nodata, or if the axis shrinks.
  const Index* nearest;
  Index tap_step;
  int output_step;
  int taps;
  Index length;
  Index stride;

  GRIDLERP_HD float weight(Index output, int tap) const {
    return weights[output * output_step + tap * tap_step];
  }
  GRIDLERP_HD float fill_weight(Index output) const {
    return fill_weights == nullptr ? 0 : fill_weights[output];
  }
};

struct VotePass : Operands {
  /// An axis of the output. `Dim::in_stride` is zero along an addressed one.
  struct Side : Dim {
    /// Which of `axes` it is; -1 if it is carried.
    int axis = -1;
  };

  /// `numbers` has the array's axis for each filter.
  VotePass(const ConstView& from, const View& to, std::span<const Filter> filters,
           std::span<const int> numbers, const Options& options);

  Nodata nodata;
  votes::Keys keys;
  /// In the array's order, which is that in which a tap's weights are multiplied.
  VoteAxis axes[max_rank] = {};
  int rank = 0;
  /// Outermost first. There is at least one.
  Side sides[max_rank];
  int side_count = 0;
  /// In a window along all the axes, its votes, and those that valid samples need beside others.
  double taps = 1;
  float whole = 0;
  Index least = 0;
  /// Whether every window has two taps, and a nearest sample if that matters.
  bool has_cells = true;
  /// The input's bytes, counted from `in`.
  Range extent;

  Index outputs() const;
};

namespace votes {

/// One output of a pass with up to `Rank` axes.
template <int Rank>
struct Spot {
  Offsets at;
  Index outputs[Rank] = {};

  GRIDLERP_HD void move(const VotePass::Side& side, Index steps) {
    at = {at.in + steps * side.in_stride, at.out + steps * side.out_stride};
    GRIDLERP_ALWAYS_UNROLL
    for (int axis = 0; axis < Rank; ++axis) outputs[axis] += axis == side.axis ? steps : 0;
  }
};

/// Writes any output, unless the tally gives up.
template <class Bits, int Rank, class Tally>
GRIDLERP_HD void write_any(const VotePass& pass, const Spot<Rank>& spot, Tally& tally) {
  Box<Rank> box;
  box.rank = Rank < max_rank ? Rank : pass.rank;
  box.whole = pass.whole;
  for (int axis = 0; axis < box.rank; ++axis) {
    const VoteAxis& along = pass.axes[axis];
    const Index output = spot.outputs[axis];
    box.along[axis] = {along.weights + output * along.output_step,
                       along.tap_step,
                       along.taps,
                       along.fill_weight(output),
                       along.first[output],
                       along.length,
                       along.stride,
                       along.nearest == nullptr ? Line::any : along.nearest[output]};
  }
  const Samples<Bits> samples{pass, pass.nodata, pass.keys, pass.fill, pass.in + spot.at.in};
  const Verdict verdict = box.elect(samples, tally, pass.least);
  if (!tally.gave_up()) samples.write(verdict, pass.out + spot.at.out);
}

/// Shares out the outputs as runs along one side. Neighbouring runs lie side by side.
struct Runs {
  static constexpr int longest = 16;

  /// Its runs are `length` outputs, `step` apart, and start `lead` apart.
  int side = 0;
  int length = 1;
  Index step = 1;
  Index lead = 1;
  /// Along that side, and in all.
  Index along = 1;
  Index count = 1;

  /// As long as leaves `enough` of them.
  Runs(const VotePass& pass, Index enough);

  /// Finds the first output of run `number`, and returns how many it has.
  template <int Rank>
  GRIDLERP_HD int start(const VotePass& pass, Index number, Spot<Rank>& spot) const {
    Index first = 0;
    GRIDLERP_NO_UNROLL
    for (int at = pass.side_count - 1; at >= 0; --at) {
      const Index extent = at == side ? along : pass.sides[at].extent;
      const Index outer = at == 0 ? 0 : number / extent;
      const Index place = (number - outer * extent) * (at == side ? lead : 1);
      first = at == side ? place : first;
      spot.move(pass.sides[at], place);
      number = outer;
    }
    const Index left = pass.sides[side].extent - first;
    return left > (length - 1) * step ? length : static_cast<int>((left - 1) / step) + 1;
  }
};

/// Makes the outputs of a run whose windows are plain cells. Returns a bit for each of the others.
template <class Bits, int Rank>
GRIDLERP_HD unsigned make_cells(const VotePass& pass, const Runs& runs, Spot<Rank> spot,
                                int count) {
  using Word = WordFor<Bits>;
  const VotePass::Side& side = pass.sides[runs.side];
  Index firsts[Rank];
  Index steps[Rank];
  float weights[Rank][2];
  bool is_plain[Rank];
  const auto place = [&](int axis) {
    const VoteAxis& along = pass.axes[axis];
    const Index output = spot.outputs[axis];
    const Index first = boundaries::wrap(along.first[output], along.length);
    firsts[axis] = first * along.stride;
    steps[axis] = first + 1 == along.length ? -firsts[axis] : along.stride;
    weights[axis][0] = along.weight(output, 0);
    weights[axis][1] = along.weight(output, 1);
    is_plain[axis] =
        (along.fill_weight(output) == 0) & (weights[axis][0] >= 0) & (weights[axis][1] >= 0);
  };
  GRIDLERP_ALWAYS_UNROLL
  for (int axis = 0; axis < Rank; ++axis) place(axis);
  Word bits[1 << Rank] = {};
  const char* loaded = nullptr;
  Word differs = 0;
  unsigned unmade = 0;
  for (int number = 0;;) {
    const char* corner = pass.in + spot.at.in;
    bool is_sure = true;
    GRIDLERP_ALWAYS_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      corner += firsts[axis];
      is_sure &= is_plain[axis];
    }
    if (corner != loaded) {
      loaded = corner;
      differs = 0;
      GRIDLERP_ALWAYS_UNROLL
      for (int tap = 0; tap < 1 << Rank; ++tap) {
        const char* from = corner;
        GRIDLERP_ALWAYS_UNROLL
        for (int axis = 0; axis < Rank; ++axis)
          from += (tap >> (Rank - 1 - axis) & 1) != 0 ? steps[axis] : 0;
        bits[tap] = load<Bits>(from);
        differs |= bits[tap] ^ bits[0];
      }
    }
    Word winner = pass.keys.order.key_of(bits[0]);
    if (differs != 0 && is_sure) is_sure = elect_in_cell(pass.keys, bits, weights, winner);
    if (is_sure) {
      write_key<Bits>(pass, pass.nodata, pass.keys, pass.fill, winner, pass.out + spot.at.out);
    } else {
      unmade |= 1U << number;
    }
    if (++number == count) return unmade;
    spot.move(side, runs.step);
    GRIDLERP_ALWAYS_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      if (axis == side.axis) place(axis);
    }
  }
}

/// Whether a window of any size is plainly of one label, whose `bits` it then gives.
template <class Bits, int Rank>
GRIDLERP_HD bool has_one_label(const VotePass& pass, const Spot<Rank>& spot, Bits& bits) {
  const char* corner = pass.in + spot.at.in;
  GRIDLERP_ALWAYS_UNROLL
  for (int axis = 0; axis < Rank; ++axis) {
    const VoteAxis& along = pass.axes[axis];
    const Index first = along.first[spot.outputs[axis]];
    if (first < 0 || first + along.taps > along.length ||
        along.fill_weight(spot.outputs[axis]) != 0)
      return false;
    corner += first * along.stride;
  }
  bits = load<Bits>(corner);
  const VoteAxis& z = pass.axes[0];
  const VoteAxis& y = pass.axes[Rank < 2 ? 0 : Rank - 2];
  const VoteAxis& x = pass.axes[Rank - 1];
  WordFor<Bits> differs = 0;
  GRIDLERP_NO_UNROLL
  for (int layer = 0; layer < (Rank == 3 ? z.taps : 1) && differs == 0; ++layer) {
    const char* row = corner + layer * z.stride;
    GRIDLERP_NO_UNROLL
    for (int left = Rank > 1 ? y.taps : 1; left > 0; --left, row += y.stride) {
      for (int tap = 0; tap < x.taps; ++tap) differs |= load<Bits>(row + tap * x.stride) ^ bits;
    }
  }
  return differs == 0;
}

/// Makes the outputs of run `number` that are quick to make. Returns a bit for each of the others.
template <class Bits, int Rank>
GRIDLERP_HD unsigned make_run(const VotePass& pass, const Runs& runs, Index number) {
  Spot<Rank> spot;
  const int count = runs.start(pass, number, spot);
  unsigned unmade = (1U << count) - 1;
  if constexpr (Rank <= 3) {
    if (pass.byte_swapped) return unmade;
    if (pass.has_cells) return make_cells<Bits>(pass, runs, spot, count);
    GRIDLERP_NO_UNROLL
    for (int at = 0; at < count; ++at, spot.move(pass.sides[runs.side], runs.step)) {
      Bits bits = 0;
      if (!has_one_label(pass, spot, bits)) continue;
      write_key<Bits>(pass, pass.nodata, pass.keys, pass.fill,
                      pass.keys.order.key_of<WordFor<Bits>>(bits), pass.out + spot.at.out);
      unmade &= ~(1U << at);
    }
  }
  return unmade;
}

/// Calls `use` with the least rank that serves `pass`.
template <class Use>
decltype(auto) with_rank(const VotePass& pass, Use use) {
  if (pass.rank == 1) return use(std::integral_constant<int, 1>());
  if (pass.rank == 2) return use(std::integral_constant<int, 2>());
  if (pass.rank == 3) return use(std::integral_constant<int, 3>());
  return use(std::integral_constant<int, max_rank>());
}

}  // namespace votes
}  // namespace gridlerp
