// Marks the missing outputs and redoes those on a coast, a strip of one row at a time.

struct Mending {
  const RepairView& view;
  const Kinds& kinds;
  Spread spread;
  /// Null if no output is spoiled.
  const Flags* from;
  bool may_collide;
};

constexpr int strip_words = tuning::repair::strip_words;

/// A bit for each column of a strip, with room for the vectors and the words that overlap its end.
class StripBits {
 public:
  Word* data() { return words_.data(); }
  Word& operator[](Index word) { return words_[word]; }

  /// The bits from any column on.
  HWY_INLINE std::uint64_t from(int column) const {
    const auto* const bytes = reinterpret_cast<const char*>(words_.data()) + column / 64 * Index{8};
    return load<std::uint64_t>(bytes) >> column % 64 | load<std::uint64_t>(bytes + 8)
                                                           << 1U << (63 - column % 64);
  }

  template <class Visit>
  HWY_INLINE void for_each(int words, Visit visit) const {
    for (int word = 0; word < words; ++word)
      for_each_bit(words_[word], [&](int bit) HWY_ATTR { visit(word * word_bits + bit); });
  }

  /// Writes the columns with no branch for each, and a vector more. Returns how many they are.
  HWY_INLINE int list(int words, int* to) const {
    const Tag<std::int32_t> tag;
    constexpr int step = lanes<std::int32_t>;
    int count = 0;
    if constexpr (is_portable) {
      for_each(words, [&](int column) { to[count++] = column; });
    } else {
      int busy[strip_words];
      int found = 0;
      for (int word = 0; word < words; ++word) {
        busy[found] = word;
        found += words_[word] == 0 ? 0 : 1;
      }
      for (const int word : std::span(busy, found)) {
        for (int bit = 0; bit < word_bits; bit += step) {
          const Word own = words_[word] >> bit & ((1U << step) - 1);
          const auto columns = hn::Iota(tag, 0) + hn::Set(tag, word * word_bits + bit);
          hn::StoreU(hn::Compress(columns, mask_of<std::int32_t>(own)), tag, to + count);
          count += std::popcount(own);
        }
      }
    }
    return count;
  }

 private:
  alignas(cache_line) std::array<Word, strip_words + 16> words_{};
};

template <int Rank>
class StripMender {
 public:
  explicit StripMender(const Mending& job)
      : job_(job),
        view_(job.view),
        streams_(!is_portable &&
                 view_.output_rows.elements() * view_.columns.outputs * size_of(view_.out_type) >=
                     tuning::streaming_bytes) {}

  /// Strips are numbered down the rows first.
  HWY_NOINLINE void mend(Index words_a_strip, Index next, Index end) {
    const Index rows = view_.output_rows.elements();
    const Dim inner = view_.output_rows.innermost();
    RowSpread spread(view_, job_.spread, job_.from, view_.columns.words());
    while (next < end) {
      first_word_ = next / rows * words_a_strip;
      columns_ = static_cast<int>(
          std::min(words_a_strip * word_bits, view_.columns.outputs - first_word_ * word_bits));
      words_ = static_cast<int>(divide_up(columns_, word_bits));
      const Index row = next % rows;
      spread.go_to(row);
      row_ = OutputPlace<Rank>::of_row(view_, row);
      for (const Index stop = std::min(end, next + inner.extent - row % inner.extent); next < stop;
           ++next) {
        if (sort(spread) || job_.may_collide) mend_row();
        spread.advance();
        row_.in += inner.in_stride;
        row_.out += inner.out_stride;
        for (int axis = 0; axis < rank_of<Rank>(view_); ++axis)
          row_.along[axis] += view_.axes[axis].row_dim == view_.output_rows.count - 1 ? 1 : 0;
      }
    }
    for (const auto& means : means_) {
      if (means) means->flush();
    }
    if (streams_) hwy::FlushStream();
  }

 private:
  char* out() const { return row_.out + first_word_ * word_bits * view_.columns.out_stride; }

