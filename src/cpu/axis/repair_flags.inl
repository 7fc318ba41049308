// Carries the bits of missing samples to the outputs that read them.

/// Both words of `Flags` at once.
HWY_INLINE std::uint64_t packed(Flags flags) {
  return flags.spoiled | std::uint64_t{flags.vouched} << word_bits;
}

/// Step 2 for a strip of columns. A vector of outputs tests a word of a row's bits against the taps
/// of each lane.
class ColumnSpread {
 public:
  ColumnSpread(const RepairView& view, Range words) : given_(words.size()) {
    const RepairColumns& columns = view.columns;
    const Index first = words.begin * word_bits;
    const Index end = std::min(words.end * word_bits, columns.outputs);
    InterruptMeter meter;
    Index origin = 0;
    std::size_t own = 0;
    for (Index column = first; column < end; ++column) {
      const auto place = static_cast<int>(column - first);
      const int lane = place % step;
      if (lane == 0) own = tests_.size();
      const auto take = [&](Index sample, Flags which) {
        meter.add(1);
        if (packed(which) == 0) return;
        if (own == tests_.size()) origin = sample / 8 * 8;
        const Index byte = origin / 8 + ((sample - origin) >> 5) * 4;
        // Windows mostly rise, and a word that is missed here is only tested twice.
        std::size_t at = tests_.size();
        const std::size_t oldest = std::max(own, at - std::min<std::size_t>(at, 64));
        while (at > oldest && places_[at - 1].byte != byte) --at;
        if (at == oldest) {
          tests_.emplace_back();
          places_.push_back({byte, place / word_bits, (place - lane) % word_bits});
          at = tests_.size();
        }
        const Word bit = 1U << (sample - 8 * byte);
        tests_[at - 1].reach[lane] |= which.spoiled & bit;
        tests_[at - 1].vouch[lane] |= which.vouched & bit;
      };
      const Index output = columns.channels == 1 ? column : column / columns.channels;
      const Flags of_fill =
          spread_taps(view, view.axes[columns.axis], output, [&](Index sample, Flags which) {
            take((sample - output) * columns.channels + column, which);
          });
      const Word bit = 1U << place % word_bits;
      merge(given_[place / word_bits], of_fill, {bit, bit});
    }
    clean_ = given_;
    add<true>(nullptr, clean_.data());
  }

  Index bytes() const { return std::ssize(tests_) * Index{sizeof(Test) + sizeof(Place)}; }

  /// `missing` has a word of room on either side, or is null for a row with none.
  HWY_INLINE void spread(const char* missing, Flags* to) const {
    const Flags* const first = missing == nullptr ? clean_.data() : given_.data();
    std::copy_n(first, given_.size(), to);
    if (missing != nullptr) add<false>(missing, to);
  }

 private:
  static constexpr int step = lanes<Word>;

  /// For each lane, the bits that spoil it if set and those that vouch for it if clear.
  struct Test {
    Word reach[step] = {};
    Word vouch[step] = {};
  };

  struct Place {
    Index byte;
    int word;
    int shift;
  };

  template <bool IsClean>
  HWY_INLINE void add(const char* missing, Flags* to) const {
    const Tag<Word> tag;
    const Test* test = tests_.data();
    for (const auto [byte, word, shift] : places_) {
      const auto bits = hn::Set(tag, IsClean ? 0 : load<Word>(missing + byte));
      const auto is_any = [&](Vec<Word> found)
                              HWY_ATTR { return bits_of<Word>(hn::Ne(found, hn::Zero(tag))); };
      const std::uint64_t more = is_any(hn::And(bits, hn::Load(tag, test->reach))) |
                                 is_any(hn::AndNot(bits, hn::Load(tag, test->vouch))) << word_bits;
      char* const flags = reinterpret_cast<char*>(to + word);
      store(flags, load<std::uint64_t>(flags) | more << shift);
      ++test;
    }
  }

  /// The flags that the fill value sets, and all those of a row with nothing missing.
  std::vector<Flags> given_;
  std::vector<Flags> clean_;
  AlignedVector<Test> tests_;
  std::vector<Place> places_;
};

/// Keeps as many strips' tables as it has room for, from the first call that needs them.
class ColumnSpreads {
 public:
  void spread(const RepairView& view, const Rows& rows, const char* missing, const char* has_any,
              Flags* to) {
    const Index count = rows.dims.elements();
    const Index words = view.columns.words();
    if (view.columns.axis < 0) {
      return parallel_for(count * words, 4, [&](Index next, Index end) HWY_ATTR {
        for (Index row = next / words, word = next % words; next < end; ++row, word = 0) {
          const Index run = std::min(end - next, words - word);
          const char* const from = missing + row * rows.bytes() + word * sizeof(Word);
          for (Index at = 0; at < run; ++at)
            to[next + at] = {load<Word>(from + at * sizeof(Word)),
                             ~load<Word>(from + at * sizeof(Word))};
          next += run;
        }
      });
    }
    constexpr Index width = tuning::repair::strip_words;
    const auto words_of = [&](Index strip) {
      return Range{strip * width, std::min(words, (strip + 1) * width)};
    };
    const Index strips = divide_up(words, width);
    {
      const std::scoped_lock lock(mutex_);
      while (std::ssize(kept_) < strips && bytes_ < tuning::repair::most_kept_bytes) {
        const Index bytes = kept_.emplace_back(view, words_of(std::ssize(kept_))).bytes();
        MemoryAccount::charge(bytes);
        bytes_ += bytes;
      }
    }
    const Index cost = std::min(words, width) * (4 + view.axes[view.columns.axis].reach.count / 4);
    parallel_for(strips * count, cost, [&](Index next, Index end) HWY_ATTR {
      while (next < end) {
        const Index strip = next / count;
        std::optional<ColumnSpread> made;
        const ColumnSpread& table =
            strip < std::ssize(kept_) ? kept_[strip] : made.emplace(view, words_of(strip));
        for (Index row = next % count; row < count && next < end; ++row, ++next) {
          const bool is_clean = rows.pieces() == 1 && has_any[row] == 0;
          table.spread(is_clean ? nullptr : missing + row * rows.bytes(),
                       to + row * words + strip * width);
        }
      }
    });
  }

