#include "base/nodata.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

template <class T>
Fill fill_of(T stored) {
  return {widen<double>(stored), same_bits<BitsOf<T>>(stored)};
}

/// `value` as a T, or nothing if a T cannot hold it. Floating-point types may round it.
template <class T>
std::optional<Fill> part_as(long double value) {
  if constexpr (std::is_integral_v<T>) {
    const bool in_range =
        value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
    if (!in_range || value != std::floor(value)) return std::nullopt;
    return Fill{static_cast<double>(value), same_bits<BitsOf<T>>(static_cast<T>(value))};
  } else {
    const T stored = narrow<T>(static_cast<double>(value), {});
    if (std::isinf(widen<double>(stored)) && !std::isinf(value)) return std::nullopt;
    return Fill{static_cast<double>(value), same_bits<BitsOf<T>>(stored)};
  }
}

std::optional<ComplexFill> held_as(Scalar value, DType dtype) {
  if (dtype == DType::boolean && value.real() > 1) return std::nullopt;
  return visit_real(real_part(dtype), [&](auto element) -> std::optional<ComplexFill> {
    const auto real = part_as<decltype(element)>(value.real());
    const auto imaginary = part_as<decltype(element)>(value.imag());
    if (!real || !imaginary) return std::nullopt;
    return ComplexFill{*real, *imaginary};
  });
}

[[noreturn]] void fail_to_hold(Scalar value, DType output, std::string_view name) {
  fail(name, " is ", value.imag() == 0 ? concat(value.real()) : concat(value), ", which ",
       name_of(output), " cannot hold; choose another ", name, " or another dtype");
}

/// `held_as`, or an error about the option `name`.
ComplexFill must_hold(Scalar value, DType output, std::string_view name) {
  if (value.imag() != 0 && !is_complex(output)) {
    fail(name, " is complex, but the output is ", name_of(output), "; use a real ", name);
  }
  const std::optional<ComplexFill> held = held_as(value, output);
  if (!held) fail_to_hold(value, output, name);
  return *held;
}

template <class T>
T stored_in(const Fill& part) {
  return same_bits<T>(static_cast<BitsOf<T>>(part.bits));
}

/// One part of what a type stores.
double stored_value(const Fill& part, DType dtype) {
  return visit_real(real_part(dtype),
                    [&]<class T>(T /*element*/) { return widen<double>(stored_in<T>(part)); });
}

/// Whether what a type stores for `value` would be written as `value` again, as a float's 1e20 is.
bool reads_back(long double value, const Fill& part, DType dtype) {
  const double stored = stored_value(part, dtype);
  if (is_integer(dtype) || stored == value || std::isnan(stored)) return true;
  for (int digits = 0; digits < std::numeric_limits<double>::max_digits10; ++digits) {
    std::array<char, 32> text{};
    std::to_chars(text.begin(), text.end(), stored, std::chars_format::scientific, digits);
    double shortest = 0;
    std::from_chars(text.begin(), text.end(), shortest);
    if (const auto again = held_as(Scalar(shortest), real_part(dtype));
        again && again->real == part)
      return shortest == static_cast<double>(value);
  }
  return false;
}

/// The next finite value up or down, if there is one.
template <class T>
std::optional<T> next_to(T value, bool upwards) {
  if constexpr (std::is_integral_v<T>) {
    if (value == (upwards ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min()))
      return std::nullopt;
    return static_cast<T>(upwards ? value + 1 : value - 1);
  } else {
    // A sign and a magnitude, which counts through the values in their order.
    using Bits = BitsOf<T>;
    constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
    auto bits = same_bits<Bits>(value);
    if (widen<double>(value) == 0) bits = upwards ? 0 : sign;
    const T next = same_bits<T>(static_cast<Bits>((bits < sign) == upwards ? bits + 1 : bits - 1));
    return std::isfinite(widen<double>(next)) ? std::optional(next) : std::nullopt;
  }
}

