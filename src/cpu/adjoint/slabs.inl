// Splats. A thread has a slab of the cells of a few planes to itself, and takes from all their
// points the terms that fall there.

/// The planes that may have a lane each.
constexpr int few_lanes = 4;
constexpr int many_lanes = std::max(lanes<float>, few_lanes);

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
    for (Index at = 0; at < own.size(); ++at) most = std::max(most, exponent_of(values[at]));
    if (!pass.has_large_weights) continue;
    const Item<Any> item(pass, number);
    for_each_point<Any>(pass, own, [&](const Point<Any>& point, Index at) {
      if (lies_inside(pass, item, point)) return;
      const int gain = AnyWindows<Work>(pass, item, point).gain();
      most = std::max(most, exponent_for(pass, values[at], gain));
    });
  }
  return most;
}

/// The same for several channels at once.
template <class Work>
[[gnu::flatten]] void survey_across(const AdjointPass& pass, Index number, Index channel,
                                    Range range, std::span<int> most) {
  using Any = Loop<Work>;
  const Index stride = pass.channel_step().values;
  const char* const first = pass.values + pass.item<1>(number).values + channel * stride;
  std::ranges::fill(most, 0);
  alignas(cache_line) Work values[tuned::batch];
  for_each_point<Any>(pass, range, [&](const Point<Any>& point, Index /*at*/) {
    widen_row(pass.value_type, first + point.offset(pass.value_strides), stride, std::ssize(most),
              values);
    for (std::size_t at = 0; at < most.size(); ++at)
      most[at] = std::max(most[at], exponent_of(values[at]));
  });
}

/// For each plane.
template <class Work>
std::vector<std::atomic<int>> survey_all(const AdjointPass& pass) {
  std::vector<std::atomic<int>> exponents(pass.planes);
  // Interleaved channels take turns while their values are in the cache.
  const Step& step = pass.channel_step();
  const bool are_interleaved = std::abs(step.values) < std::abs(pass.value_strides[2]);
  const Index stretch = are_interleaved ? 1 << 9 : 1 << 14;
  const Index stretches = divide_up(pass.count(), stretch);
  const Index group = are_interleaved && pass.channels > few_lanes && !pass.has_large_weights
                          ? std::min<Index>(pass.channels, tuned::batch)
                          : 1;
  const Index groups = divide_up(pass.channels, group);
  const Index cost = std::min(pass.count(), stretch) * (pass.has_large_weights ? 64 : group);
  parallel_for(pass.items * stretches * groups, cost, [&](Index job, Index end) {
    for (; job < end; ++job) {
      const Index channel = job % groups * group;
      const Index count = std::min(group, pass.channels - channel);
      const Index item = job / groups / stretches;
      const Index first = job / groups % stretches * stretch;
      const Range points{first, std::min(first + stretch, pass.count())};
      std::array<int, tuned::batch> found;
      if (group == 1) {
        found[0] = survey<Work>(pass, item, channel, points);
      } else {
        survey_across<Work>(pass, item, channel, points, std::span(found).first(count));
      }
      const Index plane = pass.item<1>(item).result + channel * step.result;
      for (Index next = 0; next < count; ++next) {
        std::atomic<int>& most = exponents[plane + next * step.result];
        int seen = most;
        while (seen < found[next] && !most.compare_exchange_weak(seen, found[next])) continue;
      }
    }
  });
  return exponents;
}

