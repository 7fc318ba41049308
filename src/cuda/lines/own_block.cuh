// Reads lines at their own maps, or at points among their own nodes. A block stages a tile of lines
// as they are summed, with their nodes, and its threads work out each window where they use it.
#pragma once

#include "cuda/common/staging.cuh"
#include "cuda/lines/own_tiles.hpp"
#include "lines/output.hpp"

namespace gridlerp::cuda::own {

/// Starts a run of bytes on its way to the second cache.
__device__ __forceinline__ void prefetch([[maybe_unused]] const char* first,
                                         [[maybe_unused]] Index bytes) {
#if __CUDA_ARCH__ >= 900
  const auto lead = static_cast<int>(-reinterpret_cast<std::uintptr_t>(first) % chunk_bytes);
  const int whole = (static_cast<int>(bytes) - lead) & -chunk_bytes;
  if (whole >= 256)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first + lead), "r"(whole));
#endif
}

/// `Key` is void for maps. The kernel serves windows of `Fewest` to `Most` taps, and a thread makes
/// `Together` outputs at once.
template <class Work, class Key, int Fewest, int Most, int Together>
class Block {
 public:
  __device__ __forceinline__ Block(const LinePass& pass, const Tiles& tiles, char* shared)
      : pass_(pass),
        tiles_(tiles),
        shared_(shared),
        tally_(*reinterpret_cast<Tally*>(shared)),
        thread_(static_cast<int>(threadIdx.x)),
        first_group_(block_down() * tiles.groups),
        groups_(static_cast<int>(min(tiles.group_count - first_group_, Index{tiles.groups}))) {
    const unsigned member_tile = gridDim.x == tiles.chunks ? 0 : blockIdx.x / tiles.chunks;
    first_member_ = Index{member_tile} * tiles.members;
    members_ = static_cast<int>(min(tiles.member_count - first_member_, Index{tiles.members}));
    chunk_number_ = blockIdx.x - member_tile * tiles.chunks;
    outputs_ = static_cast<int>(min(pass.outputs - first_output(), Index{tiles.chunk}));
  }

  __device__ __forceinline__ void run() {
    if (groups_ <= 0) return;
    describe_groups();
    __syncthreads();
    if (!tiles_.is_whole && tiles_.capacity != 0) find_stretch();
    if (staged_ != 0) stage();
    const std::uint64_t hard = make_outputs();
    if (tiles_.padding != 0) pad();
    make_hard_outputs(hard);
  }

 private:
  static constexpr bool has_nodes = !std::is_void_v<Key>;
  using Node = std::conditional_t<has_nodes, Key, float>;
  using Spot = lines::Spot<Work>;

  __device__ __forceinline__ Index first_output() const {
    return Index{chunk_number_} * tiles_.chunk;
  }
  __device__ __forceinline__ Group<Node>& group_at(int number) const {
    return reinterpret_cast<Group<Node>*>(shared_ + sizeof(Tally))[number];
  }
  template <class T>
  __device__ __forceinline__ T& staged(int byte) const {
    return *reinterpret_cast<T*>(shared_ + byte);
  }
  /// From one member to the next.
  __device__ __forceinline__ const lines::LineOffsets& member_step() const {
    return pass_.axes[pass_.rank - 1].step;
  }

  __device__ __forceinline__ lines::LineOffsets line_of(int group) const {
    const lines::LineOffsets line = tiles_.group_rank == 0
                                        ? lines::LineOffsets()
                                        : pass_.line_at(first_group_ + group, tiles_.group_rank);
    return line.moved(member_step(), first_member_);
  }

