// `OutputRepair`'s mean for a vector of outputs at a time. They wait in a queue, whichever rows
// they come from, so that no lane is idle.

/// What the taps of an output are like.
enum class Kind : char {
  inside,
  wraps,
  /// One has a negative weight or is the fill value, which only `OutputRepair` can take.
  odd,
};

/// The kinds of the outputs along each axis, and of the columns as bits.
struct Kinds {
  explicit Kinds(const RepairView& view) : wraps(view.columns.words()), odd(wraps) {
    Index taps = 1;
    for (const RepairAxis& axis : std::span(view.axes, view.rank)) {
      taps = std::min<Index>(taps * axis.fallback.count, 1 << 30);
      if (axis.fallback.count > axis.length || axis.length > INT_MAX) taps = 0;
    }
    const MarkRange& marks = view.nodata.in_samples.parts[0];
    const bool is_exact = !is_integer(view.in_type) || std::fabs(marks.lowest.value) < 0x1p53;
    has_vectors = !is_portable && view.is_plain && is_exact && view.rank <= max_point_rank &&
                  taps != 0 && taps <= tuning::repair::most_taps;
    if (!has_vectors) return;
    for (int number = 0; number < view.rank; ++number) {
      const RepairAxis& axis = view.axes[number];
      const Taps& table = axis.fallback;
      for (Index output = 0; output < axis.outputs; ++output) {
        bool is_usual = table.fill_weight(output) == 0;
        for (int tap = 0; tap < table.count; ++tap) is_usual &= table.weight(output, tap) >= 0;
        const bool is_inside =
            table.first[output] >= 0 && table.first[output] + table.count <= axis.length;
        along[number].push_back(!is_usual ? Kind::odd : (is_inside ? Kind::inside : Kind::wraps));
        if (number != view.columns.axis || along[number].back() == Kind::inside) continue;
        (is_usual ? has_wraps : has_odd) = true;
        for (Index column = output * view.columns.channels;
             column < (output + 1) * view.columns.channels; ++column)
          (is_usual ? wraps : odd)[column / word_bits] |= 1U << column % word_bits;
      }
      MemoryAccount::charge(axis.outputs);
    }
  }

  bool has_vectors;
  bool has_wraps = false;
  bool has_odd = false;
  std::vector<Kind> along[max_point_rank];
  std::vector<Word> wraps;
  std::vector<Word> odd;
};

/// A row of outputs.
struct Row {
  const char* in;
  char* out;
  const Index* along;
};

class Means {
 public:
  virtual ~Means() = default;

  /// `columns` count from `first`.
  virtual void add(const Row& row, Index first, std::span<const int> columns) = 0;
  virtual void flush() = 0;
};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
/// The samples are staged as `Work`.
template <class Work>
class QueuedMeans final : public Means {
 public:
  QueuedMeans(const RepairView& view, bool wraps)
      : view_(view), wraps_(wraps), stage_(shape_of(view)), room_(size_of(view.in_type)) {
    int rows = 0;
    for (int axis = 0; axis < view.rank; ++axis)
      first_rows_[axis] = std::exchange(rows, rows + view.axes[axis].fallback.count);
    weights_.resize(rows * pitch);
    for (int axis = 0; axis < view.rank; ++axis) {
      if (axis != view.columns.axis)
        last_row_ += (view.axes[axis].fallback.count - 1) * view.axes[axis].in_stride;
    }
    room_ += (view.columns.samples - 1) * std::max<Index>(view.columns.in_stride, 0);
    for (const Dim& dim : std::span(view.sample_rows.dim, view.sample_rows.count))
      room_ += (dim.extent - 1) * std::max<Index>(dim.in_stride, 0);
  }

  void add(const Row& row, Index first, std::span<const int> columns) override {
    while (!columns.empty()) {
      const auto count =
          static_cast<int>(std::min<Index>(std::ssize(columns), stage_.points - count_));
      enqueue(row, first, columns.data(), count);
      columns = columns.subspan(count);
      if (count_ == stage_.points) flush();
    }
  }