  /// Sorts the outputs by their flags, and returns whether any is spoiled.
  HWY_INLINE bool sort(RowSpread& spread) {
    if (job_.from == nullptr) return false;
    const Tag<std::uint64_t> tag;
    const hn::Rebind<Word, Tag<std::uint64_t>> halves;
    const auto all = hn::Set(tag, ~Word{0});
    const auto last = hn::Set(tag, words_ - 1);
    const auto last_bits = hn::Set(tag, low_bits(columns_ - (words_ - 1) * word_bits));
    auto any_marked = hn::Zero(tag);
    auto any_summed = any_marked;
    spread.spread(first_word_, words_, [&](Index at, Vec<std::uint64_t> flags) HWY_ATTR {
      const auto word = hn::Add(hn::Iota(tag, 0), hn::Set(tag, at));
      const auto spoiled =
          hn::And(flags, hn::IfThenElse(hn::Eq(word, last), last_bits,
                                        hn::IfThenElseZero(hn::Lt(word, last), all)));
      const auto vouched = hn::ShiftRight<word_bits>(flags);
      hn::Store(hn::TruncateTo(halves, spoiled), halves, spoiled_.data() + at);
      hn::Store(hn::TruncateTo(halves, hn::AndNot(vouched, spoiled)), halves, marked_.data() + at);
      hn::Store(hn::TruncateTo(halves, hn::And(vouched, spoiled)), halves, summed_.data() + at);
      any_marked = hn::Or(any_marked, hn::AndNot(vouched, spoiled));
      any_summed = hn::Or(any_summed, hn::And(vouched, spoiled));
    });
    has_marks_ = !hn::AllTrue(tag, hn::Eq(any_marked, hn::Zero(tag)));
    has_sums_ = !hn::AllTrue(tag, hn::Eq(any_summed, hn::Zero(tag)));
    return has_marks_ || has_sums_;
  }

  HWY_INLINE void mend_row() {
    if (job_.may_collide) {
      visit_real(view_.out_type, [&]<class Out>(Out /*out*/) HWY_ATTR { move_off_marks<Out>(); });
    }
    if (has_marks_) {
      visit_real(view_.out_type, [&]<class Out>(Out /*out*/) HWY_ATTR { mark<BitsOf<Out>>(); });
    }
    if (has_sums_) take_means();
  }

  /// Redoes the outputs that stand, but came out as marks.
  template <class Out>
  HWY_NOINLINE void move_off_marks() {
    using Finder = MarkFinder<Out>;
    const Marks& marks = view_.nodata.in_results;
    const Index stride = view_.columns.out_stride;
    if (Finder::suits(stride, columns_) && !marks.is_complex) {
      const auto keep = [](auto /*values*/, auto are_valid) HWY_ATTR { return hn::Not(are_valid); };
      if (!Finder(marks).find(out(), columns_, reinterpret_cast<char*>(chosen_.data()), keep))
        return;
    } else {
      const Marks::Test<Out> test(marks);
      std::fill_n(chosen_.data(), words_, 0);
      for (int column = 0; column < columns_; ++column)
        chosen_[column / word_bits] |= Word{test.is_at(out() + column * stride, false)}
                                       << column % word_bits;
    }
    Word any = 0;
    for (int word = 0; word < words_; ++word) any |= chosen_[word] &= ~spoiled_[word];
    if (any != 0) repair_each(chosen_, true);
  }

  template <class Bits>
  HWY_NOINLINE void mark() {
    constexpr int line = cache_line / sizeof(Bits);
    constexpr std::uint64_t whole = ~std::uint64_t{0} >> (64 - line);
    const Index stride = view_.columns.out_stride;
    const auto marker = static_cast<Bits>(view_.nodata.result.real.bits);
    const bool is_complex = view_.nodata.in_results.is_complex;
    char* const first = out();
    if (is_portable || is_complex || stride != sizeof(Bits) || columns_ < line) {
      return marked_.for_each(words_, [&](int column) {
        is_complex ? mark_missing(view_, first + column * stride)
                   : store(first + column * stride, marker);
      });
    }
    const Tag<Bits> tag;
    auto* const to = reinterpret_cast<Bits*>(first);
    const auto mark_line = [&](int column, std::uint64_t bits) HWY_ATTR {
      for (int at = 0; at < line; at += lanes<Bits>)
        hn::BlendedStore(hn::Set(tag, marker), mask_of<Bits>(bits >> at), tag, to + column + at);
    };
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    const auto head = static_cast<int>(-address % cache_line / sizeof(Bits));
    const int tail = head + (columns_ - head) / line * line;
    const auto for_each_line = [&](auto visit) HWY_ATTR {
      for (int column = head; column < tail; column += 64) {
        const std::uint64_t bits = marked_.from(column);
        if (bits == 0) continue;
#pragma GCC unroll 8
        for (int at = 0; at < 64; at += line) {
          if (column + at < tail) visit(column + at, bits >> at & whole);
        }
      }
    };
    if (head != 0) mark_line(0, marked_.from(0));
    if (tail != columns_) mark_line(columns_ - line, marked_.from(columns_ - line));
    if (!streams_ || address % sizeof(Bits) != 0) return for_each_line(mark_line);
    // The cache lines are listed first, since no processor foresees which have marks.
    int full[strip_words * word_bits / line + 1];
    int partial[strip_words * word_bits / line + 1];
    int fulls = 0;
    int partials = 0;
    for_each_line([&](int column, std::uint64_t bits) {
      full[fulls] = partial[partials] = column;
      fulls += int{bits == whole};
      partials += int{bits != 0} - int{bits == whole};
    });
    // Coasts run on from row to row.
    const char* const below = first + 3 * view_.output_rows.innermost().out_stride;
    for (const int own : std::span(partial, partials)) {
      GRIDLERP_PREFETCH(below + own * sizeof(Bits), 1);
      mark_line(own, marked_.from(own));
    }
    for (const int own : std::span(full, fulls)) {
      for (int at = 0; at < line; at += lanes<Bits>)
        hn::Stream(hn::Set(tag, marker), tag, to + own + at);
    }
  }

