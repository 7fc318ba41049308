// Marks the missing outputs and redoes those on a coast, a strip of one row at a time.

struct Mending {
  const RepairView& view;
  Spread spread;
  /// Null if no output is spoiled.
  const Flags* from;
  bool may_collide;
};

/// The words of a strip, which starts at `out`.
struct Strip {
  char* out;
  int columns;
  int words;
  std::array<Word, strip_words> marked;
  std::array<Word, strip_words> summed;
  std::array<Word, strip_words> standing;
};

template <class Bits>
void mark_strip(const RepairView& view, Strip& strip) {
  const Index stride = view.columns.out_stride;
  const auto mark = static_cast<Bits>(view.nodata.result.real.bits);
  using Marked = hn::CappedTag<Bits, word_bits>;
  constexpr int width = static_cast<int>(hn::MaxLanes(Marked()));
  const bool is_complex = view.nodata.in_results.is_complex;
  const int whole =
      !is_portable && !is_complex && stride == sizeof(Bits) ? strip.columns / word_bits : 0;
  for (int word = 0; word < whole; ++word) {
    const Word bits = std::exchange(strip.marked[word], 0);
    for (int bit = 0; bit < word_bits && bits != 0; bit += width) {
      const std::uint64_t rest = bits >> bit;
      hn::BlendedStore(hn::Set(Marked(), mark),
                       hn::LoadMaskBits(Marked(), reinterpret_cast<const std::uint8_t*>(&rest)),
                       Marked(), reinterpret_cast<Bits*>(strip.out) + word * word_bits + bit);
    }
  }
  for_each_bit(std::span(strip.marked.data(), strip.words), [&](int column) {
    is_complex ? mark_missing(view, strip.out + column * stride)
               : store(strip.out + column * stride, mark);
  });
}

/// Keeps the bits of the standing outputs that came out as marks.
template <class Out>
void find_marks(const RepairView& view, Strip& strip) {
  const Marks::Test<Out> mark(view.nodata.in_results);
  const Index stride = view.columns.out_stride;
  const bool is_dense = stride == sizeof(Out) && !view.nodata.in_results.is_complex;
  for (int word = 0; word < strip.words; ++word) {
    if (strip.standing[word] == 0) continue;
    const char* const from = strip.out + Index{word} * word_bits * stride;
    const int count = std::min(word_bits, strip.columns - word * word_bits);
    Word found = 0;
    if (!std::is_same_v<Out, Float16> && is_dense && count == word_bits) {
      for (Word bit = 0; bit < word_bits; ++bit)
        found |= (mark.matches(load<Out>(from + bit * sizeof(Out))) ? 1U : 0U) << bit;
    } else {
      for (int bit = 0; bit < count; ++bit)
        found |= (mark.is_at(from + bit * stride, false) ? 1U : 0U) << bit;
    }
    strip.standing[word] &= found;
  }
}

template <int Rank>
HWY_NOINLINE void repair_each(const RepairView& view, const OutputPlace<Rank>& row,
                              Index first_column, std::span<const Word> words, bool stand) {
  for (int word = 0; word < std::ssize(words); ++word) {
    for (Word bits = words[word]; bits != 0; bits &= bits - 1) {
      const Index column = first_column + Index{word} * word_bits + std::countr_zero(bits);
      const OutputRepair<Rank> output(view, row.at_column(view, column));
      if constexpr (Rank != max_rank) {
        if (!stand && view.has_pairs && output.try_pairs()) continue;
      }
      output.run(stand);
    }
    if (words[word] != 0) check_interrupt(tuning::repair::word_cost);
  }
}

