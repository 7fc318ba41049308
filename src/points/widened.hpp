// A point of an antialiased affine map, on either back end. Its sums are all in double.
#pragma once

#include <algorithm>

#include "base/labels.hpp"
#include "gridlerp/math/missing.hpp"
#include "points/pass.hpp"

namespace gridlerp {

/// A kernel stretched by `width` along one axis, as terms that each read one sample.
class WidenedWindow {
 public:
  struct Term {
    /// Or `boundaries::fill_sample`.
    Index sample;
    double weight;
    /// Whether it can vouch for a mean: it is the nearest, or the axis shrinks.
    bool vouches;
  };

  /// `rounding` is how far that alone may have moved the position.
  GRIDLERP_HD void place(Basis basis, Parameters<double> how, const LatticeAxis& along,
                         double position, double width, double rounding) {
    basis_ = basis;
    how_ = how;
    along_ = &along;
    position_ = position;
    width_ = width;
    rounding_ = 2 * rounding / width;
    taps_ = 2 * static_cast<int>(::ceil(how.radius * width));
    first_ = static_cast<Index>(::floor(position)) + 1 - taps_ / 2;
    double sum = 0;
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < taps_; ++tap) {
      const double weight = weigh(first_ + tap);
      if (tap < kept) weights_[tap] = weight;
      sum += weight;
    }
    scale_ = 1 / sum;
    samples_ = {first_, first_ + taps_};
    folds_ = (along.boundary == Boundary::fill || along.boundary == Boundary::extrapolate) &&
             (samples_.begin < 0 || samples_.end > along.length);
    if (folds_) fold();
  }

  GRIDLERP_HD int terms() const { return static_cast<int>(samples_.end - samples_.begin); }

  GRIDLERP_HD Term term(int number) const {
    const Index index = samples_.begin + number;
    const Index last = along_->length - 1;
    const double near =
        folds_ ? ::fmin(::fmax(position_, 0.0), static_cast<double>(last)) : position_;
    const double lead = static_cast<double>(index) - near;
    Term own{index, (folds_ ? folded(index) : weight_at(index)) * scale_,
             width_ > 1 || (lead > -0.5 && lead <= 0.5)};
    if (index < 0 || index > last)
      boundaries::extend(index, last + 1, along_->boundary,
                         [&](Index sample, double /*factor*/) { own.sample = sample; });
    return own;
  }

 private:
  static constexpr int kept = 32;

  GRIDLERP_HD_COLD double weigh(Index index) const {
    // A tap that only rounding has moved off a zero of the kernel would spread a NaN.
    const double distance =
        PointMap::snapped(::fabs(static_cast<double>(index) - position_) / width_, rounding_);
    double weight = 0;
    bases::All::visit(basis_, [&](auto record) { weight = decltype(record)::at(how_, distance); });
    return weight;
  }

  GRIDLERP_HD double weight_at(Index index) const {
    const Index tap = index - first_;
    if (tap < 0 || tap >= taps_) return 0;
    return tap < kept ? weights_[tap] : weigh(index);
  }

  /// Among `ends_`, or -1.
  GRIDLERP_HD int slot_of(Index sample) const {
    const Index back = along_->length - 1 - sample;
    return static_cast<int>(sample < 2 ? sample : (back < 2 ? 2 + back : -1));
  }

  /// For the boundaries whose samples outside are sums, so that each real one has one weight.
  GRIDLERP_HD_COLD void fold() {
    const Index length = along_->length;
    for (double& end : ends_) end = 0;
    GRIDLERP_NO_UNROLL
    for (Index index = first_; index < first_ + taps_; ++index) {
      boundaries::extend(index, length, along_->boundary, [&](Index sample, double factor) {
        if (slot_of(sample) >= 0) ends_[slot_of(sample)] += factor * weight_at(index);
      });
    }
    samples_ = {std::max<Index>(std::min(first_ - 1, length - 2), 0),
                std::min(std::max<Index>(first_ + taps_ + 1, 2), length)};
  }

