// The windows of consecutive points, with an array for each tap, so that loops over them become
// vectors.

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
  /// Along the last axis.
  alignas(cache_line) int firsts[size + lanes<int>] = {};
  alignas(cache_line) float weights[rank][taps][size];
  alignas(cache_line) float slopes[HasSlopes ? rank : 1][taps][size];
  /// Set for the points that are left to the general loop, whose weights here are zero: those whose
  /// windows wrap, that have no value, or whose terms might not fit a low word.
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

  /// With no `first`, for a loop that skips no zeros.
  HWY_INLINE auto windows_of(int at) const {
    Windows<adjoint::Loop<float, rank, taps, true>> windows;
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

  HWY_INLINE void place_row(const Origin<rank>& item, int axis, Point<Loop> point, int at,
                            int run) {
    const CoordinateRow& row = pass.positions.rows[axis];
    const int shift = point.shift(pass, item, axis);
    const int step = pass.positions.kind == Positions::Kind::relative && axis + 1 == rank ? 1 : 0;
    const char* const first =
        pass.positions.has_rows() ? row.at(point.place()) + item.rows[axis] : nullptr;
    // The next batch is usually the next stretch of memory.
    if (first != nullptr && row.strides[2] == size_of(row.dtype))
      prefetch(first + size * row.strides[2], run * row.strides[2]);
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

  /// Two taps in the interior, or in `zeros` far outside. The other points get a first tap of -1.
  template <class Real>
  HWY_INLINE void place_inside(int axis, const Real* HWY_RESTRICT coordinates, int shift, int step,
                               int at, int run, bool zeros) {
    constexpr auto limit = static_cast<Real>(2 * quick_limit);
    const auto last = static_cast<unsigned>(pass.lines[axis].length - 1);
    const unsigned reach = zeros ? last + 1 : ~0U;
    for (int next = 0; next < run; ++next) {
      // NaN goes where it is neither.
      const Real coordinate = std::fabs(coordinates[next]) < limit ? coordinates[next] : limit;
      const Real whole = std::floor(coordinate);
      const auto up = static_cast<float>(coordinate - whole);
      const auto down = static_cast<float>((whole + 1) - coordinate);
      const int cell = static_cast<int>(whole) + shift + step * next;
      const float share = static_cast<unsigned>(cell) < last ? 1 : 0;
      const int outside =
          cell >= 2 * quick_limit || static_cast<unsigned>(cell + 1) <= reach ? -1 : 0;
      firsts[at + next] = static_cast<unsigned>(cell) < last ? cell : outside;
      weights[axis][0][at + next] = share * (up == 0 ? 1 : down);
      weights[axis][1][at + next] = share * up;
      if constexpr (HasSlopes) {
        slopes[axis][0][at + next] = -share;
        slopes[axis][1][at + next] = share;
      }
    }
  }

  template <class Real>
  HWY_INLINE void place_all(int axis, const Real* HWY_RESTRICT coordinates, int shift, int step,
                            int at, int run) {
    const LatticeAxis& along = pass.lattice.axes[axis];
    const auto stride = static_cast<int>(pass.lines[axis].stride);
    const auto place_one = [&](int next) {
      const int whole = shift + step * next;
      Own window;
      if (!place_quickly(pass, axis, coordinates[next], whole, window))
        window =
            place_slowly<float, taps>(pass, axis, coordinates[next] + static_cast<double>(whole));
      if (window.share != window.share || window.first + taps > pass.lines[axis].length ||
          (!HasSlopes && pass.has_large_weights && has_large_weight(window))) {
        window = {};
        is_left[at + next] = 1;
        leaves_any = true;
      }
      repeat<taps>(0, [&](int tap) {
        weights[axis][tap][at + next] = window.weights[tap];
        if constexpr (HasSlopes) slopes[axis][tap][at + next] = window.slopes[tap];
      });
      firsts[at + next] = static_cast<int>(window.first);
    };
    if (taps == 2 && !along.basis.picks) {
      place_inside(axis, coordinates, shift, step, at, run,
                   along.boundary == Boundary::fill || along.boundary == Boundary::pad);
    } else {
      std::fill_n(firsts + at, run, -1);
    }
    const Tag<int> tag;
    for (int next = 0; next < run; next += lanes<int>) {
      const auto are_left = hn::And(hn::Lt(hn::LoadU(tag, firsts + at + next), hn::Zero(tag)),
                                    hn::FirstN(tag, std::min(run - next, lanes<int>)));
      for_each_bit(bits_of<int>(are_left), [&](int lane) { place_one(next + lane); });
    }
    for (int next = at; next < at + run; ++next) offsets[next] += firsts[next] * stride;
  }
};
