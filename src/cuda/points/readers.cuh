// The ways in which the point loop fetches a window's taps.
#pragma once

#include "cuda/common/words.cuh"
#include "cuda/points/box.cuh"
#include "cuda/points/loop.cuh"
#include "points/cell_layout.hpp"

namespace gridlerp::cuda {

/// From device memory, where an int holds every element's offset. With no channels, the last axis
/// has no gaps.
template <class In, bool HasChannels>
struct GlobalReader : Reads<float> {
  const PointPass& pass;
  const PointTiling& tiling;
  const char* in;

  template <int Rank, int Taps>
  __device__ __forceinline__ void read(const Windows<Rank, Taps>& one, int channel,
                                       float* value) const {
    const auto& strides = tiling.element_strides;
    int first = tiling.to_starts;
    // Counting in places of the window lets the last axis's steps be constants.
    int places[Rank];
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      first +=
          !HasChannels && axis == Rank - 1 ? one.wholes[axis] : one.wholes[axis] * strides[axis];
      places[axis] = 1 << (2 * (Rank - 1 - axis));
    }
    const auto* const samples =
        reinterpret_cast<const In*>(in + channel * tiling.channels.in_stride);
    *value = points::contract_inside(one.weights, places, [&](int place) {
      int row = first;
#pragma unroll
      for (int axis = 0; axis < Rank - (HasChannels ? 0 : 1); ++axis)
        row += place / places[axis] % 4 * strides[axis];
      return widen<float>(__ldg(samples + row + (HasChannels ? 0 : place % 4)));
    });
  }
};

/// From a grid's cell layout.
struct CellReader : Reads<float> {
  const PointPass& pass;

  template <int Rank>
  __device__ __forceinline__ void read(const Windows<Rank, 2>& one, int /*channel*/,
                                       float* value) const {
    const auto* const faces = reinterpret_cast<const float4*>(pass.cell_layout) +
                              cell_index(pass.lattice.axes, one.wholes);
    const float4 near = __ldg(faces);
    const float4 far = Rank == 3 ? __ldg(faces + 1) : near;
    const float cell[] = {near.x, near.y, near.z, near.w, far.x, far.y, far.z, far.w};
    *value = sum_cell(one.weights, cell);
  }
};

/// Three or four interleaved bytes a point. A row of the window arrives in a few words, where a
/// load for each byte would be twice as slow. The weights have to be moderate.
template <Space From, int Channels, int Taps>
__device__ __forceinline__ void sum_pixels(const char* first, int pitch,
                                           const float (&weights)[2][Taps], float* sums) {
  Words<Taps * Channels> rows[Taps];
  float scaled[2][Taps];
#pragma unroll
  for (int tap = 0; tap < Taps; ++tap) {
    rows[tap].template load<From>(first + tap * pitch);
    scaled[0][tap] = weights[0][tap] * subnormal::sum_scale;
    scaled[1][tap] = weights[1][tap] * subnormal::weight_scale;
  }
#pragma unroll
  for (int channel = 0; channel < Channels; ++channel) {
    constexpr int places[] = {Taps, 1};
    sums[channel] = points::contract_inside(scaled, places, [&](int place) {
      const int byte = place % Taps * Channels + channel;
      return subnormal::of<std::uint8_t>(rows[place / Taps].words[byte / 4], byte % 4);
    });
  }
}

/// Such pixels from device memory. It cannot read the first or the last row, where a word might
/// reach out of the image, or the first column, where a weight might be tiny.
template <int Channels>
struct PixelReader : Reads<float, Channels, false> {
  const InteriorAxis& down;
  const char* in;
  bool has_read_all = true;

  template <int Taps>
  __device__ __forceinline__ void read(const Windows<2, Taps>& one, int /*channel*/,
                                       float* values) {
    const int row = one.wholes[0] + 1 - Taps / 2;
    const int column = one.wholes[1] + 1 - Taps / 2;
    const int top = min(max(row, 1), down.last_start - 1);
    has_read_all &= top == row && column != 0;
    sum_pixels<Space::global, Channels>(in + (top * down.stride + column * Channels), down.stride,
                                        one.weights, values);
  }
};

/// From a box in shared memory, whose `origin` is where whole parts of zero would be. Strides count
/// floats in a box of floats, and otherwise bytes.
template <class In, int Rank, int Channels = 1>
class BoxReader : public Reads<float, Channels, std::is_same_v<In, float>, true> {
 public:
  using Unit = std::conditional_t<std::is_same_v<In, float>, float, char>;

  __device__ __forceinline__ BoxReader(const Unit* first, int origin, const int* strides)
      : first_(first), origin_(origin) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      strides_[axis] = axis == Rank - 1 ? Channels * sizeof(In) / sizeof(Unit) : strides[axis];
  }

  template <int Taps>
  __device__ __forceinline__ void read(const Windows<Rank, Taps>& one, int /*channel*/,
                                       float* values) const {
    unsigned offset = origin_;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      offset += static_cast<unsigned>(one.wholes[axis]) * strides_[axis];
    const Unit* const first = first_ + static_cast<int>(offset);
    if constexpr (Channels == 1) {
      *values = points::contract_inside(one.weights, strides_, [first](int at) {
        return widen_staged<float>(*reinterpret_cast<const In*>(first + at));
      });
    } else {
      sum_pixels<Space::shared, Channels>(first, strides_[0], one.weights, values);
    }
  }

 private:
  const Unit* first_;
  int origin_;
  int strides_[Rank];
};

