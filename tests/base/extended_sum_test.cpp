#include "base/extended_sum.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace gridlerp {
namespace {

TEST(EmulatedSum, HasTheBitsOfX87) {
  if (std::numeric_limits<long double>::digits != 64) GTEST_SKIP() << "no x87 to compare with";
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 50'000; ++trial) {
    EmulatedSum emulated;
    long double native = 0;
    const auto add = [&](double term) {
      emulated += term;
      native += term;
    };
    // Terms of few digits make ties, and the last trials are subnormal.
    const int scale = trial < 49'000 ? -60 : -1090;
    for (int term = 0; term < 6; ++term) {
      const std::uint64_t digits = term % 2 == 0 ? random() >> 11 : ~0ULL >> (11 + random() % 53);
      const double size = std::ldexp(digits, scale + static_cast<int>(random() % 72));
      add(random() % 2 == 0 ? size : -size);
    }
    // Taking the leading digits away brings the last ones into view.
    for (int part = 0; part < 3; ++part) {
      ASSERT_EQ(static_cast<double>(emulated), static_cast<double>(native)) << trial;
      add(-static_cast<double>(native));
    }
  }
}

TEST(EmulatedSum, KeepsInfinitiesAndNaNs) {
  EmulatedSum sum;
  sum += INFINITY;
  sum += 1;
  sum += -1;
  EXPECT_EQ(static_cast<double>(sum), INFINITY);
  sum += -INFINITY;
  EXPECT_TRUE(std::isnan(static_cast<double>(sum)));
}

}  // namespace
}  // namespace gridlerp
