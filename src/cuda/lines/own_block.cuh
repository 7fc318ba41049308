// Reads lines at their own maps, or at points among their own nodes, by weighted sums. A block's
// threads work out each window where they use it.
#pragma once

#include "cuda/lines/own_edges.cuh"

namespace gridlerp::cuda::own {

/// A thread makes `Together` outputs at once.
template <class Work, class Key, int Fewest, int Most, int Together>
class Block : public CarefulTile<Work, Key, Fewest, Most> {
  using Base = CarefulTile<Work, Key, Fewest, Most>;

 public:
  using Base::Base;

  __device__ __forceinline__ void run() {
    if (groups_ <= 0) return;
    describe_groups();
    __syncthreads();
    if (!tiles_.is_whole && tiles_.capacity != 0) {
      find_stretch([&](const lines::LineOffsets& line, Index output) {
        return lines::settled(lines::place_of<Work, Key>(pass_, line, output).spot, pass_.rule,
                              pass_.rule.boundary);
      });
    }
    if (staged_ != 0) stage();
    const std::uint64_t hard = make_outputs();
    if (tiles_.padding != 0) pad();
    for_each_hard(hard,
                  [&](int number, int output, int owner) { make_hard(number, output, owner); });
  }

 private:
  using Base::pass_, Base::tiles_, Base::thread_, Base::groups_, Base::members_, Base::outputs_,
      Base::begin_, Base::staged_, Base::has_nodes, Base::group_at, Base::value_at,
      Base::member_step, Base::describe_groups, Base::find_stretch, Base::stage,
      Base::interior_spot, Base::reach, Base::place, Base::lowest_, Base::highest_, Base::store_all,
      Base::pad, Base::for_each_hard, Base::start_of, Base::make_hard;
  using typename Base::Node;
  using typename Base::Spot;

  static constexpr int most_hard_lanes = 4;

