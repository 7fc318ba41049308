// Copies the windows of a few vectors of points to the cache, from any type and layout. Each tap
// becomes a row of points.

/// What a missing sample is read as. Sums pass a NaN's bits on, so one that has others than
/// `made_nan` is sure to have read a NaN.
template <class Work>
Work missing_nan() {
  return same_bits<Work>(Whole<Work>{-1});
}

/// What this processor's arithmetic makes of infinities.
template <class Work>
Work made_nan() {
  const volatile Work infinity = INFINITY;
  return infinity * 0;
}

/// Turns NaN, and the values of an `Interval`, into `missing_nan`.
template <class Work>
class NanWithin {
 public:
  HWY_INLINE explicit NanWithin(const Interval& values)
      : lowest_(hn::Set(Tag<Work>(), static_cast<Work>(values.lowest))),
        highest_(hn::Set(Tag<Work>(), static_cast<Work>(values.highest))) {}

  HWY_INLINE Vec<Work> operator()(Vec<Work> values) const {
    return hn::IfThenElse(hn::Or(hn::Lt(values, lowest_), hn::Gt(values, highest_)), values,
                          hn::Set(Tag<Work>(), missing_nan<Work>()));
  }

 private:
  Vec<Work> lowest_;
  Vec<Work> highest_;
};

/// Copies `count` pieces of so many `bytes` to places that are `stride` apart.
template <class Source>
HWY_INLINE void copy_pieces(Source source, int count, Index bytes, char* to, Index stride) {
  const auto copy = [=](auto size) {
    const auto copy_by = [&](auto pitch) {
#pragma GCC unroll 8
      for (int point = 0; point < count; ++point) {
        GRIDLERP_BARRIER();  // The processor's own gathers are no faster.
        std::memcpy(to + point * pitch, source(point), size);
      }
    };
    stride == bytes ? copy_by(size) : copy_by(stride);
  };
  const auto copy_any = [&]<Index... Bytes>(std::integer_sequence<Index, Bytes...> /*sizes*/) {
    if (!((bytes == Bytes && (copy(std::integral_constant<std::size_t, Bytes>()), true)) || ...))
      copy(bytes);
  };
  copy_any(std::integer_sequence<Index, 4, 1, 2, 8, 3, 6, 12, 16>());
}

/// Reads some interleaved channels at one place for each point, with NaN for the missing samples.
template <class Work>
class Gatherer {
 public:
  Gatherer(DType dtype, std::optional<Interval> missing)
      : size_(size_of(dtype)),
        missing_(missing),
        is_work_(dtype == dtype_of<Work>()),
        widen_run_(widen_run_for<Work>(dtype)) {}

  /// `count` is a whole number of vectors.
  HWY_NOINLINE HWY_FLATTEN void read(const char* in, const Index* offsets, int count,
                                     Index channels, Work* to) {
    const Index total = count * channels;
    if (!is_work_ && std::ssize(stored_) < total * size_) stored_.resize(total * size_);
    copy_pieces([=](int point) { return in + offsets[point]; }, count, channels * size_,
                is_work_ ? reinterpret_cast<char*>(to) : stored_.data(), channels * size_);
    if (!is_work_) widen_run_(stored_.data(), size_, false, total, to);
    if (!missing_) return;
    const NanWithin<Work> check(*missing_);
    for (Index at = 0; at < total; at += lanes<Work>)
      hn::Store(check(hn::Load(Tag<Work>(), to + at)), Tag<Work>(), to + at);
  }

 private:
  Index size_;
  std::optional<Interval> missing_;
  bool is_work_;
  WidenRun<Work> widen_run_;
  AlignedVector<char> stored_;
};

struct WindowShape {
  struct Axis {
    int taps;
    Index stride;
    Index length;
  };

  DType dtype;
  std::optional<Interval> missing;
  /// Those that are interleaved.
  Index channels = 1;
  std::vector<Axis> axes{};
};

template <class Work>
struct WindowPlaces {
  const Index* offsets;
  /// No offset is higher.
  Index highest;
  /// The windows' first samples, along each axis whose end one of them may wrap around.
  std::array<const Whole<Work>*, max_point_rank> starts{};
};

template <class Work>
class Stage {
 public:
  /// The most points and channels that it holds, and the taps of a window.
  int points;
  int channels;
  Index window = 1;

