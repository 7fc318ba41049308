#include "base/precision.hpp"

#include "base/element.hpp"

namespace gridlerp {
namespace {

bool float_suffices(DType dtype) {
  return visit_real(real_part(dtype),
                    [](auto element) { return suffices_for<float, decltype(element)>; });
}

int most_roundings(const Options& options) {
  constexpr int usual = 32;
  // A spline's bound is ten times as wide, and the lobes of a sharp cubic magnify each rounding.
  if (options.basis().is_prefiltered) return 10 * usual;
  for (int axis = 0; axis < options.method.size(); ++axis) {
    if (options.method.along(axis) == Method::cubic && options.a < -1) return usual / 4;
  }
  return usual;
}

}  // namespace

Roughness& Roughness::operator+=(const Roughness& axis) {
  return *this = {roundings + axis.roundings, std::max(largest_weight, axis.largest_weight),
                  std::max(largest_of_pair, axis.largest_of_pair), is_delicate || axis.is_delicate};
}

bool types_need_double(DType input, DType output) {
  return !float_suffices(input) || !float_suffices(output);
}

bool sums_need_double(DType input, DType output, const Options& options,
                      const Roughness& roughness) {
  if (options.basis().votes) return false;
  // Large weights cancel each other, and in float a flat line would drift as it is extrapolated.
  // Two taps return a flat field of up to 16 bits only while neither outweighs the whole.
  const bool shows_last_bit = size_of(input) <= 2 && output == DType::float32;
  return types_need_double(input, output) || roughness.is_delicate ||
         roughness.roundings > most_roundings(options) || roughness.largest_weight > 2 ||
         (shows_last_bit && roughness.largest_of_pair > 1);
}

DType work_dtype(DType input, bool in_double) {
  if (is_complex(input)) return in_double ? DType::complex128 : DType::complex64;
  return in_double ? DType::float64 : DType::float32;
}

DType result_dtype(DType input, const Options& options) {
  if (options.dtype) return *options.dtype;
  if (options.basis().picks || options.basis().votes || is_complex(input)) return input;
  return work_dtype(input, types_need_double(input, input));
}

}  // namespace gridlerp
