// A sum with the 64 significant bits of x86's `long double`, on any processor.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace gridlerp {

/// Rounds each addition as that type does.
class EmulatedSum {
 public:
  EmulatedSum& operator+=(double term);
  explicit operator double() const;

 private:
  /// Zero, or its top bit is set.
  std::uint64_t digits_ = 0;
  int exponent_ = 0;
  bool is_negative_ = false;
  /// The sum of the terms that are not finite.
  double rest_ = 0;
};

/// `long double` has 113 bits on AArch64 and 53 with MSVC, and so would give other results.
using ExtendedSum =
    std::conditional_t<std::numeric_limits<long double>::digits == 64, long double, EmulatedSum>;

}  // namespace gridlerp
