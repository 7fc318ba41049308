// The box of samples that a block's points read, staged in shared memory.
#pragma once

#include "cuda/common/staging.cuh"
#include "cuda/points/sources.cuh"

namespace gridlerp::cuda {

bool has_interleaved_channels(const PointPass& pass);
/// Whether the launch takes longer than the work, so that blocks should be many and plans brief.
bool is_small(const PointPass& pass);

/// Makes room for a box, if staging one pays. Interleaved channels are better read together.
void plan_box(const PointPass& pass, bool is_mapped, const Hardware& gpu, PointTiling& tiling);

/// Makes room for a `RawBox`, if the data suits one and it fits.
bool plan_raw_box(const PointPass& pass, const Hardware& gpu, PointTiling& tiling);

/// The least for rows of so many bytes in a `RawBox`, where no two share a chunk.
GRIDLERP_HD Index raw_pitch(Index bytes, Index stride) {
  const Index width = bytes + chunk_bytes - 1;
  return width + ((stride - width) & (chunk_bytes - 1));
}

__device__ __forceinline__ float* box_memory() {
  extern __shared__ __align__(16) float floats[];
  return floats;
}

/// With the whole block.
__device__ __forceinline__ void stage_table(const PointTiling& tiling, const char* in) {
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(box_memory()));
  const int bytes = tiling.box_floats * static_cast<int>(sizeof(float));
  const int whole =
      reinterpret_cast<std::uintptr_t>(in) % chunk_bytes == 0 ? bytes & -chunk_bytes : 0;
  const int thread = static_cast<int>(threadIdx.x);
  for (int at = thread * chunk_bytes; at < whole; at += tuning::points::threads * chunk_bytes)
    copy_chunk(shared + at, in + at);
  for (int at = whole + thread * 4; at < bytes; at += tuning::points::threads * 4)
    copy_word(shared + at, in + at);
  wait_for_chunks();
  __syncthreads();
}

/// The samples of the windows that start within some bounds.
template <int Rank>
class BoxShape {
 public:
  /// Where a position whose whole parts are zero would find its window.
  __device__ __forceinline__ int origin(const PointTiling& tiling) const {
    unsigned offset = 0;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      offset += static_cast<unsigned>(tiling.axes[axis].to_start - low_[axis]) * strides[axis];
    return static_cast<int>(offset);
  }

  int strides[Rank];
  /// Whether it also has the windows that a boundary moves. It cannot have those that wrap.
  bool has_all = true;

 protected:
  /// The last axis starts on a multiple of `unit`. Returns false if all the points are fill.
  __device__ __forceinline__ bool cover(const PointTiling& tiling, Bounds<Rank> bounds, int unit) {
    bool is_empty = false;
    bool is_moved = false;
#pragma unroll
    for (int axis = 0; axis < Rank && !tiling.only_fills; ++axis) {
      const InteriorAxis& along = tiling.axes[axis];
      if (along.boundary == Boundary::fill ||
          (bounds.low[axis] >= 0 && bounds.high[axis] <= along.last_start))
        continue;
      is_moved = true;
      move_inside(along, tiling.taps, bounds.low[axis], bounds.high[axis]);
    }
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const InteriorAxis& along = tiling.axes[axis];
      is_empty |= static_cast<int>(along.boundary == Boundary::fill) &
                  (static_cast<int>(bounds.high[axis] < -tiling.taps) |
                   static_cast<int>(bounds.low[axis] > along.length));
      low_[axis] =
          min(max(bounds.low[axis], 0), along.last_start) & (axis == Rank - 1 ? -unit : -1);
      sizes_[axis] =
          min(max(bounds.high[axis], low_[axis]), along.last_start) - low_[axis] + tiling.taps;
      from_corner_[axis] =
          static_cast<float>(low_[axis] - max(bounds.low[axis], -points::farthest_index)) -
          bounds.corner[axis];
    }
    // Windows that a boundary has moved lie outside the tile, and no slab then narrows a line.
    if (is_moved) from_corner_[1] = NAN;
    return !is_empty;
  }

  /// Most of a turned tile's box is never read. This narrows `first` and `end` to the part that may
  /// be, of the line along axis `Along` that lies at `outer` and `inner` in the other two.
  template <int Along>
  __device__ __forceinline__ void cross_tile(const PointTiling& tiling, int outer, int inner,
                                             int& first, int& end) const {
    static_assert(Along != 1);
    const float place[] = {from_corner_[Along == 0 ? 1 : 0] + static_cast<float>(outer),
                           from_corner_[Along == 0 ? 2 : 1] + static_cast<float>(inner)};
    float low = -INFINITY;
    float high = INFINITY;
#pragma unroll
    for (const Slab& slab : tiling.slabs) {
      const float middle =
          fmaf(slab.per_step[0], place[0], fmaf(slab.per_step[1], place[1], slab.middle));
      low = fmaxf(low, middle - slab.half_depth);
      high = fminf(high, middle + slab.half_depth);
    }
    first = min(max(__float2int_ru(low - from_corner_[Along]), 0), end);
    end = min(__float2int_rd(high - from_corner_[Along]), end - 1) + 1;
  }

  int low_[Rank];
  int sizes_[Rank];

 private:
  /// Turns a range of starts into that of the windows which the boundary shows in their place.
  __device__ __forceinline__ void move_inside(const InteriorAxis& along, int taps, int& low,
                                              int& high) {
    if (along.cycle == 0) return;
    const unsigned span = static_cast<unsigned>(high) - static_cast<unsigned>(low) + taps - 1;
    const int first = (low % along.cycle + along.cycle) % along.cycle;
    const int last = first + static_cast<int>(min(span, static_cast<unsigned>(along.cycle)));
    if (along.boundary == Boundary::periodic) {
      has_all &= last < along.length;
      if (last >= along.length) return;
      low = first;
      high = last + 1 - taps;
      return;
    }
    const auto shown = [&](int place) {
      const int phase = place < along.cycle ? place : place - along.cycle;
      return min(phase, along.turn() - phase);
    };
    const int top = along.length - 1;
    const bool passes_top = (first <= top && last > top) || last - along.cycle > top;
    low = last >= along.cycle ? 0 : min(shown(first), shown(last));
    high = (passes_top ? top : max(shown(first), shown(last))) + 1 - taps;
  }

  float from_corner_[Rank];
};

