// One job of the adjoint engine: a splat, a gradient of coordinates, or a derivative.
#pragma once

#include "points/matrix.hpp"

namespace gridlerp {
namespace adjoint {

enum class Task {
  /// Reads a derivative of `data` into `result`.
  read,
  /// Sums `values` times the slopes of `data` over the channels, into a row for each axis.
  gradient,
  /// Adds `values` to the cells of `result`.
  splat,
};

/// One axis of the values, and the bytes that a step along it moves each array by.
struct Step {
  Index extent = 1;
  Index data = 0;
  Index values = 0;
  /// For a splat, in planes.
  Index result = 0;
  Index rows[max_point_rank] = {};
  /// Among the axes of the points, if it is one.
  int point_axis = -1;
};

/// An addressed axis of what is summed: the samples, or a spline's coefficients.
struct Line {
  Index length = 1;
  /// For a splat, in cells.
  Index stride = 0;
  /// The order of the derivative along it.
  int order = 0;
  short margin = 0;
  /// Whether `place_quickly` may try it.
  bool is_quick = false;
};

/// What a loop is compiled for. All kinds give the same bits.
template <class Sum, int Axes = max_point_rank, int Capacity = bases::Lanczos::taps,
          bool Plain = false>
struct Loop {
  using Work = Sum;
  static constexpr int rank = Axes;
  static constexpr int taps = Capacity;
  /// The general loop has those as limits, and the lean ones as counts.
  static constexpr bool is_general = Capacity == bases::Lanczos::taps;
  /// See `AdjointPass::is_plain`. Such a loop makes no calls, which would cost it registers, and
  /// its gradient skips no zeros.
  static constexpr bool is_plain = Plain;
  /// Whether the back ends have more for it than a point at a time.
  static constexpr bool is_tuned = !is_general && std::is_same_v<Sum, float>;
  static constexpr int known_rank = is_general ? 0 : rank;
  static constexpr int known_taps = is_general ? 0 : taps;
  /// In the whole window of a lean loop.
  static constexpr int terms = taps * (rank > 1 ? taps : 1) * (rank > 2 ? taps : 1);
  using Offset = std::conditional_t<is_general, Index, int>;
};

/// Calls `use` with each number below `Known`, unrolled, or below `count` if that is 0.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <int Known, class Use>
GRIDLERP_HD void repeat(int count, Use use) {
  if constexpr (Known != 0) {
    GRIDLERP_ALWAYS_UNROLL
    for (int number = 0; number < Known; ++number) use(number);
  } else {
    GRIDLERP_NO_UNROLL
    for (int number = 0; number < count; ++number) use(number);
  }
}

/// Calls `use(step, index)` for each of `count` steps, at their element `flat` in C order.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Use>
GRIDLERP_HD void walk(const Step* steps, int count, Index flat, Use use) {
  GRIDLERP_NO_UNROLL
  for (int axis = count - 1; axis > 0; --axis) {
    const Index outer = flat / steps[axis].extent;
    use(steps[axis], flat - outer * steps[axis].extent);
    flat = outer;
  }
  use(steps[0], flat);
}

/// The map of an item, whose first two rows lead to its matrix and its offset.
GRIDLERP_HD PointMap map_of(MatrixForm form, const Step* steps, int count, Index item,
                            const char* matrix, const char* offset) {
  walk(steps, count, item, [&](const Step& step, Index index) {
    if (step.point_axis >= 0) form.outer[step.point_axis] = index;
    matrix += index * step.rows[0];
    offset += index * step.rows[1];
  });
  return form.map(matrix, offset);
}

/// Where the arrays of an item or of a channel start.
template <int Rank>
struct Origin {
  Index data = 0;
  Index values = 0;
  Index result = 0;
  Index rows[Rank] = {};
  /// Its index along the axes of the points that come before the last three.
  Index outer[Rank] = {};
  const PointMap* map = nullptr;
};

}  // namespace adjoint

struct AdjointPass {
  /// The channels of a gradient are summed in blocks of so many, which the caller adds up.
  static constexpr Index channel_block = 256;
  static constexpr int most_fills = 8;

  adjoint::Task task = adjoint::Task::splat;
  bool in_double = false;
  bool is_widened = false;
  /// Whether a weight may be far larger than 1.
  bool has_large_weights = false;
  /// Whether the coordinates are float32 rows that are laid out alike.
  bool has_plain_floats = false;
  /// Whether a lean loop has those, and `place_pair` alone makes all its windows, by `linear`.
  bool is_plain = false;
  /// Whether the data's channels lie side by side in aligned fours, and whether the values' do too.
  bool has_data_quads = false;
  bool has_quads = false;
  /// Whether a gradient is taken on through a homography's division, which gives it a row more.
  bool divides = false;
  /// Those of the lean loop that suits it, or 0.
  int lean_taps = 0;
  int rank = 0;
  adjoint::Line lines[max_point_rank];
  Lattice<max_point_rank> lattice;
  Positions positions;

