// The votes of one window, counted by a team of lanes in a hash table in shared memory.
#pragma once

#include "cuda/common/launch.cuh"
#include "gridlerp/math/vote.hpp"

namespace gridlerp::cuda {

/// 2^`shift` neighbouring lanes. The teams of a warp keep in step, or each would run on its own.
struct Team {
  __device__ explicit Team(int shift)
      : size(1 << shift), lane(static_cast<int>(threadIdx.x) & (size - 1)) {}

  template <class T, class Join>
  __device__ T reduced(T own, Join join) const {
    for (int other = size / 2; other > 0; other /= 2)
      own = join(own, __shfl_xor_sync(~0U, own, other));
    return own;
  }

  __device__ bool any(bool own) const {
    return __ballot_sync(~0U, own) >> (threadIdx.x % warp - lane) << (warp - size) != 0;
  }

  int size;
  int lane;
};

/// A `Ballot`'s tally. If the labels are too many for it, each sweep counts a part of them: first
/// to find the most votes, and then again to find the winner.
class TeamTally {
 public:
  using Word = unsigned long long;

  /// Shared memory adds only 32 bits at once, so a total is two halves.
  struct alignas(16) Slot {
    Word key = empty;
    unsigned lower = 0;
    unsigned upper = 0;

    __device__ Index total() const { return static_cast<Index>(Word{upper} << 32U | lower); }
  };
  static constexpr int slots_a_lane = 16;

  /// It leaves its `slots` empty after each vote.
  __device__ TeamTally(const Team& team, Slot* slots)
      : team_(team), slots_(slots), last_(slots_a_lane * team.size - 1) {
    for (int at = team.lane; at <= last_; at += team.size) slots[at] = {};
    __syncwarp();
  }

  __device__ void add(Word key, Index count) {
    // No two keys have one hash, so enough parts tell any apart.
    const Word hash = key * 0x9E3779B97F4A7C15U;
    if (is_full_ || hash >> 1U >> (63 - part_bits_) != part_) return;
    auto at = static_cast<int>(__umulhi(static_cast<unsigned>(hash << part_bits_ >> 32U), last_));
    if (key == empty) {
      at = last_;
      atomicExch(&slots_[at].key, 0);
    }
    for (int probes = 0; key != empty; at = at + 1 == last_ ? 0 : at + 1) {
      const Word held = atomicCAS(&slots_[at].key, empty, key);
      if (held == empty || held == key) break;
      is_full_ = ++probes == most_probes;
      if (is_full_) return;
    }
    const auto lower = static_cast<unsigned>(count);
    const unsigned upper = static_cast<unsigned>(count >> 32) +
                           (atomicAdd(&slots_[at].lower, lower) + lower < lower ? 1 : 0);
    if (upper != 0) atomicAdd(&slots_[at].upper, upper);
  }

  /// Ends a sweep, and returns whether it needs another.
  __device__ bool offer_to(votes::Leader& leader) {
    __syncwarp();
    const bool was_full = __any_sync(~0U, is_full_) != 0;
    if (!was_full) {
      for_each_label(
          [&](Word /*key*/, Slot& slot) { leader.most = max(leader.most, slot.total()); });
    }
    leader.most = team_.reduced(leader.most, [](Index a, Index b) { return max(a, b); });
    const bool decides = !was_full && (part_bits_ == 0 || knows_most_);
    const Index least = votes::least_to_tie(leader.most);
    Word winner = leader.exists ? leader.key : empty;
    for_each_label([&](Word key, Slot& slot) {
      if (decides && slot.total() >= least) {
        winner = min(winner, key);
        leader.exists = true;
      }
      slot = {};
    });
    leader.exists = team_.any(leader.exists);
    winner = team_.reduced(winner, [](Word a, Word b) { return min(a, b); });
    if (leader.exists) leader.key = winner;
    __syncwarp();

    is_full_ = false;
    if (!was_full && ++part_ >> part_bits_ == 0) return true;
    part_ = 0;
    part_bits_ = was_full ? part_bits_ + 2 : (decides ? 0 : part_bits_);
    knows_most_ = was_full ? knows_most_ : !decides;
    return !decides;
  }

 private:
  /// The key with these bits has the last slot to itself.
  static constexpr Word empty = ~Word{0};
  static constexpr int most_probes = 48;

  /// Calls `use(key, slot)` for those of this lane.
  template <class Use>
  __device__ __forceinline__ void for_each_label(Use use) {
#pragma unroll 4
    for (int turn = 0; turn < slots_a_lane; ++turn) {
      const int at = team_.lane + turn * team_.size;
      if (const Word key = slots_[at].key; key != empty) use(at == last_ ? empty : key, slots_[at]);
    }
  }

  const Team& team_;
  Slot* slots_;
  int last_;
  bool is_full_ = false;
  bool knows_most_ = false;
  int part_bits_ = 0;
  unsigned part_ = 0;
};

}  // namespace gridlerp::cuda
