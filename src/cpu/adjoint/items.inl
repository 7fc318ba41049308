// Walks over an item's points and values.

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

/// Asks memory for the values of a run of points that `load_values` will be given soon.
HWY_INLINE void prefetch_values(const AdjointPass& pass, const char* values, Range range) {
  using Any = Loop<float>;
  const Index stride = pass.value_strides[2];
  if (stride <= 0 || stride >= cache_line) return;
  for_each_row<Any>(pass, range, [&](const Point<Any>& point, Index /*at*/, Index count) {
    prefetch(values + point.offset(pass.value_strides), count * stride);
  });
}