  explicit Stage(WindowShape described)
      : shape_(std::move(described)),
        gatherer_(shape_.dtype, shape_.missing),
        size_(size_of(shape_.dtype)) {
    channels = static_cast<int>(std::min(shape_.channels, tuning::most_quad_channels));
    const auto rank = static_cast<int>(shape_.axes.size());
    // Each load takes the taps along the axis that runs on in memory, if there is one.
    int run_taps = 1;
    Index run_step = 0;
    for (int axis = rank - 1; axis >= 0; window *= shape_.axes[axis--].taps) {
      if (run_axis_ >= 0 || shape_.channels != channels ||
          shape_.axes[axis].stride != channels * size_)
        continue;
      run_axis_ = axis;
      run_taps = shape_.axes[axis].taps;
      run_step = window;
    }
    const Index room = tuning::staged_bytes / (window * channels * Index{sizeof(Work)});
    points = static_cast<int>(std::clamp<Index>(room / step * step, step, tuning::staged_points));
    staged_.resize(spare_ = window * channels * points);
    for (int at = 0; at < run_taps * channels; ++at)
      run_.push_back((at % channels * window + at / channels * run_step) * points);
    Row row{};
    for (Index tap = 0; tap < window; ++tap, row.place += points) {
      if (run_axis_ < 0 || row.taps[run_axis_] == 0) rows_.push_back(row);
      for (int axis = rank - 1; axis >= 0; --axis) {
        row.offset += shape_.axes[axis].stride;
        if (++row.taps[axis] < shape_.axes[axis].taps) break;
        row.offset -= std::exchange(row.taps[axis], 0) * shape_.axes[axis].stride;
      }
    }
    run_bytes_ = std::ssize(run_) * size_ + quad_bytes;
    reach_ = std::ranges::max(rows_, {}, &Row::offset).offset + run_bytes_;
    visit_served_by<Work>(shape_.dtype, [&]<class In>(In /*in*/) {
      if constexpr (has_vector_conversion<In, Work>) {
        if (run_.size() > 1) load_runs_ = &Stage::load_runs<In>;
      }
    });
  }

  /// Takes `used` channels of `count` points, which are a whole number of vectors. The array ends
  /// `room` bytes after `in`.
  HWY_INLINE void fetch(const char* in, Index room, const WindowPlaces<Work>& places, int count,
                        int used) {
    count_ = count;
    Index highest = places.highest;
    if (highest + reach_ > room)
      highest = *std::max_element(places.offsets, places.offsets + count);
    bool wraps = false;
    for (std::size_t axis = 0; axis < shape_.axes.size(); ++axis)
      wraps = wraps || places.starts[axis] != nullptr;
    if (load_runs_ != nullptr && !wraps && highest + reach_ <= room)
      return (this->*load_runs_)(in, places.offsets, rows_);
    fetch_rows(in, room, places, used);
  }

  /// The points' samples at the first tap. Those of the others follow in C order, `points` apart.
  const Work* taps(int channel) const { return &staged_[channel * window * points]; }

 private:
  static constexpr int step = lanes<Work>;

  /// Where a run of taps and channels starts, in the window and in the stage.
  struct Row {
    Index offset;
    Index place;
    std::array<int, max_point_rank> taps;
  };

  template <class In>
  HWY_NOINLINE HWY_FLATTEN void load_runs(const char* in, const Index* offsets,
                                          std::span<const Row> rows) {
    constexpr int each = quad_bytes / sizeof(In);
    const NanWithin<Work> check(shape_.missing.value_or(Interval{}));
    const int count = count_;
    const auto length = static_cast<int>(run_.size());
    const auto load = [&](auto checks) HWY_ATTR {
      for (const Row& row : rows) {
        Work* const first = &staged_[row.place];
        for (int done = 0; done < length; done += each) {
          const char* const from = in + row.offset + done * sizeof(In);
          const Index* const places = &run_[done];
          const int left = length - done;
          for (int at = 0; at < count; at += step) {
            const Neighbours<In, each> near(from, offsets + at);
#pragma GCC unroll 16
            for (int k = 0; k < each; ++k) {
              if (k == left) break;
              hn::Store(checks ? check(near[k]) : near[k], Tag<Work>(), first + places[k] + at);
            }
          }
        }
      }
    };
    shape_.missing ? load(std::true_type()) : load(std::false_type());
  }

