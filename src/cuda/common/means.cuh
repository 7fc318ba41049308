// A warp redoes a list of outputs that read missing samples, or that may have come out as marks.
#pragma once

#include "axis/repair_output.hpp"
#include "cuda/common/launch.cuh"

namespace gridlerp::cuda {

/// Which of `count` taps from sample `first` on is the nearest to `output`; `count` if none is.
__device__ __forceinline__ int nearest_tap(const RepairAxis& axis, Index output, Index first,
                                           int count) {
  const Index pick = axis.nearest[output];
  if (pick == AxisTable::no_pick) return count;
  return static_cast<int>(min(boundaries::wrap(pick - first, axis.length), Index{count}));
}

/// `ValidMean` takes its taps one by one and carries each rounding along. Plain sums in any order
/// come within a known distance of it, which a type of 32 bits or fewer hardly ever shows. So a few
/// lanes share the taps of an output, and leave it to the exact way only if it is in doubt.
template <int Rank>
class QuickMean {
 public:
  __device__ __forceinline__ QuickMean(const RepairView& view, const OutputPlace<Rank>& place)
      : view_(view), in_(place.in), out_(place.out) {
#pragma unroll
    for (int number = 0; number < Rank; ++number) {
      const RepairAxis& axis = view.axes[number];
      const Index output = place.along[number];
      const double* const weights = axis.fallback.weights + output;
      int skipped = axis.fallback.count;
      int count = 0;
#pragma unroll 4
      for (int tap = 0; tap < axis.fallback.count; ++tap) {
        const double weight = __ldg(weights + tap * axis.fallback.tap_step);
        is_usual_ = is_usual_ && weight >= 0;
        if (weight == 0) continue;
        skipped = min(skipped, tap);
        count = tap + 1 - skipped;
      }
      const Index first = boundaries::wrap(axis.fallback.first[output] + skipped, axis.length);
      const int nearest = axis.nearest == nullptr ? -1 : nearest_tap(axis, output, first, count);
      windows_[number] = {weights + skipped * axis.fallback.tap_step, count,
                          static_cast<int>(min(axis.length - first, Index{count})), nearest};
      in_ += first * axis.in_stride;
      const bool reads_fill = axis.fallback.fill_weight(output) != 0;
      is_usual_ = is_usual_ && count <= min(axis.length, Index{most_taps}) &&
                  (!reads_fill || view.nodata.fill_is_missing);
      if (reads_fill) flags_ = is_broken;
    }
  }

  /// As lane `part` of `parts` neighbours, with the whole warp. Returns whether it is settled.
  __device__ __forceinline__ bool run(int part, int parts, bool is_wanted) {
    if (is_usual_ && is_wanted)
      visit_real(view_.in_type, [&]<class In>(In /*in*/) { add_taps<In>(part, parts); });
    for (int step = parts / 2; step > 0; step /= 2) {
      sums_ = {sums_.weighted + __shfl_xor_sync(~0U, sums_.weighted, step),
               sums_.sizes + __shfl_xor_sync(~0U, sums_.sizes, step),
               sums_.weights + __shfl_xor_sync(~0U, sums_.weights, step)};
      flags_ |= __shfl_xor_sync(~0U, flags_, step);
    }
    if (!is_usual_ || !is_wanted) return false;
    // No term is rounded more often than this, here and in `ValidMean` together.
    const double slack = (lines() + windows_[Rank - 1].count + 32) * 0x1p-51;
    const double least = (flags_ & is_broken) != 0 ? view_.least_weight : 0;
    if ((flags_ & is_vouched) == 0 || sums_.weights * (1 + slack) < least) {
      if (part == 0) store_fill(view_.out_type, view_.nodata.result.real, out_);
      return true;
    }
    const double scale = 1 / sums_.weights;
    const double lowest = (sums_.weighted - slack * sums_.sizes) * scale;
    const double highest = (sums_.weighted + slack * sums_.sizes) * scale;
    const Interval& marks = view_.collisions.sums;
    if (sums_.weights * (1 - slack) < least || !(sums_.sizes < 1e300) ||
        !(highest < marks.lowest || lowest > marks.highest))
      return false;
    return visit_real(view_.out_type, [&]<class Out>(Out /*out*/) {
      const auto bits = same_bits<BitsOf<Out>>(narrow<Out>(lowest, view_.fill));
      if (bits != same_bits<BitsOf<Out>>(narrow<Out>(highest, view_.fill))) return false;
      if (part == 0) store(out_, bits);
      return true;
    });
  }

 private:
  /// Along an axis, which keeps the count of lines within an int.
  static constexpr int most_taps = Rank == 3 ? 1 << 15 : 1 << 30;
  static constexpr unsigned is_broken = 1;
  static constexpr unsigned is_vouched = 2;

