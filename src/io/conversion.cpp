#include "io/conversion.hpp"

#include <algorithm>

#include "base/arguments.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::io {
namespace {

bool is_nan(const std::optional<Scalar>& mark) {
  return mark && std::isnan(mark->real());
}

bool are_same(const std::optional<Scalar>& a, const std::optional<Scalar>& b) {
  return a == b || (is_nan(a) && is_nan(b));
}

bool can_mark(Scalar mark, DType input, DType output) {
  try {
    [[maybe_unused]] const Nodata held({.nodata = mark}, input, output);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

double opaque_in(DType dtype) {
  return visit_real(real_part(dtype), []<class T>(T /*element*/) {
    if constexpr (std::is_integral_v<T>) return static_cast<double>(std::numeric_limits<T>::max());
    return 1.0;
  });
}

class Planner {
 public:
  Planner(const Stored& input, const Effect& effect, const Wishes& given, Format format)
      : input_(input),
        effect_(effect),
        given_(given),
        format_(format),
        own_mark_(given.ignores_own_nodata ? std::nullopt : input.meaning.nodata) {
    plan_.source = input;
    plan_.options = given.options;
    plan_.output.shape = effect.map.shape;
    plan_.losses = input.losses;
  }

  Conversion plan() && {
    meaning() = moved(input_.meaning, input_.view.shape, effect_.map, plan_.losses);
    check_method();
    check_axes();
    choose_dtype();
    if (format_ == Format::tiff) choose_dialect(plan_.output, given_.out);
    if (given_.compression) meaning().native.compression = *given_.compression;
    plan_scales();
    plan_bitmap();
    plan_palette();
    plan_alpha();
    plan_marks();
    plan_passes();
    for (std::string& loss : losses_in(format_, plan_.output))
      plan_.losses.push_back(std::move(loss));
    return std::move(plan_);
  }

 private:
  Meaning& meaning() { return plan_.output.meaning; }
  DType dtype() const { return plan_.output.dtype; }
  bool blends() const { return !given_.options.basis().picks && !given_.options.basis().votes; }
  bool is_picture() const { return format_ == Format::tiff || format_ == Format::png; }
  /// Whether the input says that some samples may be missing.
  bool is_marked() const { return own_mark_ || input_.mask || given_.options.nodata; }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw FileError(input_.file->path(), problem);
  }

  void check_method() const {
    if (given_.options.method == Method::texture && (own_mark_ || input_.mask))
      refuse("it marks missing samples, which method 'texture' cannot skip; use --method linear");
    if (input_.meaning.holds_labels() && blends()) {
      refuse(
          "its values number the colours of a palette, which cannot be blended; use --method "
          "nearest or label, or save it as RGB");
    }
  }

  void check_axes() {
    if (effect_.names_axes || input_.meaning.axes.empty()) return;
    for (const int number : effect_.map.axes) {
      const Axis& axis = input_.meaning.axes[number];
      const std::optional<int> place = meaning().axis_named(axis.name);
      if (axis.is_spatial() || (place && !meaning().axes[*place].is_moved)) continue;
      refuse(concat("axis ", number, " is ", axis.name, ", of ",
                    axis.name == 'T' ? "times" : "channels",
                    ", which is interpolated only if --axes names it"));
    }
  }

  void choose_dtype() {
    // A picture holds bools as a bitmap.
    const bool is_bitmap = input_.view.dtype == DType::boolean && is_picture();
    const DType own = is_bitmap ? DType::uint8 : input_.view.dtype;
    const bool is_usual = own == DType::uint8 || own == DType::uint16;
    // Viewers refuse colours in floating point, and a PNG has nothing else.
    const bool is_colour = is_usual ? shown_as_image(meaning(), plan_.output.shape).is_colour()
                                    : is_integer(own) && meaning().is_colour();
    const bool keeps_type =
        !effect_.altered_dtype && !effect_.map.is_of_points &&
        (format_ == Format::png ? is_usual : format_ == Format::tiff && is_colour);
    plan_.output.dtype = given_.options.dtype.value_or(
        keeps_type ? own : effect_.altered_dtype.value_or(result_dtype(own, given_.options)));
    if (dtype() == DType::boolean) check_output_dtype(input_.view.dtype, dtype(), given_.options);
    if (!is_bitmap) return;
    plan_.output.dtype = real_part(dtype());
    meaning().is_bilevel = !is_colour;
  }

  /// Where the output has no place for a scale and an offset, floats take them in.
  void plan_scales() {
    // In a table of points, the bands are no longer a pixel's samples.
    const bool has_bands =
        std::ssize(meaning().bands) == Raster(plan_.output.shape, meaning()).samples;
    const bool has_place =
        format_ == Format::tiff && has_bands && meaning().native.dialect != Dialect::imagej;
    const bool is_scaled = input_.meaning.is_scaled();
    if (is_scaled && !has_place && !is_integer(dtype()) && !effect_.altered_dtype) {
      decoding_.scales = input_.meaning.bands;
      for (Band& band : meaning().bands) band = {band.name, band.unit};
      plan_.remarks.emplace_back("its scale and offset are applied to the output's values");
    } else if (is_scaled && (effect_.altered_dtype || !has_bands)) {
      plan_.losses.emplace_back(
          "its scale and offset are dropped, since they do not fit the output's values");
      meaning().bands.clear();
    }
    if (!has_bands) meaning().bands.clear();
  }

  /// A bitmap stays one only if no other value can come into it.
  void plan_bitmap() {
    const bool stays_bilevel = !blends() && dtype() == DType::uint8 && !effect_.altered_dtype &&
                               !given_.options.fill && !given_.options.nodata &&
                               !(input_.mask && format_ == Format::png) &&
                               (!own_mark_ || own_mark_ == Scalar(0) || own_mark_ == Scalar(1));
    if (!meaning().is_bilevel || stays_bilevel) return;
    meaning().is_bilevel = false;
    if (format_ == Format::png) decoding_.scales = {{.scale = opaque_in(dtype())}};
  }

  void plan_palette() {
    const bool stays = dtype() == input_.view.dtype && !effect_.altered_dtype;
    if (stays || meaning().palette.empty()) return;
    if (meaning().holds_labels())
      plan_.losses.emplace_back("its palette is dropped, since the values change their type");
    meaning().palette.clear();
  }

  void plan_alpha() {
    std::optional<Alpha>& alpha = meaning().alpha;
    if (!alpha || is_complex(dtype())) return;
    const DType own = input_.view.dtype;
    const Weighting weighting{alpha->sample, meaning().colour_samples, opaque_in(own),
                              own == DType::uint8 || own == DType::uint16};
    if (!alpha->is_associated && blends()) decoding_.weighting = encoding_.weighting = weighting;
    if (alpha->is_associated && format_ == Format::png) {
      encoding_.weighting = weighting;
      alpha->is_associated = false;
    }
  }

  bool may_fill() const {
    const Boundaries& named = given_.options.boundary;
    return named.empty() ? effect_.fills_by_default
                         : std::ranges::count(named, Boundary::fill) != 0;
  }

  /// Chooses what stands for a missing result: a mark, NaN, a clear pixel, a mask or the fill.
  void plan_marks() {
    const Options& options = given_.options;
    // On a map, a 0 that nothing marks would pass for ground.
    const bool has_unmarked =
        input_.meaning.georeference.is_placed() && !options.fill &&
        (may_fill() || (is_integer(dtype()) && !is_integer(input_.view.dtype)));
    may_have_voids_ = is_marked() || has_unmarked;
    const bool has_place = is_image(format_) && !(format_ == Format::png && meaning().alpha);
    std::optional<Scalar> mark = options.nodata;
    if (!mark && own_mark_ && has_place && can_mark(*own_mark_, input_.view.dtype, dtype()))
      mark = own_mark_;
    if (!mark && may_have_voids_ && !is_integer(dtype())) mark = NAN;
    meaning().nodata = mark;
    meaning().has_mask = false;
    missing_ = mark.value_or(is_integer(dtype()) ? 0 : NAN);
    if (mark || !may_have_voids_ || meaning().alpha) return;
    meaning().has_mask =
        format_ == Format::tiff
            ? meaning().native.dialect == Dialect::none
            : format_ == Format::png && meaning().palette.empty() && !meaning().is_bilevel;
    if (meaning().has_mask) return;
    missing_ = options.fill.value_or(0);
    if (options.fill) return;
    plan_.refusal = concat("some results are missing, and this output of ", name_of(dtype()),
                           " cannot mark them; name their value with --nodata or --fill, or add "
                           "--dtype float32");
  }

  /// Leaves as much as it can to the library, which takes no pass of its own for it.
  void plan_passes() {
    const std::optional<Scalar>& named = given_.options.nodata;
    const DType own = input_.view.dtype;
    const bool in_double = types_need_double(own, dtype());
    const bool merges_marks = input_.mask || (named && own_mark_ && !are_same(named, own_mark_));
    // A double may round a 64-bit integer, which `nearest` must not do unnoticed.
    decoding_.must_be_exact = !blends() && is_integer(own) && size_of(own) == 8 &&
                              is_integer(dtype()) &&
                              (merges_marks || (may_have_voids_ && !meaning().nodata));
    const bool decodes = merges_marks || decoding_.weighting || encoding_.weighting ||
                         !decoding_.scales.empty() || decoding_.must_be_exact;
    Options& options = plan_.options;
    options.nodata = named ? named : own_mark_;
    if (decodes) {
      decoding_.dtype = work_dtype(own, in_double);
      for (const std::optional<Scalar>& mark : {named, own_mark_}) {
        if (mark) decoding_.marks.push_back(*mark);
      }
      plan_.decodes = true;
      plan_.source = decoded(input_, decoding_);
      if (is_marked()) options.nodata = NAN;
    }
    const std::optional<Scalar> given_by_library =
        options.nodata || is_integer(dtype()) ? options.nodata : Scalar(NAN);
    const bool encodes =
        encoding_.weighting ||
        (may_have_voids_ && (!meaning().nodata || !are_same(given_by_library, meaning().nodata)));
    plan_.result = encodes ? work_dtype(dtype(), in_double) : dtype();
    if (decodes ||
        plan_.result != effect_.altered_dtype.value_or(result_dtype(own, given_.options)))
      options.dtype = plan_.result;
    if (!encodes) return;
    // The library sees only the floats, so the output's own type is checked here.
    resolve_fill({.fill = options.fill}, dtype());
    encoding_.marks =
        Nodata({.nodata = options.nodata.value_or(NAN)}, plan_.source.view.dtype, plan_.result)
            .in_results;
    encoding_.missing = resolve_fill({.fill = missing_}, dtype());
    encoding_.nodata = Nodata({.nodata = meaning().nodata}, own, dtype());
    plan_.encoding = encoding_;
  }

  const Stored& input_;
  const Effect& effect_;
  const Wishes& given_;
  Format format_;
  std::optional<Scalar> own_mark_;
  Conversion plan_;
  Decoding decoding_{};
  Encoding encoding_{};
  bool may_have_voids_ = false;
  Scalar missing_;
};

}  // namespace

Conversion plan_conversion(const Stored& input, const Effect& effect, const Wishes& given,
                           Format format) {
  return Planner(input, effect, given, format).plan();
}

}  // namespace gridlerp::io
