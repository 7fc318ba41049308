// What GCC and Clang spell in ways of their own. MSVC passes over their `gnu::` attributes and
// `#pragma GCC`, which only ask for speed.
#pragma once

#include <cstdint>

#if defined(__GNUC__) || defined(__clang__)

/// Takes an address, then optionally 1 for a write, and a cache from 0 (none) to 3 (the nearest).
#define GRIDLERP_PREFETCH(...) __builtin_prefetch(__VA_ARGS__)
/// Keeps the compiler from making vectors of the loop around it, or dropping the function.
#define GRIDLERP_BARRIER() asm volatile("")
/// Makes the compiler forget what it knows of a pointer.
#define GRIDLERP_FORGET(pointer) asm volatile("" : "+r"(pointer))
/// Each stores the result, wrapped around, and says whether it overflowed.
#define GRIDLERP_ADD_OVERFLOWS(a, b, sum) __builtin_add_overflow(a, b, sum)
#define GRIDLERP_MULTIPLY_OVERFLOWS(a, b, product) __builtin_mul_overflow(a, b, product)
/// After the parameters of a lambda.
#define GRIDLERP_INLINE_LAMBDA __attribute__((always_inline))

#else

#include <intrin.h>

#include <type_traits>

namespace gridlerp::msvc {

inline void prefetch(const void* address, int /*writes*/ = 0, int /*cache*/ = 3) {
#if defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#else
  __prefetch(address);
#endif
}

template <class Signed>
bool add_overflows(Signed a, Signed b, Signed* sum) {
  using Wrapping = std::make_unsigned_t<Signed>;
  *sum = static_cast<Signed>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  return ((a ^ *sum) & (b ^ *sum)) < 0;
}

inline bool multiply_overflows(std::int64_t a, std::int64_t b, std::int64_t* product) {
  *product = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * b);
  return __mulh(a, b) != *product >> 63;
}

}  // namespace gridlerp::msvc

#define GRIDLERP_PREFETCH(...) ::gridlerp::msvc::prefetch(__VA_ARGS__)
#define GRIDLERP_BARRIER() static_cast<void>(0)
#define GRIDLERP_FORGET(pointer) static_cast<void>(pointer)
#define GRIDLERP_ADD_OVERFLOWS(a, b, sum) ::gridlerp::msvc::add_overflows(a, b, sum)
#define GRIDLERP_MULTIPLY_OVERFLOWS(a, b, product) \
  ::gridlerp::msvc::multiply_overflows(a, b, product)
#define GRIDLERP_INLINE_LAMBDA [[msvc::forceinline]]

#endif
