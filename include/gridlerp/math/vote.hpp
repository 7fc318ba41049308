// The method `label`: each tap votes for its sample's value. Votes are whole numbers, so their
// totals do not depend on the order in which they are counted.
#pragma once

#include "gridlerp/math/float16.hpp"
#include "gridlerp/math/window.hpp"

namespace gridlerp::votes {

/// Stands for a value. Keys have the order of the values, and fit in as many bits.
using Key = UnsignedIndex;

/// Turns the bits of one type into keys. Both zeros have one key, and every NaN has the highest.
struct Order {
  Key sign = 0;
  /// Zero for integers.
  Key infinity = 0;

  template <class T>
  GRIDLERP_HD static constexpr Order of(T /*element*/) {
    return {T(-1) < T(1) ? Key{1} << (8 * sizeof(T) - 1) : 0};
  }
  GRIDLERP_HD static constexpr Order of(Float16 /*element*/) { return {1 << 15, 0x7C00}; }
  GRIDLERP_HD static constexpr Order of(BFloat16 /*element*/) { return {1 << 15, 0x7F80}; }
  GRIDLERP_HD static constexpr Order of(float /*element*/) { return {Key{1} << 31, 0x7F800000}; }
  GRIDLERP_HD static constexpr Order of(double /*element*/) {
    return {Key{1} << 63, Key{0x7FF} << 52};
  }

  GRIDLERP_HD Key key_of_nan() const { return sign | infinity | infinity >> 1; }

  template <class Word>
  GRIDLERP_HD Word key_of(Word bits) const {
    const auto top = static_cast<Word>(sign);
    if (infinity == 0) return bits ^ top;
    const Word size = bits & (top - 1);
    if (size > static_cast<Word>(infinity)) return static_cast<Word>(key_of_nan());
    return bits == size ? top + size : top - size;
  }

  template <class Word>
  GRIDLERP_HD Word bits_of(Word key) const {
    const auto top = static_cast<Word>(sign);
    return infinity == 0 || key >= top ? key ^ top : top | (top - key);
  }
};

/// Up to so many taps, an int holds their votes.
constexpr int most_few_taps = 1024;
/// The votes of a whole window of few taps, and of many.
constexpr float few_whole = 0x1p30F;
constexpr float many_whole = 0x1p50F;

/// `share` is the whole times the tap's weight along each axis in turn.
template <class Count>
GRIDLERP_HD Count count_of(float share) {
  constexpr float most = 0x1p56F;  // Only a far extrapolation has more.
  if constexpr (sizeof(Count) == 8) share = share < most ? (share > -most ? share : -most) : most;
#if defined(__CUDA_ARCH__)
  return static_cast<Count>(__fadd_rn(share, 0.5F));
#else
  const float raised = share + 0.5F;
  return static_cast<Count>(raised);
#endif
}

/// Totals tie if the rounding of their weights could be all that parts them.
constexpr int tie_shift = 20;
constexpr int tie_votes = 64;

template <class Count>
GRIDLERP_HD Count least_to_tie(Count most) {
  return most - ((most > 0 ? most >> tie_shift : 0) + tie_votes);
}

/// The votes of a cell's corners, in C order.
template <int Rank>
GRIDLERP_HD void count_corners(const float (&weights)[Rank][2], int (&counts)[1 << Rank]) {
  GRIDLERP_ALWAYS_UNROLL
  for (int corner = 0; corner < 1 << Rank; ++corner) {
    float share = few_whole;
    GRIDLERP_ALWAYS_UNROLL
    for (int axis = 0; axis < Rank; ++axis) share *= weights[axis][corner >> (Rank - 1 - axis) & 1];
    counts[corner] = count_of<int>(share);
  }
}

/// The winner among a few taps, none with negative votes. It spoils `counts`.
template <class Word, int Taps>
GRIDLERP_HD Word elect_among(const Word (&keys)[Taps], int (&counts)[Taps]) {
  int most = 0;
  // A label's first tap gathers all its votes. Its others have no more, and so do no harm.
  GRIDLERP_ALWAYS_UNROLL
  for (int tap = 0; tap < Taps; ++tap) {
    GRIDLERP_ALWAYS_UNROLL
    for (int later = tap + 1; later < Taps; ++later)
      counts[tap] += keys[later] == keys[tap] ? counts[later] : 0;
    most = counts[tap] > most ? counts[tap] : most;
  }
  const int least = least_to_tie(most);
  Word winner = ~Word(0);
  GRIDLERP_ALWAYS_UNROLL
  for (int tap = 0; tap < Taps; ++tap)
    winner = counts[tap] >= least && keys[tap] < winner ? keys[tap] : winner;
  return winner;
}

/// Finds the winner among labels that are offered from the highest down.
struct Leader {
  Index most = -(Index{1} << 62);
  Key key = 0;
  bool exists = false;