  HWY_NOINLINE void flush() override {
    if (count_ == 0) return;
    const auto padded = static_cast<int>(round_up(count_, lanes<Work>));
    std::fill(offsets_ + count_, offsets_ + padded, offsets_[0]);
    WindowPlaces<Work> places{offsets_, room_};
    for (int axis = 0; axis < view_.rank && wraps_; ++axis) {
      std::fill(starts_[axis] + count_, starts_[axis] + padded, starts_[axis][0]);
      places.starts[axis] = starts_[axis];
    }
    stage_.fetch(view_.in, room_, places, padded, 1);
    if (view_.columns.axis >= 0) gather_weights();
    const std::array ways{&QueuedMeans::take_means<0>, &QueuedMeans::take_means<1>,
                          &QueuedMeans::take_means<2>, &QueuedMeans::take_means<3>};
    (this->*ways[view_.has_pairs ? view_.rank : 0])();
    visit_real(view_.out_type, [&]<class Out>(Out /*out*/) HWY_ATTR { write<Out>(); });
    check_interrupt(count_ * stage_.window);
    count_ = 0;
  }

 private:
  static constexpr Tag<double> tag{};
  static constexpr int width = lanes<double>;
  /// With room for a vector that starts at the last.
  static constexpr Index pitch = tuning::staged_points + 2 * cache_line / sizeof(double);

  static WindowShape shape_of(const RepairView& view) {
    const MarkRange& marks = view.nodata.in_samples.parts[0];
    WindowShape shape{view.in_type, Interval{marks.lowest.value, marks.highest.value}};
    for (const RepairAxis& axis : std::span(view.axes, view.rank))
      shape.axes.push_back({axis.fallback.count, axis.in_stride, axis.length});
    return shape;
  }

  double* weights(int axis, int tap) { return &weights_[(first_rows_[axis] + tap) * pitch]; }

  HWY_INLINE void enqueue(const Row& row, Index first_column, const int* columns, int count) {
    const RepairColumns& along = view_.columns;
    const int next = std::exchange(count_, count_ + count);
    Index offset = row.in - view_.in;
    for (int number = 0; number < view_.rank; ++number) {
      if (number == along.axis) continue;
      const RepairAxis& axis = view_.axes[number];
      const Index output = row.along[number];
      const Index first = boundaries::wrap(axis.fallback.first[output], axis.length);
      offset += first * axis.in_stride;
      if (wraps_) std::fill_n(starts_[number] + next, count, first);
      for (int at = 0; at < count; at += 2 * width) {
        for (int tap = 0; tap < axis.fallback.count; ++tap) {
          const auto weight = hn::Set(tag, axis.fallback.weight(output, tap));
          hn::StoreU(weight, tag, weights(number, tap) + next + at);
          hn::StoreU(weight, tag, weights(number, tap) + next + at + width);
        }
      }
    }
    const RepairAxis& axis = view_.axes[std::max(along.axis, 0)];
    const Index* const firsts = axis.fallback.first;
    const Index in_stride = along.in_stride;
    const Index out_stride = along.out_stride;
    const Index channels = along.channels;
    char* const out = row.out;
    Index* HWY_RESTRICT const offsets = offsets_ + next;
    Index* HWY_RESTRICT const outputs = outputs_ + next;
    char** HWY_RESTRICT const outs = outs_ + next;
    for (int at = 0; at < count; ++at) {
      outputs[at] = first_column + columns[at];
      outs[at] = out + outputs[at] * out_stride;
    }
    if (along.axis < 0) {
      for (int at = 0; at < count; ++at) offsets[at] = offset + outputs[at] * in_stride;
    } else if (channels == 1 && !wraps_) {
#pragma GCC unroll 4
      for (int at = 0; at < count; ++at) offsets[at] = offset + firsts[outputs[at]] * in_stride;
    } else {
      for (int at = 0; at < count; ++at) {
        const Index channel = outputs[at] % channels;
        const Index first = boundaries::wrap(firsts[outputs[at] /= channels], axis.length);
        starts_[along.axis][next + at] = static_cast<Whole<Work>>(first);
        offsets[at] = offset + (first * channels + channel) * in_stride;
      }
    }
    const char* const newest = view_.in + last_row_;
    for (int at = 0; at < count && room_ > tuning::streaming_bytes / 2; ++at)
      GRIDLERP_PREFETCH(newest + offsets[at], 0, 2);
  }

