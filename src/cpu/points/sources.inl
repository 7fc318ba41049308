// Give the positions of one vector of points after another, in registers. Each has `split(axis)`
// and `advance()`.

struct SplitLanes {
  /// At least as far from 0 as `points::farthest_index` where only `Splits` can tell the position.
  Vec<Whole<float>> index;
  Vec<float> fraction;
  /// 1 where the next sample is the nearest.
  Vec<Whole<float>> late;

  // One that the compiler wrote would be for another instruction set.
  HWY_INLINE SplitLanes() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE SplitLanes(Vec<Whole<float>> whole, Vec<float> rest, Vec<Whole<float>> is_late)
      : index(whole), fraction(rest), late(is_late) {}
};

HWY_INLINE Vec<Whole<float>> one_where(hn::Mask<Tag<float>> mask) {
  const Tag<Whole<float>> ints;
  return hn::IfThenElseZero(hn::RebindMask(ints, mask), hn::Set(ints, 1));
}

HWY_INLINE SplitLanes split_lanes(Vec<Whole<float>> index, Vec<float> fraction,
                                  hn::Mask<Tag<float>> is_sure) {
  const Tag<Whole<float>> ints;
  return {
      hn::IfThenElse(hn::RebindMask(ints, is_sure), index, hn::Set(ints, points::farthest_index)),
      fraction, one_where(hn::Ge(fraction, hn::Set(Tag<float>(), 0.5F)))};
}

/// The whole parts along one axis of a batch in fixed point.
class FixedLine {
 public:
  HWY_INLINE FixedLine(const Splits<float>& splits, int axis)
      : first_(splits.pass.positions.fixed_sum(axis, splits.first)),
        step_(splits.pass.positions.fixed[axis][2]),
        shift_(32 + splits.pass.positions.extra_bits) {
    const Index last = first_ + (splits.padded - 1) * step_;
    lowest = std::min(first_, last) >> shift_;
    highest = std::max(first_, last) >> shift_;
  }

  /// Leaves those `points` whose whole parts lie from `low` to `high`. Returns false if all do.
  HWY_INLINE bool keep_within(Index low, Index high, Range& points) const {
    if (low <= lowest && highest <= high) return false;
    if (highest < low || high < lowest) {
      points.end = 0;
      return true;
    }
    if (lowest < low) step_ > 0 ? start_at(low, points) : end_at(low, points);
    if (highest > high) step_ > 0 ? end_at(high + 1, points) : start_at(high + 1, points);
    return true;
  }

  Index lowest;
  Index highest;

 private:
  /// The first point on the other side of a whole number that the line crosses.
  Index crossing(Index whole) const {
    const Index distance = (whole << shift_) - first_;
    return step_ > 0 ? divide_up(distance, step_) : distance / step_ + 1;
  }
  void start_at(Index whole, Range& points) const {
    points.begin = std::max(points.begin, crossing(whole));
  }
  void end_at(Index whole, Range& points) const {
    points.end = std::min(points.end, crossing(whole));
  }

  Index first_;
  Index step_;
  int shift_;
};

/// `FixedPoint::split` along a row.
template <int Rank>
class FixedSource {
 public:
  /// If it `rounds`, the whole parts are the nearest samples.
  HWY_INLINE FixedSource(const Splits<float>& splits, int begin, bool rounds)
      : shift_(splits.pass.positions.extra_bits) {
    const Positions& from = splits.pass.positions;
    for (int axis = 0; axis < Rank; ++axis) {
      const Index step = from.fixed[axis][2];
      const Index first = from.fixed_sum(axis, splits.first) + begin * step +
                          (rounds ? Index{1} << (31 + shift_) : 0);
      alignas(cache_line) std::uint64_t sums[lanes<float>];
      for (int lane = 0; lane < lanes<float>; ++lane) sums[lane] = first + lane * step;
      lower_[axis] = hn::Load(wide, sums);
      upper_[axis] = hn::Load(wide, sums + lanes<float> / 2);
      steps_[axis] = hn::Set(wide, step * lanes<float>);
    }
  }

  /// The whole parts must not be negative.
  HWY_INLINE void add_offsets(int axis, Vec<Whole<float>> stride, Vec<std::int64_t>& lower,
                              Vec<std::int64_t>& upper) const {
    const auto offsets = [&](Vec<std::uint64_t> sums) HWY_ATTR {
      return hn::MulEven(hn::BitCast(ints, hn::ShiftRightSame(sums, 32 + shift_)), stride);
    };
    lower = lower + offsets(lower_[axis]);
    upper = upper + offsets(upper_[axis]);
  }