  GRIDLERP_HD void offer(Key label, Index total) {
    most = total > most ? total : most;
    if (total < least_to_tie(most)) return;
    key = label;
    exists = true;
  }
};

/// A tally that needs no memory. Each sweep over the taps counts the highest labels that are left.
class FewLabels {
 public:
  GRIDLERP_HD void add(Key key, Index count) {
    if (key > limit_) return;
    GRIDLERP_ALWAYS_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (slot < used_ && key == keys_[slot]) {
        totals_[slot] += count;
        return;
      }
      if (slot < used_ && key < keys_[slot]) continue;
      const Key lower = keys_[slot];
      const Index its_total = totals_[slot];
      keys_[slot] = key;
      totals_[slot] = count;
      if (slot == used_) {
        ++used_;
        return;
      }
      key = lower;
      count = its_total;
    }
    has_more_ = true;
  }

  /// Ends a sweep, and returns whether it needs another.
  GRIDLERP_HD bool offer_to(Leader& leader) {
    GRIDLERP_ALWAYS_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (slot < used_) leader.offer(keys_[slot], totals_[slot]);
    }
    limit_ = keys_[slots - 1] - 1;
    used_ = 0;
    const bool goes_on = has_more_;
    has_more_ = false;
    return goes_on;
  }

 private:
  static constexpr int slots = 4;

  Key keys_[slots] = {};
  Index totals_[slots] = {};
  int used_ = 0;
  bool has_more_ = false;
  Key limit_ = ~Key{0};
};

/// The fill value as a candidate. It may be no value of the samples' type.
struct FillVote {
  bool is_missing = false;
  bool has_key = false;
  Key key = 0;
};

enum class Outcome { label, fill, missing, no_value };

struct Verdict {
  Outcome outcome = Outcome::label;
  Key key = 0;
};

/// Any vote. `taps(add)` calls `add(offset, count, vouches)` for each sample with a weight, and
/// `add_fill(count, vouches)` for the fill value. If any is missing, a valid one that vouches is
/// needed, and `least` valid votes. A `Source` has `bits(offset)`, `order()`, `is_missing(key)`,
/// `fill()` and `fill_is_below(key)`.
template <class Source, class Tally>
class Ballot {
 public:
  GRIDLERP_HD Ballot(const Source& source, Tally& tally) : source_(source), tally_(tally) {}

  template <class Taps>
  GRIDLERP_HD Verdict elect(const Taps& taps, Index least = 0) {
    return verdict(count(taps), least);
  }

  template <class Taps>
  GRIDLERP_HD Leader count(const Taps& taps) {
    Leader leader;
    for (bool sweeps = true; sweeps; sweeps = tally_.offer_to(leader)) {
      valid_ = apart_ = 0;
      taps(*this);
      end_run();
      if (is_apart_ && apart_ > leader.most) leader.most = apart_;
    }
    return leader;
  }

  /// Where threads share out the taps, `sum` adds up a number of each. Only the one that added the
  /// fill value then has the verdict.
  template <class Sum>
  GRIDLERP_HD void join(Sum sum) {
    valid_ = sum(valid_);
    saw_missing_ = sum(saw_missing_) != 0;
    is_vouched_ = sum(is_vouched_) != 0;
  }

  GRIDLERP_HD Verdict verdict(const Leader& leader, Index least) const {
    if (saw_missing_ && (!is_vouched_ || (least > 0 && valid_ < least))) return {Outcome::missing};
    const bool fill_wins = is_apart_ && apart_ >= least_to_tie(leader.most) &&
                           (!leader.exists || source_.fill_is_below(leader.key));
    return {fill_wins ? Outcome::fill : Outcome::label, leader.key};
  }

  GRIDLERP_HD void add(Index offset, Index count, bool vouches) {
    const Key bits = source_.bits(offset);
    if (!has_run_ || bits != run_) {
      end_run();
      run_ = bits;
      has_run_ = true;
    }
    run_count_ += count;
    run_vouches_ |= vouches;
  }

  GRIDLERP_HD void add_fill(Index count, bool vouches) {
    const FillVote fill = source_.fill();
    if (!admit(fill.is_missing, count, vouches)) return;
    if (fill.has_key) return tally_.add(fill.key, count);
    is_apart_ = true;
    apart_ += count;
  }

 private:
  GRIDLERP_HD bool admit(bool is_missing, Index count, bool vouches) {
    saw_missing_ |= is_missing;
    valid_ += is_missing || count < 0 ? 0 : count;
    is_vouched_ |= vouches && !is_missing;
    return !is_missing;
  }

  GRIDLERP_HD void end_run() {
    if (has_run_) {
      const Key key = source_.order().key_of(run_);
      if (admit(source_.is_missing(key), run_count_, run_vouches_)) tally_.add(key, run_count_);
    }
    has_run_ = run_vouches_ = false;
    run_count_ = 0;
  }

  const Source& source_;
  Tally& tally_;
  /// Most neighbours are alike, and go to the tally together.
  Key run_ = 0;
  Index run_count_ = 0;
  bool has_run_ = false;
  bool run_vouches_ = false;
  Index valid_ = 0;
  bool saw_missing_ = false;
  bool is_vouched_ = false;
  /// The votes of a fill value that has no key.
  bool is_apart_ = false;
  Index apart_ = 0;
};

