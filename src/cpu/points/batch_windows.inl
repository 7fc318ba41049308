// The windows of a whole batch. Most vectors of points lie inside, or far outside, and are placed
// in one pass from their source.

template <class Work>
class BatchWindows : public Windows<Work> {
  using Base = Windows<Work>;

 public:
  using Base::axes;
  using Base::highest_offset;
  using Base::offsets;
  using Base::starts;

  /// If it `picks`, `offsets` lead to the nearest samples, and there are no weights.
  BatchWindows(const PointPass& pass, Splits<Work>& splits, bool picks)
      : Base(pass, picks),
        splits_(splits),
        picks_(picks),
        keeps_splits_(pass.nodata.is_given && !picks) {
    for (int axis = 0; axis < pass.rank; ++axis) {
      const InteriorAxis& along = axes[axis];
      span += Index{along.last_start + 1} * std::abs(along.stride);
      near_[axis] = {INT_MIN, INT_MAX};
      if (along.boundary == Boundary::fill) near_[axis] = {-1, along.length - 1};
      if (along.boundary == Boundary::pad && along.folds && axis != pass.slopes.begin)
        near_[axis] = {-pass.basis.taps / 2, along.length - 1 - along.to_start};
    }
    has_source_ = span <= INT_MAX && !splits.keeps_rests() && pass.basis.picks == picks;
  }

  /// Places the batch that `splits` has started.
  HWY_INLINE void place_batch() {
    this->clear();
    left_.clear();
    odd.clear();
    unsplit_.clear();
    if constexpr (std::is_same_v<Work, float>) {
      const int rank = has_source_ ? pass_.rank : 0;
      if (rank == 1) place_from_source<1>();
      if (rank == 2) place_from_source<2>();
      if (rank == 3) place_from_source<3>();
      if (rank == 0 || rank > 3) leave(0, splits_.padded);
    } else {
      leave(0, splits_.padded);
    }
    if (!left_.is_empty()) place_rest();
    if (keeps_splits_) splits_.have_all();
  }

  /// The vectors that may have other ways than the quick one.
  Runs<Work> odd;
  /// About the bytes that the windows' starts may lie apart.
  Index span = 0;

 private:
  using Base::pass_;
  static constexpr int step = lanes<Work>;

  HWY_NOINLINE void place_rest() {
    unsplit_.for_each([&](int begin, int end) HWY_ATTR { splits_.find(begin, end); });
    (picks_ ? left_ : unsplit_).for_each([&](int begin, int end) HWY_ATTR {
      this->weigh(splits_, begin, end);
    });
    this->settle(splits_, left_);
    if (pass_.positions.kind == Positions::Kind::projective) {
      unsplit_.for_each_vector(0, batch, [&](int at) HWY_ATTR {
        for (int point = at; point < at + step; ++point)
          this->ways[point] = splits_.is_behind[point] ? way::fill : this->ways[point];
      });
    }
    for (int axis = 0; axis < pass_.rank && picks_; ++axis) {
      const InteriorAxis along = axes[axis];
      const Work* const stays = this->weights(axis, 0);
      const Index back = Index{1 - along.length} * along.stride;
      left_.for_each_vector(0, batch, [&](int at) HWY_ATTR {
        GRIDLERP_INDEPENDENT
#pragma GCC unroll 1
        for (int point = at; point < at + step; ++point) {
          const Index onward = starts[axis][point] > along.last_start ? back : along.stride;
          offsets[point] += stays[point] == 0 ? onward : 0;
        }
      });
    }
  }

  /// Leaves some vectors to `place_rest`.
  HWY_INLINE void leave(int begin, int end, bool are_split = false) {
    if (!are_split) unsplit_.add(begin, end);
    left_.add(begin, end);
    odd.add(begin, end);
  }

  HWY_INLINE void give_fill(int begin, int end) {
    if (begin >= end) return;
    for (int at = begin; at < end; at += step) {
      std::fill_n(this->ways + at, step, way::fill);
      std::fill_n(offsets + at, step, 0);
      for (int axis = 0; axis < pass_.rank && pass_.cell_layout != nullptr; ++axis)
        std::fill_n(starts[axis] + at, step, 0);
    }
    odd.add(begin, end);
    this->worst_way = way::fill;
  }

