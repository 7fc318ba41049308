// One job of the point engine, and the path that serves any of its points on either back end.
#pragma once

#include "gridlerp/point.hpp"
#include "plan/axis_pass.hpp"

namespace gridlerp::plan {

/// A point's place among the points: z, y, x.
using Place = std::array<Index, 3>;

/// A position in fixed point, whose sums are exact in any order and need no double precision.
struct FixedPoint {
  /// The index in the high half, and the fraction in the low one.
  Index bits;

  GRIDLERP_HD explicit operator double() const { return static_cast<double>(bits) * 0x1p-32; }

  GRIDLERP_HD points::Split<float> split(bool rounds) const {
    const auto rest = static_cast<std::uint32_t>(bits);
    return {static_cast<int>(bits >> 32),
            rounds ? static_cast<float>(rest >> 31U) : static_cast<float>(rest) * 0x1p-32F};
  }
};

/// Where the points' positions come from.
struct Positions {
  enum class Kind { stored, affine, fixed_affine };
  Kind kind = Kind::stored;

  const char* coordinates = nullptr;
  DType dtype = DType::float32;
  bool byte_swapped = false;
  Index row_stride = 0;
  Place strides{};

  /// For each addressed axis: the step along z, y and x, and then the origin.
  double matrix[max_point_rank][4] = {};
  /// The same with `32 + extra_bits` bits of fraction.
  Index fixed[max_point_rank][4] = {};
  int extra_bits = 0;

  GRIDLERP_HD Index offset_of(const Place& place) const {
    return place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2];
  }

  GRIDLERP_HD Index fixed_sum(int axis, const Place& place) const {
    return fixed[axis][3] + place[0] * fixed[axis][0] + place[1] * fixed[axis][1] +
           place[2] * fixed[axis][2];
  }

  GRIDLERP_HD double mapped(int axis, const Place& place) const {
    if (kind != Kind::fixed_affine) return mapped_in_double(axis, place);
    return static_cast<double>(FixedPoint{fixed_sum(axis, place) >> extra_bits});
  }

  GRIDLERP_HD double mapped_in_double(int axis, const Place& place) const {
    double sum = matrix[axis][3];
    for (int column = 0; column < 3; ++column)
      sum = kernels::fused(matrix[axis][column], static_cast<double>(place[column]), sum);
    return sum;
  }

  GRIDLERP_HD double at(int axis, const LatticeAxis& along, const Place& place) const {
    if (kind != Kind::stored) return mapped(axis, place);
    const char* const element = coordinates + axis * row_stride + offset_of(place);
    if (dtype == DType::float32) return along.position_of(load<float>(element, byte_swapped));
    return along.position_of(load_widened<double>(dtype, element, byte_swapped));
  }
};

/// Along each axis of a point's window. `radius` is that of Lanczos.
inline int window_taps(Method method, int radius) {
  return method == Method::lanczos ? 2 * radius : points::capacity_of(method);
}

/// `Operands::in` is what is summed: the samples, or a spline's coefficients.
struct PointPass : Operands {
  Method method = Method::linear;
  int rank = 0;
  /// The axis whose derivative is wanted, if any.
  int slope_axis = -1;
  Lattice<max_point_rank> lattice;
  DType sample_type = DType::float32;
  bool samples_swapped = false;
  Nodata nodata;
  /// A missing sample's value, or NaN if none has to be looked for.
  double mark = NAN;
  /// What marks a missing result, and how far back from a sample its real part is.
  Fill marker;
  Index part_offset = 0;
  /// Each node's 2 x 2 patch as four floats, if a grid has them; see `patch_index`.
  const float* patches = nullptr;

  Positions positions;
  Place points{1, 1, 1};
  Place out_strides{};
  /// The carried axes, with the strides of what is summed and with those of the samples.
  Dims channels;
  Dims sample_channels;

  GRIDLERP_HD Index out_offset(const Place& place) const {
    return place[0] * out_strides[0] + place[1] * out_strides[1] + place[2] * out_strides[2];
  }

  Index count() const { return points[0] * points[1] * points[2]; }
  int window_taps() const { return plan::window_taps(method, lattice.values.radius); }
  /// Whether the coordinates are float32 positions already.
  bool has_plain_floats() const;
  /// Whether the quick kernels can take the points that are away from all trouble.
  bool has_quick_way() const;
  /// `has_quick_reader` for the input.
  bool has_reader() const;
  /// Whether a sum of the samples as they are could take in a missing one without becoming NaN.
  bool hides_missing() const;
  /// Whether each axis holds a window, and can be described by a `QuickAxis`.
  bool has_usual_axes() const;
};