  __device__ __forceinline__ void describe_groups() {
    staged_ = tiles_.is_whole ? tiles_.capacity : 0;
    if (thread_ == 0) {
      tally_.lowest_cell = lines::Rule::longest_quick;
      tally_.highest_cell = -1;
      tally_.queued = 0;
    }
    if (thread_ >= groups_) return;
    const lines::LineOffsets line = line_of(thread_);
    Group<Node>& group = group_at(thread_);
    group.in = pass_.in + line.in;
    group.out = pass_.out + line.out + first_output() * pass_.results.stride;
    group.at = pass_.points_of(line) + first_output() * pass_.points.stride;
    group.map = pass_.map_of(line);
    if (tiles_.is_whole && pass_.samples.stride == size_of(pass_.samples.dtype))
      prefetch(group.in, staged_ * pass_.samples.stride);
    if (pass_.points.stride == size_of(pass_.points.dtype) &&
        (thread_ == 0 || line.at != 0 || pass_.maps != 1))
      prefetch(group.at, outputs_ * pass_.points.stride);
    if constexpr (has_nodes) {
      group.nodes = pass_.nodes + line.nodes;
      group.is_disordered = 0;
      if (!tiles_.is_whole) group.ends = pass_.ends_of<Key>(line);
    }
  }

  /// Each thread looks at one output near an end of the chunk. Those that read outside what they
  /// span are hard, as are all if that has no room.
  __device__ __forceinline__ void find_stretch() {
    const int group = min(tiles_.group_lanes.of(thread_), groups_ - 1);
    const int lane = min(tiles_.output_lanes.of(thread_), outputs_ - 1);
    const int output = lane % 2 == 0 ? lane / 2 : outputs_ - 1 - lane / 2;
    const lines::Rule& rule = pass_.rule;
    const auto spot = lines::settled(
        lines::place_of<Work, Key>(pass_, line_of(group), first_output() + output).spot, rule,
        rule.boundary);
    const int last = static_cast<int>(rule.length) - 1;
    if (spot.reads()) {
      const int cell = static_cast<int>(max(min(spot.cell, Index{last}), Index{0}));
      atomicMin(&tally_.lowest_cell, cell);
      atomicMax(&tally_.highest_cell, cell);
    }
    const bool is_bounded = __syncthreads_and(spot.reads()) != 0;
    const int span = tally_.highest_cell - tally_.lowest_cell + 2 * rule.radius() + 2;
    // Both ends move out to a multiple of eight.
    const int spare = tiles_.capacity - 14 - span;
    if (spare < 0) return;
    if (tally_.highest_cell < 0) {
      staged_ = min(8, last + 1);
      return;
    }
    const int margin = is_bounded ? min(spare / 2, 8 + span / 32) : spare / 2;
    begin_ = max(tally_.lowest_cell - rule.radius() - margin, 0) & -8;
    staged_ = min((tally_.highest_cell + rule.radius() + 2 + margin + 7) & -8, last + 1) - begin_;
  }

  /// Copies a thread's share of one row, which is in its type already.
  template <class T>
  __device__ __forceinline__ void copy_row(const Rows& rows, int row, const char* line,
                                           Index stride) const {
    int at = rows.along.of(thread_);
    const char* from = line + (begin_ + at) * stride;
    auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared_)) + rows.start +
              row * rows.row_step + at * rows.step;