  GRIDLERP_HD_COLD double folded(Index sample) const {
    if (slot_of(sample) >= 0) return ends_[slot_of(sample)];
    if (along_->boundary == Boundary::extrapolate) return weight_at(sample);
    // Turned about each end in turn, it comes back with the other sign.
    const Index cycle = 2 * (along_->length - 1);
    double weight = 0;
    for (Index turn = (first_ / cycle - 1) * cycle; turn - sample < first_ + taps_; turn += cycle)
      weight += weight_at(turn + sample) - weight_at(turn - sample);
    return weight;
  }

  Basis basis_;
  Parameters<double> how_;
  const LatticeAxis* along_;
  double position_;
  double width_;
  double rounding_;
  Index first_;
  int taps_;
  /// Those of its terms.
  Range samples_;
  bool folds_;
  double scale_;
  double weights_[kept];
  /// If it `folds_`: the weights of the two samples at each end.
  double ends_[4];
};

class WidenedPoint {
 public:
  GRIDLERP_HD WidenedPoint(const PointPass& pass, const Place& place, Index item)
      : pass_(pass), place_(place), item_(item) {
    GRIDLERP_NO_UNROLL
    for (int axis = 0; axis < pass.rank; ++axis) {
      const LatticeAxis& along = pass.lattice.axes[axis];
      double& position = positions_[axis] = pass.position(axis, place, item);
      const auto last = static_cast<double>(along.length - 1);
      if (along.basis.picks)
        position = ::floor(position) + (position - ::floor(position) >= 0.5 ? 1 : 0);
      has_value_ &= !boundaries::has_no_value(position, along.boundary);
      if (along.boundary == Boundary::fill) {
        is_fill_ |= boundaries::is_outside(position, along.length, false, along.slack);
        position = ::fmin(::fmax(position, 0.0), last);
      } else if (position < 0 || position > last) {
        position = boundaries::bring_near(position, along.length, along.boundary);
      }
    }
  }

