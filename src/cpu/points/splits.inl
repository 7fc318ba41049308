// The positions of a batch of points, each as a whole part and a fraction. Most loops are plain
// ones, which the compiler turns into vectors.

/// Some of a batch's points.
class PointSet {
 public:
  /// Those of the vectors from `begin` on whose lanes are set in `test(first)`.
  template <class Work, class Test>
  HWY_INLINE static PointSet where(Index begin, Index end, Test test) {
    PointSet set;
    for (auto at = static_cast<int>(begin / lanes<Work> * lanes<Work>); at < end;) {
      std::uint64_t word = 0;
      const int number = at / 64;
      for (const Index stop = std::min<Index>(end, 64 * number + 64); at < stop; at += lanes<Work>)
        word |= bits_of<Work>(test(at)) << at % 64;
      set.words_[number] = word;
    }
    return set;
  }

  void add(const PointSet& more) {
    for (std::size_t word = 0; word < words_.size(); ++word) words_[word] |= more.words_[word];
  }
  void add(int point) { words_[point / 64] |= std::uint64_t{1} << point % 64; }

  /// The lanes of the vector from `first` on.
  template <class T>
  HWY_INLINE hn::Mask<Tag<T>> mask(int first) const {
    return mask_of<T>(words_[first / 64] >> first % 64);
  }

  bool is_empty() const { return *this == PointSet(); }
  bool operator==(const PointSet& other) const {
    std::uint64_t differs = 0;
    for (std::size_t word = 0; word < words_.size(); ++word)
      differs |= words_[word] ^ other.words_[word];
    return differs == 0;
  }

  /// From the first to the last.
  Range span() const {
    Range all{batch, 0};
    for (Index word = 0; word < std::ssize(words_); ++word) {
      if (words_[word] == 0) continue;
      all = {std::min(all.begin, 64 * word + std::countr_zero(words_[word])),
             64 * word + 64 - std::countl_zero(words_[word])};
    }
    return all;
  }

  template <class Visit>
  HWY_INLINE void for_each(Visit visit) const {
    for (int word = 0; word < batch / 64; ++word)
      for_each_bit(words_[word], [&](int bit) HWY_ATTR { visit(64 * word + bit); });
  }

  /// Copies their values side by side, and returns how many those are.
  template <class T>
  HWY_NOINLINE int pack(const T* from, T* to) const {
    const Tag<T> tag;
    int count = 0;
    const Range all = span();
    for (auto at = static_cast<int>(all.begin) / lanes<T> * lanes<T>; at < all.end;
         at += lanes<T>) {
      hn::StoreU(hn::Compress(hn::Load(tag, from + at), mask<T>(at)), tag, to + count);
      count += static_cast<int>(hn::CountTrue(tag, mask<T>(at)));
    }
    return count;
  }

 private:
  std::array<std::uint64_t, batch / 64> words_{};
};

/// Runs of whole vectors of a batch's points, in order.
template <class Work>
class Runs {
 public:
  HWY_INLINE void add(int begin, int end) {
    if (begin >= end) return;
    if (count_ == 0 || ends_[count_ - 1] != begin) begins_[count_++] = begin;
    ends_[count_ - 1] = end;
  }
  void clear() { count_ = 0; }
  bool is_empty() const { return count_ == 0; }

  template <class Visit>
  HWY_INLINE void for_each(Visit visit) const {
    for (int run = 0; run < count_; ++run) visit(begins_[run], ends_[run]);
  }

  /// Those that start from `first` on and before `last`.
  template <class Visit>
  HWY_INLINE void for_each_vector(int first, int last, Visit visit) const {
    for_each([&](int begin, int end) HWY_ATTR {
      for (int at = std::max(begin, first); at < std::min(end, last); at += lanes<Work>) visit(at);
    });
  }

 private:
  int count_ = 0;
  int begins_[batch / lanes<Work>];
  int ends_[batch / lanes<Work>];
};