  /// From its first tap of any weight to its last.
  struct Window {
    const double* weights;
    int count;
    /// The taps before it wraps, and the one that can vouch for the output, or -1 if all can.
    int unwrapped;
    int nearest;
  };

  struct Sums {
    double weighted = 0;
    double sizes = 0;
    double weights = 0;
  };

  struct Tap {
    Index offset;
    double weight;
    bool vouches;
  };

  __device__ __forceinline__ int lines() const {
    return (Rank > 1 ? windows_[0].count : 1) * (Rank > 2 ? windows_[Rank - 2].count : 1);
  }

  __device__ __forceinline__ Tap tap_of(int number, int tap) const {
    const RepairAxis& axis = view_.axes[number];
    const Window& window = windows_[number];
    return {(tap - (tap < window.unwrapped ? 0 : axis.length)) * axis.in_stride,
            __ldg(window.weights + tap * axis.fallback.tap_step),
            window.nearest < 0 || tap == window.nearest};
  }

  template <class In>
  __device__ __forceinline__ void add_taps(int part, int parts) {
    const Marks::Test<In> mark(view_.nodata.in_samples);
#pragma unroll 1
    for (int line = Rank == 1 ? 0 : part; line < lines(); line += parts) {
      Tap outer{0, 1, true};
      if constexpr (Rank == 2) outer = tap_of(0, line);
      if constexpr (Rank == 3) {
        const Tap first = tap_of(0, line / windows_[1].count);
        const Tap second = tap_of(1, line % windows_[1].count);
        outer = {first.offset + second.offset, first.weight * second.weight,
                 first.vouches && second.vouches};
      }
      if (outer.weight == 0) continue;
      Sums own;
      bool broken = false;
      bool vouched = false;
      const RepairAxis& axis = view_.axes[Rank - 1];
      const Window& window = windows_[Rank - 1];
      const int step = Rank == 1 ? parts : 1;
      int at = Rank == 1 ? part : 0;
      const char* from = in_ + outer.offset + at * axis.in_stride;
      const double* weights = window.weights + at * axis.fallback.tap_step;
#pragma unroll 1
      for (int end = window.unwrapped; at < window.count; end = window.count) {
#pragma unroll 4
        for (; at < end; at += step) {
          const double weight = __ldg(weights);
          const In sample = same_bits<In>(__ldg(reinterpret_cast<const BitsOf<In>*>(from)));
          weights += step * axis.fallback.tap_step;
          from += step * axis.in_stride;
          const bool is_valid = !mark.matches(sample);
          broken |= !is_valid && weight != 0;
          vouched |= is_valid && at == window.nearest && weight != 0;
          const double value = widen<double>(sample);
          if (is_valid)
            own = {fma(weight, value, own.weighted), fma(weight, fabs(value), own.sizes),
                   own.weights + weight};
        }
        from -= axis.length * axis.in_stride;
      }
      vouched |= window.nearest < 0 && own.weights > 0;
      sums_ = {fma(outer.weight, own.weighted, sums_.weighted),
               fma(outer.weight, own.sizes, sums_.sizes),
               fma(outer.weight, own.weights, sums_.weights)};
      flags_ |= (broken ? is_broken : 0) | (vouched && outer.vouches ? is_vouched : 0);
    }
  }

  const RepairView& view_;
  /// The first tap.
  const char* in_;
  char* out_;
  Window windows_[Rank];
  bool is_usual_ = true;
  Sums sums_;
  unsigned flags_ = 0;
};

/// A warp offers the entries of `list` to `settle(entry, is_wanted, part, parts)`, with several
/// lanes for each of the last few if it `Shares` them. It then calls `redo(entry)` for those that
/// are left, in a loop of its own so that the usual ones do not pay for its registers.
template <bool Shares, class Settle, class Redo>
__device__ __forceinline__ void mend_listed(std::uint16_t* list, int count, Settle settle,
                                            Redo redo) {
  const int lane = threadIdx.x % warp;
  int left = 0;
#pragma unroll 1
  for (int first = 0; first < count;) {
    const int shift = Shares ? max(__clz(count - first - 1) - 27, 0) : 0;
    const int at = first + (lane >> shift);
    const int part = lane & ((1 << shift) - 1);
    const std::uint16_t entry = list[min(at, count - 1)];
    __syncwarp();
    const bool is_left = !settle(entry, at < count, part, 1 << shift) && at < count && part == 0;
    const unsigned kept = __ballot_sync(~0U, is_left);
    if (is_left) list[left + __popc(kept & ((1U << lane) - 1))] = entry;
    left += __popc(kept);
    first += warp >> shift;
  }
  __syncwarp();
#pragma unroll 1
  for (int at = lane; at < left; at += warp) redo(list[at]);
}

}  // namespace gridlerp::cuda