 private:
  std::mutex mutex_;
  std::vector<ColumnSpread> kept_;
  Index bytes_ = 0;
};

/// Step 3 along one axis, for one row of words after another.
class RowSpread {
 public:
  RowSpread(const RepairView& view, const Spread& spread, const Flags* from, Index pitch)
      : view_(view), spread_(spread), from_(from), pitch_(pitch), inner_(spread.inner / pitch) {}

  /// Rows are `pitch` words long.
  void go_to(Index row) {
    if (spread_.axis < 0) {
      within_ = row;
      return;
    }
    const Index outputs = view_.axes[spread_.axis].outputs;
    within_ = row % inner_;
    output_ = row / inner_ % outputs;
    outer_ = row / inner_ / outputs;
  }

  HWY_INLINE void advance() {
    if (++within_ < inner_ || spread_.axis < 0) return;
    within_ = 0;
    if (++output_ < view_.axes[spread_.axis].outputs) return;
    output_ = 0;
    ++outer_;
  }

  /// Gives `take(word, flags)` vectors of this row's words from `first` on. It reads past the last.
  template <class Take>
  HWY_INLINE void spread(Index first, Index count, Take take) {
    if (spread_.axis >= 0 && listed_ != output_) list_taps();
    const Tag<std::uint64_t> tag;
    const Index length = spread_.axis < 0 ? 0 : view_.axes[spread_.axis].length;
    const auto* const row = reinterpret_cast<const std::uint64_t*>(from_) +
                            outer_ * length * spread_.inner + within_ * pitch_ + first;
    for (Index at = 0; at < count; at += lanes<std::uint64_t>) {
      auto flags = hn::Set(tag, given_);
      for (const auto [offset, which] : std::span(taps_.data(), count_))
        flags = hn::Or(flags, hn::And(hn::LoadU(tag, row + offset + at), hn::Set(tag, which)));
      take(at, flags);
    }
  }

 private:
  struct Tap {
    Index offset;
    std::uint64_t which;
  };

  HWY_INLINE void list_taps() {
    const RepairAxis& axis = view_.axes[spread_.axis];
    if (listed_ < 0) taps_.resize(axis.reach.count + axis.fallback.count + 2);
    Tap* next = taps_.data();
    given_ = packed(spread_taps(view_, axis, output_, [&](Index sample, Flags which) {
      *next = {sample * spread_.inner, packed(which)};
      next += packed(which) == 0 ? 0 : 1;
    }));
    count_ = next - taps_.data();
    listed_ = output_;
  }

  const RepairView& view_;
  Spread spread_;
  const Flags* from_;
  Index pitch_;
  /// Rows between neighbours along the axis, and the place of this one.
  Index inner_;
  Index within_ = 0;
  Index output_ = 0;
  Index outer_ = 0;
  Index listed_ = -1;
  std::vector<Tap> taps_{{0, ~std::uint64_t{0}}};
  std::size_t count_ = 1;
  std::uint64_t given_ = 0;
};

inline void spread_rows(const RepairView& view, const Spread& spread, const Flags* from,
                        Flags* to) {
  const Index pitch = spread.inner;
  parallel_for(spread.words, view.axes[spread.axis].reach.count,
               [&](Index next, Index end) HWY_ATTR {
                 const Tag<std::uint64_t> tag;
                 RowSpread rows(view, spread, from, pitch);
                 rows.go_to(next / pitch);
                 for (Index first = next % pitch; next < end; first = 0, rows.advance()) {
                   const Index count = std::min(end - next, pitch - first);
                   rows.spread(first, count, [&](Index at, Vec<std::uint64_t> flags) HWY_ATTR {
                     auto* const own = reinterpret_cast<std::uint64_t*>(to + next + at);
                     // What lies past a row is overwritten by the next, unless that is another
                     // thread's.
                     if (next + at + lanes<std::uint64_t> <= end)
                       return hn::StoreU(flags, tag, own);
                     alignas(cache_line) std::uint64_t last[lanes<std::uint64_t>];
                     hn::Store(flags, tag, last);
                     std::memcpy(own, last, (end - next - at) * sizeof(Flags));
                   });
                   next += count;
                 }
               });
}
