// The windows of a batch of points, an axis at a time.

/// Turns `count` fractions into a row of `weights` for each tap.
template <class Record, bool Slope, class Work>
HWY_INLINE void weigh_each(Parameters<Work> how, const Work* HWY_RESTRICT fractions, int count,
                           Work* HWY_RESTRICT weights) {
  for (int point = 0; point < count; ++point) {
    Work own[Record::taps];
    Record::weigh(how, {0, fractions[point]}, Slope, own);
#pragma GCC unroll 16
    for (int tap = 0; tap < Record::taps; ++tap) weights[tap * batch + point] = own[tap];
  }
}

template <int Taps, class Work>
HWY_NOINLINE HWY_FLATTEN void weigh_batch(const PointPass& pass, const Basis& basis, bool slope,
                                          const Work* fractions, int count, Work* weights) {
  if constexpr (Taps >= 4 && std::is_same_v<Work, float>) {
    using Fitted = bases::FittedLanczos<Taps / 2>;
    if (basis.has_radius) {
      return slope ? weigh_each<Fitted, true, Work>({}, fractions, count, weights)
                   : weigh_each<Fitted, false, Work>({}, fractions, count, weights);
    }
  }
  const Parameters<Work> how = pass.lattice.values.parameters<Work>();
  visit_polynomials<Taps>(basis, [&]<class Record>(Record /*record*/) HWY_ATTR {
    // Constants leave the loops with no choice in them.
    if (slope) return weigh_each<Record, true, Work>(how, fractions, count, weights);
    Taps == 2 && how.are_narrow
        ? weigh_each<Record, false, Work>({how.a, 0, true}, fractions, count, weights)
        : weigh_each<Record, false, Work>({how.a, 0, false}, fractions, count, weights);
  });
}

/// `points::weigh_along` for an axis with pieces.
template <class Work>
HWY_NOINLINE HWY_FLATTEN void weigh_pieces(const LatticeAxis& axis, bool slope,
                                           const Whole<Work>* cells,
                                           const Work* HWY_RESTRICT fractions, int count,
                                           Work* HWY_RESTRICT weights) {
  constexpr int step = lanes<Work>;
  const auto* const pieces = reinterpret_cast<const char*>(axis.pieces<Work>());
  const auto inner = static_cast<std::make_unsigned_t<Whole<Work>>>(axis.length - 1);
  const auto is_inner = [=](Whole<Work> cell) {
    return static_cast<decltype(inner)>(cell) < inner;
  };
  alignas(cache_line) Index offsets[batch];
  int has_others = 0;
  for (int point = 0; point < count; ++point) {
    offsets[point] = (is_inner(cells[point]) ? cells[point] : 0) * Index{sizeof(Piece<Work>)};
    has_others |= int{!is_inner(cells[point])};
  }
  const auto weigh_all = [&](bool of_slope) HWY_ATTR {
    for (int at = 0; at < count; at += step) {
      alignas(cache_line) Work own[8][step];
      const Neighbours<Work, 8> numbers(pieces, offsets + at);
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k) hn::Store(numbers[k], Tag<Work>(), own[k]);
#pragma GCC unroll 1
      for (int lane = 0; lane < step; ++lane) {
        const Piece<Work> piece{{{own[0][lane], own[1][lane]}, {own[2][lane], own[3][lane]}},
                                {{own[4][lane], own[5][lane]}, {own[6][lane], own[7][lane]}}};
        Work four[4];
        piece.weigh({0, fractions[at + lane]}, of_slope, four);
#pragma GCC unroll 4
        for (int tap = 0; tap < 4; ++tap) weights[tap * batch + at + lane] = four[tap];
      }
    }
  };
  slope ? weigh_all(true) : weigh_all(false);
  for (int point = 0; point < count && has_others != 0; ++point) {
    if (is_inner(cells[point])) continue;
    Work four[4] = {};
    points::weigh_along<4, Work>(axis, {}, {static_cast<int>(cells[point]), fractions[point]},
                                 slope, four);
    for (int tap = 0; tap < 4; ++tap) weights[tap * batch + point] = four[tap];
  }
}