  template <int Rank>
  HWY_INLINE void place_from_source() {
    const Positions::Kind kind = pass_.positions.kind;
    const bool is_row = !splits_.spans_rows;
    // Several slopes are better off sharing what has been split.
    const bool is_alone = !splits_.pass.has_slopes();
    if (splits_.has_floats) {
      kind == Positions::Kind::relative ? place_inside<FloatSource<Rank, true>, Rank>()
                                        : place_inside<FloatSource<Rank, false>, Rank>();
    } else if (is_row && kind == Positions::Kind::fixed_affine) {
      place_line<Rank>();
    } else if (is_row && kind == Positions::Kind::projective && Rank == 2) {
      place_inside<ProjectiveSource<2>, 2>();
    } else if (is_alone && EvenSource<Rank, float>::suits(pass_)) {
      place_inside<EvenSource<Rank, float>, Rank>();
    } else if (is_alone && EvenSource<Rank, double>::suits(pass_)) {
      place_inside<EvenSource<Rank, double>, Rank>();
    } else {
      splits_.find_all();
      place_inside<SplitSource, Rank>();
    }
  }

  /// Stores what the sums need of a vector's positions along one axis, short of `offsets`.
  class Keeper {
   public:
    HWY_INLINE explicit Keeper(BatchWindows& windows)
        : windows_(windows),
          splits_(windows.splits_),
          weights_(windows.row(0)),
          is_linear_(windows.pass_.basis.method == Method::linear),
          are_narrow_(windows.pass_.lattice.values.are_narrow),
          keeps_all_(windows.keeps_splits_ || windows.pass_.basis.varies() ||
                     windows.pass_.cell_layout != nullptr) {}

    HWY_INLINE void keep(int axis, int at, const SplitLanes& split) const {
      const Tag<float> tag;
      const Tag<Whole<float>> ints;
      if (is_linear_) {
        const auto early = hn::Set(tag, 1) - split.fraction;
        hn::Store(early, tag, weights_ + Index{2} * axis * batch + at);
        hn::Store(are_narrow_ ? hn::Set(tag, 1) - early : split.fraction, tag,
                  weights_ + (Index{2} * axis + 1) * batch + at);
      }
      if (!is_linear_) hn::Store(split.fraction, tag, splits_.fractions[axis] + at);
      if (!keeps_all_) return;
      keep_split(splits_, axis, at, split);
      hn::Store(split.index, ints, windows_.starts[axis] + at);
    }

    /// Works out the weights that it has not stored.
    HWY_INLINE void weigh(int begin, int end) const {
      const PointPass& pass = windows_.pass_;
      for (int axis = 0; axis < pass.rank; ++axis) {
        if (!is_linear_ || axis == pass.slopes.begin) windows_.weigh(splits_, axis, begin, end);
      }
    }

   private:
    BatchWindows& windows_;
    Splits<float>& splits_;
    float* weights_;
    bool is_linear_;
    bool are_narrow_;
    bool keeps_all_;
  };

  HWY_INLINE void store_offsets(int at, Vec<std::int64_t> lower, Vec<std::int64_t> upper) {
    auto* const to = reinterpret_cast<std::int64_t*>(offsets + at);
    hn::Store(lower, Tag<std::int64_t>(), to);
    hn::Store(upper, Tag<std::int64_t>(), to + step / 2);
  }

  template <class Source, int Rank>
  HWY_NOINLINE HWY_FLATTEN void place_inside() {
    const Tag<Whole<float>> ints;
    const WordTag words;
    Source source(splits_);
    const bool picks = picks_;
    const Keeper keeper(*this);
    Vec<Whole<float>> to_starts[Rank];
    Vec<Whole<float>> strides[Rank];
    Words limits[Rank];
    for (int axis = 0; axis < Rank; ++axis) {
      to_starts[axis] = hn::Set(ints, axes[axis].to_start);
      strides[axis] = hn::Set(ints, axes[axis].stride);
      limits[axis] = hn::Set(words, axes[axis].last_start);
    }
    auto highest = hn::Zero(ints);
    const int count = splits_.padded;
    for (int at = 0; at < count; at += step, source.advance()) {
      auto offset = hn::Zero(ints);
      auto is_out = hn::FirstN(words, 0);
      SplitLanes each[Rank];
#pragma GCC unroll 3
      for (int axis = 0; axis < Rank; ++axis) {
        const SplitLanes split = each[axis] = source.split(axis);
        auto start = split.index + to_starts[axis];
        const auto is_own_out = hn::Gt(hn::BitCast(words, start), limits[axis]);
        is_out = axis == 0 ? is_own_out : hn::Or(is_out, is_own_out);
        if (picks) start = start + split.late;
        if (!picks) keeper.keep(axis, at, split);
        offset = offset + start * strides[axis];
      }
      if (HWY_UNLIKELY(!hn::AllFalse(words, is_out))) {
        offset = hn::Zero(ints);
        set_aside<Rank>(each, at);
      }
      highest = hn::Max(highest, offset);
      const hn::Half<decltype(ints)> half;
      store_offsets(at, hn::PromoteTo(Tag<std::int64_t>(), hn::LowerHalf(half, offset)),
                    hn::PromoteTo(Tag<std::int64_t>(), hn::UpperHalf(half, offset)));
    }
    highest_offset = hn::GetLane(hn::MaxOfLanes(ints, highest));
    if (!picks) keeper.weigh(0, count);
  }