/// A box of floats, of one channel.
template <int Rank>
class Box : public BoxShape<Rank> {
 public:
  using BoxShape<Rank>::strides;

  /// Stages the windows that start within `bounds`, if they fit, with the whole block.
  __device__ __forceinline__ bool stage(const PointPass& pass, const PointTiling& tiling,
                                        const char* in, const Bounds<Rank>& bounds, float* memory) {
    if (!bounds.is_known || !this->cover(tiling, bounds, tiling.has_chunks ? 4 : 1)) return false;
    const Index rows = Index{sizes_[0]} * (Rank == 3 ? sizes_[1] : 1);
    strides[Rank - 1] = 1;
    if (tiling.box_strides[0] != 0) {
#pragma unroll
      for (int axis = 0; axis < Rank - 1; ++axis) strides[axis] = tiling.box_strides[axis];
    } else {
      // With rows a multiple of the banks apart, points that run along them never meet in a bank.
      const int width = sizes_[Rank - 1];
      int pitch = ((width + warp - 1) & -warp) + (bounds.runs_along ? 0 : 4);
      if (rows > tiling.box_floats) return false;
      if (rows * pitch > tiling.box_floats) pitch = ((width + 3) & -4) | 4;
      if (rows * pitch > tiling.box_floats) return false;
      strides[Rank - 2] = pitch;
      if constexpr (Rank == 3) strides[0] = pitch * sizes_[1];
    }
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) in += Index{low_[axis]} * tiling.axes[axis].stride;
    copy_in(pass, tiling, in, memory);
    __syncthreads();
    return true;
  }

 private:
  using BoxShape<Rank>::low_;
  using BoxShape<Rank>::sizes_;

  /// Calls `copy(from, to)` for every `width` floats, with 2^Shift threads to a row.
  template <int Shift, class Copy>
  __device__ __forceinline__ void for_each(const PointTiling& tiling, const char* in, int width,
                                           Copy copy) const {
    constexpr int rows_at_once = tuning::points::threads >> Shift;
#pragma unroll 1
    for (int column = (threadIdx.x & ((1 << Shift) - 1)) * width; column < sizes_[Rank - 1];
         column += width << Shift) {
#pragma unroll 1
      for (int outer = Rank == 3 ? threadIdx.x >> Shift : 0; outer < (Rank == 3 ? sizes_[1] : 1);
           outer += rows_at_once) {
        int first = threadIdx.x >> Shift;
        int end = sizes_[0];
        if constexpr (Rank == 3) this->template cross_tile<0>(tiling, outer, column, first, end);
        constexpr int step = Rank == 3 ? 1 : rows_at_once;
        const char* from = in + Index{column} * tiling.axes[Rank - 1].stride +
                           Index{outer} * tiling.axes[1].stride +
                           Index{first} * tiling.axes[0].stride;
        int to = column + outer * strides[1] + first * strides[0];
#pragma unroll 4
        for (int inner = first; inner < end;
             inner += step, from += Index{step} * tiling.axes[0].stride, to += step * strides[0])
          copy(from, to);
      }
    }
  }

  __device__ __forceinline__ void copy_in(const PointPass& pass, const PointTiling& tiling,
                                          const char* in, float* memory) const {
    const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(memory));
    if (tiling.has_chunks) {
      for_each<Rank == 3 ? 3 : 4>(
          tiling, in, 4, [&](const char* from, int to) { copy_chunk(shared + 4 * to, from); });
    } else if (pass.in_type == DType::float32) {
      for_each<5>(tiling, in, 1,
                  [&](const char* from, int to) { copy_word(shared + 4 * to, from); });
    } else {
      visit_served_by<float>(pass.in_type, [&]<class In>(In /*in*/) {
        if constexpr (sizeof(In) < 4) {
          for_each<5>(tiling, in, 1, [&](const char* from, int to) {
            memory[to] =
                widen<float>(same_bits<In>(__ldg(reinterpret_cast<const BitsOf<In>*>(from))));
          });
        }
      });
    }
    wait_for_chunks();
  }
};