/// Calls `use<Rank, Taps>()` for a rank and a count of taps that have a quick way.
template <class Use>
void with_rank_and_taps(int rank, int taps, Use use) {
  const auto with_taps = [&]<int Rank>() {
    taps == 2 ? use.template operator()<Rank, 2>() : use.template operator()<Rank, 4>();
  };
  if (rank == 1) return with_taps.template operator()<1>();
  rank == 2 ? with_taps.template operator()<2>() : with_taps.template operator()<3>();
}

/// The types that the quick kernels read into sums in `Work`.
template <class Work, class In>
constexpr bool has_quick_reader =
    sizeof(Work) == 4 ? suffices_for<Work, In> && !std::is_same_v<In, std::int8_t>
                      : sizeof(In) >= 4 && std::is_signed_v<In>;

/// Makes a missing sample show in a quick sum.
template <class Work>
GRIDLERP_HD Work nan_if_equal(Work sample, Work mark) {
  return sample == mark ? static_cast<Work>(NAN) : sample;
}

/// Whether a quick sum of NaN with these weights is the result. It is not if the NaN may have come
/// from a tap that has no weight, or if it stands for a missing sample.
template <class Work, int Rank, int Taps>
GRIDLERP_HD bool nan_is_final(const PointPass& pass, const Work (&weights)[Rank][Taps]) {
  bool is_final = !pass.nodata.matters();
  GRIDLERP_UNROLL
  for (int at = 0; at < Rank * Taps; ++at) is_final &= weights[at / Taps][at % Taps] != 0;
  return is_final;
}

/// How a point is to be made. One axis can force the later ways on the others.
enum class Way { quick, fill, general };

/// What the quick kernels need of one axis.
struct QuickAxis {
  /// Added to a position's whole part, it gives the window's first sample.
  int to_start;
  /// The last start of a window that is inside.
  int last_start;
  int length;
  int stride;
  Boundary boundary;
  /// A little more than `LatticeAxis::slack`.
  float slack;

  QuickAxis() = default;
  QuickAxis(const PointPass& pass, int axis);

  GRIDLERP_HD bool holds(int start) const {
    return static_cast<unsigned>(start) <= static_cast<unsigned>(last_start);
  }

  /// Whether the position `index + rest` is the fill value, by more than any rounding.
  template <class Work>
  GRIDLERP_HD bool is_clearly_fill(int index, Work rest) const {
    return boundary == Boundary::fill &&
           (index + (rest < 1 - slack ? 0 : 1) < 0 || index + (rest > slack ? 1 : 0) >= length);
  }

  /// For a window that is not inside: the common outcomes of `points::window_at`, without its cost.
  /// `rest` is the position's fraction before any rounding. Leaves `start` inside whatever the way.
  template <class Work, int Taps>
  GRIDLERP_HD Way settle(Work rest, bool is_spline, int& start, Work (&weights)[Taps]) const {
    const int index = start - to_start;
    const bool is_below = start < 0;
    start = is_below ? 0 : last_start;
    if (rest != rest) return Way::general;
    const bool is_clear = !is_spline && (index < -Taps / 2 || index >= length - 1 + Taps / 2);
    if (boundary == Boundary::fill) {
      if (is_clearly_fill(index, rest)) return Way::fill;
      if constexpr (Taps == 4) {
        if (index == (is_below ? 0 : length - 2)) return reflect(is_below, weights);
      }
    } else if (boundary == Boundary::clamp && (is_clear || Taps == 2)) {
      GRIDLERP_UNROLL
      for (int tap = 0; tap < Taps; ++tap) weights[tap] = tap == (is_below ? 0 : Taps - 1) ? 1 : 0;
      return Way::quick;
    } else if (boundary == Boundary::pad && is_clear) {
      return Way::fill;
    } else if (boundary == Boundary::periodic && index > -points::farthest_index &&
               index < points::farthest_index) {
      const int wrapped = ((index + to_start) % length + length) % length;
      if (holds(wrapped)) start = wrapped;
      return holds(wrapped) ? Way::quick : Way::general;
    }
    return Way::general;
  }

 private:
  /// The outer tap goes through the end sample.
  template <class Work>
  GRIDLERP_HD static Way reflect(bool is_below, Work (&weights)[4]) {
    const Work a = weights[0];
    const Work b = weights[1];
    const Work c = weights[2];
    const Work d = weights[3];
    weights[0] = is_below ? kernels::fused(Work(2), a, b) : 0;
    weights[1] = is_below ? c - a : a;
    weights[2] = is_below ? d : b - d;
    weights[3] = is_below ? 0 : kernels::fused(Work(2), d, c);
    return Way::quick;
  }
};

