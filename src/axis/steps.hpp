// Where the outputs of a resize are read, in whole numbers.
#pragma once

#include "axis/kernel.hpp"
#include "gridlerp/types/resizing.hpp"
#include "gridlerp/types/shape.hpp"

namespace gridlerp {

/// An index, and how many units further on.
struct Position {
  Index index;
  Index rest;
};

/// Output j is read at (j * step + start) / unit, which whole numbers hold exactly.
struct Steps {
  Index length;
  Index outputs;
  Index step;
  Index start = 0;
  Index unit;
  /// Whether the kernel is stretched over the step.
  bool stretched;
  bool covers_cells;
  /// For an axis whose boundary is not named.
  Boundary usual_boundary = Boundary::clamp;

  Steps(Index from, Index to, Align align, bool antialias, Method method);

  /// After so many outputs they fall between the samples as before, `shift` samples further on.
  Index period() const;
  Index shift() const;
  /// Outputs that read nothing near an end with a kernel of `radius`. There may be others.
  Range interior(int radius) const;
  /// Those of the widest window.
  Index taps(const Kernel& kernel) const;

  /// Whether an output is spread over its step, and not read at a point.
  GRIDLERP_HD bool spreads() const { return stretched || covers_cells; }

  GRIDLERP_HD Position split(Index units) const {
    const Index rest = units % unit;
    return rest < 0 ? Position{units / unit - 1, rest + unit} : Position{units / unit, rest};
  }

  GRIDLERP_HD Position centre_of(Index output) const {
    // The products may wrap around, but a guess in double leaves only a few units between them.
    using Wrapping = UnsignedIndex;
    const auto index = static_cast<Index>(static_cast<double>(output) *
                                          (static_cast<double>(step) / static_cast<double>(unit)));
    const Position more = split(start + static_cast<Index>(static_cast<Wrapping>(output) * step -
                                                           static_cast<Wrapping>(index) * unit));
    return {index + more.index, more.rest};
  }

  GRIDLERP_HD Position moved(Position place, Position by) const {
    const bool carries = place.rest + by.rest >= unit;
    return {place.index + by.index + (carries ? 1 : 0),
            place.rest + by.rest - (carries ? unit : 0)};
  }

  GRIDLERP_HD double fraction_of(Position place) const {
    return static_cast<double>(place.rest) / static_cast<double>(unit);
  }

  /// In units, how far from its centre a spread output reaches. It has no weight at that distance.
  GRIDLERP_HD Index reach(int radius) const {
    return covers_cells ? (step + unit) / 2 : radius * step;
  }

  /// The samples that it reads, counted from its centre's index.
  GRIDLERP_HD Range spread_of(Position centre, int radius) const {
    return {split(centre.rest - reach(radius)).index + 1,
            split(centre.rest + reach(radius) - 1).index + 1};
  }

  /// For such a sample: the units of its cell that are covered, or its distance in steps.
  GRIDLERP_HD double measure(Position centre, Index sample) const {
    const Index offset = sample * unit - centre.rest;
    const Index distance = offset < 0 ? -offset : offset;
    if (!covers_cells) return static_cast<double>(distance) / static_cast<double>(step);
    const Index whole = step < unit ? step : unit;
    const Index covered = reach(1) - distance;
    return static_cast<double>(covered < 0 ? 0 : (covered < whole ? covered : whole));
  }
};

/// Outputs whose weights a GPU works out for itself, from the samples of the whole axis.
struct Formula {
  /// A thread keeps a window in shared memory, unless it is flat.
  static constexpr Index most_taps = 4000;
  static constexpr Index fewest_flat_taps = 256;

  Steps steps;
  Kernel kernel;
  /// They are in the interior, unless their windows are flat.
  Range outputs;
  /// Whether a last tap of no weight may lie past the end, as under `periodic`.
  bool wraps = false;

  /// All but the ends of such a window have one weight, and no boundary reaches it.
  bool is_flat() const { return steps.covers_cells && steps.taps(kernel) >= fewest_flat_taps; }
};

}  // namespace gridlerp
