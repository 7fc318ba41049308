#include "points/excerpt.hpp"

#include <algorithm>
#include <cmath>

#include "axis/table.hpp"
#include "base/arguments.hpp"
#include "base/integer.hpp"
#include "base/overlap.hpp"

namespace gridlerp {
namespace {

/// How often a box is halved to trim what lies outside the samples, or beyond a horizon.
constexpr int splits_at_rim = 4;
constexpr int splits_at_horizon = 12;

/// The least and the most of `row + factor * divisor` over a box.
Interval extremes(const Matrix& matrix, int row, double factor, const std::vector<Range>& box) {
  const auto at = [&](int column) {
    return matrix.at[row][column] + factor * matrix.at[matrix.rows][column];
  };
  Interval range{at(matrix.columns), at(matrix.columns)};
  for (int column = 0; column < matrix.columns; ++column) {
    const double first = at(column) * static_cast<double>(box[column].begin);
    const double last = at(column) * static_cast<double>(box[column].end - 1);
    range = {range.lowest + std::min(first, last), range.highest + std::max(first, last)};
  }
  // The kernels round in their own way.
  const double error = 1e-12 * (matrix.reach(row) + std::fabs(factor) * matrix.reach(matrix.rows));
  return {range.lowest - error, range.highest + error};
}

/// Of a box in front of any horizon, where its corners bound it.
Interval positions_in(const Matrix& matrix, int row, const std::vector<Range>& box) {
  if (!matrix.divides()) return extremes(matrix, row, 0, box);
  Interval range{HUGE_VAL, -HUGE_VAL};
  std::vector<Range> corner = box;
  for (unsigned ends = 0; ends < 1U << box.size(); ++ends) {
    for (std::size_t column = 0; column < box.size(); ++column) {
      const Index index = (ends >> column & 1U) == 0 ? box[column].begin : box[column].end - 1;
      corner[column] = {index, index + 1};
    }
    const auto [low, high] = extremes(matrix, row, 0, corner);
    const auto [near, far] = extremes(matrix, matrix.rows, 0, corner);
    range = {std::min({range.lowest, low / near, low / far}),
             std::max({range.highest, high / near, high / far})};
  }
  return range;
}

bool is_whole(double value) {
  return value == std::floor(value);
}

}  // namespace

Excerpt::Excerpt(const Field& field, DType output)
    : is_spline_(field.options.basis().is_prefiltered),
      radius_(!field.is_widened ? 0
                                : (is_spline_ ? kernels::spline_radius(true, field.options.order)
                                              : field.options.basis().taps / 2)) {
  const int taps = field.options.basis().taps;
  const bool is_long = field.needs_double(output) || field.rank() > kernels::most_short_spline_axes;
  for (int number = 0; number < field.rank(); ++number) {
    const Index length = field.along[number].length;
    const Boundary boundary = field.along[number].boundary;
    const Basis& own = field.along[number].basis;
    const Index filtered =
        own.is_prefiltered
            ? kernels::spline_radius(is_long || extension_grows(boundary, length), own.order)
            : 0;
    // A block's own ends would change the bits of every piece.
    const Index halo = own.has_pieces ? length : own.taps / 2 - 1 + filtered;
    // A spline's coefficients never quite reach what it is padded with.
    const bool ends = boundary == Boundary::fill || (boundary == Boundary::pad && !is_spline_);
    axes_.push_back({field.axes[number], length, boundary, halo,
                     std::min(std::max<Index>(2 * halo + 2, taps), length),
                     ends ? static_cast<double>(taps) / 2 + 0.5 : HUGE_VAL});
  }
}

void Excerpt::widen(const Matrix& matrix) {
  for (int row = 0; row < matrix.rows; ++row) {
    Axis& along = axes_[row];
    along.halo = std::max(along.halo, static_cast<Index>(std::ceil(radius_ * matrix.width(row))));
    along.fewest = std::clamp(2 * along.halo + 2, along.fewest, along.length);
    // Sums of the fill value are rounded, so only `fill` has points that read nothing.
    if (along.boundary == Boundary::pad) along.clearance = HUGE_VAL;
  }
}

void Excerpt::add(Axis& along, double lowest, double highest, bool are_whole) const {
  // On a sample, no other has any weight.
  const auto halo = static_cast<double>(are_whole && !is_spline_ && radius_ == 0 ? 0 : along.halo);
  along.lowest = std::min(along.lowest, std::floor(lowest) - halo);
  along.highest = std::max(along.highest, std::ceil(highest) + halo);
}

void Excerpt::add_point(double* position, Index row_stride) {
  for (std::size_t number = 0; number < axes_.size(); ++number) {
    const Axis& along = axes_[number];
    double& at = position[number * row_stride];
    const auto last = static_cast<double>(along.length - 1);
    if (at >= 0 && at <= last) continue;
    if (boundaries::has_no_value(at, along.boundary) || at < -along.clearance ||
        at > last + along.clearance)
      return;
    if (boundaries::period(along.boundary, along.length) != 0)
      at = boundaries::bring_near(at, along.length, along.boundary);
  }
  for (Axis& along : axes_) {
    add(along, *position, *position, is_whole(*position));
    position += row_stride;
  }
}

void Excerpt::take_points(std::span<double> positions) {
  const Index count = std::ssize(positions) / std::ssize(axes_);
  for (Index point = 0; point < count; ++point) add_point(&positions[point], count);
  settle();
  for (int number = 0; number < std::ssize(axes_); ++number) {
    for (double& position : positions.subspan(number * count, count))
      position -= static_cast<double>(shift(number));
  }
}

void Excerpt::add_points(const Matrix& matrix, std::vector<Range> outputs) {
  cover(matrix, outputs, 0);
}

void Excerpt::cover(const Matrix& matrix, std::vector<Range>& outputs, int splits) {
  const Interval depth = extremes(matrix, matrix.rows, 0, outputs);
  if (depth.highest < 0) return;
  const bool has_horizon = depth.lowest <= 0;
  bool has_rim = false;
  for (int row = 0; row < matrix.rows; ++row) {
    const double clearance = axes_[row].clearance;
    if (clearance == HUGE_VAL) continue;
    const Interval below = extremes(matrix, row, clearance, outputs);
    const Interval above =
        extremes(matrix, row, -static_cast<double>(axes_[row].length - 1) - clearance, outputs);
    if (below.highest < 0 || above.lowest > 0) return;
    has_rim = has_rim || below.lowest < 0 || above.highest > 0;
  }
  Range& longest = *std::ranges::max_element(outputs, {}, &Range::size);
  if (longest.size() > 1 &&
      splits < (has_horizon ? splits_at_horizon : (has_rim ? splits_at_rim : 0))) {
    const Range both = longest;
    const Index middle = both.begin + both.size() / 2;
    for (const Range half : {Range{both.begin, middle}, Range{middle, both.end}}) {
      longest = half;
      cover(matrix, outputs, splits + 1);
    }
    longest = both;
    return;
  }
  for (int row = 0; row < matrix.rows; ++row) {
    const auto [lowest, highest] =
        has_horizon ? Interval{-HUGE_VAL, HUGE_VAL} : positions_in(matrix, row, outputs);
    const bool are_whole =
        !matrix.divides() && matrix.reach(row) < 0x1p36 &&
        std::all_of(matrix.at[row], matrix.at[row] + matrix.columns + 1, is_whole);
    // Fixed point is off by less than this.
    constexpr double margin = 1e-7;
    are_whole ? add(axes_[row], std::rint(lowest), std::rint(highest), true)
              : add(axes_[row], lowest - margin, highest + margin, false);
  }
}

void Excerpt::settle() {
  if (axes_[0].lowest > axes_[0].highest) return;
  for (Axis& along : axes_) along.settle();
}

Range Excerpt::Axis::grown(Index first, Index last) const {
  first = std::min(first, length - fewest);
  return {first, std::max(last + 1, first + fewest)};
}

void Excerpt::Axis::settle() {
  const Index cycle = boundaries::period(boundary, length);
  const auto end = static_cast<double>(length - 1);
  if (cycle == 0) {
    reads = grown(static_cast<Index>(std::clamp(lowest, 0.0, end)),
                  static_cast<Index>(std::clamp(highest, 0.0, end)));
    shift = reads.begin;
    return;
  }
  reads = {0, length};
  if (!(highest - lowest < end && std::fabs(lowest) < 0x1p51) || fewest == length) return;
  const auto first = static_cast<Index>(lowest);
  const auto last = static_cast<Index>(highest);
  if (boundary == Boundary::periodic) {
    const Index size = std::max(last - first + 1, fewest);
    reads = {boundaries::wrap(first, length), boundaries::wrap(first, length) + size};
    shift = std::clamp<Index>(0, first, first + size);
    roll = (shift - first) % size;
    return;
  }
  const auto sample_at = [&](Index index) {
    boundaries::extend(index, length, boundary, [&](Index sample, double) { index = sample; });
    return index;
  };
  const auto passes = [&](Index sample) {
    return first + boundaries::wrap(sample - first, cycle) <= last;
  };
  reads = grown(passes(0) ? 0 : std::min(sample_at(first), sample_at(last)),
                passes(length - 1) ? length - 1 : std::max(sample_at(first), sample_at(last)));
  // What is read in a reflection stays in one, since a tie goes up.
  const Index anchor = std::clamp<Index>(0, first, last);
  const Index own_cycle = boundaries::period(boundary, reads.size());
  Index moved = sample_at(anchor) - reads.begin;
  if (boundaries::wrap(anchor, cycle) >= length)
    moved = own_cycle - moved - (boundary == Boundary::symmetric ? 1 : 0);
  shift = anchor - (anchor < 0 && moved > 0 ? moved - own_cycle : moved);
}

ConstView Excerpt::stand_in(ConstView block, Stream stream) const {
  if (axes_[0].reads.size() == 0) {
    // What lies outside the field lies outside its first few samples too.
    const View one = scratch(block.dtype, {1}, block.device, stream);
    CopyPass zero(one, one);
    zero.in = nullptr;
    backend_of(block.device).copy(zero, stream);
    for (const Axis& along : axes_)
      block.shape[along.axis] = is_spline_ ? std::min<Index>(along.length, 4) : along.fewest;
    for (int axis = 0; axis < block.shape.rank(); ++axis) block.strides[axis] = 0;
    block.data = one.data;
    block.owner = one.owner;
    return block;
  }
  for (const Axis& along : axes_) {
    if (along.roll == 0) continue;
    const View rolled = scratch(block.dtype, block.shape, block.device, stream);
    const Index size = along.reads.size();
    const Index rest = size - along.roll;
    copy(block.slice(along.axis, along.roll, size), rolled.slice(along.axis, 0, rest), stream);
    copy(block.slice(along.axis, 0, along.roll), rolled.slice(along.axis, rest, size), stream);
    block = rolled;
  }
  return block;
}

Index cell_of(double position, const LatticeAxis& along, Index size) {
  if (boundaries::has_no_value(position, along.boundary)) return 0;
  const auto last = static_cast<double>(along.length - 1);
  if (position < 0 || position > last) {
    position = boundaries::period(along.boundary, along.length) == 0
                   ? std::clamp(position, 0.0, last)
                   : boundaries::bring_near(position, along.length, along.boundary);
  }
  return static_cast<Index>(std::floor(position / static_cast<double>(size)));
}

Shape suit_chunks(const Matrix& matrix, const Shape& lengths, const Shape& chunk) {
  // A projective map is taken as it is at the middle of the output.
  std::vector<Range> middle;
  for (int column = 0; column < matrix.columns; ++column)
    middle.push_back({matrix.sizes[column] / 2, matrix.sizes[column] / 2 + 1});
  const double depth = extremes(matrix, matrix.rows, 0, middle).lowest;
  const auto step = [&](int row, int column) {
    if (depth <= 0) return 1.0;
    const double position = extremes(matrix, row, 0, middle).lowest / depth;
    return std::fabs(matrix.at[row][column] - position * matrix.at[matrix.rows][column]) / depth;
  };
  // With `waste`, those of the chunks that a block is likely to touch.
  const auto samples_read = [&](const Shape& sizes, bool waste) {
    double samples = 1;
    for (int row = 0; row < matrix.rows; ++row) {
      double span = waste ? static_cast<double>(chunk[row]) : 1;
      for (int column = 0; column < matrix.columns; ++column)
        span += step(row, column) * static_cast<double>(sizes[column] - 1);
      samples *= std::min(span, static_cast<double>(lengths[row]));
    }
    return samples;
  };
  Shape sizes;
  for (int column = 0; column < matrix.columns; ++column) {
    auto size = static_cast<double>(matrix.sizes[column]);
    for (int row = 0; row < matrix.rows; ++row) {
      if (chunk[row] < lengths[row] && step(row, column) != 0)
        size = std::min(size, static_cast<double>(chunk[row]) / step(row, column));
    }
    sizes.push_back(std::max<Index>(std::llround(size), 1));
  }
  // An enlargement's blocks would be too large, and those across thin chunks too many.
  const Index wanted = chunk.elements();
  while (sizes.elements() > std::max<Index>(4 * wanted, 1 << 20)) {
    const auto longest = static_cast<int>(std::ranges::max_element(sizes) - sizes.begin());
    sizes[longest] = divide_up(sizes[longest], 2);
  }
  while (sizes.elements() <= wanted / 2) {
    Shape best;
    for (int column = 0; column < matrix.columns; ++column) {
      Shape trial = sizes;
      trial[column] = std::min(2 * sizes[column], matrix.sizes[column]);
      if (trial[column] > sizes[column] &&
          (best.rank() == 0 || samples_read(trial, true) <= samples_read(best, true)))
        best = trial;
    }
    if (best.rank() == 0 || samples_read(best, false) > 4 * static_cast<double>(wanted)) break;
    sizes = best;
  }
  return sizes;
}

}  // namespace gridlerp
