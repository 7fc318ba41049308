// The rules for fill values and missing samples that both engines share: which values are missing,
// and how a valid result is kept from looking so.
#pragma once

#include "base/element.hpp"
#include "gridlerp/math/lattice.hpp"
#include "gridlerp/types/options.hpp"

namespace gridlerp {

struct ComplexFill {
  Fill real;
  Fill imaginary;
};

/// The fill value as `output` stores it. Refuses it, or a nodata, if the type cannot hold it.
ComplexFill resolve_fill(const Options& options, DType output);

/// The values of one real type that stand for a number. There are none if the ends are crossed.
struct MarkRange {
  Fill lowest;
  Fill highest;
};

/// How the elements of one array show that they are missing. A NaN always is.
struct Marks {
  DType dtype = DType::float32;
  bool is_complex = false;
  MarkRange parts[2];

  /// For the elements' own type `T`.
  template <class T>
  class Test {
   public:
    GRIDLERP_HD explicit Test(const Marks& marks)
        : ends_{{value_of(marks.parts[0].lowest), value_of(marks.parts[0].highest)},
                {value_of(marks.parts[1].lowest), value_of(marks.parts[1].highest)}},
          is_complex_(marks.is_complex) {}

    GRIDLERP_HD bool matches(T stored, int part = 0) const {
      const auto value = static_cast<Value>(stored);
      // With no branch, so that a loop of these becomes vectors.
      return static_cast<int>(value < ends_[part][0]) + static_cast<int>(value > ends_[part][1]) ==
             0;
    }

    GRIDLERP_HD bool is_at(const char* element, bool byte_swapped) const {
      const T real = load<T>(element, byte_swapped);
      if (!is_complex_) return matches(real);
      const T imaginary = load<T>(element + sizeof(T), byte_swapped);
      return is_nan(real) || is_nan(imaginary) || (matches(real) && matches(imaginary, 1));
    }

   private:
    using Value = Comparable<T>;

    GRIDLERP_HD static bool is_nan(T stored) {
      return static_cast<Value>(stored) != static_cast<Value>(stored);
    }
    GRIDLERP_HD static Value value_of(const Fill& end) {
      return static_cast<Value>(same_bits<T>(static_cast<BitsOf<T>>(end.bits)));
    }

    Value ends_[2][2];
    bool is_complex_;
  };

  GRIDLERP_HD bool is_at(const char* element, bool byte_swapped = false) const {
    return visit_real(
        dtype, [&]<class T>(T /*in*/) { return Test<T>(*this).is_at(element, byte_swapped); });
  }
};

struct Nodata {
  Marks in_samples;
  Marks in_results;
  /// What a missing result is.
  ComplexFill result;
  /// The output's values on either side of its marks, or both on the one side that has room. A
  /// complex result moves by its imaginary part.
  Fill below;
  Fill above;
  bool is_given = false;
  bool is_nan = false;
  /// Whether a sample can be missing by being a number, and whether it can be missing at all.
  bool has_mark = false;
  bool occurs = false;
  bool fill_is_missing = false;
  /// Whether a valid result could come out as a mark.
  bool can_collide = false;

  Nodata() = default;
  Nodata(const Options& options, DType input, DType output);

  /// Moves the valid `element` off the marks, towards `exact`, which is its last part unrounded.
  GRIDLERP_HD void keep_valid(char* element, double exact) const {
    if (!can_collide || exact != exact || !in_results.is_at(element)) return;
    const int part = in_results.is_complex ? 1 : 0;
    store_fill(in_results.dtype, exact < in_results.parts[part].lowest.value ? below : above,
               element + part * size_of(in_results.dtype));
  }

  /// Bounds on the sums that could be rounded to a mark.
  Interval colliding_sums() const;
};

}  // namespace gridlerp