#pragma unroll 4
    for (; at < staged_; at += rows.along.count) {
      copy_word(to, from);
      if constexpr (sizeof(T) == 8) copy_word(to + 4, from + 4);
      from += rows.along.count * stride;
      to += rows.along.count * rows.step;
    }
  }

  /// The same through registers. `read(at, step, left, values)` gives the values from element `at`
  /// on, for as long as they are less than `left` further.
  template <class T, class Read>
  __device__ __forceinline__ void convert_row(const Rows& rows, int row, Read read) const {
    constexpr int count = sizeof(T) == 4 ? 8 : 4;
    const int step = rows.along.count;
#pragma unroll 1
    for (int at = rows.along.of(thread_); at < staged_; at += count * step) {
      T values[count] = {};
      read(begin_ + at, step, staged_ - at, values);
      const int to = rows.start + row * rows.row_step + at * rows.step;
#pragma unroll
      for (int k = 0; k < count; ++k) {
        if (k * step < staged_ - at) staged<T>(to + k * step * rows.step) = values[k];
      }
    }
  }

  /// The same for aligned samples of up to 16 bits.
  template <class In>
  __device__ __forceinline__ void convert_eights(int row, const char* line, Index map) const {
    using Four = Pack<float, 4>;
    const Rows& rows = tiles_.samples;
    const float* const background = pass_.background.of<float>(map) + begin_;
    const auto lowest_mark = static_cast<float>(pass_.marks.lowest);
    const auto highest_mark = static_cast<float>(pass_.marks.highest);
#pragma unroll 2
    for (int at = 8 * rows.along.of(thread_); at < staged_; at += 8 * rows.along.count) {
      using Word = std::conditional_t<sizeof(In) == 1, uint2, uint4>;
      const auto stored = same_bits<Pack<In, 8>>(
          __ldg(reinterpret_cast<const Word*>(line + Index{begin_ + at} * sizeof(In))));
#pragma unroll
      for (int half = 0; half < 8; half += 4) {
        Four values;
#pragma unroll
        for (int k = 0; k < 4; ++k) values.part[k] = decoded(stored.part[half + k]);
        if (!has_nodes && pass_.background.values != nullptr) {
          const auto taken =
              same_bits<Four>(__ldg(reinterpret_cast<const float4*>(background + at + half)));
#pragma unroll
          for (int k = 0; k < 4; ++k) values.part[k] -= taken.part[k];
        } else if (pass_.nodata.has_mark) {
#pragma unroll
          for (float& value : values.part)
            value = value >= lowest_mark && value <= highest_mark ? NAN : value;
        }
        staged<Four>(rows.start + row * rows.row_step + (at + half) * rows.step) = values;
      }
    }
  }

  template <class In>
  __device__ __forceinline__ Work decoded(In stored) const {
    if constexpr (std::is_integral_v<In> && sizeof(In) <= 4) {
      return pass_.samples.decoder.of_word<Work>(stored);
    } else {
      return widen<Work>(stored);
    }
  }

  /// Stages the samples from the other end beside each end.
  __device__ __forceinline__ void wrap_rows() const {
    const Rows& rows = tiles_.samples;
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < groups_ * tiles_.members;
         row += rows.across.count) {
      const auto sample = [&](int at) -> Work& {
        return staged<Work>(rows.start + row * rows.row_step + at * rows.step);
      };
#pragma unroll 1
      for (int at = rows.along.of(thread_); at < tiles_.wrapped; at += rows.along.count) {
        sample(staged_ + at) = sample(at);
        sample(-1 - at) = sample(staged_ - 1 - at);
      }
    }
    __syncthreads();
  }

  __device__ __forceinline__ void stage_samples() const {
    const lines::Samples& samples = pass_.samples;
    const Rows& rows = tiles_.samples;
    const bool is_plain = samples.dtype == dtype_of<Work>() && pass_.background.values == nullptr &&
                          !pass_.nodata.has_mark;
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < groups_ * tiles_.members;
         row += rows.across.count) {
      const int number = tiles_.members == 1 ? row : row / tiles_.members;
      const int member = row - number * tiles_.members;
      if (member >= members_) continue;
      const Group<Node>& group = group_at(number);
      const char* const line = group.in + member * member_step().in;
      if (is_plain) {
        copy_row<Work>(rows, row, line, samples.stride);
        continue;
      }
      if (sizeof(Work) == sizeof(float) && tiles_.takes_eights) {
        samples.visit<Work>([&]<class In>(In /*in*/) {
          if constexpr (sizeof(In) <= 2 && sizeof(Work) == sizeof(float))
            convert_eights<In>(row, line, group.map);
        });
        continue;
      }
      convert_row<Work>(
          rows, row, [&]<int Count>(int at, int step, int left, Work(&values)[Count]) {
            const auto each = [&](auto change) {
#pragma unroll
              for (int k = 0; k < Count; ++k) {
                if (k * step < left) change(k * step, values[k]);
              }
            };
            const Decoder& decoder = samples.decoder;
            if (!has_nodes && decoder.packing != Packing::none) {
              each([&](int ahead, Work& value) {
                value = decoder.read<Work, std::uint8_t>(
                    line, Index{at + ahead} * decoder.step + decoder.offset, samples.stride, false);
              });
            } else {
              const char* from = line + at * samples.stride;
              samples.visit<Work>([&]<class In>(In /*in*/) {
                // All the loads are in flight before any is used.
                In stored[Count] = {};
#pragma unroll
                for (int k = 0; k < Count; ++k, from += step * samples.stride) {
                  if (k * step < left) stored[k] = load_global<In>(from);
                }
#pragma unroll
                for (int k = 0; k < Count; ++k) values[k] = decoded(stored[k]);
              });
            }
            if (!has_nodes && pass_.background.values != nullptr) {
              const Work* const background = pass_.background.of<Work>(group.map) + at;
              each([&](int ahead, Work& value) { value -= __ldg(background + ahead); });
            } else if (pass_.nodata.has_mark) {
              each([&](int /*ahead*/, Work& value) {
                value = pass_.marks.may_hold(value) ? static_cast<Work>(not_a_number()) : value;
              });
            }
          });
    }
  }

  template <class T>
  __device__ __forceinline__ static T load_global(const char* from) {
    return same_bits<T>(__ldg(reinterpret_cast<const BitsOf<T>*>(from)));
  }

  /// Coordinates that lie `step` elements, or `jump` bytes, apart. In place of those from `left`
  /// on, the first comes again.
  template <class To, int Count>
  __device__ __forceinline__ void load_keys(DType dtype, const char* from, Index jump, int step,
                                            int left, To (&keys)[Count]) const {
    const auto load_all = [&]<class In>(In /*in*/) {
      In stored[Count] = {};
#pragma unroll
      for (int k = 0; k < Count; ++k, from += jump) {
        if (k == 0 || k * step < left) stored[k] = load_global<In>(from);
      }
#pragma unroll
      for (int k = 0; k < Count; ++k)
        keys[k] = lines::key_of<To>(k == 0 || k * step < left ? stored[k] : stored[0],
                                    pass_.placing.bias);
    };
    dtype == dtype_of<To>() ? load_all(To{}) : lines::visit_keyed<To>(dtype, load_all);
  }

  __device__ __forceinline__ void stage() const {
    if (pass_.task != lines::Task::locate) stage_samples();
    if constexpr (has_nodes) {
      const lines::Elements& nodes = pass_.node_elements;
      const Rows& rows = tiles_.nodes;
      const int count = rows.row_step == 0 ? 1 : groups_;
#pragma unroll 1
      for (int row = rows.across.of(thread_); row < count; row += rows.across.count) {
        const char* const line = group_at(row).nodes;
        if (nodes.dtype == dtype_of<Key>()) {
          copy_row<Key>(rows, row, line, nodes.stride);
        } else {
          convert_row<Key>(rows, row, [&](int at, int step, int left, auto& keys) {
            load_keys(nodes.dtype, line + at * nodes.stride, step * nodes.stride, step, left, keys);
          });
        }
      }
    }
    wait_for_chunks();
    __syncthreads();
    if (tiles_.wrapped != 0) wrap_rows();
    if constexpr (has_nodes) {
      if (tiles_.is_whole) survey_nodes();
    }
  }

  __device__ __forceinline__ void survey_nodes() const {
    const Rows& rows = tiles_.nodes;
    const auto node = [&](int row, int at) {
      return staged<Key>(rows.start + row * rows.row_step + at * rows.step);
    };
    if (thread_ < groups_)
      group_at(thread_).ends = {node(thread_, 0), node(thread_, staged_ - 1), staged_,
                                pass_.placing};
    const int count = pass_.are_checked ? 0 : (rows.row_step == 0 ? 1 : groups_);
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < count; row += rows.across.count) {
      const int falls = node(row, staged_ - 1) < node(row, 0) ? 1 : 0;
      bool is_ordered = true;
#pragma unroll 4
      for (int at = rows.along.of(thread_); at < staged_ - 1; at += rows.along.count)
        is_ordered &= node(row, at + falls) < node(row, at + 1 - falls);
      if (!is_ordered) atomicOr(&group_at(row).is_disordered, 1);
    }
    __syncthreads();
  }

  /// `spot_of` from 1 on, where both shares are exact. Adding 2^23 leaves the whole part.
  __device__ __forceinline__ static Spot interior_spot(float position) {
    const float whole = __fadd_rd(position, 0x1p23F);
    const Work fraction = position - (whole - 0x1p23F);
    return {same_bits<int>(whole) - same_bits<int>(0x1p23F), fraction, 1 - fraction};
  }

  /// Returns whether all the spots are interior.
  template <class Position, int Count>
  __device__ __forceinline__ bool place_on_map(const char* at, int left,
                                               Spot (&spots)[Count]) const {
    const lines::Rule& rule = pass_.rule;
    constexpr bool is_single = sizeof(Position) == sizeof(float);
    Position positions[Count] = {};
    load_keys(pass_.points.dtype, at, tiles_.point_jump, tiles_.output_lanes.count, left,
              positions);
    const auto is_interior = [&](Position position) {
      return is_single ? position >= lowest_ && position < highest_
                       : position >= begin_ + reach() && position < begin_ + staged_ - reach();
    };
    bool are_interior = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      are_interior &= is_interior(positions[k]);
      if constexpr (is_single) {
        spots[k] = interior_spot(positions[k]);
      } else {
        spots[k] = lines::spot_of<Work, int>(is_interior(positions[k]) ? positions[k] : 0, false);
      }
    }
    if (Most == 2 && rule.basis.picks) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        spots[k] = is_single ? Spot{spots[k].cell + (spots[k].fraction < 0.5F ? 0 : 1)}
                             : lines::spot_of<Work, int>(
                                   is_interior(positions[k]) ? positions[k] : 0, true);
      }
    }
    if (are_interior) return true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (!is_interior(positions[k]))
        spots[k] =
            lines::settled(lines::quick_spot_of<Work>(positions[k], rule), rule, rule.boundary);
    }
    return false;
  }

  /// How far from both ends of what is staged a position needs no second look.
  __device__ __forceinline__ int reach() const {
    return Fewest == Most ? Most / 2 : pass_.rule.radius() + 1;
  }

  /// The same among nodes. Points in double may be searched for among floats.
  template <class Point, int Count>
  __device__ __forceinline__ bool place_among_nodes(int number, const char* at, int left,
                                                    Spot (&spots)[Count]) const {
    const Rows& rows = tiles_.nodes;
    const lines::Ends<Key>& ends = group_at(number).ends;
    const bool falls = ends.falls;
    constexpr bool is_wider = sizeof(Point) > sizeof(Key);
    Point exact[Count] = {};
    load_keys(pass_.points.dtype, at, tiles_.point_jump, tiles_.output_lanes.count, left, exact);
    Key points[Count];
    const int start = rows.start + number * rows.row_step;
    int found[Count];
    bool are_held = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      points[k] = static_cast<Key>(exact[k]);
      if constexpr (is_wider) points[k] = __double2float_rd(exact[k]);
      are_held &= ends.holds(points[k]) && !(is_wider && points[k] == ends.high);
      found[k] = start;
    }
    if (!are_held && !is_wider) {
#pragma unroll
      for (Key& point : points) {
        if (!ends.holds(point)) point = ends.brought_in(point, pass_.placing);
      }
    }
    // The first step leaves a power of two, so that each later one is half the last.
    const int whole = 1 << (31 - __clz(max(staged_ - 2, 1)));
    int jump = (staged_ - 1 - whole) * rows.step;
