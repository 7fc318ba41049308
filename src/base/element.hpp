// Reading and writing single elements of the real types, alike on the host and the device.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "gridlerp/types/dtype.hpp"

namespace gridlerp {

/// Calls `visitor(T{})` with the C++ type of the `real_part` of `dtype`.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Visitor>
GRIDLERP_HD decltype(auto) visit_real(DType dtype, Visitor&& visitor) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
  switch (dtype) {
    case DType::int8: return visitor(std::int8_t{});
    case DType::boolean:
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::int16: return visitor(std::int16_t{});
    case DType::uint16: return visitor(std::uint16_t{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::uint32: return visitor(std::uint32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::uint64: return visitor(std::uint64_t{});
    case DType::float16: return visitor(Float16{});
    case DType::bfloat16: return visitor(BFloat16{});
    case DType::float32:
    case DType::complex64: return visitor(float{});
    case DType::float64:
    case DType::complex128: break;
  }
  return visitor(double{});
  // NOLINTEND(bugprone-branch-clone)
}

/// Whether sums in `Work` are precise enough for elements of type `T`.
template <class Work, class T>
constexpr bool suffices_for =
    std::is_same_v<Work, double> || sizeof(T) <= 2 || std::is_same_v<T, float>;

/// `visit_real` over the types that `Work` suffices for, which are all that a plan pairs with it.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Work, class Visitor>
GRIDLERP_HD void visit_served_by(DType dtype, Visitor&& visitor) {
  visit_real(dtype, [&](auto element) {
    if constexpr (suffices_for<Work, decltype(element)>) visitor(element);
  });
}

/// The type whose kernel also serves `T`, where both half types have one between them.
template <class T>
using SharedAs = std::conditional_t<Half<T>, Float16, T>;

/// In the kernel for `Shared`, calls `visitor` with the type that `dtype` really is.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Shared, class Visitor>
GRIDLERP_HD decltype(auto) visit_shared(DType dtype, Visitor&& visitor) {
  if constexpr (Half<Shared>) {
    if (dtype == DType::bfloat16) return visitor(BFloat16{});
  }
  return visitor(Shared{});
}

/// A type that holds every `T` and can be compared.
template <class T>
using Comparable = std::conditional_t<Half<T>, float, T>;

/// The unsigned integer of T's size.
template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t,
                       std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

template <class To, class From>
GRIDLERP_HD To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Bits>
GRIDLERP_HD Bits reverse_bytes(Bits bits) {
  Bits reversed = 0;
  for (unsigned byte = 0; byte < sizeof(Bits); ++byte) {
    reversed = static_cast<Bits>(reversed << 8U | ((bits >> (8 * byte)) & 0xFFU));
  }
  return reversed;
}

/// Reads one element. On the host it may lie at any address.
template <class T>
GRIDLERP_HD T load(const void* address, bool byte_swapped = false) {
  BitsOf<T> bits;
#if defined(__CUDA_ARCH__)
  bits = *static_cast<const BitsOf<T>*>(address);
#else
  std::memcpy(&bits, address, sizeof bits);
#endif
  return same_bits<T>(byte_swapped ? reverse_bytes(bits) : bits);
}

/// Writes one element; on a GPU, to device memory.
template <class T>
GRIDLERP_HD void store(void* address, T value) {
#if defined(__CUDA_ARCH__)
  __builtin_assume(__isGlobal(address));
  *static_cast<T*>(address) = value;
#else
  std::memcpy(address, &value, sizeof value);
#endif
}

/// Rounds once, half to even.
template <class Work>
GRIDLERP_HD Float16 to_float16(Work value) {
  Float16 half{};
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<Work, float>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  } else {
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(value));
  }
#else
  const double magnitude = std::fabs(static_cast<double>(value));
  std::uint64_t bits = std::isnan(value) ? 0x7E00 : 0x7C00;
  if (magnitude < 65520) {
    // Adding 2^42 times the leading power of two rounds away all but 11 significant bits.
    const std::uint64_t exponent = same_bits<std::uint64_t>(std::fmax(magnitude, 0x1p-14)) >> 52U;
    const std::uint64_t shifter = (exponent + 42) << 52U;
    const auto steps = same_bits<std::uint64_t>(magnitude + same_bits<double>(shifter)) - shifter;
    bits = ((exponent - (1023 - 14)) << 10U) + steps;
  }
  half.bits = static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000U : 0U));
