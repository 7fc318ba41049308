#include "tests/support/arrays.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/element.hpp"

namespace gridlerp::test {
namespace {

/// From the format's definition, so that the library's conversion is not its own judge.
Real value_of(Float16 half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  Real magnitude = std::ldexp(Real(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return half.bits >> 15 != 0 ? -magnitude : magnitude;
}
Real value_of(BFloat16 half) {
  const int exponent = half.bits >> 7 & 255;
  const int fraction = half.bits & 127;
  Real magnitude = std::ldexp(Real(exponent == 0 ? 2 * fraction : 128 + fraction), exponent - 134);
  if (exponent == 255) magnitude = fraction == 0 ? INFINITY : NAN;
  return half.bits >> 15 != 0 ? -magnitude : magnitude;
}
Real value_of(auto number) {
  return static_cast<Real>(number);
}

template <class T>
std::pair<Real, Real> range_of() {
  if constexpr (std::is_same_v<T, Float16>) {
    return {-65504, 65504};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {-0x1.FEp127, 0x1.FEp127};
  } else {
    return {std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
  }
}

std::pair<Real, Real> range_of(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  return visit_real(real_part(dtype), [](auto element) { return range_of<decltype(element)>(); });
}

}  // namespace

Array make(DType dtype, const Shape& shape, const Reals& values) {
  Array array(dtype, shape);
  visit_real(real_part(dtype), [&](auto element) {
    using T = decltype(element);
    ASSERT_EQ(values.size() * sizeof(T), array.bytes());
    std::ranges::transform(values, static_cast<T*>(array.data()), [](Real value) {
      if constexpr (Half<T>) {
        return narrow<T>(static_cast<double>(value), {});
      } else {
        return static_cast<T>(value);
      }
    });
  });
  return array;
}

Reals values_of(const ConstView& view) {
  const Array dense = copy_to(Device::cpu(), view);
  Reals values(dense.bytes() / size_of(real_part(view.dtype)));
  visit_real(real_part(view.dtype), [&](auto element) {
    const auto* from = static_cast<const decltype(element)*>(dense.data());
    for (Real& value : values) value = value_of(*from++);
  });
  return values;
}

Reals ramp(Index length) {
  Reals values(length);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Array noise(Random& random, DType dtype, const Shape& shape, bool holes) {
  const auto [lowest, highest] =
      is_integer(dtype) ? range_of(dtype) : std::pair<Real, Real>(-999, 999);
  Reals values(shape.elements() * (is_complex(dtype) ? 2 : 1));
  for (Real& value : values) {
    value = lowest + (highest - lowest) * std::ldexp(Real(random()), -64);
    if (dtype == DType::boolean) value = std::round(value);
    if (holes && !is_integer(dtype) && random() % 40 == 0) {
      value = pick<Real>(random, {NAN, INFINITY, -INFINITY, 0.0, -0.0, -1e-45});
    }
  }
  return make(dtype, shape, values);
}

Scattered scatter(Random& random, DType dtype, const Shape& shape) {
  const Index unit = size_of(dtype);
  std::vector<int> order(shape.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  if (pick(random, 0, 3) == 0) std::ranges::shuffle(order, random);
  View view(nullptr, dtype, shape);
  Index first = unit * pick<Index>(random, {0, 0, 1, 3, 16});
  Index end = first + unit;
  Index stride = unit * pick<Index>(random, {1, 1, 1, 1, 2});
  for (const int axis : order) {
    const Index reach = std::max<Index>(shape[axis] - 1, 0) * stride;
    const bool reversed = pick(random, 0, 7) == 0;
    view.strides[axis] = reversed ? -stride : stride;
    first += reversed ? reach : 0;
    end += reach;
    stride += reach + unit * pick<Index>(random, {0, 0, 1, 8});
  }
  Array memory(DType::uint8, {end});
  std::memset(memory.data(), 0xFF, end);
  view.data = static_cast<char*>(memory.data()) + first;
  return {std::move(memory), view};
}

Scattered scatter(Random& random, const Array& source) {
  Scattered scattered = scatter(random, source.dtype(), source.shape());
  ConstView from = source;
  from.byte_swapped = pick(random, 0, 7) == 0;
  copy(from, scattered.view);
  scattered.view.byte_swapped = from.byte_swapped;
  return scattered;
}

testing::AssertionResult same_bits(const ConstView& a, const ConstView& b) {
  if (a.shape != b.shape || a.dtype != b.dtype) {
    return testing::AssertionFailure() << "the shapes or the types differ";
  }
  if (!kernels_run) return testing::AssertionSuccess();
  const Reals left = values_of(a);
  const Reals right = values_of(b);
  for (std::size_t at = 0; at < left.size(); ++at) {
    const bool equal = left[at] == right[at] && std::signbit(left[at]) == std::signbit(right[at]);
    if (equal || (std::isnan(left[at]) && std::isnan(right[at]))) continue;
    return testing::AssertionFailure() << "element " << at << ": " << left[at] << " against "
                                       << right[at] << ", " << left[at] - right[at] << " apart";
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult within_bound(Real got, reference::Value exact, DType dtype, Real bound,
                                      Real fill) {
  Real expected = exact.value;
  Real slack = bound * std::fmax(exact.scale, 0) + 1e-44L;
  const auto [lowest, highest] = range_of(dtype);
  if (is_integer(dtype)) {
    expected = std::isnan(expected) ? fill : std::clamp(expected, lowest, highest);
    slack += 0.5L;
  } else if (dtype == DType::float16) {
    slack += std::fabs(expected) / 2048 + 3e-8L;
  } else if (dtype == DType::bfloat16) {
    slack += std::fabs(expected) / 256 + 5e-41L;
  }
  const bool overflows = std::isinf(got) && (got > 0 ? expected : -expected) + slack >= highest;
  // Folded weights may give an infinite sample either sign, or none.
  const bool spoilt = !std::isfinite(exact.value) && (std::isinf(exact.scale) || std::isnan(got)) &&
                      (is_integer(dtype) || !std::isfinite(got));
  if (spoilt || overflows || (std::isfinite(slack) && std::fabs(got - expected) <= slack)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << got << " should be " << expected << " within " << slack
                                     << ", but is " << got - expected << " off";
}

Real error_bound(DType in, DType out, Method method) {
  const bool to_double = real_part(out) == DType::float64;
  const bool wide_in = is_integer(in) ? size_of(in) > 2 : real_part(in) == DType::float64;
  return (to_double || (wide_in && is_integer(out)) ? 1e-14L : 1e-6L) *
         (method == Method::spline ? 10 : 1);
}

}  // namespace gridlerp::test
