// `Positions::at` for a batch of points. Loops that the compiler turns into vectors make the usual
// ones, and note those that they cannot vouch for.

constexpr int batch = tuning::point_batch;

/// The places of a batch's points, which may run on through several rows.
class Places {
 public:
  Place base{};
  /// From there, along z, y and x. They go on to the end of a vector.
  std::array<const int*, 3> steps{along_row().zeros, along_row().zeros, along_row().counts};

  HWY_INLINE void start(const Place& sizes, Index z, Index y, Index x, int count) {
    if (x + count > sizes[2]) return span_rows(sizes, place_of(sizes, {z, y, x}), count);
    base = {z, y, x};
    steps = {along_row().zeros, along_row().zeros, along_row().counts};
  }

  /// `PointMap::fixed_sum` for each point.
  HWY_INLINE auto fixed_sums(const PointMap& map, int axis) const {
    return [first = map.fixed_sum(axis, base), z = map.fixed[axis][0], y = map.fixed[axis][1],
            x = map.fixed[axis][2], own = steps](int point) {
      return first + own[0][point] * z + own[1][point] * y + own[2][point] * x;
    };
  }

  /// `PointMap::mapped_in_double` for each point.
  HWY_INLINE auto sums(const PointMap& map, int axis) const {
    std::array<double, 3> from{};
    for (int column = 0; column < 3; ++column)
      from[column] = static_cast<double>(map.corner[column] + base[column]);
    return [row = std::to_array(map.matrix[axis]), own = steps, from](int point) {
      double sum = row[3];
      for (int column = 0; column < 3; ++column)
        sum = kernels::fused(row[column], from[column] + own[column][point], sum);
      return sum;
    };
  }

 private:
  struct Row {
    alignas(cache_line) int zeros[batch] = {};
    int counts[batch] = {};
  };

  static const Row& along_row() {
    static constexpr Row row = [] {
      Row made;
      for (int point = 0; point < batch; ++point) made.counts[point] = point;
      return made;
    }();
    return row;
  }

  HWY_NOINLINE void span_rows(const Place& sizes, const Place& first, int count) {
    base = {first[0], first[1], 0};
    steps = {own_[0], own_[1], own_[2]};
    // Every small item of a batch has the same.
    if (std::exchange(spanned_, {first, count}) == std::pair(first, count)) return;
    const Tag<int> tag;
    Place place = first;
    for (int point = 0; point < count; place[2] = 0) {
      const auto run = static_cast<int>(std::min<Index>(sizes[2] - place[2], count - point));
      for (int at = 0; at < run; at += lanes<int>) {
        for (int axis = 0; axis < 3; ++axis) {
          const auto own = hn::Set(tag, static_cast<int>(place[axis] - base[axis]));
          hn::StoreU(axis < 2 ? own : own + hn::Set(tag, at) + hn::Iota(tag, 0), tag,
                     own_[axis] + point + at);
        }
      }
      point += run;
      if (++place[1] == sizes[1]) place = {place[0] + 1, 0, 0};
    }
    for (int* const own : own_) std::fill_n(own + count, lanes<int>, own[count - 1]);
  }

  alignas(cache_line) int own_[3][batch + cache_line / sizeof(int)];
  std::pair<Place, int> spanned_{};
};