#pragma unroll 1
    for (int next = whole * rows.step; next >= rows.step; jump = next >>= 1) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (lines::is_passed(staged<Key>(found[k] + jump), points[k], falls)) found[k] += jump;
      }
    }
    const bool picks = sizeof(Key) > sizeof(float) && pass_.rule.basis.picks;
    const auto cell_of = [&](int k) {
      return begin_ + static_cast<int>(__umulhi(found[k] - start, rows.inverse_step));
    };
    bool all_read = true;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const Key from = staged<Key>(found[k]);
      const Key to = staged<Key>(found[k] + rows.step);
      if constexpr (is_wider) {
        spots[k] = lines::spot_in_cell<Work>(cell_of(k), static_cast<Key>(exact[k] - from), Key(0),
                                             to - from, false);
      } else {
        spots[k] = lines::spot_between<Work>(points[k], cell_of(k), from, to, picks);
      }
      all_read &= spots[k].reads();
    }
    const bool is_valid =
        ends.is_valid && group_at(rows.row_step == 0 ? 0 : number).is_disordered == 0;
    if (are_held && tiles_.is_whole && is_valid) return all_read;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const Key from = staged<Key>(found[k]);
      const Key to = staged<Key>(found[k] + rows.step);
      bool is_found =
          tiles_.is_whole ||
          ((lines::is_passed(from, points[k], falls) || cell_of(k) == 0) &&
           (!lines::is_passed(to, points[k], falls) || cell_of(k) == pass_.node_count - 2));
      if (is_wider ? !(exact[k] >= ends.low && exact[k] <= ends.high) : !ends.holds(points[k])) {
        if constexpr (is_wider) {
          // The limits are rounded inwards, so a point just beyond them may yet count as inside.
          const Key below = __double2float_ru(exact[k]);
          const bool is_near =
              exact[k] < ends.low ? below >= ends.lowest : points[k] <= ends.highest;
          const Spot end{(exact[k] < ends.low) != falls ? 0
                                                        : static_cast<int>(pass_.node_count) - 1};
          spots[k] = exact[k] != exact[k] ? Spot{Spot::none}
                     : pass_.rule.boundary == Boundary::clamp
                         ? end
                         : Spot{is_near ? Spot::hard : Spot::fill};
        } else {
          spots[k] = lines::spot_outside<Work, int>(points[k], from, to, ends, pass_.placing,
                                                    pass_.rule, picks);
        }
        is_found |= pass_.rule.boundary == Boundary::fill || pass_.rule.boundary == Boundary::clamp;
      }
      if (!is_found) spots[k].cell = Spot::hard;
      if (!is_valid) spots[k].cell = Spot::none;
      all_read &= spots[k].reads();
    }
    return all_read && are_held;
  }

  /// Stores a thread's outputs from `output` on, of which those less than `left` further exist.
  template <int Count>
  __device__ __forceinline__ void store_all(const Group<Node>& group, char* to, int output,
                                            int left, const Work (&sums)[Count],
                                            bool is_dense = false) const {
    const int step = tiles_.output_lanes.count;
    const auto each = [&](auto write) {
      char* place = to;
#pragma unroll
      for (int k = 0; k < Count; ++k, place += tiles_.result_jump) {
        if (k == 0 || is_dense || k * step < left) write(k, place);
      }
    };
    const bool keeps_type = is_dense || pass_.results.dtype == dtype_of<Work>();
    const bool has_factors = !has_nodes && pass_.factors.values != nullptr;
    if (keeps_type && !has_factors) return each([&](int k, char* place) { store(place, sums[k]); });
    const int parts = has_nodes ? 1 : pass_.factor_parts;
    const Work* const factors =
        pass_.factors.of<Work>(group.map) + (first_output() + output) * parts;
    using Pair = Pack<Work, 2>;
    if (keeps_type && parts == 1) {
      return each([&](int k, char* place) { store(place, sums[k] * __ldg(factors + k * step)); });
    }
    if (is_dense ||
        (keeps_type &&
         (reinterpret_cast<std::uintptr_t>(to) | pass_.results.stride) % sizeof(Pair) == 0)) {
      return each([&](int k, char* place) {
        __builtin_assume(__isGlobal(factors));
        const Pair factor = reinterpret_cast<const Pair*>(factors)[k * step];
        store(place, Pair{sums[k] * factor.part[0], sums[k] * factor.part[1]});
      });
    }
#pragma unroll 1
    for (int part = 0; part < parts; ++part, to += size_of(pass_.results.dtype)) {
      Work values[Count] = {};
      each([&](int k, char* /*place*/) {
        values[k] = has_factors ? sums[k] * factors[k * step * parts + part] : sums[k];
      });
      visit_served_by<Work>(pass_.results.dtype, [&]<class Out>(Out /*out*/) {
        each([&](int k, char* place) { store(place, narrow<Out>(values[k], pass_.fill)); });
      });
    }
  }

  __device__ __forceinline__ Work sample_at(int first, int tap) const {
    return staged<Work>(first + tap * tiles_.samples.step);
  }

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

  /// Returns a bit for each that needs more care. The usual output takes no branch of its own.
  template <class Weigher>
  __device__ __forceinline__ unsigned make_batch(int number, int output, bool are_usual,
                                                 Spot (&spots)[Together]) const {
    constexpr int taps = Weigher::taps;
    const Group<Node>& group = group_at(number);
    const Rows& rows = tiles_.samples;
    // A bit for each that is left, and two for those that are the fill value and NaN.
    unsigned marks = 0;
    if (!are_usual) {
#pragma unroll
      for (int k = 0; k < Together; ++k) {
        Spot& spot = spots[k];
        if (lines::lies_within(spot, begin_, begin_ + staged_, taps / 2,
                               taps > 16 && !spot.is_on_sample() ? 1 : 0))
          continue;
        marks |= (spot.cell == Spot::fill ? 1U << Together
                                          : (spot.cell == Spot::none ? 1U << 2 * Together : 1U))
                 << k;
        spot = {begin_};
      }
    }
    int member = tiles_.member_lanes.of(thread_);
    Work weights[Together][taps];
    unsigned firsts[Together];
#pragma unroll
    for (int k = 0; k < Together; ++k) {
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
        return staged<Work>(firsts[k] + row + tap * rows.step);
      };
      Work sums[Together];
      bool are_numbers = true;
#pragma unroll
      for (int k = 0; k < Together; ++k) {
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
        for (int k = 0; k < Together; ++k) {
          Work& sum = sums[k];
          if ((marks >> k & (1U << Together | 1U << 2 * Together)) != 0) {
            sum = ending.constant((marks >> (k + Together) & 1U) != 0 ? Spot::fill : Spot::none);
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
    return marks & ((1U << Together) - 1);
  }

  /// The same for a dense tile, with no strides or types to look up. Unless all the outputs exist,
  /// are interior and are numbers, it makes none and returns false.
  template <class Weigher>
  __device__ __forceinline__ bool make_dense_batch(int number, int output, const char* at) const {
    constexpr int taps = Weigher::taps;
    const int step = tiles_.output_lanes.count;
    if (output + (Together - 1) * step >= outputs_) return false;
    float positions[Together];
    bool is_usual = true;
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      positions[k] = __ldg(reinterpret_cast<const float*>(at) + k * step);
      is_usual &= (positions[k] >= lowest_) & (positions[k] < highest_);
    }
    if (!is_usual) return false;
    const unsigned row = start_of(0, taps, number, 0);
    float sums[Together] = {};
#pragma unroll
    for (int k = 0; k < Together; ++k) {
      const Spot spot = interior_spot(positions[k]);
      float weights[taps] = {spot.remainder, spot.fraction};
      if constexpr (taps > 2)
        is_usual &=
            lines::weigh_inside<Weigher>(pass_.rule, spot.fraction, spot.remainder, weights);
#pragma unroll
      for (int tap = 0; tap < taps; ++tap)
        sums[k] = add_finite_tap(sums[k], weights[tap], staged<float>(row + 4 * (spot.cell + tap)));
      sums[k] += 0.0F;
      is_usual &= sums[k] == sums[k];
    }
    if (!is_usual) return false;
    const Group<Node>& group = group_at(number);
    store_all(group, group.out + output * pass_.results.stride, output, Together * step, sums,
              true);
    return true;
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
              return staged<Work>(start_of(spot.cell + tap, taps, number, member));
            };
            Work sums[1] = {NAN};
            is_usual = finish(spot, weights, fill_weight, sample, sums[0]);
            store_all(group, group.out + member * member_step().out + output * pass_.results.stride,
                      output, 1, sums);
          }
        });
    return is_usual;
  }

  template <int Count>
  __device__ __forceinline__ bool place(int number, const char* at, int left,
                                        Spot (&spots)[Count]) const {
    const bool is_single = pass_.placing.keys == lines::Keys::single;
    if constexpr (std::is_same_v<Key, float>) {
      return is_single ? place_among_nodes<float>(number, at, left, spots)
                       : place_among_nodes<double>(number, at, left, spots);
    } else if constexpr (has_nodes) {
      return place_among_nodes<Key>(number, at, left, spots);
    } else {
      return is_single ? place_on_map<float>(at, left, spots)
                       : place_on_map<double>(at, left, spots);
    }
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

  /// Returns a bit for each of the thread's outputs that is hard, or does not exist.
  __device__ __forceinline__ std::uint64_t make_outputs() {
    lowest_ = static_cast<float>(begin_ + reach());
    highest_ = static_cast<float>(min(begin_ + staged_ - reach(), 1 << 23));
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
        if constexpr (!has_nodes && sizeof(Work) == sizeof(float) && Most <= 4) {
          bool is_made = false;
          if (tiles_.is_dense) {
            lines::visit_weigher<Work, Fewest, Most>(
                pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
                  is_made = make_dense_batch<Weigher>(number, output, at);
                });
          }
          if (is_made) continue;
        }
        unsigned bits = (1U << Together) - 1;
        if (staged_ != 0) {
          Spot spots[Together];
          const bool are_usual = place(number, at, outputs_ - output, spots);
          lines::visit_weigher<Work, Fewest, Most>(
              pass_.rule.basis, [&]<class Weigher>(Weigher /*weigher*/) {
                bits = make_batch<Weigher>(number, output, are_usual, spots);
              });
        }
        if (bits != 0) hard |= std::uint64_t{bits} << bit;
      }
    }
    return hard;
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
      pass_.samples.visit<Work>([&]<class In>(In /*in*/) {
#pragma unroll
        for (int tap = 0; tap < Most; ++tap)
          values[tap] = decoded(load_global<In>(group.in + member * member_step().in +
                                                (first + tap) * pass_.samples.stride));
      });
      Work sums[1] = {};
