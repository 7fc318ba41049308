// Sums in fixed point, which are exact and so the same in any order. A cell has a low word of 64
// bits, and a high word as large as a float or a double. In float, few terms reach the high word.
#pragma once

#include "adjoint/pass.hpp"

namespace gridlerp::adjoint {

using Low = std::int64_t;
/// Its two lowest bits say that a term was +infinity and -infinity, or both for NaN.
template <class Work>
using High = std::conditional_t<sizeof(Work) == 4, std::int32_t, std::int64_t>;
constexpr int high_unit = 4;

template <class Work>
constexpr int fraction_bits = std::numeric_limits<Work>::digits - 1;
template <class Work>
constexpr int exponent_bias = std::numeric_limits<Work>::max_exponent - 1;

/// With the bias, and 0 for what is not finite.
template <class Work>
GRIDLERP_HD int exponent_of(Work value) {
  constexpr int all_ones = 2 * exponent_bias<Work> + 1;
  const int exponent =
      static_cast<int>(same_bits<BitsOf<Work>>(value) >> fraction_bits<Work>) & all_ones;
  return exponent == all_ones ? 0 : exponent;
}

template <class Work>
GRIDLERP_HD int marks_of(Work term) {
  return sums::is_finite(term) ? 0 : (term > 0 ? 1 : (term < 0 ? 2 : 3));
}

/// The power of two that brings a plane's values, whose largest `exponent_of` is given, below
/// 2^`bits`. It is applied as two equal factors, since one could overflow.
template <class Work>
struct Scale {
  Work root = 0;

  Scale() = default;
  GRIDLERP_HD Scale(int exponent, int bits) {
    constexpr int bias = exponent_bias<Work>;
    const int half = (bits + bias - 1 - (exponent > 1 ? exponent : 1)) >> 1;
    root = same_bits<Work>(static_cast<BitsOf<Work>>(half > 1 - bias ? half + bias : 1)
                           << fraction_bits<Work>);
  }

  GRIDLERP_HD Work operator()(Work value) const { return value * root * root; }

  GRIDLERP_HD Work value_of(Low low, High<Work> high) const {
    using Bits = BitsOf<Work>;
    const auto inverse = same_bits<Work>(
        (Bits{2 * exponent_bias<Work>} << fraction_bits<Work>)-same_bits<Bits>(root));
    if (high == 0) return static_cast<Work>(low) * inverse * inverse;
    if (const auto marks = high & (high_unit - 1); marks != 0)
      return static_cast<Work>(marks == 3 ? not_a_number() : (marks == 1 ? HUGE_VAL : -HUGE_VAL));
    const double sum = static_cast<double>(high) * (0x1p64 / high_unit) + static_cast<double>(low);
    return static_cast<Work>(sum) * inverse * inverse;
  }
};

/// For a term that a low word can hold.
template <class Work>
GRIDLERP_HD Low whole_of(Work term) {
#if defined(__CUDA_ARCH__)
  return sizeof(Work) == 4 ? __float2ll_rn(term) : __double2ll_rn(term);
#else
  return static_cast<Low>(std::rint(term));
#endif
}

template <class Word>
GRIDLERP_HD Word wrapping_sum(Word a, Word b) {
  using Bits = std::make_unsigned_t<Word>;
  return static_cast<Word>(static_cast<Bits>(a) + static_cast<Bits>(b));
}

template <class Word>
GRIDLERP_HD bool overflows(Word old, Word term) {
  const Word sum = wrapping_sum(old, term);
  return ((old ^ sum) & (term ^ sum)) < 0;
}

/// Atomic on a GPU. On the host, a thread has its cells to itself.
template <class Word>
GRIDLERP_HD Word fetch_add(Word* word, Word term) {
#if defined(__CUDA_ARCH__)
  using Bits = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;
  return static_cast<Word>(atomicAdd(reinterpret_cast<Bits*>(word), static_cast<Bits>(term)));
#else
  const Word old = *word;
  *word = wrapping_sum(old, term);
  return old;
#endif
}

/// The sums of some cells of one plane.
template <class Work>
struct Cells {
  Low* low;
  High<Work>* high;
  /// From one high word to the next.
  Index high_stride;
  /// Set once any is used.
  bool* uses_high;
  /// On the host: the cells that there are words for. Both kinds are a `high_stride` apart there.
  Range held{};

  GRIDLERP_HD void add_high(Index word, High<Work> units, int marks = 0) const {
    High<Work>* const own = high + word * high_stride;
    if (units != 0) fetch_add<High<Work>>(own, units * high_unit);
#if defined(__CUDA_ARCH__)
    if (marks != 0) atomicOr(reinterpret_cast<unsigned*>(own), marks);
#else
    *own |= marks;
#endif
    *uses_high = true;
  }

  /// Follows the addition of `term` to a low word that held `old`.
  GRIDLERP_HD void carry(Index word, Low old, Low term) const {
    if (overflows(old, term)) [[unlikely]]
      add_high(word, term < 0 ? -1 : 1);
  }

  /// Any term at all.
  GRIDLERP_HD void add(Index cell, Work term) const {
#if !defined(__CUDA_ARCH__)
    if (cell < held.begin || cell >= held.end) return;
    cell -= held.begin;
    Low* const word = low + cell * high_stride;
#else
    Low* const word = low + cell;
#endif
    if (!(std::fabs(term) < Work(0x1p63))) {
      constexpr auto most = static_cast<Work>(sizeof(Work) == 4 ? 0x1p93 : 0x1p125);
      if (!(std::fabs(term) < most))
        return add_high(cell, 0, marks_of(term * static_cast<Work>(HUGE_VAL)));
      Work units = std::rint(term * Work(0x1p-64));
      units += term - units * Work(0x1p64) == Work(0x1p63) ? 1 : 0;
      term -= units * Work(0x1p64);
      add_high(cell, static_cast<High<Work>>(units));
    }
    if (const Low whole = whole_of(term); whole != 0) carry(cell, fetch_add(word, whole), whole);
  }
};

}  // namespace gridlerp::adjoint