  HWY_NOINLINE void take_means() {
    const Kinds& kinds = job_.kinds;
    Kind kind = kinds.has_vectors ? Kind::inside : Kind::odd;
    for (int axis = 0; axis < rank_of<Rank>(view_) && kinds.has_vectors; ++axis) {
      if (axis != view_.columns.axis) kind = std::max(kind, kinds.along[axis][row_.along[axis]]);
    }
    if (kind == Kind::odd) return repair_each(summed_, false);
    const auto take_out = [&](const std::vector<Word>& which) HWY_ATTR {
      Word any = 0;
      const Word* const own = &which[first_word_];
      for (int word = 0; word < words_; ++word) {
        any |= chosen_[word] = summed_[word] & own[word];
        summed_[word] &= ~own[word];
      }
      return any != 0;
    };
    if (kinds.has_odd && take_out(kinds.odd)) repair_each(chosen_, false);
    if (kinds.has_wraps && take_out(kinds.wraps)) enqueue(chosen_, true);
    enqueue(summed_, kind == Kind::wraps);
  }

  HWY_INLINE void enqueue(const StripBits& bits, bool wraps) {
    std::unique_ptr<Means>& means = means_[wraps ? 1 : 0];
    if (!means) means = means_for(view_, wraps);
    const int count = bits.list(words_, listed_.data());
    means->add({row_.in, row_.out, row_.along}, first_word_ * word_bits,
               std::span(listed_.data(), count));
  }

  HWY_NOINLINE void repair_each(const StripBits& bits, bool stand) const {
    bits.for_each(words_, [&](int column) {
      const OutputRepair<Rank> output(view_,
                                      row_.at_column(view_, first_word_ * word_bits + column));
      check_interrupt(tuning::repair::output_cost);
      if constexpr (Rank != max_rank) {
        if (!stand && view_.has_pairs && output.try_pairs()) return;
      }
      output.run(stand);
    });
  }

  const Mending& job_;
  const RepairView& view_;
  /// Whether whole cache lines of marks are written past the cache.
  bool streams_;
  /// The strip.
  OutputPlace<Rank> row_{};
  Index first_word_ = 0;
  int columns_ = 0;
  int words_ = 0;
  bool has_marks_ = false;
  bool has_sums_ = false;
  StripBits spoiled_;
  StripBits marked_;
  StripBits summed_;
  StripBits chosen_;
  std::array<int, (strip_words + 1) * word_bits> listed_;
  /// For the windows that lie inside, and for those that wrap.
  std::array<std::unique_ptr<Means>, 2> means_;
};

inline void mend(const Mending& job) {
  const Index words = job.view.columns.words();
  const Index words_a_strip = divide_up(words, divide_up(words, strip_words));
  Index taps = 1;
  for (const RepairAxis& axis : std::span(job.view.axes, job.view.rank))
    taps = std::min<Index>(taps * std::max(axis.fallback.count / 2, 1), 1 << 16);
  parallel_for(divide_up(words, words_a_strip) * job.view.output_rows.elements(),
               words_a_strip * word_bits * taps, [&](Index next, Index end) {
                 with_repair_rank(job.view, [&](auto rank) {
                   StripMender<decltype(rank)::value>(job).mend(words_a_strip, next, end);
                 });
               });
}
