// One output of a line: the end of the quick loops, and the general path that can make any.
#pragma once

#include "gridlerp/math/missing.hpp"
#include "lines/pass.hpp"
#include "lines/window.hpp"

namespace gridlerp::lines {

/// What the quick loops need of a pass once they have a sum.
template <class Work>
struct Ending {
  Work fill;
  Work missing;
  Work lossy_pick;
  Work lowest_colliding;
  Work highest_colliding;
  /// Whether a sum in double is rounded just once on its way to the output.
  bool rounds_once;

  GRIDLERP_HD explicit Ending(const LinePass& pass)
      : fill(static_cast<Work>(pass.fill.value) + Work(0)),
        missing(static_cast<Work>(pass.missing)),
        lossy_pick(static_cast<Work>(pass.lossy_pick)),
        lowest_colliding(static_cast<Work>(pass.colliding.lowest)),
        highest_colliding(static_cast<Work>(pass.colliding.highest)),
        rounds_once(sizeof(Work) == sizeof(double) || pass.results.dtype == DType::float32) {}

  /// For a spot that reads no sample.
  GRIDLERP_HD Work constant(int cell) const {
    return cell == Spot<Work>::fill ? fill : static_cast<Work>(not_a_number());
  }

  /// Whether a sample that was picked has to be moved as bits after all.
  GRIDLERP_HD bool is_lossy(Work picked) const {
    return (lossy_pick == lossy_pick) & !(std::fabs(picked) < lossy_pick);
  }

  GRIDLERP_HD bool collides(Work value) const {
    return (value >= lowest_colliding) & (value <= highest_colliding);
  }

  /// With a nodata: the result, given the two samples about the spot and whether any that it reads
  /// is missing. Returns false if that is for the general path to say.
  template <bool IsWide>
  GRIDLERP_HD bool mend(Work& value, bool is_spoiled, Work fraction, Work remainder, Work left,
                        Work right) const {
    const bool is_left = fraction < remainder;
    const Work near = is_left ? left : right;
    const Work far = fraction == 0 ? near : (is_left ? right : left);
    const bool has_near = near == near;
    const bool has_far = far == far;
    Work mended = near + Work(0);
    bool is_sure = (has_near == has_far) | (std::fabs(fraction - remainder) > Work(0x1p-20));
    if constexpr (IsWide) {
      sums::Total<double> plain{static_cast<double>(remainder) * left};
      plain.add(fraction == 0 ? 0 : static_cast<double>(fraction) * right);
      mended = has_far ? static_cast<Work>(plain.value() + 0.0) : mended;
      // Rounding twice matters only at a tie, which for 16 bits or fewer leaves these clear.
      const bool is_no_tie = (same_bits<BitsOf<Work>>(mended) & 0x7F) != 0;
      is_sure &= rounds_once | is_no_tie | !has_far | !has_near;
    }
    const bool is_missing = is_spoiled & !has_near;
    value = is_spoiled ? (has_near ? mended : missing) : value;
    return (is_sure | !is_spoiled) & (is_missing | !collides(value));
  }
};

/// The most samples by which a spline's box for missing samples exceeds its window on a side.
GRIDLERP_HD int widening_of(const LinePass& pass) {
  return pass.nodata.is_given ? kernels::spline_poles(pass.rule.basis.order) : 0;
}

/// The box takes in the farthest of those before the window at fractions below `early`, and the
/// farthest after it at fractions above `late`. An even order has its knots between the samples.
template <class Work>
struct BoxRim {
  Work early;
  Work late;

