// The rules for options, output types and fill values, which all operations share.
#pragma once

#include "core/element.hpp"
#include "gridlerp/options.hpp"

namespace gridlerp::plan {

/// Refuses options that are wrong whatever the data is, for `operation` on so many axes.
void check_options(const Options& options, int axes, std::string_view operation);

/// The type of a new output array.
DType output_dtype(DType input, const Options& options);

/// Refuses an output type that disagrees with the options or cannot hold the input's kind.
void check_output_dtype(DType input, DType output, const Options& options);

/// Whether sums from `input` to `output` need double precision to meet the error bound.
bool needs_double(DType input, DType output);

/// Whether sums in float meet the error bound when all the axes together round so many times.
bool float_meets_bound(int roundings, const Options& options);

/// The type that holds the sums of `input`.
DType work_dtype(DType input, bool in_double);

struct ComplexFill {
  Fill real;
  Fill imaginary;
};

/// The fill value as `output` stores it. Refuses it, or a nodata, if the type cannot hold it.
ComplexFill resolve_fill(const Options& options, DType output);

/// How missing samples are told, and what marks a missing result.
struct Nodata {
  /// As the input stores it.
  ComplexFill sample;
  ComplexFill result;
  /// False without a nodata, and for one that the input's type cannot hold.
  bool occurs = false;
  bool is_nan = false;
  bool is_complex = false;
  bool fill_is_missing = false;

  Nodata() = default;
  Nodata(const Options& options, DType input, DType output);

  GRIDLERP_HD bool matters() const { return occurs || fill_is_missing; }

  /// Tells missing samples of type `T`.
  template <class T>
  class Mark {
   public:
    GRIDLERP_HD Mark(const Nodata& nodata, bool byte_swapped)
        : real_(value_of(nodata.sample.real)),
          imaginary_(value_of(nodata.sample.imaginary)),
          is_number_(nodata.occurs && !nodata.is_nan),
          is_nan_(nodata.is_nan),
          is_complex_(nodata.is_complex),
          byte_swapped_(byte_swapped) {}

    /// Whether `equals`, or else `is_nan`, tells them as they are stored.
    GRIDLERP_HD bool is_real_number() const { return is_number_ && !is_complex_ && !byte_swapped_; }
    GRIDLERP_HD bool is_real_nan() const {
      return !std::is_integral_v<T> && is_nan_ && !is_complex_ && !byte_swapped_;
    }
    GRIDLERP_HD bool equals(T stored) const { return compared(stored) == real_; }
    GRIDLERP_HD static bool is_nan(T stored) { return compared(stored) != compared(stored); }

    GRIDLERP_HD bool is_at(const char* element) const {
      const T real = load<T>(element, byte_swapped_);
      const T imaginary = is_complex_ ? load<T>(element + sizeof(T), byte_swapped_) : T{};
      if (is_nan_) return is_nan(real) || is_nan(imaginary);
      return is_number_ && equals(real) && (!is_complex_ || compared(imaginary) == imaginary_);
    }

   private:
    using Value = std::conditional_t<std::is_same_v<T, Float16>, float, T>;

    GRIDLERP_HD static Value compared(T stored) { return static_cast<Value>(stored); }
    GRIDLERP_HD static Value value_of(const Fill& part) {
      return compared(same_bits<T>(static_cast<BitsOf<T>>(part.bits)));
    }

    Value real_;
    Value imaginary_;
    bool is_number_;
    bool is_nan_;
    bool is_complex_;
    bool byte_swapped_;
  };

  GRIDLERP_HD bool marks(DType dtype, const char* element, bool byte_swapped) const {
    return visit_real(
        dtype, [&]<class T>(T /*in*/) { return Mark<T>(*this, byte_swapped).is_at(element); });
  }
};

}  // namespace gridlerp::plan
