// A tile's positions, from any source, found once and kept in shared memory.
#pragma once

#include "cuda/common/staging.cuh"
#include "cuda/points/tile_plan.cuh"

namespace gridlerp::cuda {

/// A position along one axis.
template <class Work>
struct alignas(2 * sizeof(Work)) Spot {
  /// In place of an index along the first axis: the tile has no such point, or it is the fill
  /// value.
  static constexpr int absent = -points::farthest_index - 64;
  static constexpr int behind = -points::farthest_index - 32;

  int index;
  /// Below a half it may be negative, as it must be where rounding has made it a half.
  Work signed_fraction;

  __device__ __forceinline__ Work fraction() const { return fabs(signed_fraction); }
  __device__ __forceinline__ bool rounds_up() const { return signed_fraction >= Work(0.5); }

  __device__ __forceinline__ static Spot near(double position) {
    int index = 0;
    const double rest = split_near(position, index);
    const auto fraction = static_cast<Work>(rest);
    return {index, sizeof(Work) == 4 && rest < 0.5 ? -fraction : fraction};
  }

  __device__ __forceinline__ static Spot at(double position) {
    Spot spot = near(position);
    if (!(fabs(position) < points::farthest_index))
      spot.index = __double2hiint(position) < 0 ? -points::farthest_index : points::farthest_index;
    return spot;
  }
};

/// Finds the spots of one thread's points.
template <class Work, int Rank>
class SpotFinder {
 public:
  /// `first` is the thread's own.
  __device__ __forceinline__ SpotFinder(const PointPass& pass, const TilePlan& plan,
                                        const ThreadPoints& own, Spot<Work>* first)
      : pass_(pass), plan_(plan), own_(own), first_(first) {}

  __device__ __forceinline__ void find() {
    const Positions& from = pass_.positions;
    if (plan_.has_plain_rows) {
      if constexpr (Rank <= 3)
        from.rows[0].dtype == DType::float32 ? read_plain_rows<float>() : read_plain_rows<double>();
    } else if (from.has_rows()) {
      read_rows();
    } else if (from.maps == nullptr) {
      follow(from);
    } else {
      const PointMap* const map = from.maps + own_.item;
      __builtin_assume(__isGlobal(map));
      follow(*map);
      // The lattice has no slack for the rounding of an item's own matrix.
      for_each_axis([&](int axis) {
        if (plan_.axes[axis].boundary != Boundary::fill) return;
        for_each_point(axis, [&](int point, const Spot<Work>& spot) {
          if (spot.index == -1 || spot.index == plan_.axes[axis].length - 1) leave(axis, point);
        });
      });
    }
#pragma unroll 1
    for (; unfound_ != 0; unfound_ &= unfound_ - 1) {
      const int axis = (__ffs(unfound_) - 1) / most;
      const int point = (__ffs(unfound_) - 1) % most;
      spot(axis, point) =
          Spot<Work>::at(find_position(pass_, axis, own_.at(plan_, point), own_.item));
    }
#pragma unroll 1
    for (int point = max(own_.count, 0); point < plan_.points; ++point)
      spot(0, point).index = Spot<Work>::absent;
  }

 private:
  static constexpr int most = Rank > 4 ? 4 : TilePlan::most_points;
  /// Points whose loads are in flight together.
  static constexpr int batch = 4;
  static constexpr int pitch = Rank * tuning::points::threads;

  __device__ __forceinline__ Spot<Work>& spot(int axis, int point) const {
    return first_[axis + point * pitch];
  }

  /// To the general rule.
  __device__ __forceinline__ void leave(int axis, int point) {
    unfound_ |= 1U << (axis * most + point);
  }

  template <class Use>
  __device__ __forceinline__ void for_each_axis(Use use) {
#pragma unroll(Rank <= 3 ? Rank : 1)
    for (int axis = 0; axis < Rank; ++axis) use(axis);
  }

  template <class Use>
  __device__ __forceinline__ void for_each_point(int axis, Use use) {
    Spot<Work>* own = &spot(axis, 0);
#pragma unroll 1
    for (int point = 0; point < own_.count; ++point, own += pitch) use(point, *own);
  }

  /// From one of the thread's points to the next.
  __device__ __forceinline__ Index step_of(const CoordinateRow& row) const {
    return row.strides[plan_.step_axis] * (1U << plan_.step_shift);
  }

  __device__ __forceinline__ Index start_of(int axis) const {
    return ThreadPoints::dot(own_.first, pass_.positions.rows[axis].strides) +
           own_.item * pass_.items.row_strides[axis];
  }

  template <class Stored>
  __device__ __forceinline__ void read_plain_rows() {
    Index start = start_of(0);
    const Index step = step_of(pass_.positions.rows[0]);
#pragma unroll 1
    for (int first = 0; first < own_.count; first += batch, start += batch * step) {
      Stored positions[batch * Rank];
#pragma unroll
      for (int at = 0; at < batch * Rank; ++at) {
        const char* const element = plan_.rows[at % Rank] + (start + at / Rank * step);
        positions[at] =
            first + at / Rank < own_.count ? __ldcs(reinterpret_cast<const Stored*>(element)) : 0;
      }
#pragma unroll
      for (int at = 0; at < batch * Rank; ++at) {
        Spot<Work> found;
        if constexpr (sizeof(Stored) + sizeof(Work) == 8) {
          const Split<float> split = points::split<float>(positions[at], false);
          found = {split.index, split.fraction};
        } else {
          found = Spot<Work>::at(positions[at]);
        }
        if (first + at / Rank < own_.count) spot(at % Rank, first + at / Rank) = found;
      }
    }
  }

