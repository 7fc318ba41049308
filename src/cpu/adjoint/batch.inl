// The windows of consecutive points, with an array for each tap, so that loops over them become
// vectors.

/// An item, with its map if it has one of its own.
template <class Loop>
struct Item : Origin<Loop::rank> {
  Item(const AdjointPass& pass, Index number) : Origin<Loop::rank>(pass.item<Loop::rank>(number)) {
    if (pass.positions.kind == Positions::Kind::listed)
      this->map = &own.emplace(pass.map_of(number));
  }
  Item(const Item&) = delete;
  Item& operator=(const Item&) = delete;

  std::optional<PointMap> own;
};

/// Calls `use(point, at, count)` for each run along x of the points `range`, in C order. `at`
/// counts from the first.
template <class Loop, class Use>
HWY_INLINE void for_each_row(const AdjointPass& pass, Range range, Use use) {
  using Offset = typename Loop::Offset;
  const Index rows = range.begin / pass.points[2];
  Place place{rows / pass.points[1], rows % pass.points[1], range.begin % pass.points[2]};
  for (Index at = 0; at < range.size(); place[2] = 0) {
    const Index count = std::min(range.size() - at, pass.points[2] - place[2]);
    use(Point<Loop>{{Offset(place[0]), Offset(place[1]), Offset(place[2])}}, at, count);
    at += count;
    if (++place[1] == pass.points[1]) place = {place[0] + 1, 0, 0};
  }
}

/// Calls `use(point, at)` for each.
template <class Loop, class Use>
HWY_INLINE void for_each_point(const AdjointPass& pass, Range range, Use use) {
  for_each_row<Loop>(pass, range, [&](Point<Loop> point, Index at, Index count) {
    for (const Index end = at + count; at < end; ++at, ++point.at[2]) use(point, at);
  });
}

template <class Work>
HWY_NOINLINE void widen_row(DType dtype, const char* from, Index stride, Index count,
                            Work* HWY_RESTRICT to) {
  if (dtype == dtype_of<Work>() && stride == sizeof(Work))
    return static_cast<void>(std::memcpy(to, from, count * sizeof(Work)));
  visit_served_by<Work>(dtype, [&]<class In>(In /*in*/) {
    for (Index at = 0; at < count; ++at) to[at] = widen<Work>(load<In>(from + at * stride));
  });
}

/// Widens one channel's values at the points `range`.
template <class Work>
void load_values(const AdjointPass& pass, const char* values, Range range, Work* to) {
  using Any = Loop<Work>;
  for_each_row<Any>(pass, range, [&](const Point<Any>& point, Index at, Index count) {
    widen_row(pass.value_type, values + point.offset(pass.value_strides), pass.value_strides[2],
              count, to + at);
  });
}

template <class Loop, bool HasSlopes>
struct Batch {
  static constexpr int size = tuned::batch;
  static constexpr int rank = Loop::rank;
  static constexpr int taps = Loop::taps;

  const AdjointPass& pass;
  /// From a window's first tap to each.
  int tap_offsets[Loop::terms];
  Range range{};
  int count = 0;
  alignas(cache_line) int offsets[size];
  alignas(cache_line) float weights[rank][taps][size];
  alignas(cache_line) float slopes[HasSlopes ? rank : 1][taps][size];
  /// Set for the points that are left to the general loop, whose weights here are zero: those whose
  /// windows wrap, or that have no value.
  alignas(cache_line) int is_left[size];
  bool leaves_any = false;

  explicit Batch(const AdjointPass& of) : pass(of) {
    for (int term = 0; term < Loop::terms; ++term) {
      tap_offsets[term] = 0;
      for (int axis = rank - 1, rest = term; axis >= 0; --axis, rest /= taps)
        tap_offsets[term] += rest % taps * static_cast<int>(pass.lines[axis].stride);
    }
  }