/// Between a row for each of `Width` planes and their numbers side by side, `ToLanes` or back. It
/// may run on to the end of a vector.
template <int Width, bool ToLanes>
HWY_INLINE void transpose(float (*HWY_RESTRICT rows)[tuned::batch],
                          float* HWY_RESTRICT side_by_side, Index count) {
  if constexpr (Width == lanes<float>) {
    for (Index at = 0; at < count; at += Width) {
      const auto vector_of = [&](bool is_row, int number) {
        return is_row ? rows[number] + at : side_by_side + (at + number) * Width;
      };
      Square<float> square;
      repeat<Width>(0, [&](int number) {
        square[number] = hn::Load(Tag<float>(), vector_of(ToLanes, number));
      });
      square = transposed<float>(square);
      repeat<Width>(0, [&](int number) {
        hn::Store(square[number], Tag<float>(), vector_of(!ToLanes, number));
      });
    }
  } else {
    for (Index at = 0; at < count; ++at) {
      repeat<Width>(0, [&](int lane) {
        ToLanes ? side_by_side[at * Width + lane] = rows[lane][at]
                : rows[lane][at] = side_by_side[at * Width + lane];
      });
    }
  }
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
  Slab(const AdjointPass& pass, Index words, int side_by_side)
      : width(side_by_side),
        pass_(pass),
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
      const Index word = std::ssize(planes) * (width == 1 ? held.size() : 1);
      planes.push_back(
          {number,
           channel * step.values,
           {exponents[number], pass_.bits},
           {static_cast<Low*>(low_.data) + word, high_.get() + word, width, &uses_high_, held}});
    }
  }

  [[gnu::flatten]] void close() {
    const Range held = planes[0].cells.held;
    for (Index first = 0; first < held.size(); first += tuned::batch) {
      const Index count = std::min<Index>(tuned::batch, held.size() - first);
      if (width == 1) {
        for (const Plane& plane : planes) close<1>({&plane, 1}, first, count);
      } else if constexpr (std::is_same_v<Work, float>) {
        width == few_lanes ? close<few_lanes>(planes, first, count)
                           : close<many_lanes>(planes, first, count);
      }
    }
    uses_high_ = false;
  }

  /// Adds points one at a time. The general loop takes any.
  template <class Each = Loop<Work>>
  [[gnu::flatten]] HWY_NOINLINE void add_any(Index number, Range points,
                                             std::span<const Plane> own) const {
    const Item<Each> item(pass_, number);
    for_each_point<Each>(pass_, points, [&](Point<Each> point, Index /*at*/) {
      point.fetch(pass_, item);
      const SplatWindows<Each> windows(pass_, item, point);
      const char* const values = pass_.values + item.values + point.offset(pass_.value_strides);
      for (const Plane& plane : own) {
        const Work value = load_widened<Work>(pass_.value_type, values + plane.values, false);
        windows.splat(plane.scale(value), plane.cells);
      }
    });
  }

  std::vector<Plane> planes;
  /// The planes whose words lie side by side.
  const int width;

 private:
  /// So many cells from the `first` that is held, of planes whose words lie side by side.
  template <int Width>
  HWY_INLINE void close(std::span<const Plane> own, Index first, Index count) {
    const Cells<Work>& cells = own[0].cells;
    Low* const low = cells.low + first * Width;
    High<Work>* const high = cells.high + first * Width;
    std::array<Scale<Work>, Width> scales{};
    std::ranges::transform(own, scales.begin(), &Plane::scale);
    alignas(cache_line) Work sums[tuned::batch * Width];
    for (Index at = 0; at < count * Width; at += Width) {
      for (int lane = 0; lane < Width; ++lane)
        sums[at + lane] = scales[lane].value_of(low[at + lane], 0);
    }
    for (Index at = 0; uses_high_ && at < count * Width; ++at) {
      if (high[at] != 0)
        sums[at] = scales[at % Width].value_of(low[at], std::exchange(high[at], 0));
    }
    std::fill_n(low, count * Width, 0);
    const Index size = size_of(pass_.result_type);
    const Index stride = pass_.interleaved * size;
    const auto start_of = [&](const Plane& plane) {
      return pass_.result + pass_.start_of(plane.number) * size +
             (cells.held.begin + first) * stride;
    };
    if (Width > 1 && start_of(own.back()) - start_of(own[0]) == (Width - 1) * size &&
        own.size() == Width && pass_.channel_step().result == 1) {
      char* const to = start_of(own[0]);
      for (Index at = 0; at < count; ++at)
        narrow_row(sums + at * Width, Width, to + at * stride, size);
      return;
    }
    alignas(cache_line) Work rows[Width][tuned::batch];
    if constexpr (Width > 1) transpose<Width, false>(rows, sums, count);
    for (int lane = 0; lane < std::ssize(own); ++lane)
      narrow_row(Width > 1 ? rows[lane] : sums, count, start_of(own[lane]), stride);
  }

  HWY_INLINE void narrow_row(const Work* sums, Index count, char* to, Index stride) const {
    if (pass_.result_type == dtype_of<Work>() && stride == sizeof(Work))
      return static_cast<void>(std::memcpy(to, sums, count * sizeof(Work)));
    for (Index at = 0; at < count; ++at) store_real(pass_.result_type, sums[at], to + at * stride);
  }

  const AdjointPass& pass_;
  View low_;
  std::unique_ptr<High<Work>[], void (*)(void*)> high_;
  bool uses_high_ = false;
};

template <class Loop>
class SplatBatch;

template <class Loop>
void splat_all(const AdjointPass& pass) {
  using Work = typename Loop::Work;
  const std::vector<std::atomic<int>> exponents = survey_all<Work>(pass);
  const Index owners = pass.items / pass.sharers;
  const Index values = pass.count() * pass.sharers;
  const Index threads =
      std::clamp<Index>(values * pass.planes / tuned::fewest_values, 1, num_threads());
  const Index fitting = tuned::group_bytes / (pass.cells * Index{sizeof(Low)});
  const Index share = divide_up(pass.channels, divide_up(threads, owners));
  // Idle lanes may not take the sums past a word for each cell of the result.
  const auto suits = [&](int lanes_wanted) {
    return Loop::is_tuned && 2 * share > lanes_wanted &&
           (lanes_wanted <= fitting ||
            std::min(threads, owners * divide_up(pass.channels, lanes_wanted)) * lanes_wanted <=
                pass.planes);
  };
  const int width = suits(many_lanes) ? many_lanes : (suits(few_lanes) ? few_lanes : 1);
  const Index group =
      width > 1 ? width : std::min(std::clamp<Index>(fitting, 4, tuned::most_planes), share);
  const Index groups = divide_up(pass.channels, group);
  const Index slab_cells = divide_up(pass.cells, divide_up(threads, owners * groups));
  const Index slabs = divide_up(pass.cells, slab_cells);
  const Index jobs = owners * groups * slabs;
  std::atomic<Index> next = 0;
  parallel_for(std::min(threads, jobs), tuning::smallest_share, [&](Index, Index) {
    Index job = next++;
    if (job >= jobs) return;
    Slab<Work> slab(pass, group * slab_cells, width);
    using Lean = std::conditional_t<Loop::is_tuned, SplatBatch<Loop>, const AdjointPass*>;
    std::unique_ptr<Lean> batch;
    if constexpr (Loop::is_tuned) batch.reset(new Lean(pass));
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
          if constexpr (!Loop::is_tuned) {
            slab.template add_any<Loop>(number, points, slab.planes);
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
