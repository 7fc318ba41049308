// `OutputRepair`'s mean for a vector of outputs at a time, from rows that are staged as doubles.

constexpr int strip_words = tuning::repair::strip_words;

template <class Visit>
HWY_INLINE void for_each_bit(std::span<const Word> words, Visit visit) {
  for (int word = 0; word < std::ssize(words); ++word) {
    if (words[word] == ~0U) {
      for (int bit = 0; bit < word_bits; ++bit) visit(word * word_bits + bit);
      continue;
    }
    for (Word bits = words[word]; bits != 0; bits &= bits - 1)
      visit(word * word_bits + std::countr_zero(bits));
  }
}

/// Converts samples to double, with NaN for the missing ones.
template <class In>
void stage_samples(const RepairView& view, const char* HWY_RESTRICT from, Index count,
                   double* HWY_RESTRICT to) {
  const Marks::Test<In> mark(view.nodata.in_samples);
  const auto stage = [&](Index stride) HWY_ATTR {
    for (Index at = 0; at < count; ++at) {
      const In sample = load<In>(from + at * stride);
      const auto value = widen<double>(sample);
      to[at] = mark.matches(sample) ? not_a_number() : value;
    }
  };
  view.columns.in_stride == sizeof(In) ? stage(sizeof(In)) : stage(view.columns.in_stride);
}

class StripMeans {
 public:
  /// One row's part of a strip.
  struct Row {
    const char* in;
    char* out;
    const Index* along;
    Range columns;
  };

  static bool suit(const RepairView& view) {
    return view.is_plain && view.axes[0].fallback.count != 0 &&
           taps_along(view) <= tuning::repair::most_taps_along &&
           rows_of(view) <= tuning::repair::most_rows;
  }

  explicit StripMeans(const RepairView& view)
      : view_(view),
        along_(taps_along(view)),
        slots_(2 * rows_of(view)),
        weights_((rows_of(view) + 1) * along_ * width),
        samples_(weights_.size()) {}

  /// Makes some of the outputs that are `wanted`, and clears their bits. Those with too little
  /// that is valid are left to be `marked`.
  void run(const Row& row, std::span<Word> wanted, std::span<Word> marked) {
    if (row.columns != columns_) tabulate(row.columns);
    if (staged_columns_.size() <= 0 || !list_taps(row)) return;
    std::array<Word, strip_words> taken;
    for (std::size_t word = 0; word < wanted.size(); ++word) {
      taken[word] = wanted[word] & usual_[word];
      wanted[word] ^= taken[word];
    }
    std::int64_t* end = chosen_.data();
    for_each_bit(std::span(taken.data(), wanted.size()), [&](int column) { *end++ = column; });
    const Index count = end - chosen_.data();
    if (count == 0) return;
    std::fill_n(end, width, end[-1]);
    for (Index at = 0; at < count; at += width) hn::Store(mean_of(&chosen_[at], &shares_[at]), tag, &means_[at]);
    visit_real(view_.out_type,
               [&]<class Out>(Out /*out*/) HWY_ATTR { write<Out>(count, row.out, wanted); });
    for (Index at = 0; at < count && view_.least_weight > 0; ++at) {
      const Word bit = shares_[at] < view_.least_weight ? 1U << chosen_[at] % word_bits : 0;
      marked[chosen_[at] / word_bits] |= bit;
      wanted[chosen_[at] / word_bits] &= ~bit;
    }
    check_interrupt(count * std::ssize(taps_));
  }

 private:
  static constexpr Tag<double> tag{};
  static constexpr hn::RebindToSigned<Tag<double>> index_tag{};
  static constexpr int width = lanes<double>;

  /// Its weight is the product of `before`, the column's weight and each of its `afters_` in turn.
  struct Tap {
    const double* row;
    double before;
    int along;
    int first_after;
  };

  /// A tap along the axes that have been listed so far.
  struct Partial {
    const char* row;
    double before = 1;
    int along = 0;
    int afters = 0;
  };

  struct Slot {
    const char* row = nullptr;
    Index last_use = 0;
  };

  static int taps_along(const RepairView& view) {
    return view.columns.axis < 0 ? 1 : view.axes[view.columns.axis].fallback.count;
  }

  static Index rows_of(const RepairView& view) {
    Index rows = 1;
    for (int axis = 0; axis < view.rank; ++axis) {
      if (axis != view.columns.axis)
        rows = std::min<Index>(rows * view.axes[axis].fallback.count, 1 << 30);
    }
    return rows;
  }

  /// Whether an output has no negative weight, and none for the fill value.
  static bool is_usual(const Taps& taps, Index output) {
    bool usual = taps.fill_weight(output) == 0;
    for (int tap = 0; tap < taps.count; ++tap) usual &= taps.weight(output, tap) >= 0;
    return usual;
  }

