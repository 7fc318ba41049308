// Finds the elements of a row that are marks.

/// `Marks::Test` for real elements in the host's byte order, a vector at a time.
template <class T>
class MarkFinder {
 public:
  using Value = Comparable<T>;
  static constexpr int step = lanes<Value>;

  HWY_INLINE explicit MarkFinder(const Marks& marks)
      : lowest_(value_of(marks.parts[0].lowest)), highest_(value_of(marks.parts[0].highest)) {}

  HWY_INLINE static Vec<Value> value_of(const Fill& stored) {
    return hn::Set(tag, static_cast<Value>(same_bits<T>(static_cast<BitsOf<T>>(stored.bits))));
  }

  HWY_INLINE static bool suits(Index stride, Index count) {
    return !is_portable && stride == sizeof(T) && count >= step;
  }

  /// Sets a bit for each mark, in whole words of 64, and returns whether there is one. Only those
  /// count that `keep(values, are_valid)` returns.
  template <class Keep>
  HWY_INLINE bool find(const char* from, Index count, char* bits, Keep keep) const {
    const auto bits_at = [&](Index at) HWY_ATTR {
      Vec<Value> values = hn::Zero(tag);
      if constexpr (!Half<T>) {
        values = hn::LoadU(tag, reinterpret_cast<const T*>(from) + at);
      } else if constexpr (!is_portable) {
        values = load_vector<float, T>(from + at * sizeof(T));
      }
      return bits_of<Value>(
          keep(values, hn::Or(hn::Lt(values, lowest_), hn::Gt(values, highest_))));
    };
    std::uint64_t any = 0;
    Index first = 0;
    for (; first + 64 <= count; first += 64) {
      std::uint64_t word = 0;
      prefetch(from + first * sizeof(T) + tuning::repair::survey_lead_bytes, 64 * sizeof(T));
#pragma GCC unroll 8
      for (int at = 0; at < 64; at += step) word |= bits_at(first + at) << at;
      store(bits + first / 8, word);
      any |= word;
    }
    if (first == count) return any != 0;
    std::uint64_t word = 0;
    for (Index at = first; at < count; at += step) {
      const Index overlap = std::max<Index>(at + step - count, 0);
      word |= bits_at(at - overlap) >> overlap << (at - first);
    }
    store(bits + first / 8, word);
    return (any | word) != 0;
  }

 private:
  static constexpr Tag<Value> tag{};

  Vec<Value> lowest_;
  Vec<Value> highest_;
};

/// What a reading of some elements has found.
struct Findings {
  bool has_missing = false;
  /// Of the valid ones.
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;

  void add(const Findings& more) {
    *this = {has_missing || more.has_missing, std::min(lowest, more.lowest),
             std::max(highest, more.highest)};
  }
};

/// Rows of elements, which are read in pieces.
struct Rows {
  const char* first;
  const Dims& dims;
  Index Offsets::* offset;
  Index columns;
  Index stride;
  const Marks& marks;
  bool byte_swapped;

  Index pieces() const { return divide_up(columns, tuning::repair::surveyed_columns); }
  /// Of a row's bits.
  Index bytes() const { return divide_up(columns, 64) * 8; }
};

enum class Sought {
  marks,
  marks_and_range,
  /// Those whose bits are not the marker's.
  other_spellings,
};

/// Reads some pieces, and gives `bits` those of each at its place. `has_any` gets a flag for each.
template <class T, Sought What>
HWY_NOINLINE Findings read_pieces(const Rows& rows, const Fill& marker, Index next, Index end,
                                  char* bits, char* has_any) {
  using Finder = MarkFinder<T>;
  using Value = Finder::Value;
  constexpr Index width = tuning::repair::surveyed_columns;
  const Tag<Value> tag;
  const Finder finder(rows.marks);
  const Marks::Test<T> test(rows.marks);
  auto lowest = hn::Set(tag, std::numeric_limits<Value>::max());
  auto highest = hn::Set(tag, std::numeric_limits<Value>::lowest());
  const hn::RebindToUnsigned<Tag<Value>> raw;
  const auto spelling = hn::BitCast(raw, Finder::value_of(marker));
  const auto keep = [&](Vec<Value> values, hn::Mask<Tag<Value>> are_valid) HWY_ATTR {
    if constexpr (What == Sought::marks_and_range) {
      lowest = hn::IfThenElse(are_valid, hn::Min(lowest, values), lowest);
      highest = hn::IfThenElse(are_valid, hn::Max(highest, values), highest);
    } else if constexpr (What == Sought::other_spellings) {
      are_valid =
          hn::Or(are_valid, hn::RebindMask(tag, hn::Eq(hn::BitCast(raw, values), spelling)));
    }
    return hn::Not(are_valid);
  };
  Findings found;
  const Index pieces = rows.pieces();
  const Dim inner = rows.dims.innermost();
  const Index row_stride = rows.offset == &Offsets::in ? inner.in_stride : inner.out_stride;
  const char* start = nullptr;
  alignas(8) char unused[width / 8];
  for (Index row = next / pieces, piece = next % pieces, left = 0; next < end; ++next) {
    if (left == 0) {
      start = rows.first + rows.dims.offsets(row).*rows.offset;
      left = inner.extent - row % inner.extent;
    }
    const char* const from = start + piece * width * rows.stride;
    const Index count = std::min(width, rows.columns - piece * width);
    char* const to = bits == nullptr ? unused : bits + row * rows.bytes() + piece * width / 8;
    bool any = false;
    if (Finder::suits(rows.stride, count) && !rows.byte_swapped && !rows.marks.is_complex) {
      any = finder.find(from, count, to, keep);
    } else {
      for (Index first = 0; first < count; first += 64) {
        std::uint64_t word = 0;
        for (Index at = first; at < std::min(count, first + 64); ++at) {
          const char* const element = from + at * rows.stride;
          bool is_mark = test.is_at(element, rows.byte_swapped);
          if (What == Sought::other_spellings) is_mark &= load<BitsOf<T>>(element) != marker.bits;
          word |= std::uint64_t{is_mark} << (at - first);
          if (What != Sought::marks_and_range || is_mark) continue;
          const auto value = widen<double>(load<T>(element));
          found.add({false, value, value});
        }
        store(to + first / 8, word);
        any = any || word != 0;
      }
    }
    found.has_missing |= any;
    if (has_any != nullptr) has_any[next] = any ? 1 : 0;
    if (++piece < pieces) continue;
    piece = 0;
    ++row;
    --left;
    start += row_stride;
  }
  if constexpr (What == Sought::marks_and_range) {
    alignas(cache_line) Value ends[2][lanes<Value>];
    hn::Store(lowest, tag, ends[0]);
    hn::Store(highest, tag, ends[1]);
    found.add({false, static_cast<double>(std::ranges::min(ends[0])),
               static_cast<double>(std::ranges::max(ends[1]))});
  }
  return found;
}

template <Sought What>
Findings survey(const Rows& rows, const Fill& marker, char* bits, char* has_any) {
  Findings found;
  std::mutex mutex;
  parallel_for(rows.dims.elements() * rows.pieces(), divide_up(rows.columns, 2 * rows.pieces()),
               [&](Index next, Index end) {
                 visit_real(rows.marks.dtype, [&]<class T>(T /*element*/) {
                   // An integer has one spelling.
                   if constexpr (What != Sought::other_spellings || !std::is_integral_v<T>) {
                     const Findings own =
                         read_pieces<T, What>(rows, marker, next, end, bits, has_any);
                     const std::scoped_lock lock(mutex);
                     found.add(own);
                   }
                 });
               });
  return found;
}
