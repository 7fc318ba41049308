// Makes one output from the valid samples among its taps. Both back ends run this code.
#pragma once

#include "axis/repair_pass.hpp"
#include "base/interrupt.hpp"
#include "gridlerp/math/missing.hpp"

namespace gridlerp {

/// Returns `use(rank)` with the rank as a constant. Up to three axes have code of their own, whose
/// arrays stay in registers, and the rest have `max_rank`.
template <class Use>
auto with_repair_rank(const RepairView& view, Use use) {
  if (view.rank == 1) return use(std::integral_constant<int, 1>());
  if (view.rank == 2) return use(std::integral_constant<int, 2>());
  if (view.rank == 3) return use(std::integral_constant<int, 3>());
  return use(std::integral_constant<int, max_rank>());
}

template <int Rank>
GRIDLERP_HD int rank_of(const RepairRules& view) {
  return Rank == max_rank ? view.rank : Rank;
}

/// An output, or the start of a row of them.
template <int Rank>
struct OutputPlace {
  /// Sample 0 of every addressed axis.
  const char* in;
  char* out;
  Index along[Rank];

  GRIDLERP_HD static OutputPlace of_row(const RepairView& view, Index row) {
    OutputPlace place{view.in, view.out, {}};
    GRIDLERP_NO_UNROLL
    for (int number = view.output_rows.count - 1; number >= 0; --number) {
      const Dim& dim = view.output_rows.dim[number];
      const Index outer = number == 0 ? 0 : row / dim.extent;
      const Index index = row - outer * dim.extent;
      place.in += index * dim.in_stride;
      place.out += index * dim.out_stride;
      for (int axis = 0; axis < rank_of<Rank>(view); ++axis)
        place.along[axis] = view.axes[axis].row_dim == number ? index : place.along[axis];
      row = outer;
    }
    return place;
  }

  GRIDLERP_HD OutputPlace at_column(const RepairView& view, Index column) const {
    const RepairColumns& columns = view.columns;
    Index output = columns.axis < 0 ? 0 : column;
    if (columns.channels != 1) output /= columns.channels;
    OutputPlace place = *this;
    place.in += (column - output * columns.channels) * columns.in_stride;
    place.out += column * columns.out_stride;
    for (int axis = 0; axis < rank_of<Rank>(view); ++axis)
      place.along[axis] = axis == columns.axis ? output : along[axis];
    return place;
  }
};

/// Writes the result of an output that nothing vouches for.
GRIDLERP_HD void mark_missing(const RepairRules& view, char* out) {
  store_fill(view.out_type, view.nodata.result.real, out);
  if (view.nodata.in_results.is_complex)
    store_fill(view.out_type, view.nodata.result.imaginary, out + size_of(view.out_type));
}

/// `View` has the rules and the axes.
template <int Rank, class View = RepairView>
class OutputRepair {
 public:
  GRIDLERP_HD OutputRepair(const View& view, const OutputPlace<Rank>& place)
      : view_(view), place_(place) {}

  /// Redoes an output that is spoiled and vouched for. If it `stands`, it is neither, but has come
  /// out as a mark, and its sum only says which way to move it.
  GRIDLERP_HD void run(bool stands) const {
    const int last_part = view_.nodata.in_results.is_complex ? 1 : 0;
    double value = 0;
    GRIDLERP_NO_UNROLL
    for (int part = stands ? last_part : 0; part <= last_part && !(stands && moves_one_way());
         ++part) {
      const ValidMean sum = sum_of(stands ? &RepairAxis::summed : &RepairAxis::fallback, part);
      if (!stands && (!sum.has_value || view_.is_scant(sum)))
        return mark_missing(view_, place_.out);
      value = sum.value();
      if (!stands)
        store_narrowed(view_.out_type, value, fill_of(part),
                       place_.out + part * size_of(view_.out_type));
    }
    if (stands || view_.collisions.sums.may_hold(value)) view_.nodata.keep_valid(place_.out, value);
  }

  /// Whether any tap that was summed is missing.
  GRIDLERP_HD bool is_spoiled() const { return !sum_of(&RepairAxis::summed, 0).is_whole; }