  /// Real, in this machine's byte order, and apart from the result.
  const char* data = nullptr;
  const char* values = nullptr;
  char* result = nullptr;
  DType data_type = DType::float32;
  DType value_type = DType::float32;
  DType result_type = DType::float32;

  Place points{1, 1, 1};
  Place value_strides{};
  Place result_strides{};
  /// The axes of the items and then of the channels, at least one each. A splat has one of
  /// channels.
  adjoint::Step steps[max_rank + 1];
  int item_rank = 1;
  int channel_rank = 1;
  Index items = 1;
  Index channels = 1;

  /// For a gradient: the bytes between its rows, and between its blocks.
  Index row_stride = 0;
  Index block_stride = 0;
  /// Those of the channels in turn, if any counts.
  int fill_count = 0;
  double fills[most_fills] = {};

  /// A splat's result is dense: groups of `interleaved` planes of so many `cells`. So many items
  /// in a row add to the same planes.
  Index planes = 1;
  Index cells = 1;
  Index interleaved = 1;
  Index sharers = 1;
  /// See `adjoint::Scale`.
  int bits = 0;
  int spare_bits = 0;

  GRIDLERP_HD Index count() const { return points[0] * points[1] * points[2]; }
  GRIDLERP_HD const adjoint::Step& channel_step() const {
    return steps[item_rank + channel_rank - 1];
  }

  template <int Rank>
  GRIDLERP_HD adjoint::Origin<Rank> origin(int begin, int end, Index flat) const {
    adjoint::Origin<Rank> at;
    adjoint::walk(steps + begin, end - begin, flat, [&](const adjoint::Step& step, Index index) {
      at.data += index * step.data;
      at.values += index * step.values;
      at.result += index * step.result;
      adjoint::repeat<Rank>(Rank, [&](int row) {
        at.rows[row] += index * step.rows[row];
        if (Rank > 3 && step.point_axis == row) at.outer[row] = index;
      });
    });
    return at;
  }

  template <int Rank>
  GRIDLERP_HD adjoint::Origin<Rank> item(Index number) const {
    adjoint::Origin<Rank> at = origin<Rank>(0, item_rank, number);
    at.map = positions.maps == nullptr ? &positions : positions.maps + number;
    return at;
  }

  GRIDLERP_HD adjoint::Origin<1> channel(Index number) const {
    return origin<1>(item_rank, item_rank + channel_rank, number);
  }

  /// For `listed` positions whose matrices are on the host.
  PointMap map_of(Index number) const {
    return adjoint::map_of(*positions.form, steps, item_rank, number, positions.rows[0].first,
                           positions.rows[1].first);
  }

  /// The element of a splat's result that holds the first cell of `plane`.
  GRIDLERP_HD Index start_of(Index plane) const {
    return interleaved == 1 ? plane * cells
                            : plane / interleaved * cells * interleaved + plane % interleaved;
  }
};

// A kernel's arguments may take 4,096 bytes.
static_assert(sizeof(AdjointPass) <= 3960);

namespace adjoint {

/// Calls `use` with the lean loop that suits `pass`. Only if it `HasPlain` may that be a plain one.
template <bool HasPlain, class Work = float, class Use>
void visit_lean_loop(const AdjointPass& pass, Use use) {
  const auto with_rank = [&]<int Rank>(std::integral_constant<int, Rank> /*rank*/) {
    if (pass.lean_taps == 4) return use(Loop<Work, Rank, 4>());
    pass.is_plain ? use(Loop<Work, Rank, 2, HasPlain>()) : use(Loop<Work, Rank, 2>());
  };
  if (pass.rank == 1) return with_rank(std::integral_constant<int, 1>());
  pass.rank == 2 ? with_rank(std::integral_constant<int, 2>())
                 : with_rank(std::integral_constant<int, 3>());
}

/// Writes a sum in any floating-point type.
template <class Work>
GRIDLERP_HD void store_real(DType dtype, Work sum, char* to) {
  if (dtype == DType::float32) return store(to, static_cast<float>(sum));
  visit_real(dtype, [&]<class Out>(Out /*out*/) {
    if constexpr (!std::is_integral_v<Out>) store(to, narrow<Out>(sum, {}));
  });
}

}  // namespace adjoint
}  // namespace gridlerp
