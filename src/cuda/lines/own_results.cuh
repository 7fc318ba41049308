// Stores a tile's results, and shares out the hard ones.
#pragma once

#include "cuda/lines/own_places.cuh"

namespace gridlerp::cuda::own {

template <class Work, class Key, int Fewest, int Most>
class WrittenTile : public PlacedTile<Work, Key, Fewest, Most> {
  using Base = PlacedTile<Work, Key, Fewest, Most>;

 public:
  using Base::Base;

 protected:
  using Base::pass_, Base::tiles_, Base::tally_, Base::thread_, Base::groups_, Base::members_,
      Base::chunk_number_, Base::outputs_, Base::has_nodes, Base::first_output, Base::group_at,
      Base::member_step;
  using typename Base::Node;

  /// Stores a thread's outputs from `output` on, of which those less than `left` further exist.
  template <int Count>
  __device__ __forceinline__ void store_all(const Group<Node>& group, char* to, int output,
                                            int left, const Work (&sums)[Count],
                                            bool all_exist = false) const {
    const int step = tiles_.output_lanes.count;
    const auto each = [&](auto write) {
      char* place = to;
#pragma unroll
      for (int k = 0; k < Count; ++k, place += tiles_.result_jump) {
        if (k == 0 || all_exist || k * step < left) write(k, place);
      }
    };
    const bool keeps_type = pass_.results.dtype == dtype_of<Work>();
    const bool has_factors = !has_nodes && pass_.factors.values != nullptr;
    if (keeps_type && !has_factors) return each([&](int k, char* place) { store(place, sums[k]); });
    if (!has_factors) {
      return visit_served_by<Work>(pass_.results.dtype, [&]<class Out>(Out /*out*/) {
        each([&](int k, char* place) { store(place, narrow<Out>(sums[k], pass_.fill)); });
      });
    }
    const int parts = pass_.factor_parts;
    const Work* const factors =
        pass_.factors.template of<Work>(group.map) + (first_output() + output) * parts;
    using Pair = Pack<Work, 2>;
    if (keeps_type && parts == 1) {
      return each([&](int k, char* place) { store(place, sums[k] * __ldg(factors + k * step)); });
    }
    if (keeps_type &&
        (reinterpret_cast<std::uintptr_t>(to) | pass_.results.stride) % sizeof(Pair) == 0) {
      return each([&](int k, char* place) {
        __builtin_assume(__isGlobal(factors));
        const Pair factor = reinterpret_cast<const Pair*>(factors)[k * step];
        store(place, Pair{sums[k] * factor.part[0], sums[k] * factor.part[1]});
      });
    }
#pragma unroll 1
    for (int part = 0; part < parts; ++part, to += size_of(pass_.results.dtype)) {
      Work values[Count] = {};
      each([&](int k, char* /*place*/) { values[k] = sums[k] * factors[k * step * parts + part]; });
      visit_served_by<Work>(pass_.results.dtype, [&]<class Out>(Out /*out*/) {
        each([&](int k, char* place) { store(place, narrow<Out>(values[k], pass_.fill)); });
      });
    }
  }

  __device__ __forceinline__ void pad() const {
    const Index begin = pass_.outputs + chunk_number_ * tiles_.padding - first_output();
    const Index end = min(begin + tiles_.padding, pass_.padded - first_output());
    const DType dtype = pass_.results.dtype;
#pragma unroll 1
    for (int number = tiles_.group_lanes.of(thread_); number < groups_;
         number += tiles_.group_lanes.count) {
#pragma unroll 1
      for (int member = tiles_.member_lanes.of(thread_); member < members_;
           member += tiles_.member_lanes.count) {
        char* const line = group_at(number).out + member * member_step().out;
        const auto clear = [&]<class Bits>(Bits zero, int parts) {
#pragma unroll 1
          for (Index at = begin + tiles_.output_lanes.of(thread_); at < end;
               at += tiles_.output_lanes.count) {
            store(line + at * pass_.results.stride, zero);
            if (parts == 2) store(line + at * pass_.results.stride + sizeof zero, zero);
          }
        };
        const Index size = size_of(dtype) * pass_.factor_parts;
        if (size == 8 && (reinterpret_cast<std::uintptr_t>(line) | pass_.results.stride) % 8 == 0) {
          clear(std::uint64_t{0}, 1);
        } else {
          visit_served_by<Work>(
              dtype, [&]<class Out>(Out /*out*/) { clear(BitsOf<Out>{0}, pass_.factor_parts); });
        }
      }
    }
  }

  /// Calls `make(number, output, at)` for each of a thread's batches, which gives a bit for each of
  /// its outputs that is hard. Returns all those bits.
  template <int Together, class Make>
  __device__ __forceinline__ std::uint64_t for_each_batch(Make make) const {
    std::uint64_t hard = 0;
    int first_bit = 0;
#pragma unroll 1
    for (int number = tiles_.group_lanes.of(thread_); number < groups_;
         number += tiles_.group_lanes.count, first_bit += tiles_.outputs_a_group) {
      int output = tiles_.output_lanes.of(thread_);
      const char* at = group_at(number).at + output * pass_.points.stride;
#pragma unroll 1
      for (int bit = first_bit; output < outputs_; output += Together * tiles_.output_lanes.count,
               at += Together * tiles_.point_jump, bit += Together) {
        const unsigned bits = make(number, output, at);
        if (bits != 0) hard |= std::uint64_t{bits} << bit;
      }
    }
    return hard;
  }

  /// Calls `make(number, output, owner)` for the hard outputs. They gather in the few threads at
  /// the ends of lines, and are shared out unless there are many.
  template <class Make>
  __device__ __forceinline__ void for_each_hard(std::uint64_t hard, Make make) const {
    if (hard != 0) {
      int place = atomicAdd(&tally_.queued, __popcll(hard));
      for (std::uint64_t bits = hard; bits != 0 && place < queue_length; bits &= bits - 1)
        tally_.queue[place++] = thread_ * most_outputs_a_thread + __ffsll(bits) - 1;
    }
    __syncthreads();
    const int queued = tally_.queued;
#pragma unroll 1
    for (int place = thread_; queued <= queue_length ? place < queued : hard != 0;
         place += threads) {
      const int entry = queued <= queue_length
                            ? tally_.queue[place]
                            : thread_ * most_outputs_a_thread + __ffsll(hard) - 1;
      hard &= hard - 1;
      const int owner = entry / most_outputs_a_thread;
      const int bit = entry % most_outputs_a_thread;
      const int round = bit / tiles_.outputs_a_group;
      const int output = tiles_.output_lanes.of(owner) +
                         (bit - round * tiles_.outputs_a_group) * tiles_.output_lanes.count;
      if (output >= outputs_) continue;
      const int number = tiles_.group_lanes.of(owner) + round * tiles_.group_lanes.count;
      make(number, output, owner);
    }
  }
};

}  // namespace gridlerp::cuda::own