/// `PointMap::mapped` for the points from `begin` on.
HWY_NOINLINE inline void map_positions(const PointMap& map, int axis, const Places& places,
                                       int begin, int end, double* HWY_RESTRICT positions,
                                       bool* HWY_RESTRICT is_behind) {
  if (map.kind == PointMap::Kind::fixed_affine) {
    const auto sum = places.fixed_sums(map, axis);
    for (int point = begin; point < end; ++point)
      positions[point] = static_cast<double>(FixedPoint{sum(point) >> map.extra_bits});
    return;
  }
  const auto sum = places.sums(map, axis);
  for (int point = begin; point < end; ++point) positions[point] = sum(point);
  if (map.kind == PointMap::Kind::projective) {
    const auto depth = places.sums(map, PointMap::divisor);
    for (int point = begin; point < end; ++point)
      positions[point] *= depth(point) > 0 ? 1 / depth(point) : not_a_number();
    for (int point = begin; point < end && axis == 0; ++point) is_behind[point] = depth(point) <= 0;
  }
  const double shift = map.shift[axis];
  const LatticeAxis rounding{.slack = map.rounding[axis]};
  for (int point = begin; point < end; ++point)
    positions[point] = rounding.snapped(positions[point]) - shift;
}

/// `LatticeAxis::search`, as far as a cell and the next one go. `count` is a whole number of
/// vectors. Where the value lies in neither, its position is NaN.
inline void search_nodes(const LatticeAxis& along, const double* values, int count,
                         double* HWY_RESTRICT positions, double* HWY_RESTRICT widths) {
  const Tag<double> tag;
  const LatticeAxis axis = along;
  const auto last_cell = static_cast<int>(axis.cells() - 1);
  alignas(cache_line) int cells[batch];
  alignas(cache_line) Index offsets[batch];
  for (int point = 0; point < count; ++point) cells[point] = axis.bucket_of(values[point]);
#pragma GCC unroll 8
  for (int point = 0; point < count; ++point) {
    GRIDLERP_BARRIER();  // The processor's own gathers are no faster.
    cells[point] = axis.buckets[cells[point]];
  }
  for (int point = 0; point < count; ++point) {
    cells[point] = std::min(cells[point], last_cell - 1);
    offsets[point] = cells[point] * Index{sizeof(double)};
  }
  const auto sign = hn::Set(tag, axis.scale > 0 ? 0.0 : -0.0);
  const auto zero = hn::Zero(tag);
  const auto one = hn::Set(tag, 1);
  const auto last = hn::Set(tag, last_cell);
  const hn::Rebind<std::int32_t, Tag<double>> ints;
  for (int at = 0; at < count; at += lanes<double>) {
    const Neighbours<double, 2> early(reinterpret_cast<const char*>(axis.nodes), offsets + at);
    const Neighbours<double, 2> late(reinterpret_cast<const char*>(axis.nodes + 1), offsets + at);
    const auto value = hn::Load(tag, values + at);
    const auto is_late = hn::Xor(value, sign) >= hn::Xor(early[1], sign);
    const auto cell =
        hn::PromoteTo(tag, hn::Load(ints, cells + at)) + hn::IfThenElseZero(is_late, one);
    const auto node = hn::IfThenElse(is_late, early[1], early[0]);
    const auto width = hn::IfThenElse(is_late, late[1], early[1]) - node;
    const auto position = cell + (value - node) / width;
    const auto is_in_cell =
        hn::And(hn::Or(hn::Xor(value, sign) >= hn::Xor(node, sign), cell == zero),
                hn::Or(position < cell + one, cell == last));
    hn::Store(hn::IfThenElse(is_in_cell, position, hn::NaN(tag)), tag, positions + at);
    hn::Store(width, tag, widths + at);
  }
}

/// More than a coordinate can lie from an end, and be taken for it.
HWY_INLINE double end_margin(const LatticeAxis& along) {
  const auto margin_of = [](double end, double residue, double rounding) {
    return 2 * (rounding + std::fabs(residue)) + 0x1p-23 * std::fabs(end) + 0x1p-148;
  };
  const auto [first, last] = along.extent;
  return std::max(margin_of(first, along.end_residues.first, along.end_roundings.first),
                  margin_of(last, along.end_residues.last, along.end_roundings.last)) +
         0x1p-40 * std::fabs(last - first);
}