  void tabulate(Range columns) {
    const Index channels = view_.columns.channels;
    columns_ = columns;
    usual_.fill(0);
    std::ranges::fill(slots_, Slot{});
    offsets_.resize(columns.size());
    table_.assign(along_ * columns.size(), 1);
    chosen_.resize(columns.size() + width);
    means_.resize(columns.size() + width);
    shares_.resize(columns.size() + width);
    Range read{view_.columns.samples, 0};
    for (Index at = 0; at < columns.size(); ++at) {
      Index offset = columns.begin + at;
      if (view_.columns.axis >= 0) {
        const RepairAxis& axis = view_.axes[view_.columns.axis];
        const Index output = channels == 1 ? offset : offset / channels;
        const Index first = axis.fallback.first[output];
        if (first < 0 || first + along_ > axis.length || !is_usual(axis.fallback, output)) continue;
        for (int tap = 0; tap < along_; ++tap)
          table_[tap * columns.size() + at] = axis.fallback.weight(output, tap);
        offset += (first - output) * channels;
      }
      offsets_[at] = offset;
      usual_[at / word_bits] |= 1U << at % word_bits;
      read = {std::min(read.begin, offset),
              std::max(read.end, offset + (along_ - 1) * channels + 1)};
    }
    const bool is_compact = read.size() <= 2 * along_ * (columns.size() + channels) &&
                            read.size() * rows_of(view_) <= tuning::repair::most_staged;
    staged_columns_ = is_compact ? read : Range{};
    pitch_ = round_up(std::max<Index>(staged_columns_.size(), 0), width) + width;
    staged_.resize(slots_.size() * pitch_);
  }

  /// The rows that one output reads are kept for the next.
  const double* staged(const char* row) {
    auto slot = std::ranges::find(slots_, row, &Slot::row);
    const bool is_new = slot == slots_.end();
    if (is_new) slot = std::ranges::min_element(slots_, {}, &Slot::last_use);
    *slot = {row, ++uses_};
    double* const to = &staged_[(slot - slots_.begin()) * pitch_];
    if (!is_new) return to;
    const Index stride = view_.columns.in_stride;
    const char* const from = row + staged_columns_.begin * stride;
    if (stride == size_of(view_.in_type))
      prefetch(from + 2 * view_.sample_rows.innermost().in_stride, staged_columns_.size() * stride);
    visit_real(view_.in_type, [&]<class In>(In /*in*/) {
      stage_samples<In>(view_, from, staged_columns_.size(), to);
    });
    return to;
  }

