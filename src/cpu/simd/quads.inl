// Reads a few neighbouring samples at a different place for each lane. Plain loads and a
// transposition do that several times faster than gathers.

constexpr int quad_bytes = 16;
using WordTag = hn::RebindToUnsigned<Tag<float>>;
using Words = hn::Vec<WordTag>;

/// The quads at every `Step`th of `offsets`, as many as fill a vector.
template <int Step, class D>
HWY_INLINE hn::Vec<D> load_every(D tag, const char* in, const Index* offsets) {
  if constexpr (hn::MaxLanes(D()) <= Step) {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(in + offsets[0]));
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_every<Step>(half, in, offsets + hn::MaxLanes(D()) / 2),
                       load_every<Step>(half, in, offsets));
  }
}

/// Lane l of `words[k]` becomes word k of the quad at `in + offsets[l]`.
HWY_INLINE void load_quads(const char* in, const Index* offsets, Words* words) {
  const WordTag tag;
  GRIDLERP_FORGET(offsets);  // Loading them again beats keeping them in vector registers.
  const Words a = load_every<4>(tag, in, offsets);
  const Words b = load_every<4>(tag, in, offsets + 1);
  const Words c = load_every<4>(tag, in, offsets + 2);
  const Words d = load_every<4>(tag, in, offsets + 3);
  const Words low_ac = hn::InterleaveLower(tag, a, c);
  const Words low_bd = hn::InterleaveLower(tag, b, d);
  const Words high_ac = hn::InterleaveUpper(tag, a, c);
  const Words high_bd = hn::InterleaveUpper(tag, b, d);
  words[0] = hn::InterleaveLower(tag, low_ac, low_bd);
  words[1] = hn::InterleaveUpper(tag, low_ac, low_bd);
  words[2] = hn::InterleaveLower(tag, high_ac, high_bd);
  words[3] = hn::InterleaveUpper(tag, high_ac, high_bd);
}

/// `Count` neighbouring samples for each lane. It reads on to the end of the last quad.
template <class In, int Count>
class Neighbours {
 public:
  HWY_INLINE Neighbours(const char* in, const Index* offsets) {
#pragma GCC unroll 8
    for (int quad = 0; quad < quads; ++quad)
      load_quads(in + Index{quad} * quad_bytes, offsets, &words_[Index{4} * quad]);
  }

  HWY_INLINE Vec<float> operator[](int sample) const {
    constexpr int bits = 8 * sizeof(In);
    const Words word = words_[sample * bits / 32];
    const int shift = sample * bits % 32;
    const hn::RebindToSigned<WordTag> ints;
    if constexpr (std::is_same_v<In, float>) {
      return hn::BitCast(Tag<float>(), word);
    } else if constexpr (std::is_same_v<In, Float16>) {
      const auto halves =
          hn::TruncateTo(hn::Rebind<std::uint16_t, WordTag>(), hn::ShiftRightSame(word, shift));
      return hn::PromoteTo(Tag<float>(),
                           hn::BitCast(hn::Rebind<hwy::float16_t, WordTag>(), halves));
    } else if constexpr (std::is_same_v<In, BFloat16>) {
      return hn::BitCast(Tag<float>(), shift == 0 ? hn::ShiftLeft<16>(word)
                                                  : hn::And(word, hn::Set(WordTag(), 0xFFFF0000)));
    } else if constexpr (std::is_signed_v<In>) {
      const auto on_top = hn::BitCast(ints, hn::ShiftLeftSame(word, 32 - bits - shift));
      return hn::ConvertTo(Tag<float>(), hn::ShiftRight<32 - bits>(on_top));
    } else {
      Words own = hn::And(word, hn::Set(WordTag(), std::numeric_limits<In>::max()));
      if (shift + bits == 32) {
        own = hn::ShiftRight<32 - bits>(word);
      } else if (shift != 0) {
        const Words places =
            hn::And(hn::ShiftLeft<2>(hn::Iota(WordTag(), 0)), hn::Set(WordTag(), 12));
        own = hn::TableLookupBytesOr0(word, places + hn::Set(WordTag(), 0x80808000U + shift / 8));
      }
      return hn::ConvertTo(Tag<float>(), hn::BitCast(ints, own));
    }
  }

 private:
  static constexpr int quads = (Count * sizeof(In) + quad_bytes - 1) / quad_bytes;

  Words words_[4 * quads];
};

template <int Count>
class Neighbours<double, Count> {
 public:
  HWY_INLINE Neighbours(const char* in, const Index* offsets) {
#pragma GCC unroll 4
    for (int pair = 0; pair < Count / 2; ++pair) {
      even_[pair] = load_every<2>(Tag<double>(), in + Index{pair} * quad_bytes, offsets);
      odd_[pair] = load_every<2>(Tag<double>(), in + Index{pair} * quad_bytes, offsets + 1);
    }
  }

  HWY_INLINE Vec<double> operator[](int sample) const {
    const int pair = sample / 2;
    return sample % 2 == 0 ? hn::InterleaveLower(Tag<double>(), even_[pair], odd_[pair])
                           : hn::InterleaveUpper(Tag<double>(), even_[pair], odd_[pair]);
  }

 private:
  Vec<double> even_[Count / 2];
  Vec<double> odd_[Count / 2];
};