  GRIDLERP_HD explicit BoxRim(int order)
      : early(order % 2 == 0 ? Work(0.5) : 2), late(order % 2 == 0 ? Work(0.5) : 0) {}
};

/// An output's spot before it is settled, and the nearest sample's.
template <class Work>
struct Place {
  Spot<Work, Index> spot;
  Spot<Work, Index> nearest;
};

template <class Work, class Key>
GRIDLERP_HD_COLD Place<Work> place_among_nodes(const LinePass& pass, const LineOffsets& line,
                                               Index output) {
  const Ends<Key> ends = pass.ends_of<Key>(line);
  if (!ends.is_valid) return {{Spot<Work, Index>::none}, {Spot<Work, Index>::none}};
  Key point = pass.points.key<Key>(pass.points_of(line), output, pass.placing.bias);
  if (!ends.holds(point)) point = ends.brought_in(point, pass.placing);
  const Index cell = pass.search(line, point, ends.falls);
  const Key from = pass.node<Key>(line, cell);
  const Key to = pass.node_count == 1 ? from : pass.node<Key>(line, cell + 1);
  const auto spot = [&](bool picks) {
    if (!ends.holds(point))
      return spot_outside<Work, Index>(point, from, to, ends, pass.placing, pass.rule, picks);
    return pass.node_count == 1 ? Spot<Work, Index>()
                                : spot_between<Work>(point, cell, from, to, picks);
  };
  Place<Work> place{spot(pass.rule.basis.picks), {}};
  if (pass.nodata.is_given) place.nearest = spot(true);
  return place;
}

/// `Key` is void for maps.
template <class Work, class Key>
GRIDLERP_HD Place<Work> place_of(const LinePass& pass, const LineOffsets& line, Index output) {
  if constexpr (std::is_void_v<Key>) {
    const auto position = pass.points.key<double>(pass.points_of(line), output);
    const Place<Work> place{
        any_spot_of<Work>(position, pass.rule, pass.rule.basis.picks),
        pass.nodata.is_given ? any_spot_of<Work>(position, pass.rule, true) : Spot<Work, Index>()};
    if (!place.spot.reads() && position == position) pass.note_stray();
    return place;
  } else {
    return place_among_nodes<Work, std::conditional_t<std::is_integral_v<Key>, Key, double>>(
        pass, line, output);
  }
}

/// The sample that has to be valid for an output to be. An extrapolated one hangs from the end.
template <class Work>
GRIDLERP_HD Index vouching_sample(Spot<Work, Index> nearest, const Rule& rule) {
  if (nearest.fraction != 0) nearest = {nearest.cell + (nearest.fraction > 0 ? 1 : 0)};
  nearest = settled(nearest, rule,
                    rule.boundary == Boundary::extrapolate ? Boundary::clamp : rule.boundary);
  return nearest.reads() ? nearest.cell : boundaries::fill_sample;
}

/// Writes a sum, times any factor.
template <class Work>
GRIDLERP_HD void store_sum(const LinePass& pass, const LineOffsets& line, Index output, Work sum) {
  char* const to = pass.out + line.out + output * pass.results.stride;
  GRIDLERP_NO_UNROLL
  for (int part = 0; part < pass.factor_parts; ++part) {
    Work value = sum;
    if (pass.factors.values != nullptr)
      value *= pass.factors.of<Work>(pass.map_of(line))[output * pass.factor_parts + part];
    store_narrowed(pass.results.dtype, value, pass.fill, to + part * size_of(pass.results.dtype));
  }
}

/// Writes a mean of valid samples, or else the mark.
GRIDLERP_HD void store_mean(const LinePass& pass, char* to, bool has_value, double mean) {
  const Nodata& nodata = pass.nodata;
  if (!has_value)
    return store_fill(pass.results.dtype,
                      pass.part == 0 ? nodata.result.real : nodata.result.imaginary, to);
  store_narrowed(pass.results.dtype, mean, pass.fill, to);
  if (pass.may_collide(mean)) nodata.keep_valid(to - pass.part * size_of(pass.results.dtype), mean);
}

/// Any output, for all the lines that have the same coordinates. With missing samples it does what
/// the repair pass does after a table.
template <class Work, int Capacity>
class Output {
 public:
  GRIDLERP_HD Output(const LinePass& pass, const Place<Work>& place)
      : place_(place), window_(settled(place.spot, pass.rule, pass.rule.boundary), pass.rule) {}

  /// The plain sum of what `sample(index)` gives. Returns whether it read a missing one.
  template <class Sample>
  GRIDLERP_HD bool add_up(const LinePass& pass, Sample sample, Work& sum) const {
    bool is_spoiled = window_.fill_weight != 0 && pass.nodata.fill_is_missing;
    sum = 0;
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap < pass.rule.basis.taps; ++tap) {
      if (window_.weights[tap] == 0) continue;
      const Work value = sample(boundaries::wrap(window_.first + tap, pass.rule.length));
      is_spoiled = is_spoiled || value != value;
      sum = add_finite_tap(sum, window_.weights[tap], value);
    }
    sum += weighted_fill(window_.fill_weight, pass.fill);
    return is_spoiled && pass.nodata.is_given;
  }

