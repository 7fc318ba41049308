// What the maths headers need in order to compile for both the host and the device.
#pragma once

#if defined(__CUDACC__)
#define GRIDLERP_HD __host__ __device__ __forceinline__
#define GRIDLERP_HD_COLD inline __host__ __device__ __noinline__
#elif defined(_MSC_VER)
#define GRIDLERP_HD __forceinline
#define GRIDLERP_HD_COLD inline
#else
#define GRIDLERP_HD inline __attribute__((always_inline))
#define GRIDLERP_HD_COLD inline
#endif

#if !defined(__CUDACC_RTC__)
#include <cmath>
#include <cstring>
#endif

#if defined(__CUDA_ARCH__)
#define GRIDLERP_UNROLL _Pragma("unroll")
#define GRIDLERP_NO_UNROLL _Pragma("unroll 1")
#else
#define GRIDLERP_UNROLL
#define GRIDLERP_NO_UNROLL
#endif

// On the host too, where only then are vectors made of a loop around it.
#if defined(__CUDACC__) || defined(_MSC_VER)
#define GRIDLERP_ALWAYS_UNROLL GRIDLERP_UNROLL
#else
#define GRIDLERP_ALWAYS_UNROLL _Pragma("GCC unroll 16")
#endif

namespace gridlerp {

/// A count, an index or a stride, of 64 bits: `long`, or on Windows `long long`. Literals name
/// these types since NVRTC has no standard headers.
using Index = decltype(0x100000000);
using UnsignedIndex = decltype(0x100000000U);
static_assert(sizeof(void*) == 8, "gridlerp needs a 64-bit system");

GRIDLERP_HD double not_a_number() {
#if defined(__CUDA_ARCH__)
  return __longlong_as_double(0x7FF8000000000000);
#else
  return NAN;
#endif
}

}  // namespace gridlerp
