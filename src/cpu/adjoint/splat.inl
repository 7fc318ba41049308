// Splats in a lean loop: a plane at a time, or with a lane for each of a slab's planes.

template <class Loop>
class SplatBatch : Batch<Loop, false> {
  using Base = Batch<Loop, false>;
  using Base::count;
  using Base::offsets;
  using Base::pass;
  using Base::range;
  using Base::size;
  using Base::tap_offsets;
  using Plane = Slab<float>::Plane;
  static constexpr int terms = Loop::terms;
  static constexpr auto nowhere = [](int /*axis*/, int /*tap*/) { return 0; };

 public:
  using Base::Base;

  [[gnu::flatten]] void add(const Slab<float>& slab, Index number, const Origin<Loop::rank>& item,
                            Range points) {
    Base::place(item, points);

    for (int at = 0; Base::leaves_any && at < count; ++at) {
      if (Base::is_left[at] != 0) slab.add_any(number, only(at), slab.planes);
    }
    if (!sort(slab.planes[0].cells.held)) return;
    if (slab.width > 1) {
      return slab.width == few_lanes ? add_lanes<few_lanes>(slab, number, item)
                                     : add_lanes<many_lanes>(slab, number, item);
    }
    for (const Plane& plane : slab.planes) {
      load_values(pass, pass.values + item.values + plane.values, range, values_);
      scale<1>({plane.scale}, slab, number, {&plane, 1});
      make_terms();
      add_terms(plane.cells);
    }
  }

 private:
  /// Calls `add_point(at, is_held)` for each point that reaches `held`. `is_held` takes a cell that
  /// counts from the first of those.
  template <class AddPoint>
  HWY_INLINE void for_each_held(Range held, AddPoint add_point) const {
    for (int next = 0, end = is_whole_ ? count : inside_count_; next < end; ++next)
      add_point(is_whole_ ? next : inside_[next], [](Index /*cell*/) { return true; });
    for (const int at : std::span(astride_, astride_count_))
      add_point(at, [&](Index cell) { return cell >= 0 && cell < held.size(); });
  }

  template <int Width>
  HWY_INLINE void load_lanes(std::span<const Plane> planes, const Origin<Loop::rank>& item) {
    const char* const values = pass.values + item.values;
    const Index stride = pass.channel_step().values;
    if (std::ssize(planes) == Width && std::abs(stride) < std::abs(pass.value_strides[2])) {
      const bool is_plain = pass.value_type == DType::float32 && stride == sizeof(float);
      return for_each_point<Loop>(pass, range, [&](const Point<Loop>& point, Index at) {
        const char* const first = values + planes[0].values + point.offset(pass.value_strides);
        is_plain
            ? static_cast<void>(std::memcpy(values_ + at * Width, first, Width * sizeof(float)))
            : widen_row(pass.value_type, first, stride, Width, values_ + at * Width);
      });
    }
    alignas(cache_line) float rows[Width][size];
    const Range next{range.end, std::min(range.end + size, pass.count())};
    for (int lane = 0; lane < Width; ++lane) {
      std::fill(rows[lane] + (lane < std::ssize(planes) ? count : 0), rows[lane] + size, 0.0F);
      if (lane >= std::ssize(planes)) continue;
      load_values(pass, values + planes[lane].values, range, rows[lane]);
      prefetch_values(pass, values + planes[lane].values, next);
    }
    transpose<Width, true>(rows, values_, count);
  }

  template <int Width>
  HWY_INLINE void add_lanes(const Slab<float>& slab, Index number, const Origin<Loop::rank>& item) {
    load_lanes<Width>(slab.planes, item);
    std::array<Scale<float>, Width> scales{};
    std::ranges::transform(slab.planes, scales.begin(), &Plane::scale);
    scale<Width>(scales, slab, number, slab.planes);
    const Cells<float>& cells = slab.planes[0].cells;
    const hn::CappedTag<Low, Width> tag;
    constexpr int step = hn::MaxLanes(tag);
    for_each_held(cells.held, [&](int at, auto is_held) {
      alignas(cache_line) Low own[terms][Width];
      const auto windows = Base::windows_of(at);
      for (int lane = 0; lane < Width; ++lane) {
        const auto keep = [&](int term, int /*cell*/, float value) {
          own[term][lane] = whole_of(value);
        };
        spread<false>(pass, windows, values_[at * Width + lane], nowhere, keep);
      }
      GRIDLERP_PREFETCH(cells.low +
                        (offsets[std::min(at + 8, count - 1)] - cells.held.begin) * Width);
      for (int term = 0; term < terms; ++term) {
        const Index cell = offsets[at] + tap_offsets[term] - cells.held.begin;
        if (!is_held(cell)) continue;
        Low* const words = cells.low + cell * Width;
        auto signs = hn::Zero(tag);
        repeat<Width / step>(0, [&](int part) {
          const auto old = hn::LoadU(tag, words + part * step);
          const auto whole = hn::Load(tag, own[term] + part * step);
          const auto sum = hn::Add(old, whole);
          hn::StoreU(sum, tag, words + part * step);
          signs = hn::Or(signs, hn::And(hn::Xor(old, sum), hn::Xor(whole, sum)));
        });
        if (hn::AllFalse(tag, hn::Lt(signs, hn::Zero(tag)))) [[likely]]
          continue;
        for (int lane = 0; lane < std::ssize(slab.planes); ++lane)
          slab.planes[lane].cells.carry(cell, wrapping_sum(words[lane], -own[term][lane]),
                                        own[term][lane]);
      }
    });
  }