  /// Of a row that has been loaded a period back, takes the samples that lie past the end.
  HWY_INLINE void blend(const Row& row, const Whole<Work>* starts) {
    const Tag<Work> tag;
    const Tag<Whole<Work>> ints;
    auto end = static_cast<Whole<Work>>(shape_.axes[run_axis_].length);
    for (Index number = channels; number < std::ssize(run_); number += channels) {
      const auto limit = hn::Set(ints, --end);
      for (const Index place : std::span(run_).subspan(number, channels)) {
        Work* const to = &staged_[row.place + place];
        for (int at = 0; at < count_; at += step) {
          hn::Store(
              hn::IfThenElse(hn::RebindMask(tag, hn::Load(ints, starts + at) < limit),
                             hn::Load(tag, to + at), hn::Load(tag, &staged_[spare_ + place + at])),
              tag, to + at);
        }
      }
    }
  }

  /// Takes back by a period the `offsets` of the points whose `tap` lies past the end of `axis`.
  HWY_INLINE const Index* wrap(const WindowPlaces<Work>& places, int axis, Index tap,
                               const Index* offsets, Index* to) const {
    if (axis < 0 || places.starts[axis] == nullptr || tap == 0) return offsets;
    const auto limit = static_cast<Whole<Work>>(shape_.axes[axis].length - tap);
    const Index span = shape_.axes[axis].length * shape_.axes[axis].stride;
    const Whole<Work>* const starts = places.starts[axis];
    const int count = count_;
    GRIDLERP_INDEPENDENT
    for (int point = 0; point < count; ++point)
      to[point] = offsets[point] - (starts[point] >= limit ? span : 0);
    return to;
  }

  /// For windows that wrap, and those whose quads would leave the array.
  HWY_NOINLINE void fetch_rows(const char* in, Index room, const WindowPlaces<Work>& places,
                               int used) {
    const int count = count_;
    const int last_tap = run_axis_ < 0 ? 0 : shape_.axes[run_axis_].taps - 1;
    Index own[tuning::staged_points];
    Index other[tuning::staged_points];
    for (const Row& row : rows_) {
      const Index* offsets = places.offsets;
      for (int axis = 0; axis < std::ssize(shape_.axes); ++axis)
        offsets = wrap(places, axis, row.taps[axis], offsets, own);
      const Index* const wrapped = wrap(places, run_axis_, last_tap, offsets, other);
      Index lowest = 0;
      Index highest = 0;
      for (int point = 0; point < count && load_runs_ != nullptr; ++point) {
        lowest = std::min(lowest, wrapped[point] + row.offset);
        highest = std::max(highest, offsets[point] + row.offset);
      }
      if (load_runs_ != nullptr && (lowest >= 0 || wrapped == offsets) &&
          highest + run_bytes_ <= room) {
        (this->*load_runs_)(in, offsets, {&row, 1});
        if (wrapped == offsets) continue;
        staged_.resize(2 * spare_);
        const Row spare{row.offset, spare_, {}};
        (this->*load_runs_)(in, wrapped, {&spare, 1});
        blend(row, places.starts[run_axis_]);
        continue;
      }
      for (Index tap = 0, at = 0; tap <= last_tap; ++tap) {
        const Index* const moved = wrap(places, run_axis_, tap, offsets, other);
        for (int channel = 0; channel < used; ++channel, ++at)
          gatherer_.read(in + row.offset + at * size_, moved, count, 1,
                         &staged_[row.place + run_[at]]);
      }
    }
  }

  WindowShape shape_;
  Gatherer<Work> gatherer_;
  Index size_;
  int run_axis_ = -1;
  std::vector<Row> rows_;
  /// Where each sample of a run goes, from the run's own place.
  std::vector<Index> run_;
  /// How far the quads may reach, from the start of a run and from that of a window.
  Index run_bytes_ = 0;
  Index reach_ = 0;
  void (Stage::*load_runs_)(const char*, const Index*, std::span<const Row>) = nullptr;
  int count_ = 0;
  /// From `spare_` on, it may have room for a second copy.
  AlignedVector<Work> staged_;
  Index spare_ = 0;
};