  GRIDLERP_HD void write(const LinePass& pass, const LineOffsets& line, Index output) const {
    const Spot<Work, Index>& spot = place_.spot;
    Work sum = spot.reads() ? static_cast<Work>(spot.cell) + spot.fraction : window_.fill_weight;
    Index pick = boundaries::fill_sample;
    const auto sample = [&](Index index) { return pass.sample<Work>(line, pick = index); };
    const bool is_spoiled = pass.task != Task::locate && add_up(pass, sample, sum);
    char* const to = pass.out + line.out + output * pass.results.stride;
    const bool can_be_missing = pass.nodata.is_given && spot.cell != spot.none;
    if (can_be_missing &&
        (is_spoiled || (Capacity > 16 && widening_of(pass) != 0 && is_box_spoiled(pass, line)))) {
      const ValidMean mean = mean_by(pass, line, false);
      return store_mean(pass, to, mean.has_value, mean.value());
    }
    if (pass.moves_bits && pick != boundaries::fill_sample &&
        window_.weights[0] * window_.weights[1] == 0) {
      move_bits(pass, pass.in + line.in + pick * pass.samples.stride, to);
    } else {
      store_sum(pass, line, output, sum);
    }
    if (can_be_missing && pass.may_collide(sum))
      pass.nodata.keep_valid(to - pass.part * size_of(pass.results.dtype),
                             mean_by(pass, line, true).value());
  }

 private:
  GRIDLERP_HD static void move_bits(const LinePass& pass, const char* from, char* to) {
    Operands types;
    types.in_type = pass.samples.dtype;
    types.out_type = pass.results.dtype;
    visit_served_by<Work>(types.in_type, [&]<class In>(In /*in*/) {
      store(to, moved_bits(load<BitsOf<In>>(from, pass.samples.byte_swapped), types));
    });
  }

  /// As `TableBuilder::add_reach`.
  GRIDLERP_HD_COLD bool is_box_spoiled(const LinePass& pass, const LineOffsets& line) const {
    const Rule& rule = pass.rule;
    if (window_.fill_weight == 1) return false;
    Index cell = place_.spot.cell;
    Work fraction = place_.spot.fraction;
    const int order = rule.basis.order;
    if (boundaries::spline_margin(rule.boundary, order) != 0) {
      const Index beyond = boundaries::spline_reach_ends(rule.boundary, order);
      const Index last = rule.length - 1 + beyond;
      fraction = cell < -beyond || cell >= last ? 0 : fraction;
      cell = cell < -beyond ? -beyond : (cell > last ? last : cell);
    }
    const bool is_end = fraction == 0 && (cell == 0 || cell == rule.length - 1);
    if (is_end && rule.boundary == Boundary::fill && order != 3) return false;
    const BoxRim<Work> rim(order);
    const Index reach = rule.radius() + widening_of(pass) - 1;
    bool is_spoiled = false;
    GRIDLERP_NO_UNROLL
    for (Index at = cell - reach + (fraction < rim.early ? 0 : 1);
         at <= cell + reach + (fraction > rim.late ? 1 : 0); ++at) {
      boundaries::extend(at, rule.length, rule.boundary, [&](Index sample, double /*factor*/) {
        const bool is_fill = sample == boundaries::fill_sample;
        const Work value = is_fill ? 0 : pass.sample<Work>(line, sample);
        is_spoiled = is_spoiled || value != value || (is_fill && pass.nodata.fill_is_missing);
      });
    }
    return is_spoiled;
  }

  /// Over the taps of the pass's own method, or else of `linear`.
  GRIDLERP_HD_COLD ValidMean mean_by(const LinePass& pass, const LineOffsets& line,
                                     bool is_own) const {
    Rule rule = pass.rule;
    is_own = is_own && rule.basis.taps > 2;
    rule.pairs = false;
    rule.basis = basis_of(Method::linear);
    const Window<Work, 2> two(settled(place_.spot, rule, rule.boundary), rule);
    const int taps = is_own ? pass.rule.basis.taps : 2;
    const Index nearest = vouching_sample(place_.nearest, rule);
    ValidMean mean;
    GRIDLERP_NO_UNROLL
    for (int tap = 0; tap <= taps; ++tap) {
      const bool is_fill = tap == taps;
      const double weight = is_own ? window_.weight(tap, taps) : two.weight(tap, taps);
      if (weight == 0) continue;
      const Index sample =
          is_fill ? boundaries::fill_sample
                  : boundaries::wrap((is_own ? window_.first : two.first) + tap, rule.length);
      const double value = is_fill ? pass.fill.value : pass.sample<Work>(line, sample);
      if (is_fill ? pass.nodata.fill_is_missing : value != value) {
        mean.add_missing();
      } else {
        mean.add(weight, value, weight > 0, sample == nearest);
      }
    }
    return mean;
  }

  Place<Work> place_;
  Window<Work, Capacity> window_;
};

}  // namespace gridlerp::lines