/// `points::weigh_lanczos` in double, a tap at a time.
HWY_NOINLINE HWY_FLATTEN void weigh_lanczos(int radius, bool slope,
                                            const double* HWY_RESTRICT rests, int count,
                                            double* HWY_RESTRICT weights) {
  constexpr int most = 64;
  for (int first = 0; first < count; first += most, rests += most, weights += most) {
    const int points = std::min(most, count - first);
    double values[bases::Lanczos::taps][most];
    double slopes[bases::Lanczos::taps][most];
    double sums[most];
    double sum_slopes[most] = {};
    double numbers[most];
    // A NaN is kept from `sinc`, and comes back through the sum.
    for (int at = 0; at < points; ++at) {
      numbers[at] = rests[at] == rests[at] ? rests[at] : 0;
      sums[at] = rests[at] - numbers[at];
    }
    for (int tap = 0; tap < 2 * radius; ++tap) {
      const double place = tap + 1 - radius;
      for (int at = 0; at < points; ++at)
        sums[at] += values[tap][at] = kernels::lanczos(std::fabs(numbers[at] - place), radius);
      for (int at = 0; at < (slope ? points : 0); ++at) {
        const double offset = numbers[at] - place;
        sum_slopes[at] += slopes[tap][at] =
            kernels::lanczos_slope(std::fabs(offset), radius) * (offset < 0 ? -1 : 1);
      }
    }
    for (int tap = 0; tap < 2 * radius; ++tap) {
      for (int at = 0; at < (slope ? points : 0); ++at)
        values[tap][at] = slopes[tap][at] - values[tap][at] * sum_slopes[at] / sums[at];
      for (int at = 0; at < points; ++at) weights[tap * batch + at] = values[tap][at] / sums[at];
    }
  }
}

/// Every array has a value for each point, and on to the end of the last vector.
template <class Work>
class Windows {
 public:
  /// Unless it `is_careful`, the points of that way get no true window.
  Windows(const PointPass& pass, bool is_careful)
      : pass_(pass), is_careful_(is_careful), weights_((pass.rank * pass.basis.taps + 1) * batch) {
    follow_slack();
    std::fill_n(weights_.begin(), batch, 1);
    const int taps = pass.basis.taps;
    settle_ = taps == 2   ? &Windows::settle_axis<2>
              : taps == 4 ? &Windows::settle_axis<4>
                          : &Windows::settle_axis<0>;
    for (int axis = 0; axis < pass.rank; ++axis) {
      const int own = pass.basis_along(axis).taps;
      auto& weigh = weigh_[axis];
      weigh = own == 2 ? weigh_batch<2, Work>
                       : (own == 4 ? weigh_batch<4, Work> : weigh_batch<6, Work>);
      if constexpr (std::is_same_v<Work, float>) {
        if (own > 6) with_radius<4>(own / 2, [&](auto half) { weigh = weigh_batch<2 * half>; });
      }
      if (axes[axis].order != 0)
        tails_[axis] = &SplineTails::of(axes[axis].boundary, axes[axis].order);
    }
  }

  /// Each matrix of a batch has its own.
  void follow_slack() {
    for (int axis = 0; axis < pass_.rank; ++axis) axes[axis] = {pass_, axis};
  }

  /// Axis -1 has one tap, of weight 1.
  const Work* weights(int axis, int tap) const {
    return &weights_[(axis < 0 ? 0 : 1 + axis * pass_.basis.taps + tap) * Index{batch}];
  }

  /// For points that have been split.
  void place(const Splits<Work>& splits) {
    clear();
    Runs<Work> all;
    all.add(0, splits.padded);
    weigh(splits, 0, splits.padded);
    settle(splits, all);
  }

  InteriorAxis axes[max_point_rank];
  int worst_way = way::general;
  bool has_careful = false;
  /// For each axis: whether a window has met an end, and whether one crosses a periodic end.
  bool is_settled[max_point_rank] = {};
  bool wraps[max_point_rank] = {};
  /// No offset is higher.
  Index highest_offset = 0;
  alignas(cache_line) Whole<Work> starts[max_point_rank][batch];
  Whole<Work> ways[batch];
  Index offsets[batch];
  /// For careful windows: the fill value's weight under `pad`, and 1 where the weights extrapolate.
  Work extras[max_point_rank][batch];

 protected:
  Work* row(int axis) { return const_cast<Work*>(weights(axis, 0)); }

  void clear() {
    if (worst_way != way::quick) std::fill_n(ways, batch, way::quick);
    worst_way = way::quick;
    has_careful = false;
    highest_offset = 0;
  }