/// Programs round the largest float in different ways as they write it down, so all are one mark.
template <class T>
MarkRange range_of(const std::optional<Fill>& mark) {
  if (!mark) return {fill_of(narrow<T>(1.0, {})), fill_of(narrow<T>(0.0, {}))};
  const T value = stored_in<T>(*mark);
  if constexpr (std::is_floating_point_v<T>) {
    constexpr double limit = sizeof(T) == 4 ? 3.4e38 : 1.79e308;
    if (std::isfinite(value) && std::fabs(value) > limit) {
      const T largest = std::numeric_limits<T>::max();
      const T least = std::nextafter(static_cast<T>(limit), largest);
      return value > 0 ? MarkRange{fill_of(least), fill_of(largest)}
                       : MarkRange{fill_of(-largest), fill_of(-least)};
    }
  }
  return {fill_of(value), fill_of(value)};
}

Marks marks_of(const std::optional<ComplexFill>& mark, DType dtype) {
  return visit_real(real_part(dtype), [&]<class T>(T /*element*/) {
    const auto part = [&](Fill ComplexFill::* which) {
      return range_of<T>(mark ? std::optional((*mark).*which) : std::nullopt);
    };
    return Marks{real_part(dtype),
                 is_complex(dtype),
                 {part(&ComplexFill::real), part(&ComplexFill::imaginary)}};
  });
}

bool has_nan(Scalar value) {
  return std::isnan(value.real()) || std::isnan(value.imag());
}

}  // namespace

ComplexFill resolve_fill(const Options& options, DType output) {
  if (options.nodata) must_hold(*options.nodata, output, "nodata");
  const bool pads = std::ranges::count(options.boundary, Boundary::pad) != 0;
  const long double none = pads || is_integer(output) ? 0 : NAN;
  const Scalar otherwise = options.nodata.value_or(Scalar(none, is_complex(output) ? none : 0));
  return must_hold(options.fill.value_or(otherwise), output, "fill");
}

Nodata::Nodata(const Options& options, DType input, DType output) {
  if (!options.nodata) return;
  const Scalar value = *options.nodata;
  const std::optional<ComplexFill> held = held_as(value, input);
  result = must_hold(value, output, "nodata");
  // A result that is marked with another number would no longer count as missing.
  const auto is_kept = [&](long double part, Fill ComplexFill::* which) {
    const bool is_input_mark =
        held && !is_integer(input) &&
        (size_of(output) > size_of(input) ||
         stored_value((*held).*which, input) == stored_value(result.*which, output));
    return is_input_mark || reads_back(part, result.*which, output);
  };
  if (!is_kept(value.real(), &ComplexFill::real) || !is_kept(value.imag(), &ComplexFill::imaginary))
    fail_to_hold(value, output, "nodata");

  is_given = true;
  is_nan = has_nan(value);
  has_mark = held && !is_nan;
  occurs = has_mark || !is_integer(input);
  fill_is_missing = !options.fill || *options.fill == value || (is_nan && has_nan(*options.fill));
  in_samples = marks_of(has_mark ? held : std::nullopt, input);
  in_results = marks_of(is_nan ? std::nullopt : std::optional(result), output);
  const bool only_picks = options.basis().picks && input == output &&
                          std::ranges::count(options.boundary, Boundary::extrapolate) == 0;
  can_collide = !is_nan && !only_picks && !(options.basis().votes && input == output);
  visit_real(in_results.dtype, [&]<class T>(T /*element*/) {
    const MarkRange& marks = in_results.parts[in_results.is_complex ? 1 : 0];
    const std::optional<T> lower = next_to(stored_in<T>(marks.lowest), false);
    const std::optional<T> higher = next_to(stored_in<T>(marks.highest), true);
    below = fill_of(lower.value_or(higher.value_or(T{})));
    above = fill_of(higher.value_or(lower.value_or(T{})));
  });
}

Interval Nodata::colliding_sums() const {
  if (!can_collide) return {};
  const auto& [lowest, highest] = in_results.parts[in_results.is_complex ? 1 : 0];
  // Integers saturate, so on a side with no room there is no bound.
  return {below.value < lowest.value ? below.value / 2 + lowest.value / 2 : -HUGE_VAL,
          above.value > highest.value ? above.value / 2 + highest.value / 2 : HUGE_VAL};
}

}  // namespace gridlerp
