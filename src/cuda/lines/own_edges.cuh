// The weighted sums that cross an end, meet a missing sample or read more than is staged.
#pragma once

#include "cuda/lines/own_results.cuh"

namespace gridlerp::cuda::own {

template <class Work, class Key, int Fewest, int Most>
class CarefulTile : public WrittenTile<Work, Key, Fewest, Most> {
  using Base = WrittenTile<Work, Key, Fewest, Most>;

 public:
  using Base::Base;

 protected:
  using Base::pass_, Base::tiles_, Base::members_, Base::begin_, Base::staged_, Base::has_nodes,
      Base::first_output, Base::group_at, Base::value_at, Base::member_step, Base::line_of,
      Base::decoded, Base::load_keys, Base::place, Base::store_all;
  using typename Base::Node;
  using typename Base::Spot;

  /// The sum of what `sample(tap)` gives, without the taps of no weight or those that are missing.
  /// Returns false if it is hard.
  template <int Taps, class Sample>
  __device__ __forceinline__ bool mend(const Spot& spot, const Work (&weights)[Taps],
                                       Work fill_weight, Sample sample, Work& sum) const {
    constexpr bool has_box = Taps > 16;
    const int first = spot.cell - (Taps / 2 - 1);
    const auto length = static_cast<int>(pass_.rule.length);
    const auto is_in_line = [&](int tap) {
      return tiles_.wrapped != 0 || static_cast<unsigned>(first + tap) < length;
    };
    bool is_spoiled = fill_weight != 0 && pass_.nodata.fill_is_missing;
    sum = 0;
#pragma unroll
    for (int tap = 0; tap < Taps; ++tap) {
      const Work value = sample(tap);
      sum = add_tap(sum, weights[tap], value);
      is_spoiled |=
          (has_box && !spot.is_on_sample() ? is_in_line(tap) : weights[tap] != 0) && value != value;
    }
    sum += weighted_fill(fill_weight, pass_.fill);
    if (!pass_.nodata.is_given) return true;
    if (has_box && !spot.is_on_sample()) {
#pragma unroll
      for (const int tap : {-1, Taps}) {
        const Work value = sample(tap);
        is_spoiled |= is_in_line(tap)
                          ? value != value
                          : pass_.rule.boundary == Boundary::pad && pass_.nodata.fill_is_missing;
      }
    }
    const bool has_pair = is_in_line(Taps / 2 - 1) && (spot.is_on_sample() || is_in_line(Taps / 2));
    return lines::Ending<Work>(pass_).template mend<(Taps > 2)>(
               sum, is_spoiled, spot.fraction, spot.remainder, sample(Taps / 2 - 1),
               sample(Taps / 2)) &&
           (has_pair || !(is_spoiled || has_box));
  }

  /// Folds and balances the weights of a spot that may not be interior, or else makes it hard.
  /// Returns the fill's weight.
  template <int Taps>
  __device__ __forceinline__ Work fit(Spot& spot, Work (&weights)[Taps]) const {
    const lines::Rule& rule = pass_.rule;
    const auto length = static_cast<int>(rule.length);
    const int reach = spot.is_on_sample() ? 0 : Taps / 2;
    const int first = spot.cell - max(reach - 1, 0);
    const int last = spot.cell + reach;
    const int box = Taps > 16 ? 1 : 0;
    const bool hangs_over = (first < 0 || last >= length) && tiles_.wrapped == 0;
    const int end = first < 0 ? -first : length - 1 - first;
    const bool is_staged =
        max(first - box, 0) >= begin_ && min(last + box, length - 1) < begin_ + staged_;
    const int needed = rule.boundary == Boundary::extrapolate ? 1 : 0;
    const bool can_fold = rule.boundary != Boundary::periodic && length >= Taps && reach != 0 &&
                          last >= needed && first < length - needed;
    Work fill_weight = 0;
    if (!is_staged || (hangs_over && !can_fold)) {
      spot.cell = Spot::hard;
      return 0;
    }
    if (hangs_over) fill_weight = lines::fold_in_place(weights, end, first < 0, rule.boundary);
    if (Taps > 2 || hangs_over) balance(std::span<Work>(weights), false, fill_weight);
    if (Taps == 2 && rule.pairs && fill_weight == 0) pair_up(weights[0], weights[1]);
    return fill_weight;
  }

  /// The byte where a window starts.
  __device__ __forceinline__ unsigned start_of(int cell, int taps, int number, int member) const {
    const Rows& rows = tiles_.samples;
    return rows.start + (number * tiles_.members + member) * rows.row_step +
           (cell - begin_ - (taps / 2 - 1)) * rows.step;
  }

  /// Any output that reads only what is staged, but for a few with missing samples.
  __device__ __forceinline__ bool make_carefully(int number, int output, int owner) const {
    const Group<Node>& group = group_at(number);
    Spot spots[1];
    place(number, group.at + output * pass_.points.stride, 1, spots);
    Spot& spot = spots[0];
    bool is_usual = false;
    lines::visit_weigher<Work, Fewest, Most>(
        pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
          constexpr int taps = Weigher::taps;
          lines::Rule unpaired = pass_.rule;
          unpaired.pairs = false;
          Work weights[taps];
          lines::weigh_inside<Weigher>(unpaired, spot.fraction, spot.remainder, weights);
          const Work fill_weight = spot.reads() ? fit(spot, weights) : 0;
          is_usual = spot.cell != Spot::hard;
#pragma unroll 1
          for (int member = tiles_.member_lanes.of(owner); member < members_ && is_usual;
               member += tiles_.member_lanes.count) {
            const auto sample = [&](int tap) {
              return value_at(start_of(spot.cell + tap, taps, number, member));
            };
            Work sums[1] = {NAN};
            is_usual = finish(spot, weights, fill_weight, sample, sums[0]);
            store_all(group, group.out + member * member_step().out + output * pass_.results.stride,
                      output, 1, sums);
          }
        });
    return is_usual;
  }

