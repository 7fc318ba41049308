// Turns a vector from each of `lanes` lines into a vector for each of their columns.

template <class Work>
using Square = std::array<Vec<Work>, lanes<Work>>;

/// Each round moves the lowest bit of an element's place in the square to the top.
template <class Work, int Rounds = lanes<Work>>
HWY_INLINE Square<Work> transposed(const Square<Work>& square) {
  if constexpr (Rounds == 1) {
    return square;
  } else {
    Square<Work> next{};
#if HWY_TARGET != HWY_SCALAR
    constexpr int half = lanes<Work> / 2;
#pragma GCC unroll 8
    for (int at = 0; at < half; ++at) {
      next[at] = hn::ConcatEven(Tag<Work>(), square[2 * at + 1], square[2 * at]);
      next[at + half] = hn::ConcatOdd(Tag<Work>(), square[2 * at + 1], square[2 * at]);
    }
#endif
    return transposed<Work, Rounds / 2>(next);
  }
}

template <class Work>
using LineStarts = std::array<const char*, lanes<Work>>;

/// Small integers are transposed in words, and only then taken apart.
template <class Work, class In>
constexpr int packed_in_lane =
    std::is_integral_v<In> && has_vector_conversion<In, Work> ? 4 / sizeof(In) : 1;

/// Widens `packed_in_lane` vectors from element `first` of each line, and stores their columns.
template <class Work, class In>
void transpose_run(const LineStarts<Work>& lines, Index first, Work* HWY_RESTRICT to) {
  constexpr int packed = packed_in_lane<Work, In>;
  using Loaded = std::conditional_t<packed == 1, In, Work>;
  const Tag<Work> tag;
  Square<Work> square{};
#pragma GCC unroll 16
  for (int line = 0; line < lanes<Work>; ++line)
    square[line] = load_vector<Work, Loaded>(lines[line] + first * sizeof(In));
  square = transposed<Work>(square);
#pragma GCC unroll 64
  for (int column = 0; column < packed * lanes<Work>; ++column) {
    auto samples = square[column / packed];
    if constexpr (packed > 1) samples = unpack<In>(samples, column % packed);
    hn::Store(samples, tag, to + column * lanes<Work>);
  }
}