  /// Returns a bit for each that needs more care. The usual output takes no branch of its own.
  template <class Weigher, int Count>
  __device__ __forceinline__ unsigned make_batch(int number, int output, bool are_usual,
                                                 Spot (&spots)[Count]) const {
    constexpr int taps = Weigher::taps;
    const Group<Node>& group = group_at(number);
    const Rows& rows = tiles_.samples;
    // A bit for each that is left, and two for those that are the fill value and NaN.
    unsigned marks = 0;
    if (!are_usual) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        Spot& spot = spots[k];
        if (lines::lies_within(spot, begin_, begin_ + staged_, taps / 2,
                               taps > 16 && !spot.is_on_sample() ? 1 : 0))
          continue;
        marks |= (spot.cell == Spot::fill ? 1U << Count
                                          : (spot.cell == Spot::none ? 1U << 2 * Count : 1U))
                 << k;
        spot = {begin_};
      }
    }
    int member = tiles_.member_lanes.of(thread_);
    Work weights[Count][taps];
    unsigned firsts[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if constexpr (taps == 2) {
        weights[k][0] = spots[k].remainder;
        weights[k][1] = spots[k].fraction;
      } else if (!lines::weigh_inside<Weigher>(pass_.rule, spots[k].fraction, spots[k].remainder,
                                               weights[k])) {
        marks |= 1U << k;
      }
      firsts[k] = start_of(spots[k].cell, taps, number, member);
    }
    if (taps == 2 && pass_.rule.pairs &&
        (has_nodes || !are_usual || pass_.placing.keys != lines::Keys::single)) {
#pragma unroll
      for (Work* pair : weights)
        lines::weighers::Straight::weigh(pass_.rule, pair[1], pair[0], pair);
    }
    char* to = group.out + output * pass_.results.stride;
    if (member != 0) to += member * member_step().out;
#pragma unroll 1
    for (unsigned row = 0; member < members_; member += tiles_.member_lanes.count,
                  row += tiles_.member_lanes.count * rows.row_step, to += tiles_.member_jump) {
      const auto sample = [&](int k, int tap) {
        return value_at(firsts[k] + row + tap * rows.step);
      };
      Work sums[Count];
      bool are_numbers = true;
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        sums[k] = 0;
#pragma unroll
        for (int tap = 0; tap < taps; ++tap)
          sums[k] = add_finite_tap(sums[k], weights[k][tap], sample(k, tap));
        sums[k] += Work(0);
        are_numbers &= sums[k] == sums[k];
      }
      if (!are_numbers || !are_usual || tiles_.looks_again) {
        const lines::Ending<Work> ending(pass_);
#pragma unroll
        for (int k = 0; k < Count; ++k) {
          Work& sum = sums[k];
          if ((marks >> k & (1U << Count | 1U << 2 * Count)) != 0) {
            sum = ending.constant((marks >> (k + Count) & 1U) != 0 ? Spot::fill : Spot::none);
            continue;
          }
          const Work left = sample(k, taps / 2 - 1);
          const bool is_on_sample = weights[k][taps / 2] == 0 && weights[k][taps / 2 - 1] == 1 &&
                                    weights[k][taps > 2 ? 0 : 1] == 0;
          bool is_usual = true;
          if (is_on_sample) sum = pass_.moves_bits ? left : left + Work(0);
          if (has_nodes && sizeof(Work) == sizeof(double) && pass_.task == lines::Task::locate) {
            sum = spots[k].cell + spots[k].fraction;
          } else if (sum == sum) {
            is_usual =
                !ending.collides(sum) && !(taps == 2 && pass_.moves_bits && ending.is_lossy(sum));
            if (taps > 16 && pass_.nodata.is_given && !is_on_sample)
              is_usual &= !isnan(sample(k, -1) + sample(k, taps));
          } else {
            // Within a void, the two samples about the spot settle it.
            is_usual =
                left != left && (is_on_sample || isnan(sample(k, taps / 2))) &&
                !(taps == 2 && pass_.moves_bits && !pass_.nodata.is_given && ending.is_lossy(sum));
            if (pass_.nodata.is_given) sum = ending.missing;
          }
          if (!is_usual) marks |= 1U << k;
        }
      }
      store_all(group, to, output, outputs_ - output, sums);
    }
    return marks & ((1U << Count) - 1);
  }

  /// The same for a dense tile, whose outputs all exist. Where many of a warp's are not interior or
  /// are no plain numbers, it makes none and returns false.
  template <class Weigher>
  __device__ __forceinline__ bool make_dense_batch(int number, int output, const char* at,
                                                   unsigned& hard) const {
    constexpr int taps = Weigher::taps;
    // Each output's `is_usual(k)` is looked at only if all together fail.
    const auto set_aside = [&](auto is_usual, auto leave) {
      bool are_usual = true;
#pragma unroll
      for (int k = 0; k < Together; ++k) are_usual &= is_usual(k);
      const unsigned others = __ballot_sync(__activemask(), !are_usual);
      if (others == 0) [[likely]]
        return true;
#pragma unroll
      for (int k = 0; k < Together; ++k) {
        if (is_usual(k)) continue;
        hard |= 1U << k;
        leave(k);
      }
      return __popc(others) <= most_hard_lanes;
    };
    float positions[Together];
    Spot spots[Together];
#pragma unroll
    for (int k = 0; k < Together; ++k, at += tiles_.point_jump) {
      positions[k] = __ldg(reinterpret_cast<const float*>(at));
      spots[k] = interior_spot(positions[k]);
    }
    if (!set_aside([&](int k) { return (positions[k] >= lowest_) & (positions[k] < highest_); },
                   [&](int k) { spots[k].cell = begin_; }))
      return false;
    const int step = tiles_.samples.step;
    const char* const row = this->shared_ + static_cast<int>(start_of(0, taps, number, 0));
    const auto lowest_mark = static_cast<float>(pass_.colliding.lowest);
    const auto highest_mark = static_cast<float>(pass_.colliding.highest);
    float sums[Together] = {};
    bool are_balanced[Together];
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      const Spot& spot = spots[k];
      float weights[taps] = {spot.remainder, spot.fraction};
      are_balanced[k] = taps == 2 || lines::weigh_inside<Weigher>(pass_.rule, spot.fraction,
                                                                  spot.remainder, weights);
      const char* const first = row + spot.cell * step;
#pragma unroll
      for (int tap = 0; tap < taps; ++tap)
        sums[k] = add_finite_tap(sums[k], weights[tap],
                                 *reinterpret_cast<const float*>(first + tap * step));
      sums[k] += 0.0F;
    }
    const auto is_plain = [&](int k) {
      return are_balanced[k] & ((sums[k] < lowest_mark) | (sums[k] > highest_mark));
    };
    if (!set_aside(is_plain, [](int /*k*/) {})) return false;
    const Group<Node>& group = group_at(number);
    store_all(group, group.out + output * pass_.results.stride, output, 0, sums, true);
    return true;
  }

  /// One output of a spline of another order than 3, whose weights are too many to keep. Returns
  /// false unless all that it looks at is staged.
  template <class Weigher>
  __device__ __forceinline__ bool make_streamed(int number, int output, const Spot& spot) const {
    constexpr int taps = Weigher::taps;
    const int far = lines::widening_of(pass_);
    const bool reads = spot.reads();
    if (reads ? !lines::lies_within(spot, begin_, begin_ + staged_, taps / 2, far)
              : spot.cell == Spot::hard)
      return false;
    const Group<Node>& group = group_at(number);
    const lines::Ending<Work> ending(pass_);
    const lines::BoxRim<Work> rim(pass_.rule.basis.order);
    bool is_usual = true;
#pragma unroll 1
    for (int member = tiles_.member_lanes.of(thread_); member < members_;
         member += tiles_.member_lanes.count) {
      Work sums[1] = {ending.constant(spot.cell)};
      if (reads) {
        const unsigned first = start_of(spot.cell, taps, number, member);
        const auto sample = [&](int tap) { return value_at(first + tap * tiles_.samples.step); };
        Work sum = 0;
        Work total = 0;
        bool is_spoiled = false;
        // Or the compiler would keep the weights for the next member.
        Work fraction = spot.fraction;
        Work remainder = spot.remainder;
        hide(fraction);
        hide(remainder);
        Weigher::each(fraction, remainder, [&](int tap, Work weight) {
          // As `weigh_inside` closes them.
          if (tap == taps - 1) weight = 1 - total;
          total += weight;
          const Work value = sample(tap);
          sum = add_tap(sum, weight, value);
          is_spoiled |= value != value;
        });
        sums[0] = sum + Work(0);
        is_usual &= total == 1;
        if (far != 0) {
          is_spoiled |= isnan(sample(1 - far)) || isnan(sample(taps - 2 + far)) ||
                        (fraction < rim.early && isnan(sample(-far))) ||
                        (fraction > rim.late && isnan(sample(taps - 1 + far)));
          is_usual &= ending.template mend<true>(sums[0], is_spoiled, fraction, remainder,
                                                 sample(taps / 2 - 1), sample(taps / 2));
        }
      }
      store_all(group, group.out + member * member_step().out + output * pass_.results.stride,
                output, 1, sums);
    }
    return is_usual;
  }

  /// Returns a bit for each of the thread's outputs that is hard, or does not exist.
  __device__ __forceinline__ std::uint64_t make_outputs() {
    lowest_ = static_cast<float>(begin_ + reach());
    highest_ = static_cast<float>(min(begin_ + staged_ - reach(), 1 << 23));
    return this->template for_each_batch<Together>([&](int number, int output, const char* at) {
      const int left = outputs_ - output;
      unsigned bits = (1U << Together) - 1;
      if (staged_ == 0) return bits;
      if constexpr (!has_nodes && sizeof(Work) == sizeof(float) && Most <= 4) {
        bool is_made = false;
        unsigned hard = 0;
        if (tiles_.is_dense && left > (Together - 1) * tiles_.output_lanes.count) {
          lines::visit_weigher<Work, Fewest, Most>(
              pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
                is_made = make_dense_batch<Weigher>(number, output, at, hard);
              });
        }
        if (is_made) return hard;
      }
      const auto make = [&]<int Count>(Spot(&spots)[Count]) {
        const bool are_usual = place(number, at, left, spots);
        lines::visit_weigher<Work, Fewest, Most>(
            pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
              bits = make_batch<Weigher>(number, output, are_usual, spots);
            });
      };
      // A search is too dear to make for outputs that do not exist.
      if constexpr (has_nodes) {
        if (__all_sync(__activemask(), left <= tiles_.output_lanes.count)) {
          Spot last[1];
          make(last);
          return bits;
        }
      }
      Spot spots[Together];
      make(spots);
      if constexpr (Most > 4) {
        lines::visit_other_orders<Work>(pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
          bits = make_streamed<Weigher>(number, output, spots[0]) ? 0 : 1;
        });
      }
      return bits;
    });
  }
};

template <class Work, class Key, int Fewest, int Most, int Together, int Blocks>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, Blocks))
    tile_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass,
                const GRIDLERP_GRID_CONSTANT Tiles tiles) {
  extern __shared__ __align__(16) char own_shared[];
  Block<Work, Key, Fewest, Most, Together>(pass, tiles, own_shared).run();
}

template <class Work, class Key, int Fewest, int Most, int Together, int Blocks>
void launch_tiles(const LinePass& pass, const Hardware& gpu, bool stages, Stream stream) {
  launch_on_tiles(listed<tile_kernel<Work, Key, Fewest, Most, Together, Blocks>, Engine::lines>(),
                  pass, plan_tiles(pass, gpu, Together, stages), stream);
}

}  // namespace gridlerp::cuda::own