  /// The coordinates wait in the spots' own places.
  __device__ __forceinline__ void read_rows() {
    if (!plan_.has_float_rows)
      return for_each_axis(
          [&](int axis) { for_each_point(axis, [&](int point, auto&) { leave(axis, point); }); });
    for_each_axis([&](int axis) {
      const CoordinateRow& row = pass_.positions.rows[axis];
      const char* from = plan_.rows[axis] + start_of(axis);
      auto to = static_cast<unsigned>(__cvta_generic_to_shared(&spot(axis, 0)));
      const Index step = step_of(row);
      const bool is_single = row.dtype == DType::float32;
#pragma unroll 4
      for (int point = 0; point < own_.count;
           ++point, from += step, to += pitch * sizeof(Spot<Work>)) {
        copy_word(to, from);
        if (!is_single) copy_word(to + sizeof(float), from + sizeof(float));
      }
    });
    wait_for_chunks();
    for_each_axis([&](int axis) { convert(axis); });
  }

  __device__ __forceinline__ void convert(int axis) {
    const LatticeAxis& along = pass_.lattice.axes[axis];
    const bool is_single = pass_.positions.rows[axis].dtype == DType::float32;
    const bool is_relative = pass_.positions.kind == Positions::Kind::relative;
    const auto stored = [&](const Spot<Work>& spot) {
      // A copy of the spot could leave out what lies in its padding.
      int2 words;
      memcpy(&words, __builtin_assume_aligned(&spot, sizeof words), sizeof words);
      return is_single ? double{__int_as_float(words.x)} : __hiloint2double(words.y, words.x);
    };
    const double last = plan_.axes[axis].length - 1;
    const auto place_each = [&](auto find) {
      for_each_point(axis, [&](int point, Spot<Work>& spot) {
        const double value = stored(spot);
        const double position = kernels::fused(along.offset_of(value, 0), along.scale, 0.0);
        if (!(position > 0 && position < last && find(value, position, spot))) leave(axis, point);
      });
    };
    if (along.nodes != nullptr) {
      place_each([&](double value, double /*position*/, Spot<Work>& spot) {
        return search(along, value, spot);
      });
    } else if (along.scale != 0) {
      place_each([&](double /*value*/, double position, Spot<Work>& spot) {
        spot = Spot<Work>::near(along.snapped(position));
        return true;
      });
    } else {
      double index =
          is_relative ? static_cast<double>(pass_.positions.fixed_sum(axis, own_.at(plan_, 0))) : 0;
      const double step =
          pass_.positions.fixed[axis][plan_.step_axis] == 0 ? 0 : 1 << plan_.step_shift;
      for_each_point(axis, [&](int /*point*/, Spot<Work>& spot) {
        spot = Spot<Work>::at(stored(spot) + index);
        index += step;
      });
    }
  }

  /// `LatticeAxis::search` for a value between the ends, unless its bucket is crowded.
  __device__ __forceinline__ static bool search(const LatticeAxis& along, double value,
                                                Spot<Work>& spot) {
    if (along.residues != nullptr) return false;
    int cell =
        __ldg(along.buckets + static_cast<int>((value - along.extent.first) * (2 * along.scale)));
    const int end = min(cell + tuning::points::scanned_nodes, static_cast<int>(along.length) - 2);
    // Not positive from the node on, whichever way the nodes run.
    const auto lead = [&](double node) { return (node - value) * copysign(1.0, along.scale); };
    double low = __ldg(along.nodes + cell);
    double high = __ldg(along.nodes + cell + 1);
#pragma unroll 1
    while (lead(high) <= 0) {
      if (cell >= end) return false;
      low = high;
      high = __ldg(along.nodes + ++cell + 1);
    }
    spot = Spot<Work>::near(static_cast<double>(cell) + (value - low) / (high - low));
    return true;
  }

  __device__ __forceinline__ void follow(const PointMap& map) {
    if (map.kind == PointMap::Kind::fixed_affine) {
      const int extra_bits = map.extra_bits & 31;
      return for_each_axis([&](int axis) {
        Index sum =
            map.fixed_sum(axis, plan_.origin) + ThreadPoints::dot(own_.first, map.fixed[axis]);
        const Index step = map.fixed[axis][plan_.step_axis] * (1 << plan_.step_shift);
        for_each_point(axis, [&](int /*point*/, Spot<Work>& spot) {
          const FixedPoint position{sum >> extra_bits};
          const Split<float> split = position.split(false);
          spot = {split.index,
                  static_cast<int>(position.bits) < 0 ? split.fraction : -split.fraction};
          sum += step;
        });
      });
    }
    for_each_point(0, [&](int point, Spot<Work>& first) {
      const Place place = own_.at(plan_, point);
      const double factor = map.factor(place);
      for_each_axis(
          [&](int axis) { spot(axis, point) = Spot<Work>::at(map.mapped(axis, place, factor)); });
      if (factor != factor && map.is_behind(place)) first.index = Spot<Work>::behind;
    });
  }

  const PointPass& pass_;
  const TilePlan& plan_;
  const ThreadPoints& own_;
  Spot<Work>* first_;
  /// A bit for each point along each axis.
  unsigned unfound_ = 0;
};

}  // namespace gridlerp::cuda
