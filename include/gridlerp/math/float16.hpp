// The floating-point types of 16 bits, without CUDA's headers.
#pragma once

#include "gridlerp/math/portable.hpp"

namespace gridlerp {

/// An IEEE 754 half-precision number, laid out as CUDA's `__half`.
struct Float16 {
  unsigned short bits;

  GRIDLERP_HD explicit operator float() const {
    float value = 0;
#if defined(__CUDA_ARCH__)
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const unsigned rest = bits & 0x7FFFU;
    const unsigned widened =
        ((rest << 13U) + ((127U - 15U) << 23U)) | (rest >= 0x7C00U ? 0x7F800000U : 0);
    std::memcpy(&value, &widened, sizeof value);
    if (rest < 0x0400U) value = static_cast<float>(rest) / (1U << 24U);
    return rest == bits ? value : -value;
#endif
  }
};

/// The top half of a float, laid out as CUDA's `__nv_bfloat16`.
struct BFloat16 {
  unsigned short bits;

  GRIDLERP_HD explicit operator float() const {
    const unsigned widened = static_cast<unsigned>(bits) << 16U;
#if defined(__CUDA_ARCH__)
    return __uint_as_float(widened);
#else
    float value = 0;
    std::memcpy(&value, &widened, sizeof value);
    return value;
#endif
  }
};

}  // namespace gridlerp
