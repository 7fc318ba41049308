// The options that every operation takes.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gridlerp/math/basis.hpp"
#include "gridlerp/math/boundary.hpp"
#include "gridlerp/types/dtype.hpp"
#include "gridlerp/types/shape.hpp"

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

/// One method for all the axes that an operation addresses, or one for each.
class Methods {
 public:
  constexpr Methods(Method all = Method::linear) : each_{all} {}
  Methods(std::span<const Method> each);
  Methods(std::initializer_list<Method> each) : Methods(std::span(each.begin(), each.size())) {}

  /// How many were given.
  int size() const { return size_; }
  /// That of the addressed axis number `axis`.
  Method along(int axis) const { return each_.at(size_ == 1 ? 0 : axis); }
  bool differ() const { return differ_; }

  /// Throws if they differ.
  operator Method() const { return differ_ ? refuse() : each_[0]; }
  /// Whether every axis has that method.
  friend bool operator==(const Methods& methods, Method method) {
    return !methods.differ_ && methods.each_[0] == method;
  }

 private:
  [[noreturn]] static Method refuse();

  std::array<Method, max_rank> each_{};
  int size_ = 1;
  bool differ_ = false;
};

/// What settles a cubic spline at the ends of its nodes.
enum class Ends {
  natural,     ///< No curvature there. On even nodes the boundary has the say, and `fill` is this.
  not_a_knot,  ///< The last two cells share a cubic, as in MATLAB and SciPy's `CubicSpline`.
};

struct Options {
  Methods method{};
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
  /// For `spline`: 2 to 5.
  int order = 3;
  Ends ends = Ends::natural;

  /// That of the addressed axis number `axis`.
  Basis basis(int axis) const { return basis_of(method.along(axis), radius, order); }
  /// What holds for all the axes together.
  Basis basis() const { return method.differ() ? joint_basis() : basis(0); }
  /// The same with only the method of one axis.
  Options along(int axis) const;

 private:
  Basis joint_basis() const;
};

/// The type of a new output array.
DType result_dtype(DType input, const Options& options);

/// Of all the methods, in their order.
std::span<const char* const> method_names();
std::string_view name_of(Method method);
std::string_view name_of(Boundary boundary);
Method parse_method(std::string_view name);
Boundary parse_boundary(std::string_view name);
Ends parse_ends(std::string_view name);

}  // namespace gridlerp