/// `LatticeAxis::position_of`, and `scale_at` if there are nodes and `scales`.
template <class Number, class Work>
HWY_INLINE void locate(const LatticeAxis& axis, const double* values, int count,
                       double* HWY_RESTRICT positions, Work* HWY_RESTRICT scales) {
  const LatticeAxis along = axis;
  const auto padded = static_cast<int>(round_up(count, lanes<double>));
  if (along.nodes == nullptr) {
    scales = nullptr;
    for (int point = 0; point < padded; ++point)
      positions[point] =
          along.snapped(kernels::fused(along.offset_of(values[point], 0), along.scale, 0.0));
  } else if (along.buckets != nullptr && along.residues == nullptr && along.cells() > 1) {
    alignas(cache_line) double widths[batch];
    search_nodes(along, values, padded, positions, widths);
    for (int point = 0; point < padded && scales != nullptr; ++point)
      scales[point] = static_cast<Work>(1 / widths[point]);
  } else {
    std::fill_n(positions, padded, NAN);
  }
  // An end has rules of its own, and so may all that lies beyond.
  const Tag<double> tag;
  const bool repeats = along.period != 0 || (along.nodes != nullptr &&
                                             boundaries::period(along.boundary, along.length) != 0);
  const auto [first, last] = along.extent;
  const double margin = end_margin(along);
  const auto inner = hn::Set(tag, std::fabs(last - first) / 2 - margin);
  const auto outer = hn::Set(tag, repeats ? HUGE_VAL : std::fabs(last - first) / 2 + margin);
  const auto middle = hn::Set(tag, first / 2 + last / 2);
  for (int at = 0; at < count; at += lanes<double>) {
    const auto distance = hn::Abs(hn::Load(tag, values + at) - middle);
    const auto is_sure = hn::AndNot(hn::IsNaN(hn::Load(tag, positions + at)),
                                    hn::Or(hn::Lt(distance, inner), hn::Gt(distance, outer)));
    if (hn::AllTrue(tag, is_sure)) continue;
    for_each_bit(bits_of<double>(hn::Not(is_sure)), [&](int lane) {
      positions[at + lane] = axis.position_of(static_cast<Number>(values[at + lane]));
      if (scales != nullptr)
        scales[at + lane] = static_cast<Work>(axis.scale_at(positions[at + lane]));
    });
  }
}

/// The stored positions along one axis of `count` points from `first` on, and on uneven nodes any
/// `scales`. Both arrays are aligned, and have room for the rest of a vector.
template <class Work>
HWY_NOINLINE void read_positions(const PointPass& pass, int axis, Place first, int count,
                                 double* HWY_RESTRICT positions, Work* scales) {
  const CoordinateRow& from = pass.positions.rows[axis];
  const LatticeAxis& along = pass.lattice.axes[axis];
  const auto find_as = [&]<class Number>(Number /*number*/) HWY_ATTR {
    const char* const row = from.at(first);
    alignas(cache_line) double values[batch];
    double* const to = along.scale == 0 ? positions : values;
    const auto widen_each = [&](Index stride) HWY_ATTR {
      for (int point = 0; point < count; ++point) to[point] = load<Number>(row + point * stride);
    };
    const Index stride = from.strides[2];
    if (stride == sizeof(Number)) prefetch(row + tuning::coordinates_ahead, count * stride);
    stride == sizeof(Number) ? widen_each(sizeof(Number)) : widen_each(stride);
    std::fill(to + count, to + round_up(count, lanes<double>), to[0]);
    if (along.scale != 0) locate<Number>(along, values, count, positions, scales);
  };
  const bool is_plain = !from.byte_swapped;
  if (is_plain && from.dtype == DType::float32) return find_as(float{});
  if (is_plain && from.dtype == DType::float64) return find_as(double{});
  for (int point = 0; point < count; ++point, ++first[2]) {
    positions[point] = along.position_of(from.read(first, 0));
    if (scales != nullptr) scales[point] = static_cast<Work>(along.scale_at(positions[point]));
  }
}