  /// Makes the result of a plain sum, which is redone if it is NaN. Returns false if it is hard.
  template <int Taps, class Sample>
  __device__ __forceinline__ bool finish(const Spot& spot, const Work (&weights)[Taps],
                                         Work fill_weight, Sample sample, Work& sum) const {
    const lines::Ending<Work> ending(pass_);
    if (!spot.reads()) {
      sum = ending.constant(spot.cell);
      return spot.cell != Spot::hard;
    }
    if (has_nodes && sizeof(Work) == sizeof(double) && pass_.task == lines::Task::locate) {
      sum = spot.cell + spot.fraction;
      return true;
    }
    bool is_usual =
        sum != sum ? mend(spot, weights, fill_weight, sample, sum) : !ending.collides(sum);
    if (Taps == 2 && pass_.moves_bits && spot.is_on_sample()) {
      const Work picked = sample(0);
      const bool is_missing = picked != picked && pass_.nodata.is_given;
      sum = is_missing ? sum : picked;
      is_usual &= is_missing || !ending.is_lossy(picked);
    }
    return is_usual;
  }

  /// An interior output whose samples are read where they lie. Returns false for any other.
  __device__ __forceinline__ bool make_directly(int number, int output, int owner) const {
    const Group<Node>& group = group_at(number);
    const lines::Rule& rule = pass_.rule;
    const char* const at = group.at + output * pass_.points.stride;
    Spot spot;
    if constexpr (has_nodes) {
      using Point = std::conditional_t<std::is_integral_v<Key>, Key, double>;
      Point point[1] = {};
      load_keys(pass_.points.dtype, at, 0, 0, 0, point);
      const lines::Ends<Key>& ends = group.ends;
      if (!ends.is_valid || !(point[0] >= ends.low && point[0] <= ends.high)) return false;
      const Index cell = pass_.search(lines::LineOffsets{.nodes = group.nodes - pass_.nodes},
                                      point[0], ends.falls);
      Point nodes[2] = {};
      load_keys(pass_.node_elements.dtype, group.nodes + cell * pass_.node_elements.stride,
                pass_.node_elements.stride, 0, 1, nodes);
      spot = lines::spot_between<Work>(point[0], static_cast<int>(cell), nodes[0], nodes[1],
                                       rule.basis.picks);
    } else {
      double position[1] = {};
      load_keys(pass_.points.dtype, at, 0, 0, 0, position);
      spot = lines::settled(lines::quick_spot_of<Work>(position[0], rule), rule, rule.boundary);
    }
    bool is_usual = spot.cell >= Most / 2 - 1 && spot.cell < rule.length - Most / 2;
    Work weights[Most] = {};
    lines::visit_weigher<Work, Fewest, Most>(rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
      is_usual &= lines::weigh_inside<Weigher>(rule, spot.fraction, spot.remainder, weights);
    });
#pragma unroll 1
    for (int member = tiles_.member_lanes.of(owner); member < members_ && is_usual;
         member += tiles_.member_lanes.count) {
      const Index first = spot.cell - (Most / 2 - 1);
      Work values[Most];
      pass_.samples.template visit<Work>([&]<class In>(In /*in*/) {
#pragma unroll
        for (int tap = 0; tap < Most; ++tap)
          values[tap] = decoded(this->template load_global<In>(
              group.in + member * member_step().in + (first + tap) * pass_.samples.stride));
      });
      Work sums[1] = {};
#pragma unroll
      for (int tap = 0; tap < Most; ++tap) {
        if (!has_nodes && pass_.background.values != nullptr)
          values[tap] -= pass_.background.template of<Work>(group.map)[first + tap];
        if (pass_.marks.may_hold(values[tap])) values[tap] = NAN;
        sums[0] = add_finite_tap(sums[0], weights[tap], values[tap]);
      }
      sums[0] += Work(0);
      is_usual = finish(spot, weights, 0, [&](int tap) { return values[tap]; }, sums[0]);
      store_all(group, group.out + member * member_step().out + output * pass_.results.stride,
                output, 1, sums);
    }
    return is_usual;
  }

  __device__ __forceinline__ void make_hard(int number, int output, int owner) const {
    if (staged_ != 0 && make_carefully(number, output, owner)) return;
    if constexpr (Most <= 4) {
      if (tiles_.reads_directly && make_directly(number, output, owner)) return;
    }
    const lines::LineOffsets line = line_of(number);
    const lines::Output<Work, (Most > 4 ? lines::most_taps<Work> : Most)> made(
        pass_, lines::place_of<Work, Key>(pass_, line, first_output() + output));
#pragma unroll 1
    for (int member = tiles_.member_lanes.of(owner); member < members_;
         member += tiles_.member_lanes.count)
      made.write(pass_, line.moved(member_step(), member), first_output() + output);
  }
};

}  // namespace gridlerp::cuda::own