  [[gnu::flatten]] void place(const Origin<rank>& item, Range points) {
    range = points;
    count = static_cast<int>(points.size());
    std::fill_n(offsets, count, 0);
    std::fill_n(is_left, count, 0);
    leaves_any = false;
    for (int axis = 0; axis < rank; ++axis) {
      for_each_row<Loop>(pass, range, [&](const Point<Loop>& point, Index at, Index run) {
        place_row(item, axis, point, static_cast<int>(at), static_cast<int>(run));
      });
    }
  }

  /// With no `first`.
  HWY_INLINE Windows<Loop> windows_of(int at) const {
    Windows<Loop> windows;
    repeat<rank>(0, [&](int axis) {
      repeat<taps>(0, [&](int tap) {
        windows.axes[axis].weights[tap] = weights[axis][tap][at];
        if constexpr (HasSlopes) windows.axes[axis].slopes[tap] = slopes[axis][tap][at];
      });
    });
    return windows;
  }

 private:
  using Own = AxisWindow<float, taps>;

  HWY_INLINE void keep(int axis, int at, const Own& window) {
    repeat<taps>(0, [&](int tap) {
      weights[axis][tap][at] = window.weights[tap];
      if constexpr (HasSlopes) slopes[axis][tap][at] = window.slopes[tap];
    });
  }

  HWY_INLINE void place_row(const Origin<rank>& item, int axis, Point<Loop> point, int at,
                            int run) {
    const CoordinateRow& row = pass.positions.rows[axis];
    const int shift = point.shift(pass, item, axis);
    const int step = pass.positions.kind == Positions::Kind::relative && axis + 1 == rank ? 1 : 0;
    const char* const first = row.at(point.place()) + item.rows[axis];
    if (taps == 2 && pass.has_plain_floats) {
      alignas(cache_line) float coordinates[size];
      widen_row(DType::float32, first, row.strides[2], run, coordinates);
      return place_all(axis, coordinates, shift, step, at, run);
    }
    alignas(cache_line) double coordinates[size];
    if (pass.positions.has_rows() && !row.byte_swapped) {
      widen_row(row.dtype, first, row.strides[2], run, coordinates);
    } else {
      // Behind a homography the position is NaN, and the general loop tells the two apart.
      for (int next = 0; next < run; ++next, ++point.at[2])
        coordinates[next] = coordinate_of<Loop>(pass, item, axis, point.place());
    }
    place_all(axis, coordinates, shift, step, at, run);
  }

  template <class Real>
  HWY_INLINE void place_all(int axis, const Real* HWY_RESTRICT coordinates, int shift, int step,
                            int at, int run) {
    const LatticeAxis& along = pass.lattice.axes[axis];
    const auto stride = static_cast<int>(pass.lines[axis].stride);
    const auto last_first = static_cast<int>(pass.lines[axis].length) - taps;
    const Boundary boundary = along.boundary;
    const bool picks = along.basis.picks;
    alignas(cache_line) int firsts[size];
    unsigned highest = 0;
    for (int next = 0; next < run; ++next) {
      Own window;
      const int whole = shift + step * next;
      bool is_placed = false;
      if constexpr (taps == 2) {
        is_placed = place_pair(coordinates[next], whole, last_first + 1, boundary, picks, window);
      } else {
        is_placed = place_polynomial(pass, axis, coordinates[next], whole, window);
      }
      keep(axis, at + next, window);
      firsts[next] = is_placed ? static_cast<int>(window.first) : -1;
      highest = std::max(highest, static_cast<unsigned>(firsts[next]));
    }
    for (int next = 0; next < run && std::cmp_greater(highest, last_first); ++next) {
      if (firsts[next] >= 0 && firsts[next] <= last_first) continue;
      const double position = coordinates[next] + static_cast<double>(shift + step * next);
      Own window =
          firsts[next] < 0 ? place_slowly<float, taps>(pass, axis, position) : Own{firsts[next]};
      if (window.share != window.share || window.first > last_first) {
        window = {};
        is_left[at + next] = 1;
        leaves_any = true;
      }
      keep(axis, at + next, window);
      firsts[next] = static_cast<int>(window.first);
    }
    for (int next = 0; next < run; ++next) offsets[at + next] += firsts[next] * stride;
  }
};