/// Where the taps of a window lie, however large the array is.
template <int Rank, int Taps>
class TapPlaces {
 public:
  __device__ __forceinline__ TapPlaces(const PointTiling& tiling, const char* in,
                                       const Windows<Rank, Taps>& one, int channel)
      : tiling_(tiling), first_(in + channel * tiling.channels.in_stride) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const InteriorAxis& along = tiling.axes[axis];
      const int start = one.wholes[axis] + one.to_start(tiling, axis);
      first_ += Index{start} * along.stride;
      overhangs_[axis] = start - along.last_start;
    }
  }

  __device__ __forceinline__ bool wraps() const {
    bool any = false;
#pragma unroll
    for (const int overhang : overhangs_) any |= overhang > 0;
    return any;
  }

  __device__ __forceinline__ Index offset_of(int axis, int tap, bool may_wrap) const {
    const InteriorAxis& along = tiling_.axes[axis];
    const bool is_past = may_wrap && tap > 0 && tap + overhangs_[axis] >= Taps;
    return Index{is_past ? tap - along.length : tap} * along.stride;
  }

  __device__ __forceinline__ const char* first() const { return first_; }

  /// `contract_inside` of `read(address)`. A `LastStride` is known, and rules out wrapping.
  template <int LastStride = 0, class Read>
  __device__ __forceinline__ auto sum(const float (&weights)[Rank][Taps], bool may_wrap,
                                      Read read) const {
    int places[Rank];
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) places[axis] = 1 << (2 * (Rank - 1 - axis));
    return points::contract_inside(weights, places, [&](int place) {
      const char* sample = first_;
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) {
        const int tap = place / places[axis] % 4;
        sample +=
            LastStride != 0 && axis == Rank - 1 ? tap * LastStride : offset_of(axis, tap, may_wrap);
      }
      return read(sample);
    });
  }

 private:
  const PointTiling& tiling_;
  const char* first_;
  /// How many taps lie past the last sample.
  int overhangs_[Rank];
};

/// The bits of the nearest sample, where an int holds every element's offset.
template <class Bits>
struct PickReader : Reads<Bits, 1, false> {
  const PointPass& pass;
  const PointTiling& tiling;
  const char* in;

  template <int Rank>
  __device__ __forceinline__ void read(const Windows<Rank, 2>& one, int channel,
                                       Bits* value) const {
    int offset = 0;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      offset +=
          (one.wholes[axis] + (one.weights[axis][1] == 0 ? 0 : 1)) * tiling.element_strides[axis];
    *value =
        __ldg(reinterpret_cast<const Bits*>(in + channel * tiling.channels.in_stride) + offset);
  }
};

/// The same for any size of array.
struct AnyPickReader : Reads<std::uint32_t, 1, false> {
  static constexpr bool wraps = true;
  const PointPass& pass;
  const PointTiling& tiling;
  const char* in;

  template <int Rank>
  __device__ __forceinline__ void read(const Windows<Rank, 2>& one, int channel,
                                       std::uint32_t* value) const {
    const TapPlaces taps(tiling, in, one, channel);
    const char* sample = taps.first();
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      sample += one.weights[axis][0] == 0 ? taps.offset_of(axis, 1, true) : 0;
    const Index size = size_of(pass.in_type);
    *value = size == 4 ? load<std::uint32_t>(sample)
                       : (size == 2 ? load<std::uint16_t>(sample) : load<std::uint8_t>(sample));
  }
};

/// Samples of any type, which it chooses once for a batch. `AreStored` is for coordinates that may
/// scatter.
template <bool AreStored>
struct AnyReader : Reads<float> {
  static constexpr bool wraps = true;
  const PointPass& pass;
  const PointTiling& tiling;
  const char* in;

  template <int Rank, int Taps>
  static constexpr bool may_have_table = AreStored && Rank == 2 && Taps == 4;

  template <int Batch, int Rank, int Taps>
  __device__ __forceinline__ void read_all(const Windows<Rank, Taps> (&windows)[Batch], int channel,
                                           float (&values)[Batch]) const {
    constexpr bool may_have_cells = AreStored && Rank > 1 && Taps == 2;
    const auto read_with = [&](const auto& reader) {
#pragma unroll
      for (int k = 0; k < Batch; ++k) reader.read(windows[k], channel, values + k);
    };
    const auto sum_each = [&]<class In, bool IsPacked>() {
#pragma unroll
      for (int k = 0; k < Batch; ++k) {
        values[k] = TapPlaces(tiling, in, windows[k], channel)
                        .template sum<IsPacked ? sizeof(In) : 0>(
                            windows[k].weights, !IsPacked, [&](const char* at) {
                              return widen<float>(
                                  same_bits<In>(__ldg(reinterpret_cast<const BitsOf<In>*>(at))));
                            });
      }
    };
    bool is_plain = true;
#pragma unroll
    for (const auto& one : windows) is_plain &= !TapPlaces(tiling, in, one, 0).wraps();
    if (may_have_cells && is_plain && pass.cell_layout != nullptr &&
        is_scattered(windows[0].wholes[0])) {
      if constexpr (may_have_cells) read_with(CellReader{{}, pass});
    } else if (may_have_table<Rank, Taps> && is_plain && tiling.stages_table) {
      if constexpr (may_have_table<Rank, Taps>)
        read_with(BoxReader<float, 2>(box_memory(), tiling.to_starts, tiling.element_strides));
    } else if (is_plain && tiling.is_packed_work) {
      sum_each.template operator()<float, true>();
    } else {
      visit_served_by<float>(
          pass.in_type, [&]<class In>(In /*in*/) { sum_each.template operator()<In, false>(); });
    }
  }
};

}  // namespace gridlerp::cuda
