// An output row as a weighted sum of whole rows.

/// The rows that one output row is summed from, without those of weight zero.
template <class Work>
struct RowTerms {
  std::vector<const Work*> rows;
  std::vector<Work> weights;
  Work fill_term = 0;
};

/// A copy of them that no store can change, and that so stays in registers.
template <class Work, std::size_t Size>
struct OwnTerms {
  std::conditional_t<Size == 0, std::span<const Work* const>, std::array<const Work*, Size>> rows;
  std::conditional_t<Size == 0, std::span<const Work>, std::array<Work, Size>> weights;
  Work fill_term;
};

template <class Work, class Use>
HWY_INLINE void with_own_terms(const RowTerms<Work>& terms, Use use) {
  const auto& [rows, weights, fill_term] = terms;
  if (rows.size() == 2)
    return use(OwnTerms<Work, 2>{{rows[0], rows[1]}, {weights[0], weights[1]}, fill_term});
  if (rows.size() != 4) return use(OwnTerms<Work, 0>{rows, weights, fill_term});
  use(OwnTerms<Work, 4>{{rows[0], rows[1], rows[2], rows[3]},
                        {weights[0], weights[1], weights[2], weights[3]},
                        fill_term});
}

/// `Count` vectors of the sum, from element `at` on.
template <class Work, int Count, class Terms>
HWY_INLINE std::array<Vec<Work>, Count> sum_rows_at(const Terms& terms, Index at) {
  const Tag<Work> tag;
  std::array<Vec<Work>, Count> sums{};
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (std::size_t tap = 0; tap < terms.rows.size(); ++tap) {
    const auto weight = hn::Set(tag, terms.weights[tap]);
    for (int part = 0; part < Count; ++part) {
      const auto samples = hn::LoadU(tag, terms.rows[tap] + at + part * lanes<Work>);
      sums[part] = add_taps<Work>(sums[part], weight, samples);
    }
  }
  for (auto& sum : sums) sum = hn::Add(sum, hn::Set(tag, terms.fill_term));
  return sums;
}

/// Sums the elements from `at` up to `end` into the same places of `to`. The rows have a vector's
/// room past their ends. To stream, `to + at` must be aligned.
template <class Work, bool Streamed>
void sum_rows(const RowTerms<Work>& terms, Index at, Index end, Work* to) {
  constexpr int step = lanes<Work>;
  constexpr int count = 4;
  const Tag<Work> tag;
  const auto put = [&](Vec<Work> sums, Index place) HWY_ATTR {
    Streamed ? hn::Stream(sums, tag, to + place) : hn::StoreU(sums, tag, to + place);
  };
  with_own_terms(terms, [&](const auto own) HWY_ATTR {
    for (; at + count * step <= end; at += count * step) {
      const auto sums = sum_rows_at<Work, count>(own, at);
      for (int part = 0; part < count; ++part) put(sums[part], at + part * step);
    }
  });
  for (; at + step <= end; at += step) put(sum_rows_at<Work, 1>(terms, at)[0], at);
  if (at == end) return;
  alignas(cache_line) std::array<Work, step> rest;
  hn::Store(sum_rows_at<Work, 1>(terms, at)[0], tag, rest.data());
  std::memcpy(to + at, rest.data(), (end - at) * sizeof(Work));
}

/// `sum_rows` straight into `count` elements of another type, with no gaps. Memory is asked for the
/// same stretch of the `next` row meanwhile.
template <class Work, class Out, bool MayBeNan>
void sum_rows_as(const RowTerms<Work>& terms, Index count, const Fill fill, char* to, Index next) {
  constexpr int step = lanes<Work>;
  Index at = 0;
  with_own_terms(terms, [&](const auto own) HWY_ATTR {
    constexpr int together = std::is_same_v<decltype(own), const OwnTerms<Work, 0>> ? 8 : 4;
    for (; at + together * step <= count; at += together * step) {
      prefetch(to + next + at * sizeof(Out), together * step * sizeof(Out));
      const auto sums = sum_rows_at<Work, together>(own, at);
      for (int part = 0; part < together; ++part)
        store_narrowed<Work, Out, MayBeNan>(sums[part], fill,
                                            to + (at + part * step) * sizeof(Out));
    }
  });
  for (; at < count; at += step) {
    const Index place = std::min(at, count - step);
    store_narrowed<Work, Out>(sum_rows_at<Work, 1>(terms, place)[0], fill,
                              to + place * sizeof(Out));
  }
}