  bool list_taps(const Row& row) {
    for (int axis = 0; axis < view_.rank; ++axis) {
      if (axis != view_.columns.axis && !is_usual(view_.axes[axis].fallback, row.along[axis]))
        return false;
    }
    taps_.clear();
    afters_.clear();
    std::array<double, max_rank> afters;
    list_from(0, {row.in}, row.along, afters);
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each axis
  void list_from(int number, Partial partial, const Index* along,
                 std::array<double, max_rank>& afters) {
    if (number == view_.rank) {
      taps_.push_back({staged(partial.row) + partial.along * view_.columns.channels, partial.before,
                       partial.along, static_cast<int>(afters_.size())});
      for (int after = 0; after < partial.afters; ++after) afters_.push_back(afters[after]);
      return;
    }
    const RepairAxis& axis = view_.axes[number];
    for (int tap = 0; tap < axis.fallback.count; ++tap) {
      Partial next = partial;
      if (number == view_.columns.axis) {
        next.along = tap;
      } else {
        const double weight = axis.fallback.weight(along[number], tap);
        if (weight == 0) continue;
        next.row += boundaries::wrap(axis.fallback.first[along[number]] + tap, axis.length) *
                    axis.in_stride;
        if (view_.columns.axis >= 0 && number > view_.columns.axis) {
          afters[next.afters++] = weight;
        } else {
          next.before *= weight;
        }
      }
      list_from(number + 1, next, along, afters);
    }
  }

  /// Of a vector of chosen columns, of which the last may be repeated.
  static bool are_neighbours(const std::int64_t* columns) {
    const std::int64_t last = columns[width - 1];
    return last - columns[0] == width - 1 && last != columns[std::max(width - 2, 0)];
  }

  /// `ValidMean` in every lane. A tap that is left out adds zero, which changes nothing.
  HWY_INLINE Vec<double> mean_of(const std::int64_t* columns, double* shares) {
    const bool is_run = are_neighbours(columns);
    const auto read = [&](auto of, const auto* table) HWY_ATTR {
      return is_run ? hn::LoadU(of, table + columns[0])
                    : hn::GatherIndex(of, table, hn::Load(index_tag, columns));
    };
    double* const along = &weights_[weights_.size() - Index{along_} * width];
    for (Index tap = 0; tap < along_; ++tap)
      hn::Store(read(tag, &table_[tap * columns_.size()]), tag, along + tap * width);
    const auto places = read(index_tag, offsets_.data());
    const auto lowest = hn::MinOfLanes(index_tag, places);
    const auto offsets = hn::Sub(places, lowest);
    const Index first = hn::GetLane(lowest) - staged_columns_.begin;
    if (hn::AllTrue(index_tag, hn::Lt(offsets, hn::Set(index_tag, width)))) {
      const auto order = hn::IndicesFromVec(tag, offsets);
      return mean_by(along, shares, [&](const double* row) HWY_ATTR {
        return hn::TableLookupLanes(hn::LoadU(tag, row + first), order);
      });
    }
    return mean_by(along, shares, [&](const double* row)
                              HWY_ATTR { return hn::GatherIndex(tag, row + first, offsets); });
  }

  template <class Fetch>
  HWY_INLINE Vec<double> mean_by(const double* along, double* shares, Fetch fetch) {
    const auto zero = hn::Zero(tag);
    const int afters = view_.columns.axis < 0 ? 0 : view_.rank - 1 - view_.columns.axis;
    double* const weights = weights_.data();
    double* const samples = samples_.data();
    Totals<double> weighted{zero, zero};
    auto is_broken = hn::Lt(zero, zero);
    Index end = 0;
    for (const Tap& tap : taps_) {
      auto weight =
          hn::Mul(hn::Set(tag, tap.before), hn::Load(tag, along + Index{tap.along} * width));
      for (int after = 0; after < afters; ++after)
        weight = hn::Mul(weight, hn::Set(tag, afters_[tap.first_after + after]));
      const auto sample = fetch(tap.row);
      const auto is_used = hn::Gt(weight, zero);
      const auto is_missing = hn::IsNaN(sample);
      is_broken = hn::Or(is_broken, hn::And(is_used, is_missing));
      weighted.add(hn::IfThenElseZero(hn::AndNot(is_missing, is_used),
                                      add_taps<double>(zero, weight, sample)));
      hn::Store(weight, tag, weights + end);
      hn::Store(sample, tag, samples + end);
      end += width;
    }
    const auto whole = hn::Set(tag, HUGE_VAL);
    hn::Store(whole, tag, shares);
    if (hn::AllFalse(tag, is_broken)) return weighted.value();
    Totals<double> total{zero, zero};
    auto lowest = hn::Set(tag, HUGE_VAL);
    auto highest = hn::Neg(lowest);
    for (Index at = 0; at < end; at += width) {
      const auto weight = hn::Load(tag, weights + at);
      const auto sample =
          hn::IfThenElse(hn::Gt(weight, zero), hn::Load(tag, samples + at), hn::NaN(tag));
      total.add(hn::IfThenZeroElse(hn::IsNaN(sample), weight));
      lowest = hn::IfThenElse(hn::Lt(sample, lowest), sample, lowest);
      highest = hn::IfThenElse(hn::Gt(sample, highest), sample, highest);
    }
    hn::Store(hn::IfThenElse(is_broken, total.value(), whole), tag, shares);
    auto mean = hn::Div(weighted.value(), total.value());
    mean = hn::IfThenElse(hn::Lt(mean, lowest), lowest,
                          hn::IfThenElse(hn::Gt(mean, highest), highest, mean));
    return hn::IfThenElse(is_broken, mean, weighted.value());
  }

  /// Those that could come out as marks are wanted again.
  template <class Out>
  void write(Index count, char* out, std::span<Word> wanted) const {
    const Index stride = view_.columns.out_stride;
    const Interval colliding = view_.collisions.sums;
    const Fill fill = view_.fill;
    const double* const means = means_.data();
    const std::int64_t* const chosen = chosen_.data();
    int may_collide = 0;
    for (Index at = 0; at < count; ++at) may_collide |= colliding.may_hold(means[at]) ? 1 : 0;
    for (Index first = 0; first < count; first += width) {
      std::array<Out, width> values;
      for (int k = 0; k < width; ++k) values[k] = narrow<Out>(means[first + k], fill);
      if (stride == sizeof(Out) && are_neighbours(chosen + first)) {
        std::memcpy(out + chosen[first] * stride, values.data(), sizeof values);
      } else {
        for (int k = 0; k < width; ++k) store(out + chosen[first + k] * stride, values[k]);
      }
    }
    for (Index at = 0; at < count && may_collide != 0; ++at) {
      if (colliding.may_hold(means[at]))
        wanted[chosen[at] / word_bits] |= 1U << chosen[at] % word_bits;
    }
  }

  const RepairView& view_;
  int along_;
  /// The strip: the columns that vectors can make, their first samples, and their weights by tap.
  Range columns_;
  std::array<Word, strip_words> usual_{};
  std::vector<std::int64_t> offsets_;
  std::vector<double> table_;
  /// None if they would be too many.
  Range staged_columns_;
  Index pitch_ = 0;
  AlignedVector<double> staged_;
  std::vector<Slot> slots_;
  Index uses_ = 0;
  /// The row: its taps in C order, and the columns that are wanted.
  std::vector<Tap> taps_;
  std::vector<double> afters_;
  AlignedVector<std::int64_t> chosen_;
  AlignedVector<double> means_;
  /// The weight of their valid samples, or infinity if that is all of it.
  AlignedVector<double> shares_;
  /// The vector: its weights and samples by tap, and after the weights those of its columns.
  AlignedVector<double> weights_;
  AlignedVector<double> samples_;
};
