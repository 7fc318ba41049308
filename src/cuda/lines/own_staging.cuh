// A block's tile of lines with coordinates of their own, staged as they are summed, with their
// nodes.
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

/// `Key` is void for maps.
template <class Work, class Key>
class StagedTile {
 public:
  __device__ __forceinline__ StagedTile(const LinePass& pass, const Tiles& tiles, char* shared)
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

 protected:
  static constexpr bool has_nodes = !std::is_void_v<Key>;
  using Node = std::conditional_t<has_nodes, Key, float>;
  using Spot = lines::Spot<Work>;

  __device__ __forceinline__ Index first_output() const {
    return Index{chunk_number_} * tiles_.chunk;
  }
  __device__ __forceinline__ Group<Node>& group_at(int number) const {
    return reinterpret_cast<Group<Node>*>(shared_ + sizeof(Tally))[number];
  }
  __device__ __forceinline__ Work& value_at(int byte) const { return staged<Work>(byte); }
  __device__ __forceinline__ Node node_at(int byte) const { return staged<Node>(byte); }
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
  template <class SpotAt>
  __device__ __forceinline__ void find_stretch(SpotAt settled_spot_at) {
    const int group = min(tiles_.group_lanes.of(thread_), groups_ - 1);
    const int lane = min(tiles_.output_lanes.of(thread_), outputs_ - 1);
    const int output = lane % 2 == 0 ? lane / 2 : outputs_ - 1 - lane / 2;
    const lines::Rule& rule = pass_.rule;
    const auto spot = settled_spot_at(line_of(group), first_output() + output);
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

  /// Copies `Bytes` from element `at` of a line on, and again every `jump` elements.
  template <int Bytes>
  __device__ __forceinline__ void copy_run(const Rows& rows, int row, const char* line,
                                           Index stride, int at, int jump) const {
    constexpr int together = 4;
    const char* from = line + (begin_ + at) * stride;
    auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared_)) + rows.start +
              row * rows.row_step + at * rows.step;
    const auto copy_next = [&] {
      Bytes == chunk_bytes ? copy_chunk(to, from) : copy_word(to, from);
      if constexpr (Bytes == 8) copy_word(to + 4, from + 4);
      from += jump * stride;
      to += jump * rows.step;
    };
#pragma unroll 1
    for (; at + (together - 1) * jump < staged_; at += together * jump) {
#pragma unroll
      for (int k = 0; k < together; ++k) copy_next();
    }
#pragma unroll 1
    for (; at < staged_; at += jump) copy_next();
  }

  /// Copies a thread's share of one row, which is in its type already.
  template <class T>
  __device__ __forceinline__ void copy_row(const Rows& rows, int row, const char* line,
                                           Index stride) const {
    copy_run<sizeof(T)>(rows, row, line, stride, rows.along.of(thread_), rows.along.count);
  }

  /// The same for `count` rows, in chunks if they have those. `line_at(row)` is null for no line.
  template <class T, class LineAt>
  __device__ __forceinline__ void copy_rows(const Rows& rows, int count, Index stride,
                                            LineAt line_at) const {
    const bool in_chunks = rows.chunk_rows != 0;
    const Lanes& across = in_chunks ? rows.chunks_across : rows.across;
    const int width = in_chunks ? rows.chunk_rows : 1;
#pragma unroll 1
    for (int row = across.of(thread_) * width; row < count; row += across.count * width) {
      const char* const line = line_at(row);
      if (line == nullptr) continue;
      in_chunks ? copy_run<chunk_bytes>(rows, row, line, stride,
                                        rows.chunks_along.of(thread_) * rows.chunk_samples,
                                        rows.chunks_along.count * rows.chunk_samples)
                : copy_row<T>(rows, row, line, stride);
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
    // A count set into the last bits of 2^23 is a float already.
    const Decoder& decoder = pass_.samples.decoder;
    const unsigned mask = decoder.mask & (~0U >> (32 - 8 * sizeof(In)) >> decoder.shift);
    const unsigned zero = same_bits<unsigned>(0x1p23F) | decoder.sign;
#pragma unroll 2
    for (int at = 8 * rows.along.of(thread_); at < staged_; at += 8 * rows.along.count) {
      using Word = std::conditional_t<sizeof(In) == 1, uint2, uint4>;
      const auto stored = same_bits<Pack<In, 8>>(
          __ldg(reinterpret_cast<const Word*>(line + Index{begin_ + at} * sizeof(In))));
#pragma unroll
      for (int half = 0; half < 8; half += 4) {
        Four values;
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          if constexpr (std::is_integral_v<In>) {
            constexpr int each = sizeof(unsigned) / sizeof(In);
            const unsigned word =
                same_bits<Pack<unsigned, 8 / each>>(stored).part[(half + k) / each] >>
                (8 * sizeof(In) * (k % each) + decoder.shift);
            values.part[k] = same_bits<float>((word & mask) ^ zero) - same_bits<float>(zero);
          } else {
            values.part[k] = widen<float>(stored.part[half + k]);
          }
        }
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
    const auto group_of = [&](int row) { return tiles_.members == 1 ? row : row / tiles_.members; };
    const auto line_at = [&](int row) {
      const int member = row - group_of(row) * tiles_.members;
      return member < members_ ? group_at(group_of(row)).in + member * member_step().in : nullptr;
    };
    if (samples.dtype == dtype_of<Work>() && pass_.background.values == nullptr &&
        !pass_.nodata.has_mark)
      return copy_rows<Work>(rows, groups_ * tiles_.members, samples.stride, line_at);
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < groups_ * tiles_.members;
         row += rows.across.count) {
      const Group<Node>& group = group_at(group_of(row));
      const char* const line = line_at(row);
      if (line == nullptr) continue;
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
    if (dtype == dtype_of<To>() && !std::is_integral_v<To> && (Count - 1) * step < left) {
#pragma unroll
      for (int k = 0; k < Count; ++k, from += jump) keys[k] = load_global<To>(from);
      return;
    }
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
    lines::visit_keyed<To>(dtype, load_all);
  }

  __device__ __forceinline__ void stage() const {
    if (pass_.task != lines::Task::locate) stage_samples();
    stage_rest();
  }

  /// Stages any nodes, and waits for the samples too.
  __device__ __forceinline__ void stage_rest() const {
    if constexpr (has_nodes) stage_nodes();
    wait_for_chunks();
    __syncthreads();
    if (tiles_.wrapped != 0) wrap_rows();
    if constexpr (has_nodes) {
      if (tiles_.is_whole && !pass_.are_checked) check_order();
    }
  }

  __device__ __forceinline__ int node_rows() const {
    return tiles_.nodes.row_step == 0 ? 1 : groups_;
  }

  __device__ __forceinline__ void stage_nodes() const {
    const lines::Elements& nodes = pass_.node_elements;
    const Rows& rows = tiles_.nodes;
    if (nodes.dtype == dtype_of<Key>()) {
      copy_rows<Key>(rows, node_rows(), nodes.stride, [&](int row) { return group_at(row).nodes; });
    } else {
#pragma unroll 1
      for (int row = rows.across.of(thread_); row < node_rows(); row += rows.across.count) {
        const char* const line = group_at(row).nodes;
        convert_row<Key>(rows, row, [&](int at, int step, int left, auto& keys) {
          load_keys(nodes.dtype, line + at * nodes.stride, step * nodes.stride, step, left, keys);
        });
      }
    }
    // While the rest are on their way.
    if (!tiles_.is_whole || thread_ >= groups_) return;
    Group<Node>& group = group_at(thread_);
    Key ends[2] = {};
    load_keys(nodes.dtype, group.nodes, (staged_ - 1) * nodes.stride, 0, 1, ends);
    group.ends = {ends[0], ends[1], staged_, pass_.placing};
  }

  /// A thread has a run of a row. Its length is odd, so that a warp's meet in no bank.
  __device__ __forceinline__ void check_order() const {
    const Rows& rows = tiles_.nodes;
    const int run = (((staged_ - 2) >> (__ffs(rows.along.count) - 1)) + 1) | 1;
    const int first = rows.along.of(thread_) * run;
    const int count = min(run, staged_ - 1 - first);
#pragma unroll 1
    for (int row = rows.across.of(thread_); row < node_rows() && count > 0;
         row += rows.across.count) {
      // Falling nodes are read from the far end.
      const bool falls = group_at(row).ends.falls;
      const int step = falls ? -rows.step : rows.step;
      const char* at =
          shared_ + rows.start + row * rows.row_step + (falls ? first + count : first) * rows.step;
      Key last = *reinterpret_cast<const Key*>(at);
      bool is_ordered = true;
#pragma unroll 4
      for (int left = count; left > 0; --left) {
        const Key node = *reinterpret_cast<const Key*>(at += step);
        is_ordered &= std::exchange(last, node) < node;
      }
      if (!is_ordered) atomicOr(&group_at(row).is_disordered, 1);
    }
    __syncthreads();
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
};

inline void launch_on_tiles(void (*kernel)(LinePass, Tiles), const LinePass& pass,
                            const Tiles& tiles, Stream stream) {
  launch(kernel,
         folded_grid(tiles.chunks * divide_up(tiles.member_count, tiles.members),
                     divide_up(tiles.group_count, tiles.groups)),
         threads, tiles.shared_bytes, stream, pass, tiles);
}

}  // namespace gridlerp::cuda::own