/// A window along one axis.
struct Line {
  /// In place of the nearest sample: the axis shrinks, so any tap can vouch for the result.
  static constexpr Index any = -2;

  const float* weights;
  Index weight_step;
  int taps;
  float fill_weight;
  /// Samples count on from here modulo the length.
  Index first;
  Index length;
  Index stride;
  Index nearest;

  GRIDLERP_HD bool vouches(Index sample, float weight) const {
    return nearest == any ? weight > 0 : sample == nearest;
  }

  /// Goes to a tap along any axis but the last.
  GRIDLERP_HD void enter(int tap, Index& offset, float& share, bool& all_vouch) const {
    const Index sample = boundaries::wrap(first + tap, length);
    const float weight = weights[tap * weight_step];
    offset += sample * stride;
    share *= weight;
    all_vouch &= vouches(sample, weight);
  }

  /// Casts the vote of a tap along the last.
  template <class Voter>
  GRIDLERP_HD void add_to(Voter& ballot, int tap, Index offset, float share, bool all_vouch) const {
    if (weights[tap * weight_step] == 0) return;
    enter(tap, offset, share, all_vouch);
    ballot.add(offset, count_of<Index>(share), all_vouch);
  }
};

/// The windows along up to `Rank` axes, as the taps of a `Ballot`.
template <int Rank>
struct Box {
  Line along[Rank];
  int rank;
  float whole;

  /// `least` is as for a `Ballot`.
  template <class Source, class Tally>
  GRIDLERP_HD Verdict elect(const Source& source, Tally& tally, Index least = 0) const {
    const Outcome settled = outcome();
    return settled != Outcome::label ? Verdict{settled}
                                     : Ballot<Source, Tally>(source, tally).elect(*this, least);
  }

  /// `label` if it takes a vote.
  GRIDLERP_HD Outcome outcome() const {
    bool is_fill = false;
    bool has_value = true;
    for (int axis = 0; axis < rank; ++axis) {
      has_value &= along[axis].fill_weight == along[axis].fill_weight;
      is_fill |= along[axis].fill_weight == 1;
    }
    return has_value ? (is_fill ? Outcome::fill : Outcome::label) : Outcome::no_value;
  }

  template <class Voter>
  GRIDLERP_HD void operator()(Voter& ballot) const {
    const Line last = along[rank - 1];
    int taps[Rank] = {};
    for (int axis = 0; axis >= 0;) {
      Index offset = 0;
      float share = whole;
      bool vouches = true;
      GRIDLERP_NO_UNROLL
      for (axis = 0; axis + 1 < rank; ++axis) along[axis].enter(taps[axis], offset, share, vouches);
      GRIDLERP_NO_UNROLL
      for (int tap = 0; tap < last.taps && share != 0; ++tap)
        last.add_to(ballot, tap, offset, share, vouches);
      for (axis = rank - 2; axis >= 0 && ++taps[axis] == along[axis].taps; --axis) taps[axis] = 0;
    }
    add_fill(ballot);
  }

  template <class Voter>
  GRIDLERP_HD void add_fill(Voter& ballot) const {
    float share = 0;
    bool vouches = false;
    for (int axis = 0; axis < rank; ++axis) {
      const float weight = along[axis].fill_weight;
      if (weight == 0) continue;
      share = kernels::fused(weight, 1 - share, share);
      vouches |= along[axis].vouches(boundaries::fill_sample, weight);
    }
    if (share != 0) ballot.add_fill(count_of<Index>(whole * share), vouches);
  }
};

/// The vote at any point of a lattice with up to `Rank` axes.
template <int Rank, class Source>
GRIDLERP_HD Verdict elect_at(const LatticeAxis* axes, int rank, const double* positions,
                             bool has_nodata, const Source& source) {
  const LatticeValues plain;
  points::Window<float, 2> windows[Rank];
  Box<Rank> box;
  box.rank = rank;
  box.whole = few_whole;
  GRIDLERP_NO_UNROLL
  for (int axis = 0; axis < rank; ++axis) {
    const LatticeAxis& along = axes[axis];
    auto& window = windows[axis];
    Index nearest = Line::any;
    if (has_nodata) {
      // An extrapolated sample is as valid as the end sample that it hangs from.
      window = points::window_at<float, 2>(
          plain, along, along.boundary == Boundary::extrapolate ? Boundary::clamp : along.boundary,
          basis_of(Method::nearest), positions[axis], false);
      nearest = window.fill_weight != 0
                    ? boundaries::fill_sample
                    : boundaries::wrap(window.first + (window.weights[0] == 0), along.length);
    }
    window = points::window_at<float, 2>(plain, along, along.boundary, basis_of(Method::linear),
                                         positions[axis], false);
    box.along[axis] = {window.weights, 1,      2, window.fill_weight, window.first, along.length,
                       along.stride,   nearest};
  }
  FewLabels tally;
  return box.elect(source, tally);
}

}  // namespace gridlerp::votes