  HWY_INLINE SplitLanes split(int axis) const {
    const WordTag words;
    const auto rest =
        hn::ConcatEven(words, hn::BitCast(words, hn::ShiftRightSame(upper_[axis], shift_)),
                       hn::BitCast(words, hn::ShiftRightSame(lower_[axis], shift_)));
    const auto high =
        hn::ConcatOdd(ints, hn::BitCast(ints, upper_[axis]), hn::BitCast(ints, lower_[axis]));
    return {hn::ShiftRightSame(high, shift_),
            hn::ConvertTo(Tag<float>(), rest) * hn::Set(Tag<float>(), 0x1p-32F),
            hn::BitCast(ints, hn::ShiftRight<31>(rest))};
  }

  HWY_INLINE void advance() {
    for (int axis = 0; axis < Rank; ++axis) {
      lower_[axis] = lower_[axis] + steps_[axis];
      upper_[axis] = upper_[axis] + steps_[axis];
    }
  }

 private:
  static constexpr Tag<std::uint64_t> wide{};
  static constexpr Tag<Whole<float>> ints{};

  Vec<std::uint64_t> lower_[Rank];
  Vec<std::uint64_t> upper_[Rank];
  Vec<std::uint64_t> steps_[Rank];
  int shift_;
};

/// `points::split` of stored floats, which may be `Relative`.
template <int Rank, bool Relative>
class FloatSource {
 public:
  HWY_INLINE explicit FloatSource(const Splits<float>& splits) {
    const PointPass& pass = splits.pass;
    for (int axis = 0; axis < Rank; ++axis) {
      floats_[axis] = splits.floats(axis);
      if (!Relative) continue;
      const Index* const steps = pass.positions.fixed[axis];
      own_[axis] = splits.places.steps[steps[0] != 0 ? 0 : (steps[1] != 0 ? 1 : 2)];
      bases_[axis] = static_cast<int>(pass.positions.fixed_sum(axis, splits.places.base));
    }
    // The last bit of a smaller displacement would be lost in a double that holds the index too.
    least_ = 0x1p-28F * static_cast<float>(std::ranges::max(pass.points));
  }

  HWY_INLINE SplitLanes split(int axis) const {
    const Tag<float> tag;
    const Tag<Whole<float>> ints;
    const float* const own = floats_[axis] + at_;
    GRIDLERP_PREFETCH(reinterpret_cast<const char*>(own) + tuning::coordinates_ahead, 0, 2);
    const auto position = hn::LoadU(tag, own);
    const auto whole = hn::Floor(position);
    auto index = hn::ConvertTo(ints, whole);
    auto is_sure = hn::Lt(hn::Abs(position), hn::Set(tag, points::farthest_index / 4));
    if constexpr (Relative) {
      index = index + hn::Set(ints, bases_[axis]) + hn::Load(ints, own_[axis] + at_);
      is_sure = hn::And(is_sure, hn::Or(hn::Gt(hn::Abs(position), hn::Set(tag, least_)),
                                        position == hn::Zero(tag)));
    }
    return split_lanes(index, position - whole, is_sure);
  }

  HWY_INLINE void advance() { at_ += lanes<float>; }

 private:
  const float* floats_[Rank];
  const int* own_[Rank] = {};
  int bases_[Rank] = {};
  float least_;
  Index at_ = 0;
};

/// `points::split` of two vectors of doubles. It is not sure of those within `margin` of a sample,
/// nor if it `rounds` of those that come out halfway.
HWY_INLINE SplitLanes split_doubles(Vec<double> lower, Vec<double> upper, float margin,
                                    bool rounds) {
  const Tag<float> tag;
  const Tag<Whole<float>> ints;
  const hn::Half<Tag<float>> half;
  const hn::Half<Tag<Whole<float>>> half_ints;
  const auto fraction = hn::Combine(tag, hn::DemoteTo(half, upper - hn::Floor(upper)),
                                    hn::DemoteTo(half, lower - hn::Floor(lower)));
  const auto index = hn::Combine(ints, hn::DemoteTo(half_ints, hn::Floor(upper)),
                                 hn::DemoteTo(half_ints, hn::Floor(lower)));
  const auto off_middle = hn::Abs(fraction - hn::Set(tag, 0.5F));
  auto is_sure = hn::Lt(off_middle, hn::Set(tag, 0.5F - margin));
  if (rounds) is_sure = hn::AndNot(off_middle == hn::Zero(tag), is_sure);
  return split_lanes(index, fraction, is_sure);
}

/// `LatticeAxis::position_of` on even steps, for coordinates that lie side by side.
template <int Rank, class Number>
class EvenSource {
 public:
  static bool suits(const PointPass& pass) {
    bool all = pass.positions.kind == Positions::Kind::stored;
    for (int axis = 0; axis < Rank; ++axis) {
      const CoordinateRow& row = pass.positions.rows[axis];
      const LatticeAxis& along = pass.lattice.axes[axis];
      all = all && row.dtype == dtype_of<Number>() && !row.byte_swapped &&
            row.strides[2] == sizeof(Number) && along.nodes == nullptr && along.period == 0 &&
            along.end_residues.first == 0 && margin_of(along) < 0x1p-9F;
    }
    return all;
  }

