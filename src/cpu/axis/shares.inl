// Adds a group of input rows to all the output rows that read them, a few cache lines at a time.
// Each is so fetched once. Fetching it from the second cache for each output costs as much as
// memory does.

/// What a group adds to one output row.
template <class Work>
struct Share {
  /// The sum so far, if the group does not begin it or its block.
  const Work* resumed = nullptr;
  Work* to = nullptr;
  /// If it ends a block that is not the first: the low part of the totals in `to`.
  Work* low = nullptr;
  /// Its terms follow those of the share before.
  int terms = 0;
  bool has_low = false;
  bool is_last = false;
  Work fill_term = 0;
};

template <class Work>
struct RowGroup {
  std::vector<Share<Work>> shares;
  /// Each term's weight, and the bytes to its row as it is stored and as it is staged.
  std::vector<Work> weights;
  std::vector<Index> stored;
  std::vector<Index> staged;
  /// The bytes to each stored row that is read.
  std::vector<Index> rows;

  void clear() {
    shares.clear();
    weights.clear();
    for (auto* offsets : {&stored, &staged, &rows}) offsets->clear();
  }
};

/// Adds `sums` to the totals of `share`.
template <class Work, class In, std::size_t Count>
HWY_INLINE void add_to_totals(const Share<Work>& share, Index at,
                              std::array<Vec<Work>, Count>& sums) {
  const Tag<Work> tag;
  const Work* const high = share.to + at;
  Work* const low = share.low + at;
  const bool has_low = share.has_low;
  const bool is_last = share.is_last;
  if (std::is_integral_v<In> && is_last && !has_low) {
    // A total of two is their rounded sum, unless the two-sum overflows.
    for (std::size_t part = 0; part < Count; ++part)
      sums[part] = hn::Add(hn::Load(tag, high + part * lanes<Work>), sums[part]);
    return;
  }
#pragma GCC unroll 8
  for (std::size_t part = 0; part < Count; ++part) {
    Totals<Work> totals{hn::Load(tag, high + part * lanes<Work>),
                        has_low ? hn::Load(tag, low + part * lanes<Work>) : hn::Zero(tag)};
    totals.add(sums[part]);
    if (!is_last) hn::Store(totals.low, tag, low + part * lanes<Work>);
    sums[part] = !is_last                 ? totals.high
                 : std::is_integral_v<In> ? hn::Add(totals.high, totals.low)
                                          : totals.value();
  }
}

/// Adds `Count` vectors, at `offsets` from `from`, to the shares at element `at`. With each share,
/// the same bytes of `ahead_rows` rows are asked for from `ahead` on: all at once would stall.
template <class Work, class In, int Count>
HWY_INLINE void add_shares(const RowGroup<Work>& group, const char* from, const Index* offsets,
                           Index at, const char* ahead, Index ahead_rows) {
  constexpr int step = lanes<Work>;
  const Tag<Work> tag;
  const Work* const weights = group.weights.data();
  const Index* row = group.rows.data();
  const Index* const last_row = row + group.rows.size();
  Index term = 0;
  for (const Share<Work>& share : group.shares) {
    for (const Index* const end = row + std::min(ahead_rows, last_row - row); row < end; ++row) {
      for (std::size_t byte = 0; byte < Count * step * sizeof(In); byte += cache_line)
        GRIDLERP_PREFETCH(ahead + *row + byte, 0, 3);
    }
    std::array<Vec<Work>, Count> sums{};
    for (auto& sum : sums) sum = hn::Zero(tag);
    if (share.resumed != nullptr) {
      for (int part = 0; part < Count; ++part)
        sums[part] = hn::Load(tag, share.resumed + at + part * step);
    }
    for (const Index end = term + share.terms; term < end; ++term) {
      const auto weight = hn::Set(tag, weights[term]);
      const char* const samples = from + offsets[term];
      for (int part = 0; part < Count; ++part) {
        sums[part] = add_taps<Work>(sums[part], weight,
                                    load_vector<Work, In>(samples + part * step * sizeof(In)));
      }
    }
    if (share.low != nullptr) add_to_totals<Work, In>(share, at, sums);
    if (share.is_last) {
      for (auto& sum : sums) sum = hn::Add(sum, hn::Set(tag, share.fill_term));
    }
    Work* const to = share.to + at;
    for (int part = 0; part < Count; ++part) hn::Store(sums[part], tag, to + part * step);
  }
}

/// Adds the elements of the stored rows at `from` to those of the shares, from `columns.begin` up
/// to as near its end as whole chunks come, which it returns. The next group lies `next` bytes on.
template <class Work, class In>
Index add_stored_rows(const RowGroup<Work>& group, const char* from, Window columns, Index next) {
  constexpr Index size = sizeof(In);
  constexpr int together = std::clamp<int>(2 * cache_line / (lanes<Work> * size), 2, 8);
  constexpr Index chunk = Index{together} * lanes<Work>;
  const Index ahead_rows = divide_up(std::ssize(group.rows), std::ssize(group.shares));
  const RowLead lead(columns, size, next);
  Index at = columns.begin;
  for (; at + chunk <= columns.end; at += chunk) {
    add_shares<Work, In, together>(group, from + at * size, group.stored.data(), at,
                                   from + lead.of(at), ahead_rows);
  }
  return at;
}