/// Every array goes on to the end of a vector, with copies of the last point.
template <class Work>
class Splits {
 public:
  explicit Splits(const PointPass& described) : pass(described) {
    const Positions& from = pass.positions;
    const auto is_float = [](const CoordinateRow& row) {
      return row.dtype == DType::float32 && !row.byte_swapped;
    };
    const bool is_modest =
        pass.rank <= 3 && std::ranges::max(pass.points) < points::farthest_index / 4;
    has_floats = (from.kind == Positions::Kind::stored ||
                  (from.kind == Positions::Kind::relative && is_modest)) &&
                 pass.has_indices() && !keeps_rests() &&
                 std::all_of(from.rows, from.rows + pass.rank, is_float);
  }

  /// Starts on a batch, whose points are split only once they are asked for.
  HWY_INLINE void start(Index z, Index y, Index x, int points) {
    first = {z, y, x};
    count = points;
    padded = static_cast<int>(round_up(count, lanes<Work>));
    has_all_ = false;
    spans_rows = x + points > pass.points[2];
    if (pass.positions.kind != Positions::Kind::stored) places.start(pass.points, z, y, x, points);
    for (int axis = 0; axis < pass.rank && has_floats; ++axis) gather_floats(axis);
  }

  /// From the start of one vector to the end of another.
  void find(int begin, int end) {
    if (has_all_) return;
    for (int axis = 0; axis < pass.rank; ++axis)
      rounds() ? split<true>(axis, begin, end) : split<false>(axis, begin, end);
    has_all_ = begin == 0 && end == padded;
  }
  void find_all() { find(0, padded); }
  /// Says that the points which it has not been asked for have been split by another.
  void have_all() { has_all_ = true; }

  void take(const Splits& all, const PointSet& some) {
    const auto pack = [&]<class T>(const T* from, T* to) HWY_ATTR {
      count = some.pack(from, to);
      padded = static_cast<int>(round_up(count, lanes<Work>));
      repeat_last(to);
    };
    for (int axis = 0; axis < pass.rank; ++axis) {
      pack(all.indices[axis], indices[axis]);
      pack(all.fractions[axis], fractions[axis]);
      if (pass.basis_along(axis).picks) pack(all.rounded[axis], rounded[axis]);
      if (keeps_rests()) pack(all.rests[axis], rests[axis]);
    }
  }

  /// If it `has_floats`: the coordinates, side by side.
  const float* floats(int axis) const { return floats_[axis]; }
  bool rounds() const { return rounds_; }
  bool keeps_rests() const { return pass.basis.has_radius && pass.sums_in_double; }

  const PointPass& pass;
  bool has_floats = false;
  bool spans_rows = false;
  Places places;
  Place first{};
  int count = 0;
  int padded = 0;
  alignas(cache_line) Whole<Work> indices[max_point_rank][batch];
  Work fractions[max_point_rank][batch];
  /// The exact fraction rounded to 0 or 1, where the nearest sample matters.
  Work rounded[max_point_rank][batch];
  /// The exact fraction, where Lanczos's weights are worked out from it.
  double rests[max_point_rank][batch];
  /// For slopes on uneven nodes: the samples for each unit of the coordinates.
  Work scales[max_point_rank][batch];
  /// For a projective map.
  bool is_behind[batch];

 private:
  static constexpr int rows_together = quad_bytes / sizeof(float);

  template <class T>
  HWY_INLINE void repeat_last(T* row) const {
    const Tag<T> tag;
    const auto last = hn::Set(tag, row[count - 1]);
    for (int at = count / lanes<T> * lanes<T>; at < padded; at += lanes<T>) {
      const auto is_given = hn::FirstN(tag, std::max(count - at, 0));
      hn::Store(hn::IfThenElse(is_given, hn::Load(tag, row + at), last), tag, row + at);
    }
  }

  HWY_INLINE void gather_floats(int axis) {
    const CoordinateRow& row = pass.positions.rows[axis];
    const char* const stored = row.at(first);
    floats_[axis] = reinterpret_cast<const float*>(stored);
    if (row.strides[2] != sizeof(float) || count != padded)
      floats_[axis] = pack_floats(axis, stored, row.strides);
  }