  /// Lists the points whose windows lie wholly and partly among `held`. Returns whether any do.
  HWY_INLINE bool sort(Range held) {
    const int reach = tap_offsets[terms - 1];
    const auto begin = static_cast<int>(held.begin);
    const auto end = static_cast<int>(held.end);
    int lowest = offsets[0];
    int highest = offsets[0];
    for (int at = 0; at < count; ++at) {
      lowest = std::min(lowest, offsets[at]);
      highest = std::max(highest, offsets[at]);
    }
    is_whole_ = lowest >= begin && highest + reach < end;
    inside_count_ = astride_count_ = 0;
    if (is_whole_ || lowest >= end || highest + reach < begin) return is_whole_;
    for (int at = 0; at < count; ++at) {
      const bool is_inside = (offsets[at] >= begin) & (offsets[at] + reach < end);
      inside_[inside_count_] = astride_[astride_count_] = at;
      inside_count_ += is_inside ? 1 : 0;
      astride_count_ += (!is_inside & (offsets[at] < end) & (offsets[at] + reach >= begin)) ? 1 : 0;
    }
    return true;
  }

  Range only(int at) const { return {range.begin + at, range.begin + at + 1}; }

  /// Values that are not finite go to the general loop, and are then zeros here.
  template <int Width>
  HWY_INLINE void scale(std::array<Scale<float>, Width> by, const Slab<float>& slab, Index number,
                        std::span<const Plane> planes) {
    const int end = count * Width;
    for (int at = 0; at < end; at += Width) {
      for (int lane = 0; lane < Width; ++lane) values_[at + lane] = by[lane](values_[at + lane]);
    }
    int others = 0;
    for (int at = 0; at < end; ++at) others |= sums::is_finite(values_[at]) ? 0 : 1;
    for (int at = 0; others != 0 && at < end; ++at) {
      if (sums::is_finite(values_[at])) continue;
      if (Base::is_left[at / Width] == 0)
        slab.add_any(number, only(at / Width), planes.subspan(at % Width, 1));
      values_[at] = 0;
    }
  }

  HWY_INLINE void make_terms() {
    for (int at = 0; at < count; ++at) {
      const auto keep = [&](int number, int /*cell*/, float term) {
        terms_[number][at] = whole_of(term);
      };
      spread<false>(pass, Base::windows_of(at), values_[at], nowhere, keep);
    }
  }

  HWY_INLINE void add_terms(const Cells<float>& cells) const {
    Low* const low = cells.low;
    std::array<Index, terms / Loop::taps> rows;
    for (int row = 0; row < std::ssize(rows); ++row)
      rows[row] = tap_offsets[row * Loop::taps] - cells.held.begin;
    for_each_held(cells.held, [&](int at, auto is_held) {
      const Index offset = offsets[at];
      repeat<terms / Loop::taps>(0, [&](int row) {
        repeat<Loop::taps>(0, [&](int tap) {
          const Index cell = offset + rows[row] + tap;
          const Low term = terms_[row * Loop::taps + tap][at];
          if (is_held(cell) && GRIDLERP_ADD_OVERFLOWS(low[cell], term, low + cell)) [[unlikely]]
            cells.add_high(cell, term < 0 ? -1 : 1);
        });
      });
    });
  }

  alignas(cache_line) float values_[size * many_lanes];
  /// The gap keeps the rows in different sets of the cache.
  alignas(cache_line) Low terms_[terms][size + cache_line / sizeof(Low)];
  bool is_whole_ = false;
  int inside_[size];
  int astride_[size];
  int inside_count_ = 0;
  int astride_count_ = 0;
};