#endif
  return half;
}

/// The same for bfloat16.
template <class Work>
GRIDLERP_HD BFloat16 to_bfloat16(Work value) {
  BFloat16 half{};
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (std::is_same_v<Work, float>) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  } else {
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(half.bits) : "d"(value));
  }
#else
  const auto single = static_cast<float>(value);
  auto bits = same_bits<std::uint32_t>(single);
  if constexpr (std::is_same_v<Work, double>) {
    // Of the two floats around a value, the odd one is never a tie, and so rounds as the value
    // does.
    if (single < value || single > value)
      bits = (bits - (::fabs(static_cast<double>(single)) > ::fabs(value) ? 1 : 0)) | 1U;
  }
  bits = value == value ? bits + 0x7FFFU + (bits >> 16U & 1U) : bits | 0x400000U;
  half.bits = static_cast<std::uint16_t>(bits >> 16U);
#endif
  return half;
}

/// An element as the floating-point type that sums are made in.
template <class Work, class T>
GRIDLERP_HD Work widen(T element) {
  if constexpr (Half<T>) {
    return static_cast<float>(element);
  } else {
    return static_cast<Work>(element);
  }
}

/// One part, real or imaginary, of the fill value.
struct Fill {
  double value = 0;
  /// As the output type stores it, since a double cannot hold every 64-bit integer.
  std::uint64_t bits = 0;

  bool operator==(const Fill& other) const { return bits == other.bits; }
};

/// `narrow` to an integer for a sum that is not NaN.
template <class Out, class Work>
GRIDLERP_HD Out round_to(Work sum) {
#if defined(__CUDA_ARCH__)
  // One conversion rounds and saturates.
  if constexpr (std::is_same_v<Work, float> && sizeof(Out) <= 2) {
    int rounded = 0;
    if constexpr (std::is_same_v<Out, std::uint8_t>)
      asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(rounded) : "f"(sum));
    if constexpr (std::is_same_v<Out, std::int8_t>)
      asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(rounded) : "f"(sum));
    if constexpr (std::is_same_v<Out, std::uint16_t>)
      asm("cvt.rni.sat.u16.f32 %0, %1;" : "=r"(rounded) : "f"(sum));
    if constexpr (std::is_same_v<Out, std::int16_t>)
      asm("cvt.rni.sat.s16.f32 %0, %1;" : "=r"(rounded) : "f"(sum));
    return static_cast<Out>(rounded);
  }
#endif
  constexpr Out lowest = std::numeric_limits<Out>::min();
  constexpr Out highest = std::numeric_limits<Out>::max();
  if (sum <= static_cast<Work>(lowest)) return lowest;
  return sum >= static_cast<Work>(highest) ? highest : static_cast<Out>(std::rint(sum));
}

/// A sum as an output element. Integers round half to even and saturate, and NaN becomes the fill.
template <class Out, class Work>
GRIDLERP_HD Out narrow(Work sum, const Fill& fill) {
  if constexpr (std::is_same_v<Out, Float16>) {
    return to_float16(sum);
  } else if constexpr (std::is_same_v<Out, BFloat16>) {
    return to_bfloat16(sum);
  } else if constexpr (std::is_floating_point_v<Out>) {
    return static_cast<Out>(sum);
  } else {
    const bool is_fill = sum != sum || (sizeof(Out) == 8 && sum == fill.value);
    return is_fill ? static_cast<Out>(fill.bits) : round_to<Out>(sum);
  }
}

/// Reads one element of a type that is known only at run time.
template <class Work>
GRIDLERP_HD Work load_widened(DType dtype, const char* from, bool byte_swapped) {
  Work value = 0;
  visit_served_by<Work>(
      dtype, [&](auto in) { value = widen<Work>(load<decltype(in)>(from, byte_swapped)); });
  return value;
}

/// Writes one sum in a type that is known only at run time.
template <class Work>
GRIDLERP_HD void store_narrowed(DType dtype, Work sum, const Fill& fill, char* to) {
  visit_served_by<Work>(dtype, [&](auto out) { store(to, narrow<decltype(out)>(sum, fill)); });
}

GRIDLERP_HD void store_fill(DType dtype, const Fill& fill, char* to) {
  visit_real(dtype, [&](auto out) { store(to, static_cast<BitsOf<decltype(out)>>(fill.bits)); });
}

}  // namespace gridlerp
