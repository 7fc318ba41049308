// The options that every operation takes.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gridlerp/math/basis.hpp"
#include "gridlerp/math/boundary.hpp"
#include "gridlerp/types/dtype.hpp"

namespace gridlerp {

/// No choice, one for all the axes that an operation addresses, or one for each.
template <class Choice>
class PerAxis : public std::vector<Choice> {
 public:
  PerAxis() = default;
  PerAxis(Choice all) : std::vector<Choice>(1, all) {}
  PerAxis(std::initializer_list<Choice> each) : std::vector<Choice>(each) {}

  /// That of the addressed axis number `axis`.
  Choice along(int axis, Choice otherwise) const {
    return this->empty() ? otherwise : this->at(this->size() == 1 ? 0 : axis);
  }
};

using Boundaries = PerAxis<Boundary>;

struct Options {
  Method method = Method::linear;
  /// Unset, `resample` clamps, and refuses positions a whole sample or more outside the line.
  /// `resize` clamps too, but reflects the taps of an antialiased shrink. The others fill.
  Boundaries boundary{};
  /// For `pad` and `fill`. Unset, it is `nodata`; else 0 for `pad` and integer output; else NaN.
  std::optional<Scalar> fill{};
  /// The value that marks a missing sample. It may be NaN, which is missing in any case.
  std::optional<Scalar> nodata{};
  /// The output's type. Unset, it is that of `out`, or the default for the input's type.
  std::optional<DType> dtype{};
  /// For `cubic`: -0.5 is Catmull-Rom, and -0.75 matches OpenCV and PyTorch.
  double a = -0.5;
  /// For `lanczos`: 2 to 8.
  int radius = 3;
  /// With `nodata`: the share of a `rebin` cell or of a shrink's footprint that must be valid.
  double min_valid = 0;

  Basis basis() const { return basis_of(method, radius); }
};

/// The type of a new output array.
DType result_dtype(DType input, const Options& options);

/// Of all the methods, in their order.
std::span<const char* const> method_names();
std::string_view name_of(Method method);
std::string_view name_of(Boundary boundary);
Method parse_method(std::string_view name);
Boundary parse_boundary(std::string_view name);

}  // namespace gridlerp