  HWY_INLINE void weigh(const Splits<Work>& splits, int axis, int begin, int end) {
    const bool slope = axis == pass_.slopes.begin;
    const Basis& own = pass_.basis_along(axis);
    const int count = end - begin;
    // A narrower window lies in the middle.
    const int lead = (pass_.basis.taps - own.taps) / 2;
    Work* const to = row(axis) + lead * batch + begin;
    for (int tap = 0; tap < lead; ++tap) {
      std::fill_n(to - (tap + 1) * batch, count, 0);
      std::fill_n(to + (own.taps + tap) * batch, count, 0);
    }
    if constexpr (std::is_same_v<Work, double>) {
      if (own.has_radius)
        return weigh_lanczos(own.taps / 2, slope, splits.rests[axis] + begin, count, to);
    }
    const Work* const fractions = (own.picks ? splits.rounded : splits.fractions)[axis] + begin;
    own.has_pieces ? weigh_pieces(pass_.lattice.axes[axis], slope, splits.indices[axis] + begin,
                                  fractions, count, to)
                   : weigh_[axis](pass_, own, slope, fractions, count, to);
  }
  void weigh(const Splits<Work>& splits, int begin, int end) {
    for (int axis = 0; axis < pass_.rank; ++axis) weigh(splits, axis, begin, end);
  }

  /// Places the windows that have been weighed, and folds those that need it.
  void settle(const Splits<Work>& splits, const Runs<Work>& runs) {
    Index offset = 0;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      const Index highest = (this->*settle_)(axis, splits, runs);
      wraps[axis] = highest > axes[axis].last_start;
      offset += highest * std::max(axes[axis].stride, 0);
    }
    highest_offset = std::max(highest_offset, offset);
    // Two axes at a time, since the stores set the pace.
    for (int axis = 0; axis < pass_.rank; axis += 2) {
      const int next = std::min(axis + 1, pass_.rank - 1);
      const Index strides[] = {axes[axis].stride, next == axis ? 0 : axes[next].stride};
      runs.for_each_vector(0, batch, [&](int at) HWY_ATTR {
        GRIDLERP_INDEPENDENT
#pragma GCC unroll 1
        for (int point = at; point < at + lanes<Work>; ++point) {
          offsets[point] = (axis == 0 ? 0 : offsets[point]) + starts[axis][point] * strides[0] +
                           starts[next][point] * strides[1];
        }
      });
    }
  }

  const PointPass& pass_;

 private:
  /// Returns the highest start.
  template <int Taps>
  HWY_NOINLINE HWY_FLATTEN Index settle_axis(int axis, const Splits<Work>& splits,
                                             const Runs<Work>& runs) {
    const Tag<Work> tag;
    const Tag<Whole<Work>> int_tag;
    const hn::RebindToUnsigned<Tag<Work>> bits;
    const InteriorAxis along = axes[axis];
    Basis basis = pass_.basis;
    basis.picks = pass_.basis_along(axis).picks;
    const bool slope = axis == pass_.slopes.begin;
    const bool is_careful = is_careful_;
    auto highest = hn::Zero(int_tag);
    auto worst = highest;
    auto careful = hn::FirstN(int_tag, 0);
    bool settles = false;
    runs.for_each_vector(0, batch, [&](int at) HWY_ATTR {
      auto start = hn::Load(int_tag, splits.indices[axis] + at) + hn::Set(int_tag, along.to_start);
      auto extra = hn::Zero(tag);
      if (!hn::AllFalse(bits, hn::Gt(hn::BitCast(bits, start), hn::Set(bits, along.last_start)))) {
        Edge<Work, Taps> edge(along, basis, tails_[axis], slope, is_careful, start, row(axis) + at);
        const auto rest = hn::Load(tag, splits.fractions[axis] + at);
        edge.settle(rest, basis.picks ? hn::Load(tag, splits.rounded[axis] + at) : rest);
        start = edge.start;
        extra = hn::IfThenElse(hn::RebindMask(tag, edge.extrapolates), hn::Set(tag, 1),
                               edge.fill_weight);
        hn::Store(hn::Max(edge.ways, hn::Load(int_tag, ways + at)), int_tag, ways + at);
        worst = hn::Max(worst, edge.ways);
        careful = hn::Or(careful, edge.ways == hn::Set(int_tag, way::careful));
        settles = true;
      }
      hn::Store(start, int_tag, starts[axis] + at);
      if (is_careful) hn::Store(extra, tag, extras[axis] + at);
      highest = hn::Max(highest, start);
    });
    is_settled[axis] = settles;
    if (settles) {
      worst_way =
          std::max(worst_way, static_cast<int>(hn::GetLane(hn::MaxOfLanes(int_tag, worst))));
      has_careful = has_careful || !hn::AllFalse(int_tag, careful);
    }
    return hn::GetLane(hn::MaxOfLanes(int_tag, highest));
  }

  bool is_careful_;
  AlignedVector<Work> weights_;
  decltype(&weigh_batch<2, Work>) weigh_[max_point_rank] = {};
  const SplineTails* tails_[max_point_rank] = {};
  Index (Windows::*settle_)(int, const Splits<Work>&, const Runs<Work>&) = nullptr;
};