#pragma unroll
      for (int tap = 0; tap < Most; ++tap) {
        if (!has_nodes && pass_.background.values != nullptr)
          values[tap] -= pass_.background.of<Work>(group.map)[first + tap];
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

  /// They gather in the few threads at the ends of lines, and are shared out unless there are many.
  __device__ __forceinline__ void make_hard_outputs(std::uint64_t hard) const {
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
      if (staged_ != 0 && make_carefully(number, output, owner)) continue;
      if constexpr (Most <= 4) {
        if (tiles_.reads_directly && make_directly(number, output, owner)) continue;
      }
      const lines::LineOffsets line = line_of(number);
      const lines::Output<Work, Most> made(
          pass_, lines::place_of<Work, Key>(pass_, line, first_output() + output));
#pragma unroll 1
      for (int member = tiles_.member_lanes.of(owner); member < members_;
           member += tiles_.member_lanes.count)
        made.write(pass_, line.moved(member_step(), member), first_output() + output);
    }
  }

  const LinePass& pass_;
  const Tiles& tiles_;
  char* shared_;
  Tally& tally_;
  int thread_;
  Index first_group_;
  int groups_;
  Index first_member_ = 0;
  int members_ = 0;
  unsigned chunk_number_ = 0;
  int outputs_ = 0;
  /// The samples of each line that are staged.
  int begin_ = 0;
  int staged_ = 0;
  /// The positions in float that are interior.
  float lowest_ = 0;
  float highest_ = 0;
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
  const Tiles tiles = plan_tiles(pass, gpu, Together, stages);
  launch(listed<tile_kernel<Work, Key, Fewest, Most, Together, Blocks>, Engine::lines>(),
         folded_grid(tiles.chunks * divide_up(tiles.member_count, tiles.members),
                     divide_up(tiles.group_count, tiles.groups)),
         threads, tiles.shared_bytes, stream, pass, tiles);
}

}  // namespace gridlerp::cuda::own
