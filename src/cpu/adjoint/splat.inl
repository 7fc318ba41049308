// Splats. A thread has a slab of the cells of a few planes to itself, and takes from all their
// points the terms that fall there.

/// The largest exponent that the points `range` of one channel of an item need.
template <class Work>
[[gnu::flatten]] int survey(const AdjointPass& pass, Index number, Index channel, Range range) {
  using Any = Loop<Work>;
  const char* const first =
      pass.values + pass.item<1>(number).values + channel * pass.channel_step().values;
  alignas(cache_line) Work values[tuned::batch];
  int most = 0;
  for (Index begin = range.begin; begin < range.end; begin += tuned::batch) {
    const Range own{begin, std::min(begin + tuned::batch, range.end)};
    load_values(pass, first, own, values);
    if (!pass.has_large_weights) {
      for (Index at = 0; at < own.size(); ++at) most = std::max(most, exponent_of(values[at]));
      continue;
    }
    const Item<Any> item(pass, number);
    for_each_point<Any>(pass, own, [&](const Point<Any>& point, Index at) {
      const int gain = AnyWindows<Work>(pass, item, point).gain();
      most = std::max(most, exponent_for(pass, values[at], gain));
    });
  }
  return most;
}

/// For each plane.
template <class Work>
std::vector<std::atomic<int>> survey_all(const AdjointPass& pass) {
  std::vector<std::atomic<int>> exponents(pass.planes);
  // Interleaved channels take turns while their values are in the cache.
  const Index stretch = std::abs(pass.channel_step().values) < cache_line ? 1 << 9 : 1 << 14;
  const Index stretches = divide_up(pass.count(), stretch);
  const Index cost = std::min(pass.count(), stretch) * (pass.has_large_weights ? 64 : 1);
  parallel_for(pass.items * stretches * pass.channels, cost, [&](Index job, Index end) {
    for (; job < end; ++job) {
      const Index channel = job % pass.channels;
      const Index item = job / pass.channels / stretches;
      const Index first = job / pass.channels % stretches * stretch;
      const int own =
          survey<Work>(pass, item, channel, {first, std::min(first + stretch, pass.count())});
      auto& most = exponents[pass.item<1>(item).result + channel * pass.channel_step().result];
      for (int seen = most; seen < own && !most.compare_exchange_weak(seen, own);) {
      }
    }
  });
  return exponents;
}

/// A thread's sums, which are all zero between one slab and the next.
template <class Work>
class Slab {
 public:
  /// One plane's.
  struct Plane {
    Index number;
    /// Its values, from an item's.
    Index values;
    Scale<Work> scale;
    Cells<Work> cells;
  };

  /// With room for so many words.
  Slab(const AdjointPass& pass, Index words)
      : pass_(pass),
        low_(scratch(DType::int64, {words}, {}, nullptr)),
        // Its pages take no memory until a carry reaches them.
        high_(static_cast<High<Work>*>(std::calloc(words, sizeof(High<Work>))), std::free) {
    if (high_ == nullptr) throw std::bad_alloc();
    std::memset(low_.data, 0, words * sizeof(Low));
  }

  /// The `channels` of the items from `first_item` on.
  void open(Index first_item, Range channels, Range held, const std::atomic<int>* exponents) {
    const Step& step = pass_.channel_step();
    planes.clear();
    for (Index channel = channels.begin; channel < channels.end; ++channel) {
      const Index number = pass_.item<1>(first_item).result + channel * step.result;
      const Index word = std::ssize(planes) * held.size();
      planes.push_back(
          {number,
           channel * step.values,
           {exponents[number], pass_.bits},
           {static_cast<Low*>(low_.data) + word, high_.get() + word, 1, &uses_high_, held}});
    }
  }