  /// It leaves an item that does not shrink to the plain pass.
  GRIDLERP_HD void write(Range channels) {
    bool is_plain = true;
    for (int axis = 0; axis < pass_.rank; ++axis) is_plain &= map().widths[axis] == 1;
    if (is_plain) return;
    GRIDLERP_NO_UNROLL
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      char* const to = pass_.out + item_ * pass_.items.out_stride +
                       pass_.channels.offsets(channel).out + pass_.out_offset(place_);
      const Fill& fill = pass_.fill_of(channel);
      if (has_value_ && is_fill_) {
        store_fill(pass_.out_type, fill, to);
        continue;
      }
      const char* const samples = static_cast<const char*>(pass_.lattice.values.samples) +
                                  item_ * pass_.items.sample_stride + pass_.sample_offset(channel);
      if (has_value_ && pass_.basis.votes) {
        vote(samples, fill, to);
        continue;
      }
      double value = not_a_number();
      if (has_value_ && !sum(samples, fill.value, value) &&
          !take_mean(samples, fill.value, value)) {
        store_fill(pass_.out_type, pass_.marker, to);
        continue;
      }
      store_narrowed(pass_.out_type, value, fill, to);
      pass_.nodata.keep_valid(to - (pass_.part_offset == 0 ? 0 : size_of(pass_.out_type)), value);
    }
  }

 private:
  /// A product of terms, one along each axis.
  struct Tap {
    Index offset = 0;
    double weight = 1;
    bool is_fill = false;
    bool is_positive = true;
    bool vouches = true;

    GRIDLERP_HD Tap times(const WidenedWindow::Term& term, Index stride) const {
      return {offset + term.sample * stride, weight * term.weight,
              is_fill || term.sample == boundaries::fill_sample, is_positive && term.weight > 0,
              vouches && term.vouches};
    }
  };

  GRIDLERP_HD const PointMap& map() const {
    return pass_.positions.maps == nullptr ? pass_.positions : pass_.positions.maps[item_];
  }

  GRIDLERP_HD_COLD void use(Method method) {
    if (placed_ == method) return;
    placed_ = method;
    GRIDLERP_NO_UNROLL
    for (int axis = 0; axis < pass_.rank; ++axis) {
      const LatticeAxis& along = pass_.lattice.axes[axis];
      const Basis basis = method == Method::linear ? basis_of(method) : along.basis;
      const int radius = basis.is_prefiltered
                             ? kernels::spline_radius(pass_.sums_in_double, basis.order)
                             : basis.taps / 2;
      windows_[axis].place(basis, {pass_.lattice.values.a, radius}, along, positions_[axis],
                           map().widths[axis], map().rounding[axis]);
    }
  }

  /// Calls `add(tap, sample, is_missing)` for each that has a weight, until it returns false.
  template <class Add>
  GRIDLERP_HD bool for_each_tap(const char* samples, double fill, Add add) const {
    const int last = pass_.rank - 1;
    int numbers[max_point_rank] = {};
    for (int axis = 0; axis >= 0;) {
      Tap row;
      GRIDLERP_NO_UNROLL
      for (axis = 0; axis < last; ++axis)
        row = row.times(windows_[axis].term(numbers[axis]), pass_.lattice.axes[axis].stride);
      GRIDLERP_NO_UNROLL
      for (int number = 0; number < windows_[last].terms() && row.weight != 0; ++number) {
        const Tap tap = row.times(windows_[last].term(number), pass_.lattice.axes[last].stride);
        if (tap.weight == 0) continue;
        const char* const element = samples + tap.offset;
        const bool is_missing =
            tap.is_fill
                ? pass_.nodata.fill_is_missing
                : pass_.nodata.occurs && pass_.nodata.in_samples.is_at(element - pass_.part_offset,
                                                                       pass_.samples_swapped);
        if (!add(tap,
                 tap.is_fill
                     ? fill
                     : load_widened<double>(pass_.sample_type, element, pass_.samples_swapped),
                 is_missing))
          return false;
      }
      for (axis = last - 1; axis >= 0 && ++numbers[axis] == windows_[axis].terms(); --axis)
        numbers[axis] = 0;
    }
    return true;
  }

  /// Returns false if it reads a missing sample.
  GRIDLERP_HD bool sum(const char* samples, double fill, double& value) {
    use(pass_.basis.method);
    sums::Total<double> total;
    const bool is_whole =
        for_each_tap(samples, fill, [&](const Tap& tap, double sample, bool is_missing) {
          total.add(tap.weight * sample);
          return !is_missing;
        });
    value = total.value();
    return is_whole;
  }

  /// Of the valid samples under the widened triangle. Returns false if the result is missing.
  GRIDLERP_HD_COLD bool take_mean(const char* samples, double fill, double& value) {
    use(Method::linear);
    ValidMean mean;
    for_each_tap(samples, fill, [&](const Tap& tap, double sample, bool is_missing) {
      is_missing ? mean.add_missing() : mean.add(tap.weight, sample, tap.is_positive, tap.vouches);
      return true;
    });
    value = mean.value();
    return mean.has_value;
  }

  GRIDLERP_HD_COLD void vote(const char* samples, const Fill& fill, char* to) {
    use(Method::linear);
    const votes::Keys keys(pass_.in_type, pass_.nodata);
    const votes::Samples<> source{pass_, pass_.nodata, keys, fill, samples};
    double taps = 1;
    for (int axis = 0; axis < pass_.rank; ++axis) taps *= windows_[axis].terms();
    votes::with_any_tally(taps, pass_.in_type, [&](auto& tally) {
      const votes::Verdict verdict = votes::Ballot(source, tally).elect([&](auto& ballot) {
        for_each_tap(samples, 0, [&](const Tap& tap, double /*sample*/, bool /*is_missing*/) {
          const auto count =
              votes::count_of<Index>(static_cast<float>(tap.weight) * votes::many_whole);
          const bool vouches = tap.vouches && tap.is_positive;
          tap.is_fill ? ballot.add_fill(count, vouches) : ballot.add(tap.offset, count, vouches);
          return true;
        });
      });
      source.write(verdict, to);
    });
  }

  const PointPass& pass_;
  Place place_;
  Index item_;
  double positions_[max_point_rank];
  bool has_value_ = true;
  bool is_fill_ = false;
  /// The method that the windows are for. No widened one picks.
  Method placed_ = Method::nearest;
  WidenedWindow windows_[max_point_rank];
};

}  // namespace gridlerp
