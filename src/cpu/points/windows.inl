// The windows of a batch of points, an axis at a time, in loops that the compiler turns into
// vectors.

constexpr int batch = tuning::point_batch;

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
HWY_NOINLINE HWY_FLATTEN void weigh_batch(const PointPass& pass, bool slope, const Work* fractions,
                                          int count, Work* weights) {
  if constexpr (Taps >= 4 && std::is_same_v<Work, float>) {
    if (pass.basis.has_radius)
      return weigh_each<bases::FittedLanczos<Taps / 2>, false, Work>({}, fractions, count, weights);
  }
  const Parameters<Work> how = pass.lattice.values.parameters<Work>();
  visit_polynomials<Taps>(pass.basis.method, [&]<class Record>(Record /*record*/) HWY_ATTR {
    // Constants leave the loops with no choice in them.
    if (slope) return weigh_each<Record, true, Work>(how, fractions, count, weights);
    Taps == 2 && how.are_narrow
        ? weigh_each<Record, false, Work>({how.a, 0, true}, fractions, count, weights)
        : weigh_each<Record, false, Work>({how.a, 0, false}, fractions, count, weights);
  });
}

/// The positions along one axis of `count` points from `first` on.
HWY_NOINLINE inline void find_positions(const PointPass& pass, int axis, Place first, int count,
                                        double* HWY_RESTRICT positions) {
  const Positions& from = pass.positions;
  const LatticeAxis along = pass.lattice.axes[axis];
  const auto find_as = [&]<class Number>(Number /*number*/) HWY_ATTR {
    const char* const row = from.rows[axis].at(first);
    const Index stride = from.rows[axis].strides[2];
    const bool is_even = along.nodes == nullptr && along.scale != 0 && stride == sizeof(Number);
    const auto last = static_cast<double>(along.length - 1);
    int ends = is_even ? 0 : 1;
    for (int point = 0; point < (is_even ? count : 0); ++point) {
      const double offset = along.offset_of(load<Number>(row + point * sizeof(Number)), 0);
      const double position = positions[point] =
          along.snapped(kernels::fused(offset, along.scale, 0.0));
      ends |= static_cast<int>(position <= 0) | static_cast<int>(position >= last);
    }
    for (int point = 0; point < count && ends != 0; ++point) {
      if (!is_even || positions[point] <= 0 || positions[point] >= last)
        positions[point] = along.position_of(load<Number>(row + point * stride));
    }
  };
  const bool is_plain = from.kind == Positions::Kind::stored && !from.rows[axis].byte_swapped;
  if (is_plain && from.rows[axis].dtype == DType::float32) return find_as(float{});
  if (is_plain && from.rows[axis].dtype == DType::float64) return find_as(double{});
  for (int point = 0; point < count; ++point, ++first[2])
    positions[point] = from.at(axis, along, first);
}

/// Every array has a value for each point, and on to the end of the last vector.
template <class Work>
class Windows {
 public:
  explicit Windows(const PointPass& pass)
      : pass_(pass),
        is_plain_(pass.has_plain_floats() && pass.positions.rows[0].strides[2] == sizeof(float)),
        weights_((pass.rank * pass.basis.taps + 1) * batch) {
    for (int axis = 0; axis < pass.rank; ++axis) axes[axis] = {pass, axis};
    std::fill_n(weights_.begin(), batch, 1);
    const auto choose = [&]<int Taps>() {
      weigh_ = weigh_batch<Taps, Work>;
      settle_ = &Windows::settle_each<Taps>;
    };
    if (pass.basis.taps == 2) {
      choose.template operator()<2>();
    } else if constexpr (std::is_same_v<Work, float>) {
      with_radius(pass.basis.taps / 2,
                  [&](auto radius) { choose.template operator()<2 * radius>(); });
    } else {
      choose.template operator()<4>();
    }
  }

  /// Axis -1 has one tap, of weight 1.
  const Work* weights(int axis, int tap) const {
    return &weights_[(axis < 0 ? 0 : 1 + axis * pass_.basis.taps + tap) * batch];
  }