  /// `run(false)`, unrolled for the usual output of a view that `has_pairs`: its taps lie inside,
  /// none is negative, and it cannot be a mark. Returns false, having written nothing, for others.
  /// Unless it `IsVouched` for already, it may turn out to be missing.
  template <bool IsVouched = true>
  GRIDLERP_HD bool try_pairs() const {
    constexpr int taps = 1 << Rank;
    const char* elements[taps] = {place_.in};
    double weights[taps] = {1};
    bool is_usual = !reads_fill(&RepairAxis::fallback);
    unsigned vouching = ~0U;
    GRIDLERP_ALWAYS_UNROLL
    for (int number = 0; number < Rank; ++number) {
      const RepairAxis& axis = view_.axes[number];
      const Index output = place_.along[number];
      const Index first = axis.fallback.first[output];
      const double pair[2] = {axis.fallback.weight(output, 0), axis.fallback.weight(output, 1)};
      is_usual = is_usual && first >= 0 && first + 1 < axis.length && pair[0] >= 0 && pair[1] >= 0;
      if (!IsVouched && axis.nearest != nullptr) {
        // The taps that are the second of this axis's pair.
        const unsigned seconds = ~0U / ((1U << (1 << (Rank - 1 - number))) + 1)
                                 << (1 << (Rank - 1 - number));
        const Index nearest = axis.nearest[output];
        vouching &= (nearest == first ? ~seconds : 0) | (nearest == first + 1 ? seconds : 0);
      }
      GRIDLERP_ALWAYS_UNROLL
      for (int tap = taps - 1; tap >= 0; --tap) {
        if (tap >= 2 << number) continue;
        elements[tap] = elements[tap / 2] + (first + tap % 2) * axis.in_stride;
        weights[tap] = number == 0 ? pair[tap % 2] : weights[tap / 2] * pair[tap % 2];
      }
    }
    if (!is_usual) return false;
    double samples[taps];
    const unsigned missing = load_taps<true>(elements, 0, samples);
    unsigned used = 0;
    GRIDLERP_ALWAYS_UNROLL
    for (int tap = 0; tap < taps; ++tap) used |= (weights[tap] > 0 ? 1U : 0U) << tap;
    bool is_missing = false;
    // Known beforehand, it leaves the compiler only one of the two sums to make.
    const auto mean_if = [&](bool is_whole) {
      ValidMean sum;
      if (!is_whole) sum.add_missing();
      GRIDLERP_ALWAYS_UNROLL
      for (int tap = 0; tap < taps; ++tap) {
        if (((used & ~missing) >> tap & 1U) != 0)
          sum.add(weights[tap], samples[tap], true, (vouching >> tap & 1U) != 0);
      }
      is_missing = (!IsVouched && !sum.has_value) || view_.is_scant(sum);
      return sum.value();
    };
    const double mean = (used & missing) == 0 ? mean_if(true) : mean_if(false);
    if (is_missing) {
      store_fill(view_.out_type, view_.nodata.result.real, place_.out);
      return true;
    }
    if (view_.collisions.sums.may_hold(mean)) return false;
    store_narrowed(view_.out_type, mean, view_.fill, place_.out);
    return true;
  }

 private:
  /// Taps whose loads are in flight together.
  static constexpr int together = 4;

  /// The taps of all axes but the last.
  struct Line {
    /// Null for the fill value.
    const char* start;
    double weight = 1;
    bool is_used = true;
    /// Whether no axis gave it a negative weight, as extrapolating does.
    bool is_positive = true;
    bool is_nearest = true;
  };

  GRIDLERP_HD int rank() const { return rank_of<Rank>(view_); }

  GRIDLERP_HD const Fill& fill_of(int part) const {
    return part == 0 ? view_.fill : view_.imaginary_fill;
  }

  GRIDLERP_HD bool reads_fill(Taps RepairAxis::* which) const {
    bool reads = false;
    for (int axis = 0; axis < rank(); ++axis)
      reads |= (view_.axes[axis].*which).fill_weight(place_.along[axis]) != 0;
    return reads;
  }

  /// The marks have room on one side only, and the sum is sure to be a number.
  GRIDLERP_HD bool moves_one_way() const {
    return view_.nodata.below.bits == view_.nodata.above.bits && is_integer(view_.in_type) &&
           view_.collisions.gain < 1e30 && !reads_fill(&RepairAxis::summed);
  }

  /// Returns a bit for each that is missing.
  template <bool IsPlain, int Count>
  GRIDLERP_HD unsigned load_taps(const char* const (&elements)[Count], int part,
                                 double (&samples)[Count]) const {
    unsigned missing = 0;
    visit_real(view_.in_type, [&]<class In>(In /*in*/) {
      const Marks::Test<In> mark(view_.nodata.in_samples);
      GRIDLERP_ALWAYS_UNROLL
      for (int k = 0; k < Count; ++k) {
        const In sample = IsPlain ? load<In>(elements[k])
                                  : load<In>(elements[k] + part * sizeof(In), view_.byte_swapped);
        const bool is_missing =
            IsPlain ? mark.matches(sample) : mark.is_at(elements[k], view_.byte_swapped);
        samples[k] = widen<double>(sample);
        missing |= (is_missing ? 1U : 0U) << k;
      }
    });
    return missing;
  }

