// Writes sums in the output's type.
#pragma once

#include "axis/pass.hpp"
#include "cuda/common/launch.cuh"

namespace gridlerp::cuda {

/// Writes the first `count` of `sums`, `step` bytes apart.
template <class Out, class Work, int Count>
__device__ __forceinline__ void store_each(const Fill& fill, const Work (&sums)[Count], int count,
                                           char* to, Index step) {
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    if (k < count) store(to, narrow<Out>(sums[k], fill));
    to += step;
  }
}

/// The same for a type that is known only at run time.
template <class Work, int Count>
__device__ __forceinline__ void store_sums(DType dtype, const Fill& fill, const Work (&sums)[Count],
                                           int count, char* to, Index step) {
  const auto store_as = [&](auto out) { store_each<decltype(out)>(fill, sums, count, to, step); };
  if (dtype == dtype_of<Work>()) {
    store_as(Work{});
  } else {
    visit_served_by<Work>(dtype, store_as);
  }
}

/// Two sums in a type of 16 bits, the first in the low half.
template <class Out>
__device__ __forceinline__ unsigned packed_pair(float first, float second) {
  if constexpr (std::is_integral_v<Out>) {
    return __byte_perm(round_to<Out>(first), round_to<Out>(second), 0x5410);
  } else {
#if __CUDA_ARCH__ >= 800
    unsigned pair = 0;
    if constexpr (std::is_same_v<Out, Float16>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    }
    return pair;
#else
    return __byte_perm(narrow<Out>(first, {}).bits, narrow<Out>(second, {}).bits, 0x5410);
#endif
  }
}

/// Writes four neighbours of uint8 or a type of 16 bits at once. A NaN becomes 0 in an integer.
template <class Out>
__device__ __forceinline__ void store_packed(const float (&sums)[4], char* to) {
  if constexpr (sizeof(Out) == 2) {
    store(to, uint2{packed_pair<Out>(sums[0], sums[1]), packed_pair<Out>(sums[2], sums[3])});
  } else {
    static_assert(std::is_same_v<Out, std::uint8_t>);
    unsigned word = 0;
#pragma unroll
    for (int k = 3; k > 0; k -= 2) {
#if __CUDA_ARCH__ >= 750
      asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
          : "+r"(word)
          : "r"(__float2int_rn(sums[k])), "r"(__float2int_rn(sums[k - 1])));
#else
      word = word << 16U | round_to<Out>(sums[k]) << 8U | round_to<Out>(sums[k - 1]);
#endif
    }
    store(to, word);
  }
}

/// `store_sums` for elements that lie a warp apart in a line, with the choice of type made once.
template <class Work>
class SpacedStore {
 public:
  __device__ __forceinline__ explicit SpacedStore(const AxisPass& pass) : pass_(pass) {
    const bool is_packed = pass.out_stride == size_of(pass.out_type);
    way_ = is_packed && pass.out_type == dtype_of<Work>() ? 0 : 3;
    if (is_packed && sizeof(Work) == 4 && pass.out_type == DType::uint8) way_ = 1;
    if (is_packed && sizeof(Work) == 4 && pass.out_type == DType::uint16) way_ = 2;
    asm volatile("" : "+r"(way_));
  }

  /// Writes those of `sums` that lie less than `room` elements after `column`.
  template <int Count>
  __device__ __forceinline__ void write(const Work (&sums)[Count], char* line, int column,
                                        int room) const {
    const auto store_as = [&]<class Out>(Out /*out*/) {
      Out* const to = reinterpret_cast<Out*>(line) + column;
      Out values[Count];
#pragma unroll
      for (int k = 0; k < Count; ++k) values[k] = narrow<Out>(sums[k], pass_.fill);
      if (room > (Count - 2) * warp) {
#pragma unroll
        for (int k = 0; k < Count - 1; ++k) store(to + k * warp, values[k]);
        if (room > (Count - 1) * warp) store(to + (Count - 1) * warp, values[Count - 1]);
        return;
      }
#pragma unroll
      for (int k = 0; k < Count - 2; ++k) {
        if (room > k * warp) store(to + k * warp, values[k]);
      }
    };
    if (way_ == 0) return store_as(Work{});
    if constexpr (sizeof(Work) == 4) {
      if (way_ == 1) return store_as(std::uint8_t{});
      if (way_ == 2) return store_as(std::uint16_t{});
    }
    store_sums(pass_.out_type, pass_.fill, sums, (room + warp - 1) >> 5,
               line + column * pass_.out_stride, warp * pass_.out_stride);
  }

 private:
  const AxisPass& pass_;
  int way_;
};

}  // namespace gridlerp::cuda