/// A map's box in the input's own type, with strides in bytes. They leave every row the place in a
/// chunk that it has in device memory, so whole chunks fill the box however the array is aligned.
template <int Rank>
class RawBox : public BoxShape<Rank> {
 public:
  using BoxShape<Rank>::strides;

  /// Stages it with the whole block, unless all the points are fill. Returns its first sample, or
  /// null if a box that is not `Planned` does not fit.
  template <bool Planned>
  __device__ __forceinline__ const char* stage(const PointTiling& tiling, const char* in,
                                               const Bounds<Rank>& bounds) {
    const int pixel = strides[Rank - 1] = tiling.axes[Rank - 1].stride;
    if (!bounds.is_known) return nullptr;
    const bool is_read = this->cover(tiling, bounds, 1);
    Index corner = 0;
    Index end = pixel;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if (axis < Rank - 1) strides[axis] = tiling.box_strides[axis];
      corner += Index{low_[axis]} * tiling.axes[axis].stride;
      end += Index{tiling.axes[axis].length - 1} * tiling.axes[axis].stride;
    }
    if constexpr (!Planned) {
      static_assert(Rank == 2);
      Index pitch = raw_pitch(Index{sizes_[1]} * pixel, tiling.axes[0].stride);
      // An odd number of chunks spreads a column over the banks.
      pitch += ~pitch & chunk_bytes;
      if (pitch * sizes_[0] + 2 * chunk_bytes > tiling.box_floats * Index{sizeof(float)} ||
          !this->has_all)
        return nullptr;
      strides[0] = static_cast<int>(pitch);
    }
    char* const memory = reinterpret_cast<char*>(box_memory()) +
                         reinterpret_cast<std::uintptr_t>(in + corner) % chunk_bytes;
    if (!is_read) return memory;
    Index last = corner + pixel;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      last += Index{sizes_[axis] - 1} * tiling.axes[axis].stride;
    const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(memory));
    if (corner >= shared % chunk_bytes &&
        last + (0 - reinterpret_cast<std::uintptr_t>(in + last)) % chunk_bytes <= end) {
      for_each_row(tiling, in + corner, [&](const char* from, int to, int bytes, int lane) {
        const int lead = static_cast<int>((shared + to) % chunk_bytes);
#pragma unroll 1
        for (int at = lane * chunk_bytes - lead; at < bytes; at += lanes * chunk_bytes)
          copy_chunk(shared + to + at, from + at);
      });
    } else {
      // A chunk would reach out of the array.
      for_each_row(tiling, in + corner, [&](const char* from, int to, int bytes, int lane) {
        for (int at = lane; at < bytes; at += lanes) memory[to + at] = __ldg(from + at);
      });
    }
    wait_for_chunks();
    __syncthreads();
    return memory;
  }

 private:
  using BoxShape<Rank>::low_;
  using BoxShape<Rank>::sizes_;

  /// Threads to a row.
  static constexpr int lanes = tuning::points::raw_row_lanes(Rank);

  template <class Copy>
  __device__ __forceinline__ void for_each_row(const PointTiling& tiling, const char* in,
                                               Copy copy) const {
    constexpr int step = tuning::points::threads / lanes;
    const int lane = threadIdx.x % lanes;
    const int pixel = strides[Rank - 1];
    if constexpr (Rank == 2) {
#pragma unroll 1
      for (int y = threadIdx.x / lanes; y < sizes_[0]; y += step)
        copy(in + Index{y} * tiling.axes[0].stride, y * strides[0], sizes_[1] * pixel, lane);
    } else {
      const float per_layer = __frcp_rn(static_cast<float>(sizes_[1]));
#pragma unroll 1
      for (int row = threadIdx.x / lanes; row < sizes_[0] * sizes_[1]; row += step) {
        const int z = static_cast<int>((static_cast<float>(row) + 0.5F) * per_layer);
        const int y = row - z * sizes_[1];
        int first = 0;
        int end = sizes_[2];
        this->template cross_tile<2>(tiling, z, y, first, end);
        if (first >= end) continue;
        copy(in + Index{z} * tiling.axes[0].stride + Index{y} * tiling.axes[1].stride +
                 first * pixel,
             z * strides[0] + y * strides[1] + first * pixel, (end - first) * pixel, lane);
      }
    }
  }
};

}  // namespace gridlerp::cuda
