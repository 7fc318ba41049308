// The outputs of `label` that one thread can settle without a tally.
#pragma once

#include "axis/vote_pass.hpp"
#include "cuda/common/launch.cuh"

namespace gridlerp::cuda {

/// An output's window along the axis that its run moves on. One that is not plain has no weights.
struct alignas(16) RunStep {
  Index offset;
  float early;
  float late;

  __device__ static RunStep at(const VoteAxis& along, Index output) {
    const RunStep step{along.first[output] * along.stride, along.weight(output, 0),
                       along.weight(output, 1)};
    return along.is_inside(output) && step.early >= 0 && step.late >= 0 ? step : RunStep{};
  }
};

/// Walks along a run of cells, and takes the nearest sample's label wherever that has plainly more
/// than half of the weight.
template <class Bits, int Rank>
class MajorityRun {
 public:
  __device__ MajorityRun(const VotePass& pass, int moving, const votes::Spot<Rank>& spot)
      : pass_(pass), stride_(pass.axes[moving].stride), in_(pass.in + spot.at.in) {
#pragma unroll
    for (int other = 0; other < Rank - 1; ++other) {
      const bool is_later = other >= moving;
      const VoteAxis& axis = pass.axes[is_later ? other + 1 : other];
      const RunStep own =
          RunStep::at(axis, is_later ? spot.outputs[other + 1] : spot.outputs[other]);
      const bool is_late = own.late > own.early;
      in_ += own.offset + (is_late ? axis.stride : 0);
#pragma unroll
      for (int face = 0; face < 1 << other; ++face) {
        offsets_[face + (1 << other)] = offsets_[face] + (is_late ? -axis.stride : axis.stride);
        weights_[face + (1 << other)] = weights_[face] * fminf(own.early, own.late);
        weights_[face] *= fmaxf(own.early, own.late);
      }
    }
  }

  /// Returns a bit for each of the `count` outputs that it has not made.
  __device__ unsigned make(const RunStep* steps, int count, char* to, Index out_stride) const {
    // With missing samples, the nearest has to be among the majority even at a tie.
    const float enough = pass_.keys.has_voids ? 0.9F : 0.501F;
    Index loaded = steps[0].offset - stride_;
    Layer early;
    Layer late = layer_at(steps[0].offset);
    float across[2] = {};
    unsigned unmade = 0;
#pragma unroll 2
    for (int at = 0; at < count; ++at, to += out_stride) {
      const RunStep step = steps[at];
      if (step.offset != loaded || at == 0) {
        early = step.offset == loaded + stride_ ? late : layer_at(step.offset);
        late = layer_at(step.offset + stride_);
        loaded = step.offset;
        across[0] = early.label == late.label ? late.share : 0;
        across[1] = early.label == late.label ? early.share : 0;
      }
      const bool is_early = kernels::fused(step.early, early.share, step.late * across[0]) > enough;
      const bool is_late = kernels::fused(step.late, late.share, step.early * across[1]) > enough;
      store(to, static_cast<Bits>(is_early ? early.label : late.label));
      if (!(is_early | is_late)) unmade |= 1U << at;
    }
    return unmade;
  }

 private:
  using Word = votes::WordFor<Bits>;
  static constexpr int faces = 1 << (Rank - 1);

  /// The nearest corner on one side of a cell, and how much of that side has its bits.
  struct Layer {
    Word label = 0;
    float share = 0;
  };

  __device__ __forceinline__ Layer layer_at(Index offset) const {
    Word bits[faces];
#pragma unroll
    for (int face = 0; face < faces; ++face)
      bits[face] = __ldg(reinterpret_cast<const Bits*>(in_ + offset + offsets_[face]));
    Layer layer{bits[0], weights_[0]};
#pragma unroll
    for (int face = 1; face < faces; ++face)
      layer.share += bits[face] == bits[0] ? weights_[face] : 0;
    if (pass_.keys.order.infinity != 0 || pass_.keys.has_voids)
      layer.label = pass_.keys.label_of(pass_.keys.order.key_of(bits[0]));
    return layer;
  }

  const VotePass& pass_;
  Index stride_;
  const char* in_;
  /// From the nearest corner along the other axes to each, and their weights.
  Index offsets_[faces] = {};
  float weights_[faces] = {1};
};

/// Makes an output whose window has two labels that matter, unless it returns false.
template <class Bits, int Rank>
__device__ bool vote_between_two(const VotePass& pass, const votes::Spot<Rank>& spot) {
  using Word = votes::WordFor<Bits>;
  const char* corner = pass.in + spot.at.in;
  Index to_middle = 0;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const VoteAxis& along = pass.axes[axis];
    if (!along.is_inside(spot.outputs[axis])) return false;
    corner += along.first[spot.outputs[axis]] * along.stride;
    to_middle += along.taps / 2 * along.stride;
  }
  const auto key_at = [&](const char* at) {
    return pass.keys.order.key_of<Word>(__ldg(reinterpret_cast<const Bits*>(at)));
  };
  const Word first = key_at(corner + to_middle);
  Word second = first;
  int totals[3] = {};
  bool is_plain = true;
  constexpr int middle_axis = Rank < 2 ? 0 : Rank - 2;
  const VoteAxis& z = pass.axes[0];
  const VoteAxis& y = pass.axes[middle_axis];
  const VoteAxis& x = pass.axes[Rank - 1];
#pragma unroll 1
  for (int layer = 0; layer < (Rank == 3 ? z.taps : 1); ++layer) {
    const float of_layer = votes::few_whole * (Rank == 3 ? z.weight(spot.outputs[0], layer) : 1);
#pragma unroll 1
    for (int row = 0; row < (Rank > 1 ? y.taps : 1); ++row) {
      const float of_row = of_layer * (Rank > 1 ? y.weight(spot.outputs[middle_axis], row) : 1);
      const char* at = corner + layer * z.stride + row * y.stride;
      const float* weight = x.weights + spot.outputs[Rank - 1] * x.output_step;
#pragma unroll 2
      for (int tap = 0; tap < x.taps; ++tap, at += x.stride, weight += x.tap_step) {
        const Word key = key_at(at);
        const float share = of_row * __ldg(weight);
        const int count = votes::count_of<int>(share);
        is_plain &= share >= 0 && !pass.keys.is_missing(key);
        if (second == first && count != 0) second = key;
        totals[0] += key == first ? count : 0;
        totals[1] += key != first && key == second ? count : 0;
        totals[2] += count;
      }
    }
  }
  const int least = votes::least_to_tie(max(totals[0], totals[1]));
  if (!is_plain || totals[2] - totals[0] - totals[1] >= least) return false;
  const Word winner = totals[1] < least ? first : (totals[0] < least ? second : min(first, second));
  votes::write_label<Bits>(pass, pass.nodata, pass.fill, pass.keys.order.bits_of(winner),
                           pass.out + spot.at.out);
  return true;
}

/// Makes any one output that needs no tally, unless it returns false.
template <class Bits, int Rank>
__device__ bool vote_alone(const VotePass& pass, const votes::Spot<Rank>& spot) {
  if (!pass.has_cells) return vote_between_two<Bits>(pass, spot);
  return votes::CellRun<Bits, Rank>(pass, 0, spot)
             .make(spot.outputs[0], 0, {}, pass.out + spot.at.out, 1) == 0;
}

}  // namespace gridlerp::cuda