  /// `line` with one more axis, whose tap after the last is the fill value's.
  GRIDLERP_HD Line extended(const Line& line, int number, const Taps& taps, int tap) const {
    const RepairAxis& axis = view_.axes[number];
    const Index output = place_.along[number];
    const bool is_fill = tap == taps.count;
    const double weight = is_fill ? taps.fill_weight(output) : taps.weight(output, tap);
    const Index sample =
        is_fill ? AxisTable::no_pick : boundaries::wrap(taps.first[output] + tap, axis.length);
    return {is_fill || line.start == nullptr ? nullptr : line.start + sample * axis.in_stride,
            line.weight * weight, line.is_used && weight != 0, line.is_positive && weight > 0,
            line.is_nearest && (axis.nearest == nullptr || axis.nearest[output] == sample)};
  }

  GRIDLERP_HD void add_line(const Line& line, const Taps& taps, int part, ValidMean& sum) const {
    const RepairAxis& axis = view_.axes[rank() - 1];
    const Index output = place_.along[rank() - 1];
    const Index nearest = axis.nearest == nullptr ? 0 : axis.nearest[output];
    const auto add = [&](double weight, Index sample, double value, bool is_missing) {
      if (weight == 0) return;
      if (is_missing) return sum.add_missing();
      sum.add(line.weight * weight, value, line.is_positive && weight > 0,
              line.is_nearest && (axis.nearest == nullptr || sample == nearest));
    };
    Index sample = boundaries::wrap(taps.first[output], axis.length);
    int tap = 0;
    GRIDLERP_NO_UNROLL
    for (; view_.is_plain && line.start != nullptr && tap < taps.count &&
           sample + together <= axis.length;
         tap += together, sample += together) {
      meter_.add(4 * Index{together});
      const char* elements[together];
      double weights[together];
      double values[together];
      GRIDLERP_ALWAYS_UNROLL
      for (int k = 0; k < together; ++k) {
        elements[k] = line.start + (sample + k) * axis.in_stride;
        weights[k] = tap + k < taps.count ? taps.weight(output, tap + k) : 0;
      }
      const unsigned missing = load_taps<true>(elements, 0, values);
      GRIDLERP_ALWAYS_UNROLL
      for (int k = 0; k < together; ++k)
        add(weights[k], sample + k, values[k], (missing >> k & 1U) != 0);
    }
    // What is left, and then the fill value.
    tap = tap < taps.count ? tap : taps.count;
    if (sample == axis.length) sample = 0;
    GRIDLERP_NO_UNROLL
    for (; tap < taps.count + (taps.fill_weights == nullptr ? 0 : 1);
         ++tap, sample = axis.next(sample)) {
      meter_.add(4);
      const bool is_fill = tap == taps.count;
      double value[1] = {fill_of(part).value};
      const bool is_missing =
          is_fill || line.start == nullptr
              ? view_.nodata.fill_is_missing
              : load_taps<false>({line.start + sample * axis.in_stride}, part, value) != 0;
      add(is_fill ? taps.fill_weight(output) : taps.weight(output, tap),
          is_fill ? AxisTable::no_pick : sample, value[0], is_missing);
    }
  }

  /// Over every tap of nonzero weight, in C order.
  GRIDLERP_HD ValidMean sum_of(Taps RepairAxis::* which, int part) const {
    ValidMean sum;
    int taps[Rank] = {};
    GRIDLERP_NO_UNROLL
    for (bool is_done = false; !is_done;) {
      meter_.add(rank());
      Line line{place_.in};
      for (int axis = 0; axis < rank() - 1; ++axis)
        line = extended(line, axis, view_.axes[axis].*which, taps[axis]);
      if (line.is_used) add_line(line, view_.axes[rank() - 1].*which, part, sum);
      is_done = true;
      for (int axis = rank() - 2; axis >= 0; --axis) {
        const Taps& along = view_.axes[axis].*which;
        const bool is_last = taps[axis] + (along.fill_weights == nullptr ? 1 : 0) == along.count;
        if (is_done) taps[axis] = is_last ? 0 : taps[axis] + 1;
        is_done = is_done && is_last;
      }
    }
    return sum;
  }

  const View& view_;
  OutputPlace<Rank> place_;
  mutable InterruptMeter meter_;
};

}  // namespace gridlerp