  [[gnu::flatten]] void close() {
    const Index size = size_of(pass_.result_type);
    const Index stride = pass_.interleaved * size;
    const Range held = planes[0].cells.held;
    for (Index word = 0; word < held.size(); word += tuned::batch) {
      const Index count = std::min<Index>(tuned::batch, held.size() - word);
      for (const Plane& plane : planes) {
        alignas(cache_line) Work sums[tuned::batch];
        take(plane, word, count, sums);
        char* const to =
            pass_.result + pass_.start_of(plane.number) * size + (held.begin + word) * stride;
        if (pass_.result_type == dtype_of<Work>() && stride == size) {
          std::memcpy(to, sums, count * sizeof(Work));
        } else {
          for (Index at = 0; at < count; ++at)
            store_real(pass_.result_type, sums[at], to + at * stride);
        }
      }
    }
    uses_high_ = false;
  }

  /// Adds any points, in the general loop.
  [[gnu::flatten]] HWY_NOINLINE void add_any(Index number, Range points,
                                             std::span<const Plane> own) const {
    using Any = Loop<Work>;
    const Item<Any> item(pass_, number);
    for_each_point<Any>(pass_, points, [&](const Point<Any>& point, Index /*at*/) {
      const AnyWindows<Work> windows(pass_, item, point);
      const char* const values = pass_.values + item.values + point.offset(pass_.value_strides);
      for (const Plane& plane : own) {
        const Work value = load_widened<Work>(pass_.value_type, values + plane.values, false);
        windows.splat(plane.scale(value), plane.cells);
      }
    });
  }

  std::vector<Plane> planes;

 private:
  HWY_INLINE void take(const Plane& plane, Index word, Index count, Work* HWY_RESTRICT sums) const {
    Low* const low = plane.cells.low + word;
    High<Work>* const high = plane.cells.high + word;
    const Scale<Work> scale = plane.scale;
    for (Index at = 0; at < count; ++at) sums[at] = scale.value_of(low[at], 0);
    for (Index at = 0; uses_high_ && at < count; ++at) {
      if (high[at] != 0) sums[at] = scale.value_of(low[at], std::exchange(high[at], 0));
    }
    std::fill_n(low, count, 0);
  }

  const AdjointPass& pass_;
  View low_;
  std::unique_ptr<High<Work>[], void (*)(void*)> high_;
  bool uses_high_ = false;
};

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

 public:
  using Base::Base;

  [[gnu::flatten]] void add(const Slab<float>& slab, Index number, const Origin<Loop::rank>& item,
                            Range points) {
    Base::place(item, points);
    const auto add_any = [&](int at, std::span<const Plane> planes) {
      slab.add_any(number, {range.begin + at, range.begin + at + 1}, planes);
    };
    for (int at = 0; Base::leaves_any && at < count; ++at) {
      if (Base::is_left[at] != 0) add_any(at, slab.planes);
    }
    if (!sort(slab.planes[0].cells.held)) return;
    for (const Plane& plane : slab.planes) {
      load_values(pass, pass.values + item.values + plane.values, range, values_);
      for (int at = 0, has_others = scale(plane.scale); has_others != 0 && at < count; ++at) {
        if (sums::is_finite(values_[at])) continue;
        if (Base::is_left[at] == 0) add_any(at, {&plane, 1});
        values_[at] = 0;
      }
      make_terms();
      add_terms(plane.cells);
    }
  }

 private:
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

  /// Returns other than 0 if a value is not finite.
  HWY_INLINE int scale(Scale<float> by) {
    int others = 0;
    for (int at = 0; at < count; ++at) {
      values_[at] = by(values_[at]);
      others |= sums::is_finite(values_[at]) ? 0 : 1;
    }
    return others;
  }

  HWY_INLINE void make_terms() {
    const auto nowhere = [](int /*axis*/, int /*tap*/) { return 0; };
    for (int at = 0; at < count; ++at) {
      const auto keep = [&](int number, int /*cell*/, float term) {
        terms_[number][at] = whole_of(term);
      };
      spread<false>(pass, Base::windows_of(at), values_[at], nowhere, keep);
    }
  }

  HWY_INLINE void add_terms(const Cells<float>& cells) const {
    Low* const low = cells.low;
    const auto add_term = [&](Index word, Low term) {
      if (__builtin_add_overflow(low[word], term, low + word)) [[unlikely]]
        cells.add_high(word, term < 0 ? -1 : 1);
    };
    std::array<Index, terms / Loop::taps> rows;
    for (int row = 0; row < std::ssize(rows); ++row)
      rows[row] = tap_offsets[row * Loop::taps] - cells.held.begin;
    const auto add_point = [&](int at) {
      const Index offset = offsets[at];
      repeat<terms / Loop::taps>(0, [&](int row) {
        repeat<Loop::taps>(0, [&](int tap) {
          add_term(offset + rows[row] + tap, terms_[row * Loop::taps + tap][at]);
        });
      });
    };
    for (int next = 0, end = is_whole_ ? count : inside_count_; next < end; ++next)
      add_point(is_whole_ ? next : inside_[next]);
    for (const int at : std::span(astride_, astride_count_)) {
      for (int term = 0; term < terms; ++term) {
        const Index word = offsets[at] + tap_offsets[term] - cells.held.begin;
        if (word >= 0 && word < cells.held.size()) add_term(word, terms_[term][at]);
      }
    }
  }

  alignas(cache_line) float values_[size];
  /// The gap keeps the rows in different sets of the cache.
  alignas(cache_line) Low terms_[terms][size + cache_line / sizeof(Low)];
  bool is_whole_ = false;
  int inside_[size];
  int astride_[size];
  int inside_count_ = 0;
  int astride_count_ = 0;
};