  /// Those of the columns' axis, two taps at a time.
  HWY_NOINLINE void gather_weights() {
    const int number = view_.columns.axis;
    const Taps& table = view_.axes[number].fallback;
    const auto padded = static_cast<int>(round_up(count_, width));
    std::fill(outputs_ + count_, outputs_ + padded, 0);
    if (table.count == 1) {
      for (int at = 0; at < padded; ++at) weights(number, 0)[at] = table.weight(outputs_[at], 0);
      return;
    }
    const Index bytes = table.output_step * Index{sizeof(double)};
    for (int at = 0; at < padded; ++at) outputs_[at] *= bytes;
    for (int done = 0; done < table.count; done += 2) {
      const int tap = std::min(done, table.count - 2);
      double* const to = weights(number, tap);
      for (int at = 0; at < padded; at += width) {
        const Neighbours<double, 2> pair(reinterpret_cast<const char*>(table.weights + tap),
                                         outputs_ + at);
        hn::Store(pair[0], tag, to + at);
        hn::Store(pair[1], tag, to + pitch + at);
      }
    }
  }

  /// Adds the taps to `Sums` in C order, where the weights of the axes are multiplied in turn.
  /// If each axis has two taps, `Pairs` is their number.
  template <class Sums, int Pairs>
  HWY_INLINE Sums sum(int at) {
    if constexpr (Pairs != 0) {
      const double* const own = &weights_[at];
      const Work* const samples = stage_.taps(0) + at;
      const Index step = stage_.points;
      Sums sums;
#pragma GCC unroll 8
      for (int tap = 0; tap < 1 << Pairs; ++tap) {
        auto weight = hn::Load(tag, own + (tap >> (Pairs - 1)) * pitch);
        for (int axis = 1; axis < Pairs; ++axis)
          weight =
              weight * hn::Load(tag, own + (2 * axis + (tap >> (Pairs - 1 - axis) & 1)) * pitch);
        sums.add(weight, load_doubles(samples + tap * step));
      }
      return sums;
    }
    const int last = view_.rank - 1;
    const int taps = view_.axes[last].fallback.count;
    const Index step = stage_.points;
    const double* const own = weights(last, 0) + at;
    std::array<int, max_point_rank> line{};
    Sums sums;
    for (const Work *sample = stage_.taps(0) + at, *end = sample + stage_.window * step;
         sample < end;) {
      auto before = hn::Set(tag, 1);
      for (int axis = 0; axis < last; ++axis)
        before = before * hn::Load(tag, weights(axis, line[axis]) + at);
      for (int tap = 0; tap < taps; ++tap, sample += step)
        sums.add(before * hn::Load(tag, own + tap * pitch), load_doubles(sample));
      for (int axis = last - 1; axis >= 0 && ++line[axis] == view_.axes[axis].fallback.count;
           --axis)
        line[axis] = 0;
    }
    return sums;
  }

