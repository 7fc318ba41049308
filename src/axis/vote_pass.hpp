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
  /// The places at which a window can start without wrapping.
  votes::Key starts;

  GRIDLERP_HD float weight(Index output, int tap) const {
    return weights[output * output_step + tap * tap_step];
  }
  GRIDLERP_HD float fill_weight(Index output) const {
    return fill_weights == nullptr ? 0 : fill_weights[output];
  }
  /// Whether a window neither wraps nor weighs the fill value.
  GRIDLERP_HD bool is_inside(Index output) const {
    return static_cast<votes::Key>(first[output]) < starts && fill_weight(output) == 0;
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

template <int Rank>
GRIDLERP_HD Box<Rank> box_of(const VotePass& pass, const Spot<Rank>& spot) {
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
  return box;
}

/// Writes any output.
template <class Bits, int Rank, class Tally>
void write_any(const VotePass& pass, const Spot<Rank>& spot, Tally& tally) {
  const Samples<Bits> samples{pass, pass.nodata, pass.keys, pass.fill, pass.in + spot.at.in};
  samples.write(box_of(pass, spot).elect(samples, tally, pass.least), pass.out + spot.at.out);
}

/// Shares out the outputs as runs along one side. Neighbouring runs lie side by side.
struct Runs {
  static constexpr int longest = 30;

  /// Its runs are `length` outputs, `step` apart, and start `lead` apart.
  int side = 0;
  int length = 1;
  Index step = 1;
  Index lead = 1;
  /// The bytes from one output of a run to the next.
  Dim apart;
  /// Within that side, along it, and in all.
  Index side_by_side = 1;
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

/// The cells of a run. They move along one axis at most, and lie still along the others.
template <class Bits, int Rank>
class CellRun {
 public:
  GRIDLERP_HD CellRun(const VotePass& pass, int moving, const Spot<Rank>& spot)
      : pass_(pass), along_(pass.axes[moving]), in_(pass.in + spot.at.in) {
    GRIDLERP_ALWAYS_UNROLL
    for (int face = 0; face < faces; ++face) {
      before_[face] = few_whole;
      after_[face] = 1;
    }
    GRIDLERP_ALWAYS_UNROLL
    for (int other = 0; other < Rank - 1; ++other) {
      const bool is_later = other >= moving;
      const VoteAxis& axis = pass.axes[is_later ? other + 1 : other];
      const Index output = is_later ? spot.outputs[other + 1] : spot.outputs[other];
      const float weights[] = {axis.weight(output, 0), axis.weight(output, 1)};
      is_plain_ &= axis.is_inside(output) & (weights[0] >= 0) & (weights[1] >= 0);
      in_ += axis.first[output] * axis.stride;
      strides_[other] = axis.stride;
      // The first two weights of a product may change places, but not the third.
      GRIDLERP_ALWAYS_UNROLL
      for (int face = 0; face < faces; ++face) {
        const float weight = weights[face >> other & 1];
        before_[face] *= is_later && other == 1 ? 1 : weight;
        after_[face] *= is_later && other == 1 ? weight : 1;
      }
    }
  }

  /// Makes `count` outputs from `output` on, and returns a bit for each that it has not made.
  GRIDLERP_HD unsigned make(Index output, Index step, const Dim& apart, char* to, int count) {
    unsigned unmade = (1U << count) - 1;
    if (!is_plain_) return unmade;
    const char* loaded = nullptr;
    GRIDLERP_NO_UNROLL
    for (unsigned bit = 1; bit <= unmade;
         bit *= 2, output += step, in_ += apart.in_stride, to += apart.out_stride) {
      if (!along_.is_inside(output)) continue;
      if (const char* const corner = in_ + along_.first[output] * along_.stride; corner != loaded)
        load_cell(loaded = corner);
      if (is_mixed_ && !vote(output)) continue;
      write_label<Bits>(pass_, pass_.nodata, pass_.fill, label_, to);
      unmade ^= bit;
    }
    return unmade;
  }

 private:
  using Word = WordFor<Bits>;
  static constexpr int faces = 1 << (Rank - 1);

  GRIDLERP_HD void load_cell(const char* corner) {
    Word differs = 0;
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < 2 * faces; ++tap) {
      const char* from = tap < faces ? corner : corner + along_.stride;
      GRIDLERP_ALWAYS_UNROLL
      for (int other = 0; other < Rank - 1; ++other)
        from += (tap >> other & 1) != 0 ? strides_[other] : 0;
      keys_[tap] = load<Bits>(from);
      differs |= keys_[tap] ^ keys_[0];
    }
    is_mixed_ = differs != 0;
    pass_.keys.convert(keys_);
    label_ = pass_.keys.label_of(keys_[0]);
  }

  GRIDLERP_HD bool vote(Index output) {
    const float weights[] = {along_.weight(output, 0), along_.weight(output, 1)};
    int counts[2 * faces];
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < 2 * faces; ++tap) {
      const float share = before_[tap % faces] * weights[tap / faces];
      counts[tap] = count_of<int>(Rank == 3 ? share * after_[tap % faces] : share);
    }
    return (weights[0] >= 0) & (weights[1] >= 0) & elect_in_cell(pass_.keys, keys_, counts, label_);
  }

  const VotePass& pass_;
  const VoteAxis& along_;
  const char* in_;
  bool is_plain_ = true;
  Index strides_[Rank] = {};
  /// For each corner along the other axes: its factors on either side of the moving axis's weight.
  float before_[faces];
  float after_[faces];
  Word keys_[2 * faces] = {};
  bool is_mixed_ = false;
  Word label_ = 0;
};

/// Whether a window of any size is plainly of one label, whose `bits` it then gives.
template <class Bits, int Rank>
GRIDLERP_HD bool has_one_label(const VotePass& pass, const Spot<Rank>& spot, Bits& bits) {
  const char* corner = pass.in + spot.at.in;
  GRIDLERP_ALWAYS_UNROLL
  for (int axis = 0; axis < Rank; ++axis) {
    const VoteAxis& along = pass.axes[axis];
    if (!along.is_inside(spot.outputs[axis])) return false;
    corner += along.first[spot.outputs[axis]] * along.stride;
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
    const VotePass::Side& side = pass.sides[runs.side];
    if (pass.has_cells) {
      const int moving = side.axis < 0 ? 0 : side.axis;
      const Index output =
          moving == 0 ? spot.outputs[0] : spot.outputs[moving == 1 ? 1 % Rank : Rank - 1];
      return CellRun<Bits, Rank>(pass, moving, spot)
          .make(output, side.axis < 0 ? 0 : runs.step, runs.apart, pass.out + spot.at.out, count);
    }
    GRIDLERP_NO_UNROLL
    for (int at = 0; at < count; ++at, spot.move(side, runs.step)) {
      Bits bits = 0;
      if (!has_one_label(pass, spot, bits)) continue;
      const auto label = pass.keys.label_of(pass.keys.order.key_of<WordFor<Bits>>(bits));
      write_label<Bits>(pass, pass.nodata, pass.fill, label, pass.out + spot.at.out);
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