  void place(const Place& first, int count) {
    const auto padded = static_cast<int>(round_up(count, lanes<Work>));
    if (has_odd) std::fill_n(ways, batch, Way::interior);
    has_odd = wraps = has_turns = false;
    highest_offset = 0;
    for (int axis = 0; axis < pass_.rank; ++axis) {
      int* const own = starts[axis];
      split(axis, first, count, pass_.basis.picks, own, fractions[axis]);
      std::fill(own + count, own + padded, 0);
      std::fill(fractions[axis] + count, fractions[axis] + padded, 0);
      weigh_(pass_, axis == pass_.slopes.begin, fractions[axis], padded, row(axis, 0));
      const unsigned highest = highest_start(axis, padded);
      if (!axes[axis].holds(static_cast<int>(highest))) {
        has_odd = true;
        move_far_ones(axis, padded);
        if (!axes[axis].holds(static_cast<int>(highest_start(axis, padded))))
          (this->*settle_)(axis, first, count);
      }
      highest_offset += has_odd ? 0 : Index{highest} * std::max(axes[axis].stride, 0);
    }
    // Two axes at a time, since the stores set the pace.
    for (int axis = 0; axis < pass_.rank; axis += 2) {
      const int next = std::min(axis + 1, pass_.rank - 1);
      const Index strides[] = {axes[axis].stride, next == axis ? 0 : axes[next].stride};
      for (int point = 0; point < padded; ++point) {
        offsets[point] = (axis == 0 ? 0 : offsets[point]) + starts[axis][point] * strides[0] +
                         starts[next][point] * strides[1];
      }
    }
  }

  InteriorAxis axes[max_point_rank];
  /// Whether a way may be other than `interior`, and whether a window may cross a periodic end.
  bool has_odd = true;
  bool wraps = false;
  /// Whether a fraction may count from the other side, which has rounded it.
  bool has_turns = false;
  alignas(cache_line) int starts[max_point_rank][batch];
  /// Between the two middle taps. A half where a boundary has left that unclear.
  Work fractions[max_point_rank][batch];
  Index offsets[batch];
  /// No offset is higher, unless it `has_odd`.
  Index highest_offset = 0;
  Way ways[batch];
  /// For a slope: the samples for each unit of the coordinates.
  Work scales[batch];

 private:
  Work* row(int axis, int tap) { return const_cast<Work*>(weights(axis, tap)); }

  HWY_NOINLINE void split(int axis, const Place& first, int count, bool rounds,
                          int* HWY_RESTRICT firsts, Work* HWY_RESTRICT rests) {
    const Positions& from = pass_.positions;
    const auto split_each = [&, to_start = axes[axis].to_start](auto split_one) HWY_ATTR {
      for (int point = 0; point < count; ++point) {
        const Split<Work> at = split_one(point);
        firsts[point] = at.index + to_start;
        rests[point] = at.fraction;
      }
    };
    double positions[batch];
    if (is_plain_) {
      const char* const stored = from.rows[axis].at(first);
      prefetch(stored + tuning::coordinates_ahead, count * Index{sizeof(float)});
      split_each([=](int point) {
        // In float, the fraction of a position just below zero would be rounded.
        return points::split<Work, Work>(load<float>(stored + point * sizeof(float)), rounds);
      });
    } else if (from.kind == Positions::Kind::fixed_affine) {
      split_each([next = from.fixed_sum(axis, first), step = from.fixed[axis][2],
                  shift = from.extra_bits, rounds](int /*point*/) mutable {
        const auto at = FixedPoint{std::exchange(next, next + step) >> shift}.split(rounds);
        return Split<Work>{at.index, at.fraction};
      });
    } else {
      find_positions(pass_, axis, first, count, positions);
      split_each([&](int point) { return points::split<Work>(positions[point], rounds); });
    }
    if (axis != pass_.slopes.begin) return;
    const LatticeAxis& along = pass_.lattice.axes[axis];
    std::fill_n(scales, batch, static_cast<Work>(along.scale_at(0)));
    for (int point = 0; point < count && along.nodes != nullptr; ++point)
      scales[point] = static_cast<Work>(along.scale_at(positions[point]));
  }

  /// A negative one counts as huge.
  HWY_INLINE unsigned highest_start(int axis, int count) const {
    unsigned highest = 0;
    for (int point = 0; point < count; ++point)
      highest = std::max<unsigned>(highest, starts[axis][point]);
    return highest;
  }