  HWY_INLINE explicit EvenSource(const Splits<float>& splits)
      : last_(splits.count - lanes<float>), rounds_(splits.rounds()) {
    for (int axis = 0; axis < Rank; ++axis) {
      const LatticeAxis& along = splits.pass.lattice.axes[axis];
      rows_[axis] =
          reinterpret_cast<const Number*>(splits.pass.positions.rows[axis].at(splits.first));
      firsts_[axis] = along.scale == 0 ? 0 : along.extent.first;
      scales_[axis] = along.scale == 0 ? 1 : along.scale;
      margins_[axis] = margin_of(along);
    }
  }

  HWY_INLINE SplitLanes split(int axis) const {
    const Tag<double> tag;
    const Number* const own = rows_[axis] + at_;
    prefetch(reinterpret_cast<const char*>(own) + tuning::coordinates_ahead,
             lanes<float> * sizeof(Number));
    const auto position = [&](int part) HWY_ATTR {
      // A vector that ends past the last point is left to `Splits`.
      if (HWY_UNLIKELY(at_ > last_)) return hn::NaN(tag);
      return (load_doubles(own + part * lanes<double>) - hn::Set(tag, firsts_[axis])) *
             hn::Set(tag, scales_[axis]);
    };
    return split_doubles(position(0), position(1), margins_[axis], rounds_);
  }

  HWY_INLINE void advance() { at_ += lanes<float>; }

 private:
  /// How far from a sample a position may be moved onto it.
  static float margin_of(const LatticeAxis& along) {
    if (along.scale == 0) return -1;
    return static_cast<float>(along.slack + end_margin(along) * std::fabs(along.scale)) + 0x1p-23F;
  }

  const Number* rows_[Rank];
  double firsts_[Rank];
  double scales_[Rank];
  float margins_[Rank];
  int at_ = 0;
  int last_;
  bool rounds_;
};

/// `PointMap::mapped` along a row, for points in front that are not snapped to a sample. It keeps
/// the positions in `Splits::rests`, which nothing else then needs.
template <int Rank>
class ProjectiveSource {
 public:
  HWY_INLINE explicit ProjectiveSource(Splits<float>& splits)
      : splits_(splits), rounds_(splits.rounds()) {
    const Positions& from = splits.pass.positions;
    for (int row = 0; row <= Rank; ++row) {
      const int number = row == Rank ? Positions::divisor : row;
      bases_[row] =
          from.mapped_in_double(number, {splits.first[0], splits.first[1], -from.corner[2]});
      steps_[row] = from.matrix[number][2];
      if (row < Rank)
        margin_ = std::max(margin_, static_cast<float>(from.rounding[row]) + 0x1p-23F);
    }
    const auto shifts = std::to_array(from.shift);
    // The divisions have a loop of their own, or each vector would wait for its own. A point behind
    // gets an infinite position, or none.
    auto x =
        hn::Iota(wide, 0) + hn::Set(wide, static_cast<double>(from.corner[2] + splits.first[2]));
    for (int at = 0; at < splits.padded;
         at += lanes<double>, x = x + hn::Set(wide, lanes<double>)) {
      const auto share = hn::Set(wide, 1) / hn::Max(sum(Rank, x), hn::Zero(wide));
      for (int axis = 0; axis < Rank; ++axis)
        hn::Store(sum(axis, x) * share - hn::Set(wide, shifts[axis]), wide,
                  splits.rests[axis] + at);
    }
  }

  HWY_INLINE SplitLanes split(int axis) const {
    const double* const own = splits_.rests[axis] + at_;
    return split_doubles(hn::Load(wide, own), hn::Load(wide, own + lanes<double>), margin_,
                         rounds_);
  }

  HWY_INLINE void advance() { at_ += lanes<float>; }

 private:
  static constexpr Tag<double> wide{};

  HWY_INLINE Vec<double> sum(int row, Vec<double> x) const {
    return hn::MulAdd(hn::Set(wide, steps_[row]), x, hn::Set(wide, bases_[row]));
  }

  const Splits<float>& splits_;
  int at_ = 0;
  double bases_[Rank + 1];
  double steps_[Rank + 1];
  float margin_ = 0;
  bool rounds_;
};

/// Any others, once they have been split.
class SplitSource {
 public:
  HWY_INLINE explicit SplitSource(const Splits<float>& splits) : splits_(splits) {}

  HWY_INLINE SplitLanes split(int axis) const {
    const Tag<float> tag;
    return {hn::Load(Tag<Whole<float>>(), splits_.indices[axis] + at_),
            hn::Load(tag, splits_.fractions[axis] + at_),
            one_where(hn::Gt(hn::Load(tag, splits_.rounded[axis] + at_), hn::Zero(tag)))};
  }

  HWY_INLINE void advance() { at_ += lanes<float>; }

 private:
  const Splits<float>& splits_;
  int at_ = 0;
};
