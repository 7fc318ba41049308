#include "base/extended_sum.hpp"

#include <cmath>
#include <tuple>
#include <utility>

namespace gridlerp {
namespace {

constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;

/// The digits of a number, and 64 more below its last place.
struct Wide {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// The last bit remembers any that fall off, which is all that rounding needs of them.
  void halve() {
    low = high << 63 | low >> 1 | (low & 1);
    high >>= 1;
  }
  void double_up() {
    high = high << 1 | low >> 63;
    low <<= 1;
  }
};

}  // namespace

EmulatedSum& EmulatedSum::operator+=(double term) {
  if (!std::isfinite(term)) rest_ += term;
  if (!std::isfinite(term) || term == 0) return *this;
  int exponent = 0;
  auto digits = static_cast<std::uint64_t>(std::frexp(std::fabs(term), &exponent) * 0x1p53) << 11;
  exponent -= 64;
  const bool subtracts = is_negative_ != (term < 0);
  if (digits_ == 0 || std::tie(exponent, digits) > std::tie(exponent_, digits_)) {
    std::swap(digits, digits_);
    std::swap(exponent, exponent_);
    is_negative_ = term < 0;
  }
  // Less than a quarter of the last place changes nothing.
  if (digits == 0 || exponent_ - exponent > 66) return *this;

  Wide smaller{digits};
  for (; exponent < exponent_; ++exponent) smaller.halve();
  Wide sum{digits_ + smaller.high, smaller.low};
  if (subtracts) {
    sum = {digits_ - smaller.high - (smaller.low != 0 ? 1 : 0), 0 - smaller.low};
    if (sum.high == 0 && sum.low == 0) {
      digits_ = 0;
      is_negative_ = false;
      return *this;
    }
    for (; sum.high < top_bit; --exponent_) sum.double_up();
  } else if (sum.high < digits_) {
    sum.halve();
    sum.high |= top_bit;
    ++exponent_;
  }
  const bool rounds_up = sum.low > top_bit || (sum.low == top_bit && sum.high % 2 == 1);
  digits_ = sum.high + (rounds_up ? 1 : 0);
  if (digits_ == 0) {
    digits_ = top_bit;
    ++exponent_;
  }
  return *this;
}

EmulatedSum::operator double() const {
  const double size = std::ldexp(static_cast<double>(digits_), exponent_);
  return rest_ != 0 ? rest_ : (is_negative_ ? -size : size);
}

}  // namespace gridlerp