  /// Returns false if the rounding of one of them is in doubt, or it could be a mark.
  template <class Sums, int Pairs>
  HWY_INLINE bool take_rough_means(int at) {
    const Sums sums = sum<Sums, Pairs>(at);
    const auto bounds = sums.bounds(stage_.window);
    were_whole_ = sums.are_whole();
    const Interval& colliding = view_.collisions.sums;
    const auto is_clear = hn::Or(hn::Lt(bounds[1], hn::Set(tag, colliding.lowest)),
                                 hn::Gt(bounds[0], hn::Set(tag, colliding.highest)));
    auto agree = is_integer(view_.out_type) ? hn::Round(bounds[0]) == hn::Round(bounds[1])
                                            : RoughMeans::agree_in_float(bounds);
    if (is_half(view_.out_type)) {
      // A float that is halfway between two of these ends in 12 zeros or more.
      const hn::RebindToSigned<Tag<double>> bits;
      const auto rounded =
          hn::PromoteTo(tag, hn::DemoteTo(hn::Rebind<float, Tag<double>>(), bounds[0]));
      agree = hn::AndNot(
          hn::RebindMask(tag, hn::ShiftLeft<23>(hn::BitCast(bits, rounded)) == hn::Zero(bits)),
          agree);
    }
    hn::Store(bounds[0], tag, means_ + at);
    hn::Store(hn::Set(tag, HUGE_VAL), tag, shares_ + at);
    return hn::AllFalse(tag, hn::AndNot(hn::And(agree, is_clear), hn::FirstN(tag, count_ - at)));
  }

  template <int Pairs>
  HWY_NOINLINE HWY_FLATTEN void take_means() {
    for (int at = 0; at < count_; at += width) {
      if (Pairs != 0 && were_whole_ && take_rough_means<RoughSums, Pairs>(at)) continue;
      if (tries_roughly_ && (Pairs == 0 || !were_whole_) && take_rough_means<RoughMeans, Pairs>(at))
        continue;
      const auto means = sum<ValidMeans, Pairs>(at);
      hn::Store(means.value(), tag, means_ + at);
      hn::Store(hn::IfThenElse(means.is_broken, means.weights.value(), hn::Set(tag, HUGE_VAL)), tag,
                shares_ + at);
    }
  }

  template <class Out>
  HWY_INLINE void write() const {
    const Fill fill = view_.fill;
    const Interval colliding = view_.collisions.sums;
    const double least = view_.least_weight;
    const int count = count_;
    Out values[tuning::staged_points];
    int is_unusual = 0;
    for (int at = 0; at < count; ++at) {
      values[at] = narrow<Out>(means_[at], fill);
      is_unusual |= (int{means_[at] >= colliding.lowest} & int{means_[at] <= colliding.highest}) |
                    int{shares_[at] < least};
    }
#pragma GCC unroll 8
    for (int at = 0; at < count; ++at) store(outs_[at], values[at]);
    for (int at = 0; at < count && is_unusual != 0; ++at) {
      if (colliding.may_hold(means_[at])) view_.nodata.keep_valid(outs_[at], means_[at]);
      if (shares_[at] < least) mark_missing(view_, outs_[at]);
    }
  }

  const RepairView& view_;
  bool wraps_;
  Stage<Work> stage_;
  /// Few taps are too often halfway between two results.
  bool tries_roughly_ = stage_.window > 4 && view_.least_weight == 0 &&
                        std::is_same_v<Work, float>&& view_.out_type != DType::float64;
  /// Whether the last vector had no missing tap, as is usual within the reach of a spline.
  bool were_whole_ = false;
  /// From a window's start to its last row, which the outputs before have not read.
  Index last_row_ = 0;
  /// From the first sample to the end of the array.
  Index room_;
  /// The queue. Its weights have a row for each tap of each axis.
  int count_ = 0;
  int first_rows_[max_point_rank] = {};
  AlignedVector<double> weights_;
  alignas(cache_line) Index offsets_[tuning::staged_points];
  Index outputs_[tuning::staged_points];
  char* outs_[tuning::staged_points];
  Whole<Work> starts_[max_point_rank][tuning::staged_points];
  double means_[tuning::staged_points];
  /// The weight of their valid samples, or infinity if that is all of it.
  double shares_[tuning::staged_points];
};

inline std::unique_ptr<Means> means_for(const RepairView& view, bool wraps) {
  if (types_need_double(view.in_type, view.in_type))
    return std::make_unique<QueuedMeans<double>>(view, wraps);
  return std::make_unique<QueuedMeans<float>>(view, wraps);
}
#else
inline std::unique_ptr<Means> means_for(const RepairView& /*view*/, bool /*wraps*/) {
  return nullptr;
}
#endif