/// Sums rows and writes the result in the output's type.
template <class Work>
class RowWriter {
 public:
  RowWriter(DType dtype, Index stride, Index row_stride, const Fill& fill, Index longest_row,
            bool streams, bool may_be_nan = true)
      : narrow_run_(narrow_run_for<Work>(dtype)),
        stride_(stride),
        row_stride_(row_stride),
        fill_(fill),
        writes_sums_(dtype == dtype_of<Work>() && stride == sizeof(Work)),
        streams_(streams),
        sums_(writes_sums_ ? 0 : longest_row) {
    visit_served_by<Work>(dtype, [&]<class Out>(Out /*out*/) {
      if constexpr (has_vector_conversion<Out, Work> && !std::is_same_v<Out, Work>) {
        if (stride != sizeof(Out)) return;
        sum_and_narrow_ = may_be_nan ? sum_rows_as<Work, Out, true>
                                     : sum_rows_as<Work, Out, !std::is_unsigned_v<Out>>;
      }
    });
  }

  void write(const RowTerms<Work>& terms, Index count, char* to) {
    if (sum_and_narrow_ != nullptr && count >= lanes<Work>)
      return sum_and_narrow_(terms, count, fill_, to, row_stride_);
    if (!writes_sums_) {
      sum_rows<Work, false>(terms, 0, count, sums_.data());
      narrow_run_(sums_.data(), count, fill_, to, stride_);
      return;
    }
    // Only whole cache lines are streamed: a part of one would reach memory on its own.
    constexpr Index per_line = cache_line / sizeof(Work);
    const auto address = reinterpret_cast<std::uintptr_t>(to);
    Index head = count;
    if (streams_ && address % sizeof(Work) == 0) {
      head = std::min<Index>(count, (0 - address) % cache_line / sizeof(Work));
    }
    const Index tail = head + (count - head) / per_line * per_line;
    Work* const sums = reinterpret_cast<Work*>(to);
    if (head > 0) sum_rows<Work, false>(terms, 0, head, sums);
    if (tail > head) sum_rows<Work, true>(terms, head, tail, sums);
    if (count > tail) sum_rows<Work, false>(terms, tail, count, sums);
  }

 private:
  NarrowRun<Work> narrow_run_;
  void (*sum_and_narrow_)(const RowTerms<Work>&, Index, Fill, char*, Index) = nullptr;
  Index stride_;
  Index row_stride_;
  Fill fill_;
  bool writes_sums_;
  bool streams_;
  AlignedVector<Work> sums_;
};

/// Output rows in one item of work.
inline Index band_height(const AxisTable& table) {
  const Index windows = tuning::band_windows * table.taps * table.outputs() / table.length;
  return std::min(table.outputs(), std::max(windows, tuning::fewest_band_rows));
}

/// Keeps the rows of the latest window, so that each is made once while the window slides.
template <class Work>
class RowCache {
 public:
  /// Rows are made `together` at a time, which is a power of two.
  RowCache(const AxisTable& table, const Fill& fill, Index longest_row, int together = 1)
      : table_(table),
        fill_(fill),
        together_(together),
        held_(round_up(rows_to_hold(table) + together - 1, together)),
        rows_(longest_row, std::ssize(held_) + (table.blocked ? 2 : 0)) {
    // What lies past the ends is summed too, and a subnormal there would be slow.
    rows_.clear();
  }

  void forget() { std::ranges::fill(held_, std::nullopt); }

  /// The terms of `count` elements of `output`. `make(sample, rows)` fills in the rows from
  /// `sample` on, which may wrap.
  template <class Make>
  HWY_INLINE const RowTerms<Work>& terms_of(Index output, Index count, Make make) {
    table_.blocked ? total_blocks(output, count, make) : gather(output, 0, table_.taps, make);
    terms_.fill_term = weighted_fill(table_.template fill_weight<Work>(output), fill_);
    return terms_;
  }

 private:
  /// A sum needs all its rows at once, unless it is made in blocks.
  static Index rows_to_hold(const AxisTable& table) {
    return table.blocked ? std::min<Index>(table.taps, tuning::most_cached_rows) : table.taps;
  }

  /// `sample` modulo the slots, with a division only after a jump.
  HWY_INLINE Index slot_of(Index sample) {
    const Index slots = std::ssize(held_);
    if (sample < lap_) lap_ -= slots;
    if (sample >= lap_ + slots) lap_ += slots;
    lap_ = sample - boundaries::wrap(sample - lap_, slots);
    return sample - lap_;
  }