  /// For a vector of points that do not all lie inside.
  template <int Rank>
  HWY_INLINE void set_aside(const SplitLanes (&each)[Rank], int at) {
    const Tag<Whole<float>> ints;
    const WordTag words;
    auto is_far = hn::FirstN(ints, 0);
    auto sizes = hn::Zero(words);
#pragma GCC unroll 3
    for (int axis = 0; axis < Rank; ++axis) {
      const auto index = each[axis].index;
      is_far = hn::Or(is_far, hn::Or(hn::Lt(index, hn::Set(ints, near_[axis][0])),
                                     hn::Gt(index, hn::Set(ints, near_[axis][1]))));
      sizes = hn::Or(sizes, hn::BitCast(words, hn::Abs(index)));
      keep_split(splits_, axis, at, each[axis]);
    }
    const bool are_split =
        hn::AllTrue(words, hn::Lt(sizes, hn::Set(words, points::farthest_index)));
    are_split&& hn::AllTrue(ints, is_far) ? give_fill(at, at + step)
                                          : leave(at, at + step, are_split);
  }

  HWY_INLINE static void keep_split(Splits<float>& splits, int axis, int at,
                                    const SplitLanes& split) {
    hn::Store(split.index, Tag<Whole<float>>(), splits.indices[axis] + at);
    hn::Store(split.fraction, Tag<float>(), splits.fractions[axis] + at);
    hn::Store(hn::ConvertTo(Tag<float>(), split.late), Tag<float>(), splits.rounded[axis] + at);
  }

  /// For a row in fixed point, where it can be worked out beforehand which vectors lie where.
  template <int Rank>
  HWY_NOINLINE HWY_FLATTEN void place_line() {
    Range inside{0, splits_.padded};
    Range near = inside;
    for (int axis = 0; axis < Rank; ++axis) {
      const InteriorAxis& along = axes[axis];
      const FixedLine line(splits_, axis);
      highest_offset += std::clamp<Index>(line.highest + along.to_start, 0, along.last_start) *
                        std::max(along.stride, 0);
      if (line.keep_within(-along.to_start, along.last_start - along.to_start, inside))
        line.keep_within(near_[axis][0], near_[axis][1], near);
    }
    const auto first = static_cast<int>(near.begin / step * step);
    const auto last = near.size() > 0 ? static_cast<int>(round_up(near.end, step)) : first;
    auto begin = static_cast<int>(round_up(inside.begin, step));
    auto end = static_cast<int>(inside.end / step * step);
    if (begin >= end) begin = end = first;
    give_fill(0, first);
    leave(first, begin);
    leave(end, last);
    give_fill(last, splits_.padded);
    if (begin < end) picks_ ? walk<Rank, true>(begin, end) : walk<Rank, false>(begin, end);
  }

  template <int Rank, bool Picks>
  HWY_INLINE void walk(int begin, int end) {
    FixedSource<Rank> source(splits_, begin, Picks);
    Vec<Whole<float>> strides[Rank];
    Index to_start = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      strides[axis] = hn::Set(Tag<Whole<float>>(), axes[axis].stride);
      to_start += Index{axes[axis].to_start} * axes[axis].stride;
    }
    const Keeper keeper(*this);
    for (int at = begin; at < end; at += step, source.advance()) {
      auto lower = hn::Set(Tag<std::int64_t>(), Picks ? 0 : to_start);
      auto upper = lower;
#pragma GCC unroll 3
      for (int axis = 0; axis < Rank; ++axis) {
        source.add_offsets(axis, strides[axis], lower, upper);
        if (!Picks) keeper.keep(axis, at, source.split(axis));
      }
      store_offsets(at, lower, upper);
    }
    if (!Picks) keeper.weigh(begin, end);
  }

  Splits<Work>& splits_;
  bool picks_;
  /// Whether most batches will be mended, and so need all their points split.
  bool keeps_splits_;
  bool has_source_ = false;
  /// The vectors that `place_rest` takes, and those of them that have yet to be split and weighed.
  Runs<Work> left_;
  Runs<Work> unsplit_;
  /// For each axis: a point whose whole part lies outside these is sure to be the fill value.
  std::array<int, 2> near_[max_point_rank];
};