  HWY_NOINLINE const float* pack_floats(int axis, const char* stored, const Place& strides) {
    const Index stride = strides[2];
    const Index row = first[1] % rows_together;
    if (dense_.empty()) dense_.resize(pass.rank * rows_together * Index{batch});
    float* const dense = &dense_[axis * rows_together * batch];
    // Coordinates that run on from row to row are transposed, a few rows at a time.
    if (strides[1] == sizeof(float) && stride != sizeof(float) &&
        first[1] - row + rows_together <= pass.points[1]) {
      const char* const top = stored - row * sizeof(float);
      if (std::exchange(transposed_[axis], {top, count}) == std::pair(top, count))
        return dense + row * batch;
      for (int at = 0; at < padded; at += lanes<float>) {
        Index offsets[lanes<float>];
        for (int lane = 0; lane < lanes<float>; ++lane)
          offsets[lane] = std::min(at + lane, count - 1) * stride;
        for (Index lane = first[1] / rows_together % 4; lane < lanes<float>; lane += 4)
          GRIDLERP_PREFETCH(top + offsets[lane] + 2 * cache_line, 0, 2);
        const Neighbours<float, rows_together> near(top, offsets);
        for (int own = 0; own < rows_together; ++own)
          hn::Store(near[own], Tag<float>(), dense + own * batch + at);
      }
      return dense + row * batch;
    }
    transposed_[axis] = {};
    const auto copy = [&, points = count](Index pitch) HWY_ATTR {
      for (int point = 0; point < points; ++point)
        dense[point] = load<float>(stored + point * pitch);
    };
    stride == sizeof(float) ? copy(sizeof(float)) : copy(stride);
    repeat_last(dense);
    return dense;
  }

  template <bool Rounds>
  HWY_NOINLINE void split(int axis, int begin, int end) {
    const Positions& from = pass.positions;
    const auto split_each = [&](auto split_one) HWY_ATTR {
      GRIDLERP_INDEPENDENT
      for (int point = begin; point < end; ++point) {
        const auto split_as = split_one(point);
        indices[axis][point] = split_as(false).index;
        fractions[axis][point] = split_as(false).fraction;
        if constexpr (Rounds) rounded[axis][point] = split_as(true).fraction;
      }
    };
    if (has_floats && from.kind == Positions::Kind::stored) {
      const auto* const stored = reinterpret_cast<const char*>(floats_[axis]);
      if (end - begin == batch) prefetch(stored + tuning::coordinates_ahead, batch * sizeof(float));
      return split_each([stored](int point) {
        // In float, the fraction of a position just below zero would be rounded.
        return [position = load<float>(stored + point * sizeof(float))](bool rounds) {
          return points::split<Work, Work>(position, rounds);
        };
      });
    }
    if (from.kind == Positions::Kind::fixed_affine && !keeps_rests()) {
      return split_each([sum = places.fixed_sums(from, axis), shift = from.extra_bits](int point) {
        return [position = FixedPoint{sum(point) >> shift}](bool rounds) {
          return position.split(rounds);
        };
      });
    }
    alignas(cache_line) double positions[batch];
    if (from.has_rows()) {
      const int given = std::min(end, count);
      read_positions(pass, axis, {first[0], first[1], first[2] + begin}, given - begin,
                     positions + begin, pass.has_slopes() ? scales[axis] + begin : nullptr);
      const auto sum = places.fixed_sums(from, axis);
      for (int point = begin; point < given && from.kind == Positions::Kind::relative; ++point)
        positions[point] += static_cast<double>(sum(point));
      if (end > count) repeat_last(positions);
    } else {
      map_positions(from, axis, places, begin, end, positions, is_behind);
    }
    split_each([&](int point) {
      return [position = positions[point]](bool rounds) {
        return points::split<Work>(position, rounds);
      };
    });
    for (int point = begin; point < end && keeps_rests(); ++point)
      rests[axis][point] = positions[point] - std::floor(positions[point]);
  }

  AlignedVector<float> dense_;
  std::pair<const char*, int> transposed_[max_point_rank];
  const float* floats_[max_point_rank] = {};
  bool has_all_ = false;
  bool rounds_ = pass.nodata.is_given ||
                 std::any_of(pass.lattice.axes, pass.lattice.axes + pass.rank,
                             [](const LatticeAxis& along) { return along.basis.picks; });
};