/// The samples of one channel, of a type that is known only at run time.
template <class Work>
struct AnySource {
  const PointPass& pass;
  const char* summed;
  const char* samples;

  GRIDLERP_HD Work coefficient(Index offset) const { return load<Work>(summed + offset); }
  GRIDLERP_HD Work sample(Index offset) const {
    return load_widened<Work>(pass.sample_type, samples + offset, pass.samples_swapped);
  }
  GRIDLERP_HD bool is_missing(Index offset) const {
    return pass.nodata.marks(pass.sample_type, samples + offset - pass.part_offset,
                             pass.samples_swapped);
  }
};

/// Copies a sample's bits.
GRIDLERP_HD void move_bits(const Operands& pass, const char* from, char* to) {
  const auto move = [&](auto bits) {
    store(to, moved_bits(load<decltype(bits)>(from, pass.byte_swapped), pass));
  };
  const Index size = size_of(pass.in_type);
  if (size == 4) return move(std::uint32_t{});
  size == 8 ? move(std::uint64_t{}) : move(std::uint16_t{});
}

/// Writes one channel of any point.
template <class Work, int Rank, int Capacity>
GRIDLERP_HD_COLD void write_point(const PointPass& pass, Place place, Index channel) {
  double positions[Rank];
  GRIDLERP_NO_UNROLL
  for (int axis = 0; axis < pass.rank; ++axis)
    positions[axis] = pass.positions.at(axis, pass.lattice.axes[axis], place);
  const Offsets at = pass.channels.offsets(channel);
  const AnySource<Work> source{pass, pass.in + at.in,
                               static_cast<const char*>(pass.lattice.values.samples) +
                                   pass.sample_channels.offsets(channel).in};
  points::Point<Work, Rank, Capacity, AnySource<Work>> point(pass.lattice.values, pass.lattice.axes,
                                                             pass.rank, positions, source);
  const auto [value, outcome] = point.evaluate(pass.method, pass.slope_axis);
  char* const to = pass.out + at.out + pass.out_offset(place);
  if (outcome != points::Outcome::value) {
    store_fill(pass.out_type, outcome == points::Outcome::fill ? pass.fill : pass.marker, to);
  } else if (Index offset = 0; pass.moves_bits && point.is_one_sample(offset)) {
    move_bits(pass, source.samples + offset, to);
  } else {
    store_narrowed(pass.out_type, value, pass.fill, to);
  }
}

/// Where the patch of the cell that starts at `start` lies. The first of three axes runs fastest,
/// so that a cell's two patches are side by side.
template <int Rank>
GRIDLERP_HD Index patch_index(const LatticeAxis* axes, const int (&start)[Rank]) {
  const Index in_plane = start[Rank - 2] * axes[Rank - 1].length + start[Rank - 1];
  return Rank == 2 ? in_plane : in_plane * axes[0].length + start[0];
}

/// A cell's samples, as its patches hold them one after another.
template <class Work, int Rank>
GRIDLERP_HD Work sum_cell(const Work (&weights)[Rank][2], const float* cell) {
  int strides[Rank];
  GRIDLERP_UNROLL
  for (int axis = 0; axis < Rank; ++axis) strides[axis] = 1 << (Rank - 1 - axis);
  return points::contract_inside(weights, strides,
                                 [&](int offset) { return static_cast<Work>(cell[offset]); });
}

/// Writes patch number `index`.
template <int Rank>
GRIDLERP_HD void write_patch(const Lattice<max_point_rank>& lattice, Index index, float* patches) {
  const LatticeAxis* const axes = lattice.axes;
  const Index in_plane = Rank == 2 ? index : index / axes[0].length;
  const Index y = in_plane / axes[Rank - 1].length;
  const Index x = in_plane - y * axes[Rank - 1].length;
  const char* const first = static_cast<const char*>(lattice.values.samples) +
                            y * axes[Rank - 2].stride + x * axes[Rank - 1].stride +
                            (Rank == 2 ? 0 : (index - in_plane * axes[0].length) * axes[0].stride);
  const Index down = y + 1 < axes[Rank - 2].length ? axes[Rank - 2].stride : 0;
  const Index right = x + 1 < axes[Rank - 1].length ? axes[Rank - 1].stride : 0;
  for (int corner = 0; corner < 4; ++corner)
    patches[4 * index + corner] = load<float>(first + corner / 2 * down + corner % 2 * right);
}

}  // namespace gridlerp::plan