template <class Loop>
void splat_all(const AdjointPass& pass) {
  using Work = typename Loop::Work;
  const std::vector<std::atomic<int>> exponents = survey_all<Work>(pass);
  const Index owners = pass.items / pass.sharers;
  const Index values = pass.count() * pass.sharers;
  const Index threads =
      std::clamp<Index>(values * pass.planes / tuned::fewest_values, 1, num_threads());
  const Index fitting = tuned::group_bytes / (pass.cells * Index{sizeof(Low)});
  const Index group = std::min(std::clamp<Index>(fitting, 4, tuned::most_planes),
                               divide_up(pass.channels, divide_up(threads, owners)));
  const Index groups = divide_up(pass.channels, group);
  const Index slab_cells = divide_up(pass.cells, divide_up(threads, owners * groups));
  const Index slabs = divide_up(pass.cells, slab_cells);
  const Index jobs = owners * groups * slabs;
  std::atomic<Index> next = 0;
  parallel_for(std::min(threads, jobs), tuning::smallest_share, [&](Index, Index) {
    Index job = next++;
    if (job >= jobs) return;
    Slab<Work> slab(pass, group * slab_cells);
    using Lean = std::conditional_t<Loop::is_general, const AdjointPass*, SplatBatch<Loop>>;
    std::unique_ptr<Lean> batch;
    if constexpr (!Loop::is_general) batch.reset(new Lean(pass));
    for (; job < jobs; job = next++) {
      const Index first = job / slabs / groups * pass.sharers;
      const Index channel = job / slabs % groups * group;
      const Index cell = job % slabs * slab_cells;
      slab.open(first, {channel, std::min(channel + group, pass.channels)},
                {cell, std::min(cell + slab_cells, pass.cells)}, exponents.data());
      for (Index number = first; number < first + pass.sharers; ++number) {
        const Item<Loop> item(pass, number);
        for (Index begin = 0; begin < pass.count(); begin += tuned::batch) {
          const Range points{begin, std::min(begin + tuned::batch, pass.count())};
          if constexpr (Loop::is_general) {
            slab.add_any(number, points, slab.planes);
          } else {
            batch->add(slab, number, item, points);
          }
          check_interrupt(points.size() * group * (Loop::is_general ? 256 : Loop::terms));
        }
      }
      slab.close();
    }
  });
}