  /// What `InteriorAxis::settle` makes of the windows that lie well outside, which can be most.
  HWY_NOINLINE void move_far_ones(int axis, int count) {
    const InteriorAxis along = axes[axis];
    const int taps = pass_.basis.taps;
    const bool is_fill = along.boundary == Boundary::fill;
    if (!is_fill && (!along.folds || axis == pass_.slopes.begin)) return;
    int* HWY_RESTRICT const own = starts[axis];
    Work* HWY_RESTRICT const rests = fractions[axis];
    // Positions that are not finite are held to the same limit as huge ones.
    const auto is_far = [=](int start) {
      const int index = start - along.to_start;
      const int is_out =
          is_fill ? int{index < -1} | int{index >= along.length} : int{along.is_clear(start)};
      return (is_out & int{std::abs(index) < points::farthest_index}) != 0;
    };
    if (along.cycle != 0) {
      const int reflects = along.boundary == Boundary::periodic ? 0 : 1;
      has_turns = has_turns || reflects != 0;
      int turns[batch];
      for (int point = 0; point < count; ++point) {
        const int start =
            std::abs(own[point]) < points::farthest_index / 2 ? along.nearer(own[point]) : -1;
        const int back = along.reflected(start);
        turns[point] =
            reflects & int{!along.holds(start)} & int{along.holds(back)} & int{start >= 0};
        own[point] = along.holds(start) ? start : (turns[point] != 0 ? back : own[point]);
        rests[point] = turns[point] != 0 ? 1 - rests[point] : rests[point];
      }
      for (int tap = 0; tap < reflects * taps / 2; ++tap) {
        Work* HWY_RESTRICT const early = row(axis, tap);
        Work* HWY_RESTRICT const late = row(axis, taps - 1 - tap);
        for (int point = 0; point < count; ++point) {
          const Work a = early[point];
          const Work b = late[point];
          early[point] = turns[point] != 0 ? b : a;
          late[point] = turns[point] != 0 ? a : b;
        }
      }
    } else if (along.boundary == Boundary::clamp) {
      for (int tap = 0; tap < taps; ++tap) {
        Work* HWY_RESTRICT const weight = row(axis, tap);
        const Work below = tap == 0 ? 1 : 0;
        const Work above = tap == taps - 1 ? 1 : 0;
        for (int point = 0; point < count; ++point) {
          const Work hot = own[point] < 0 ? below : above;
          weight[point] = is_far(own[point]) ? hot : weight[point];
        }
      }
      for (int point = 0; point < count; ++point) {
        const int start = own[point];
        const Work end = start < 0 ? 0 : 1;
        rests[point] = is_far(start) ? (taps == 2 ? end : Work(0.5)) : rests[point];
        own[point] = is_far(start) ? (start < 0 ? 0 : along.last_start) : start;
      }
    } else if (is_fill || !pass_.has_slopes()) {
      for (int point = 0; point < count; ++point) {
        const int start = own[point];
        ways[point] = std::max(ways[point], is_far(start) ? Way::fill : Way::interior);
        own[point] = is_far(start) ? 0 : start;
      }
    }
  }

  template <int Taps>
  HWY_NOINLINE void settle_each(int axis, const Place& first, int count) {
    const InteriorAxis along = axes[axis];
    const bool slope = axis == pass_.slopes.begin;
    int unused[batch];
    Work unrounded[batch];
    if (pass_.basis.picks) split(axis, first, count, false, unused, unrounded);
    for (int point = 0; point < count; ++point) {
      int& start = starts[axis][point];
      if (along.holds(start)) continue;
      Work own[Taps];
      for (int tap = 0; tap < Taps; ++tap) own[tap] = row(axis, tap)[point];
      const Work rest = pass_.basis.picks ? unrounded[point] : fractions[axis][point];
      Way way = along.settle<true>(rest, slope, start, own);
      if (Taps > 2 && way == Way::general && !pass_.has_slopes())
        way = fold(axis, {first[0], first[1], first[2] + point}, start, own);
      for (int tap = 0; tap < Taps; ++tap) row(axis, tap)[point] = own[tap];
      fractions[axis][point] = 0.5;
      ways[point] = std::max(ways[point], way);
      wraps = wraps || start > along.last_start;
    }
  }

  /// A wide window is worth the general rule for this one axis.
  template <int Taps>
  Way fold(int axis, const Place& place, int& start, Work (&own)[Taps]) const {
    const LatticeAxis& along = pass_.lattice.axes[axis];
    const auto window = points::window_at<Work, bases::Lanczos::taps>(
        pass_.lattice.values, along, along.boundary, pass_.basis,
        pass_.positions.at(axis, along, place), false);
    const bool drops_fill = axes[axis].pads_with_zero && std::isfinite(window.fill_weight);
    if (window.taps == 0 || window.extrapolates || (window.fill_weight != 0 && !drops_fill))
      return Way::general;
    start = static_cast<int>(window.first);
    std::copy_n(window.weights, Taps, own);
    return Way::interior;
  }

  const PointPass& pass_;
  bool is_plain_;
  AlignedVector<Work> weights_;
  decltype(&weigh_batch<2, Work>) weigh_ = nullptr;
  void (Windows::*settle_)(int, const Place&, int) = nullptr;
};
