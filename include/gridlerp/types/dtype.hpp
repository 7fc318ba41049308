// Element types.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "gridlerp/math/float16.hpp"

namespace gridlerp {

enum class DType {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  boolean,  ///< A byte that is 0 or 1. It counts as an integer.
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

/// One value of any element type. It holds every 64-bit integer exactly, except with MSVC.
using Scalar = std::complex<long double>;

constexpr bool is_integer(DType dtype) {
  return dtype <= DType::boolean;
}
/// Whether it is a floating-point type of 16 bits.
constexpr bool is_half(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16;
}
constexpr bool is_complex(DType dtype) {
  return dtype >= DType::complex64;
}

/// Bytes in one element.
constexpr Index size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8: return 1;
    case DType::int16:
    case DType::uint16:
    case DType::float16:
    case DType::bfloat16: return 2;
    case DType::int32:
    case DType::uint32:
    case DType::float32: return 4;
    case DType::int64:
    case DType::uint64:
    case DType::float64:
    case DType::complex64: return 8;
    case DType::complex128: return 16;
  }
  return 0;
}

/// The real numbers that an element is stored as: a complex number's two parts, or a bool's byte.
constexpr DType real_part(DType dtype) {
  if (dtype == DType::boolean) return DType::uint8;
  if (dtype == DType::complex64) return DType::float32;
  return dtype == DType::complex128 ? DType::float64 : dtype;
}

/// Of a real floating-point type.
constexpr int significant_bits(DType dtype) {
  if (is_half(dtype)) return dtype == DType::float16 ? 11 : 8;
  return dtype == DType::float32 ? 24 : 53;
}

template <class T>
concept Half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The C++ types that can be an array's elements.
template <class T>
concept Element = (std::is_integral_v<T> && sizeof(T) <= 8) || Half<T> ||
                  std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool has_sign = std::is_signed_v<T>;
    if (sizeof(T) == 1) return has_sign ? DType::int8 : DType::uint8;
    if (sizeof(T) == 2) return has_sign ? DType::int16 : DType::uint16;
    if (sizeof(T) == 4) return has_sign ? DType::int32 : DType::uint32;
    return has_sign ? DType::int64 : DType::uint64;
  } else if constexpr (Half<T>) {
    return std::is_same_v<T, Float16> ? DType::float16 : DType::bfloat16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  }
}

/// NumPy's name for the type, such as "uint16".
std::string_view name_of(DType dtype);
DType parse_dtype(std::string_view name);

}  // namespace gridlerp