/// Sorts a strip's outputs by their flags, and returns whether any is spoiled.
inline bool sort_outputs(const std::array<Flags, strip_words>& flags, Strip& strip) {
  Word spoiled = 0;
  for (int word = 0; word < strip_words; ++word) {
    const int inside = strip.columns - word * word_bits;
    const Word bits = inside >= word_bits ? ~0U : (1U << std::max(inside, 0)) - 1;
    strip.marked[word] = flags[word].spoiled & ~flags[word].vouched & bits;
    strip.summed[word] = flags[word].spoiled & flags[word].vouched & bits;
    strip.standing[word] = ~flags[word].spoiled & bits;
    spoiled |= flags[word].spoiled & bits;
  }
  return spoiled != 0;
}

/// Asks for the outputs below those that are spoiled, since coasts run on from row to row.
inline void prefetch_below(const RepairView& view, const Strip& strip) {
  const Index bytes = word_bits * view.columns.out_stride;
  if (bytes < 0 || bytes > 4 * Index{cache_line}) return;
  const Index rows_ahead = std::min(strip_words / strip.words, 4);
  const char* const below = strip.out + rows_ahead * view.output_rows.innermost().out_stride;
  for (int word = 0; word < strip.words; ++word) {
    const bool is_spoiled = (strip.marked[word] | strip.summed[word]) != 0;
    prefetch(is_spoiled ? below + word * bytes : reinterpret_cast<const char*>(&strip), bytes);
  }
}

/// Strips are numbered down the rows first, so that a thread keeps their tables.
template <int Rank>
void mend_strips(const Mending& job, Index words_a_strip, Index next, Index end) {
  const RepairView& view = job.view;
  const Index rows = view.output_rows.elements();
  const Index words = view.columns.words();
  const bool has_vectors = !is_portable && StripMeans::suit(view);
  std::optional<StripMeans> means;
  std::array<Flags, strip_words> flags{};
  for (; next < end; ++next) {
    const Index first_word = next / rows * words_a_strip;
    const Index first_column = first_word * word_bits;
    Strip strip;
    strip.columns =
        static_cast<int>(std::min(words_a_strip * word_bits, view.columns.outputs - first_column));
    strip.words = static_cast<int>(divide_up(strip.columns, word_bits));
    if (job.from != nullptr)
      spread_words(view, job.spread, job.from, next % rows * words + first_word, strip.words,
                   flags.data());
    if (!sort_outputs(flags, strip) && !job.may_collide) continue;
    const auto row = OutputPlace<Rank>::of_row(view, next % rows);
    strip.out = row.out + first_column * view.columns.out_stride;
    prefetch_below(view, strip);
    const std::span summed(strip.summed.data(), strip.words);
    Index sums = 0;
    for (const Word word : summed) sums += std::popcount(word);
    // Staging a row has to be worth it, and so has tabulating a strip.
    if (has_vectors &&
        sums * std::min(4 * rows, tuning::repair::sparsest_vectors) >= strip.columns) {
      if (!means) means.emplace(view);
      means->run({row.in, strip.out, row.along, {first_column, first_column + strip.columns}},
                 summed, strip.marked);
    }
    visit_real(view.out_type, [&]<class Out>(Out /*out*/) {
      if (job.may_collide) find_marks<Out>(view, strip);
      mark_strip<BitsOf<Out>>(view, strip);
    });
    if (sums != 0) repair_each(view, row, first_column, summed, false);
    if (job.may_collide)
      repair_each(view, row, first_column, std::span(strip.standing.data(), strip.words), true);
  }
}

inline void mend(const Mending& job) {
  const Index words = job.view.columns.words();
  const Index words_a_strip = divide_up(words, divide_up(words, strip_words));
  Index taps = 1;
  for (const RepairAxis& axis : std::span(job.view.axes, job.view.rank))
    taps = std::min<Index>(taps * std::max(axis.fallback.count / 2, 1), 1 << 16);
  parallel_for(divide_up(words, words_a_strip) * job.view.output_rows.elements(),
               words_a_strip * word_bits * taps, [&](Index next, Index end) {
                 with_repair_rank(job.view, [&](auto rank) {
                   mend_strips<decltype(rank)::value>(job, words_a_strip, next, end);
                 });
               });
}