  template <class Make>
  HWY_INLINE void gather(Index output, Index begin, Index end, Make make) {
    terms_.rows.clear();
    terms_.weights.clear();
    terms_.fill_term = 0;
    const Index first = table_.first[output];
    const Index slots = std::ssize(held_);
    Index slot = slot_of(first + begin);
    for (Index tap = begin; tap < end; ++tap, slot = slot + 1 == slots ? 0 : slot + 1) {
      const auto weight = table_.template weight<Work>(output, tap);
      if (weight == 0) continue;
      const Index before = slot & (together_ - 1);
      const Index group = first + tap - before;
      if (held_[slot - before] != group) make(group, rows_.from(slot - before));
      held_[slot - before] = group;
      terms_.rows.push_back(rows_[slot]);
      terms_.weights.push_back(weight);
    }
  }

  /// Leaves the whole sum as the one term.
  template <class Make>
  void total_blocks(Index output, Index count, Make make) {
    constexpr int together = 4;
    const Tag<Work> tag;
    Work* const high = rows_[std::ssize(held_)];
    Work* const low = rows_[std::ssize(held_) + 1];
    for (Index begin = 0; begin < table_.taps; begin += sums::block_taps) {
      const Index end = std::min<Index>(begin + sums::block_taps, table_.taps);
      check_interrupt(count * sums::block_taps);
      gather(output, begin, end, make);
      for (Index at = 0; at < count;) {
        for (const auto& block : sum_rows_at<Work, together>(terms_, at)) {
          Totals<Work> totals{hn::Zero(tag), hn::Zero(tag)};
          if (begin != 0) totals = {hn::Load(tag, high + at), hn::Load(tag, low + at)};
          totals.add(block);
          hn::Store(end == table_.taps ? totals.value() : totals.high, tag, high + at);
          hn::Store(totals.low, tag, low + at);
          at += lanes<Work>;
        }
      }
    }
    terms_.rows.assign(1, high);
    terms_.weights.assign(1, 1);
  }

  const AxisTable& table_;
  Fill fill_;
  int together_;
  /// At the first slot of each group, its first sample.
  std::vector<std::optional<Index>> held_;
  StripRows<Work> rows_;
  /// A recent sample whose slot is the first.
  Index lap_ = 0;
  RowTerms<Work> terms_;
};

/// Sums down the columns of a pass's input, with `OpenRows` or else a `RowCache`.
template <class Work>
class InputColumns {
 public:
  /// `form` describes the `length` elements of a row. The latest `kept` of `row` stay valid.
  InputColumns(const AxisPass& form, const AxisTable& table, Index length, Index row_stride,
               Index most_columns, int kept, bool opens_rows)
      : form_(form),
        table_(table),
        length_(length),
        row_stride_(row_stride),
        kept_(kept),
        widen_run_(widen_run_for<Work>(form.in_type)) {
    if (opens_rows) {
      open_.emplace(form, table, length, row_stride, kept);
    } else {
      cache_.emplace(table, form.fill, most_columns);
      sums_.reserve(most_columns, kept);
    }
  }

  /// Turns to `outputs`, in the `columns` of the rows from `corner` on. The columns may wrap.
  void start(const char* corner, Window columns, Range outputs) {
    if (open_) return open_->start(corner, columns, outputs);
    corner_ = corner;
    columns_ = {0, columns.begin, 0, static_cast<int>(columns.end - columns.begin)};
    wraps_ = columns.begin < 0 || columns.end > length_;
    cache_->forget();
  }

  /// Each of the outputs is taken in its order, either as terms or as their sums.
  HWY_INLINE const RowTerms<Work>& terms_of(Index output) {
    if (open_) {
      whole_.rows[0] = open_->row(output);
      return whole_;
    }
    return cache_->terms_of(
        output, columns_.samples, [this](Index sample, EvenLines<Work> to) HWY_ATTR {
          const char* const row = corner_ + boundaries::wrap(sample, table_.length) * row_stride_;
          if (wraps_) {
            stage_tile(form_, length_, widen_run_, row, columns_, to.first);
          } else {
            widen_run_(row + columns_.first_sample * form_.in_stride, form_.in_stride,
                       form_.byte_swapped, columns_.samples, to.first);
          }
        });
  }

  const Work* row(Index output) {
    if (open_) return open_->row(output);
    Work* const to = sums_[output & (kept_ - 1)];
    sum_rows<Work, false>(terms_of(output), 0, round_up(columns_.samples, lanes<Work>), to);
    return to;
  }

 private:
  AxisPass form_;
  const AxisTable& table_;
  Index length_;
  Index row_stride_;
  /// A power of two.
  int kept_;
  WidenRun<Work> widen_run_;
  std::optional<OpenRows<Work>> open_;
  RowTerms<Work> whole_{{nullptr}, {1}};
  std::optional<RowCache<Work>> cache_;
  StripRows<Work> sums_;
  const char* corner_ = nullptr;
  Tile columns_;
  bool wraps_ = false;
};
