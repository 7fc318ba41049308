// Division by a number that the host knows.
#pragma once

#include "cuda/common/launch.cuh"

namespace gridlerp::cuda {

/// Divides numbers below 2^31 in two instructions, where the operator takes twenty.
struct Divisor {
  unsigned value;
  unsigned factor;
  int shift;

  static Divisor of(Index value) {
    const int shift = 31 + ceil_log2(value);
    return {static_cast<unsigned>(value),
            static_cast<unsigned>(divide_up(Index{1} << shift, value)), shift};
  }

  /// Leaves the remainder in `number`.
  __device__ __forceinline__ unsigned take_from(unsigned& number) const {
    const auto quotient = static_cast<unsigned>(std::uint64_t{number} * factor >> shift);
    number -= quotient * value;
    return quotient;
  }
};

}  // namespace gridlerp::cuda
