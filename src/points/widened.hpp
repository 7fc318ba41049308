// A point of an antialiased affine map, on either back end. Its sums are all in double.
#pragma once

#include "base/labels.hpp"
#include "gridlerp/math/missing.hpp"
#include "points/pass.hpp"
#include "points/widened_window.hpp"

namespace gridlerp {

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
    if (is_plain()) return;
    GRIDLERP_NO_UNROLL
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      char* const to = result_of(channel);
      const Fill& fill = pass_.fill_of(channel);
      if (has_value_ && is_fill_) {
        store_fill(pass_.out_type, fill, to);
        continue;
      }
      const char* const samples = samples_of(channel);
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

  /// The same, sooner, for as many channels as have windows inside and no NaN or missing sample in
  /// them. Returns the rest.
  GRIDLERP_HD Range write_inside(Range channels) {
    if (!has_value_ || is_fill_ || is_plain() || pass_.rank > 3 || pass_.basis.votes ||
        pass_.samples_swapped || pass_.nodata.in_samples.is_complex)
      return channels;
    use(pass_.basis.method);
    Index corner = 0;
    GRIDLERP_NO_UNROLL
    for (int axis = 0; axis < pass_.rank; ++axis) {
      if (!windows_[axis].is_inside()) return channels;
      corner += windows_[axis].first() * pass_.lattice.axes[axis].stride;
    }
    GRIDLERP_NO_UNROLL
    for (; channels.begin < channels.end; ++channels.begin) {
      const double value = visit_real(pass_.sample_type, [&]<class In>(In /*in*/) {
        const char* const first = samples_of(channels.begin) + corner;
        return pass_.nodata.occurs ? sum_inside<In, true>(first) : sum_inside<In, false>(first);
      });
      if (pass_.colliding_sums.may_hold(value)) break;
      store_narrowed(pass_.out_type, value, pass_.fill_of(channels.begin),
                     result_of(channels.begin));
    }
    return channels;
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

  GRIDLERP_HD bool is_plain() const {
    bool is_plain = true;
    for (int axis = 0; axis < pass_.rank; ++axis) is_plain &= map().widths[axis] == 1;
    return is_plain;
  }

  GRIDLERP_HD const char* samples_of(Index channel) const {
    return static_cast<const char*>(pass_.lattice.values.samples) +
           item_ * pass_.items.sample_stride + pass_.sample_offset(channel);
  }

  GRIDLERP_HD char* result_of(Index channel) const {
    return pass_.out + item_ * pass_.items.out_stride + pass_.channels.offsets(channel).out +
           pass_.out_offset(place_);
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

  /// Calls `use(row)` for each product along the axes before the last that has a weight, until it
  /// returns false.
  template <class Use>
  GRIDLERP_HD bool for_each_row(Use use) const {
    const int last = pass_.rank - 1;
    int numbers[max_point_rank] = {};
    for (int axis = 0; axis >= 0;) {
      Tap row;
      GRIDLERP_NO_UNROLL
      for (axis = 0; axis < last; ++axis)
        row = row.times(windows_[axis].term(numbers[axis]), pass_.lattice.axes[axis].stride);
      if (row.weight != 0 && !use(row)) return false;
      for (axis = last - 1; axis >= 0 && ++numbers[axis] == windows_[axis].terms(); --axis)
        numbers[axis] = 0;
    }
    return true;
  }

  GRIDLERP_HD bool is_missing(const char* samples, const Tap& tap) const {
    if (tap.is_fill) return pass_.nodata.fill_is_missing;
    return pass_.nodata.occurs &&
           pass_.nodata.in_samples.is_at(samples + tap.offset - pass_.part_offset,
                                         pass_.samples_swapped);
  }

  GRIDLERP_HD double value_of(const char* samples, double fill, const Tap& tap) const {
    return tap.is_fill ? fill
                       : load_widened<double>(pass_.sample_type, samples + tap.offset,
                                              pass_.samples_swapped);
  }

  /// Calls `add(tap)` for each that has a weight.
  template <class Add>
  GRIDLERP_HD void for_each_tap(Add add) const {
    const int last = pass_.rank - 1;
    for_each_row([&](const Tap& row) {
      GRIDLERP_NO_UNROLL
      for (int number = 0; number < windows_[last].terms(); ++number) {
        const Tap tap = row.times(windows_[last].term(number), pass_.lattice.axes[last].stride);
        if (tap.weight != 0) add(tap);
      }
      return true;
    });
  }

  /// Returns false if it reads a missing sample.
  GRIDLERP_HD bool sum(const char* samples, double fill, double& value) {
    use(pass_.basis.method);
    const WidenedWindow& along = windows_[pass_.rank - 1];
    sums::Total<double> total;
    const bool is_whole = for_each_row([&](const Tap& row) {
      double block = 0;
      GRIDLERP_NO_UNROLL
      for (int number = 0; number < along.terms(); ++number) {
        if (const WidenedWindow::Term term = along.term(number); term.weight != 0) {
          const Tap tap = row.times(term, pass_.lattice.axes[pass_.rank - 1].stride);
          if (is_missing(samples, tap)) return false;
          block += term.weight * value_of(samples, fill, tap);
        }
        if (along.ends_block(number)) total.add(row.weight * std::exchange(block, 0));
      }
      return true;
    });
    value = total.value();
    return is_whole;
  }

  /// The same for windows that are inside, from their `first` sample on. It is NaN if in doubt.
  template <class In, bool Checks>
  GRIDLERP_HD double sum_inside(const char* first) const {
    const int rank = pass_.rank;
    const LatticeAxis* const axes = pass_.lattice.axes;
    const WidenedWindow& along = windows_[rank - 1];
    const int middle = rank == 3 ? 1 : 0;
    const Index stride = axes[rank - 1].stride;
    sums::Total<double> total;
    bool may_be_missing = false;
    GRIDLERP_NO_UNROLL
    for (int z = 0; z < (rank == 3 ? windows_[0].terms() : 1); ++z) {
      const double of_layer = rank == 3 ? windows_[0].inside_weight(z) : 1;
      GRIDLERP_NO_UNROLL
      for (int y = 0; y < (rank > 1 ? windows_[middle].terms() : 1); ++y) {
        const double of_row = of_layer * (rank > 1 ? windows_[middle].inside_weight(y) : 1);
        if (of_row == 0) continue;
        const char* from = first + z * axes[0].stride + y * axes[middle].stride;
        double block = 0;
        // The terms are an even number.
        GRIDLERP_NO_UNROLL
        for (int x = 0; x < along.terms(); x += 2, from += 2 * stride) {
          const double pair[] = {widen<double>(load<In>(from)),
                                 widen<double>(load<In>(from + stride))};
          block = block + along.inside_weight(x) * pair[0] + along.inside_weight(x + 1) * pair[1];
          if constexpr (Checks) {
            const Interval& missing = pass_.lattice.values.missing_samples;
            may_be_missing |= missing.may_hold(pair[0]);
            may_be_missing |= missing.may_hold(pair[1]);
          }
        }
        total.add(of_row * block);
      }
    }
    return may_be_missing ? not_a_number() : total.value();
  }

  /// Of the valid samples under the widened triangle. Returns false if the result is missing.
  GRIDLERP_HD_COLD bool take_mean(const char* samples, double fill, double& value) {
    use(Method::linear);
    ValidMean mean;
    for_each_tap([&](const Tap& tap) {
      is_missing(samples, tap)
          ? mean.add_missing()
          : mean.add(tap.weight, value_of(samples, fill, tap), tap.is_positive, tap.vouches);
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
        for_each_tap([&](const Tap& tap) {
          const auto count =
              votes::count_of<Index>(static_cast<float>(tap.weight) * votes::many_whole);
          const bool vouches = tap.vouches && tap.is_positive;
          tap.is_fill ? ballot.add_fill(count, vouches) : ballot.add(tap.offset, count, vouches);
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
