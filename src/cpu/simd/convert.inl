// Moves runs of elements between an array's own type and the type that sums are made in.

template <class T, class Work>
constexpr bool has_vector_conversion =
    !is_portable && (std::is_same_v<T, Work> || (std::is_same_v<Work, float> && sizeof(T) <= 2));

/// Small integers can also be read as double.
template <class T, class Work>
constexpr bool has_vector_load =
    has_vector_conversion<T, Work> || (!is_portable && std::is_integral_v<T> && sizeof(T) <= 2);

/// Calls `use` with a value of the input's type, if `load_vector` can read a line of `pass`.
template <class Work, class Use>
void visit_vectors(const AxisPass& pass, Use use) {
  visit_served_by<Work>(pass.in_type, [&]<class In>(In in) {
    if constexpr (has_vector_load<In, Work>) {
      if (pass.in_stride == sizeof(In) && !pass.byte_swapped) use(in);
    }
  });
}

template <class Work, class Samples>
HWY_INLINE Vec<Work> widen_vector(Samples samples) {
  if constexpr (std::is_same_v<hn::TFromV<Samples>, Work>) {
    return samples;
  } else if constexpr (std::is_same_v<Work, double>) {
    return hn::PromoteTo(Tag<Work>(),
                         hn::PromoteTo(hn::Rebind<std::int32_t, Tag<Work>>(), samples));
  } else {
    return hn::ConvertTo(Tag<Work>(), hn::PromoteTo(hn::RebindToSigned<Tag<Work>>(), samples));
  }
}

template <class Work, class In>
HWY_INLINE Vec<Work> load_vector(const char* from) {
  if constexpr (std::is_same_v<In, Float16>) {
    const hn::Rebind<hwy::float16_t, Tag<Work>> halves;
    const hn::Rebind<std::uint16_t, Tag<Work>> bits;
    const auto loaded = hn::LoadU(bits, reinterpret_cast<const std::uint16_t*>(from));
    return hn::PromoteTo(Tag<Work>(), hn::BitCast(halves, loaded));
  } else if constexpr (std::is_same_v<In, BFloat16>) {
    const hn::Rebind<std::uint16_t, Tag<Work>> bits;
    const auto loaded = hn::LoadU(bits, reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(Tag<Work>(),
                       hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<Tag<Work>>(), loaded)));
  } else {
    return widen_vector<Work>(
        hn::LoadU(hn::Rebind<In, Tag<Work>>(), reinterpret_cast<const In*>(from)));
  }
}

/// Integer number `place` of those whose bits fill each lane of `words`.
template <class In>
HWY_INLINE Vec<float> unpack(Vec<float> words, int place) {
  constexpr int bits = 8 * sizeof(In);
  const hn::RebindToSigned<Tag<float>> ints;
  const int above = 32 - bits * (place + 1);
  auto value = hn::BitCast(ints, words);
  if constexpr (std::is_signed_v<In>) {
    value = hn::ShiftRight<32 - bits>(above == 0 ? value : hn::ShiftLeftSame(value, above));
  } else {
    const auto raw = hn::BitCast(hn::RebindToUnsigned<Tag<float>>(), words);
    if (place != 0) value = hn::BitCast(ints, hn::ShiftRightSame(raw, bits * place));
    if (above != 0) value = hn::And(value, hn::Set(ints, std::numeric_limits<In>::max()));
  }
  return hn::ConvertTo(Tag<float>(), value);
}

/// Reads `count` elements that lie `stride` bytes apart. Returns whether all are finite.
template <class Work, class In>
HWY_INLINE bool widen_run(const char* from, Index stride, bool byte_swapped, Index count,
                          Work* HWY_RESTRICT to) {
  constexpr int step = lanes<Work>;
  const Tag<Work> tag;
  if constexpr (has_vector_load<In, Work>) {
    if (stride == sizeof(In) && !byte_swapped && count >= step) {
      // x - x has no bit set unless x is a NaN or an infinity.
      auto trouble = hn::Zero(tag);
      const auto widen_at = [&](Index at) HWY_ATTR {
        const auto samples = load_vector<Work, In>(from + at * sizeof(In));
        if constexpr (!std::is_integral_v<In>) trouble = hn::Or(trouble, hn::Sub(samples, samples));
        hn::StoreU(samples, tag, to + at);
      };
#pragma GCC unroll 4
      for (Index at = 0; at < count - step; at += step) widen_at(at);
      widen_at(count - step);
      return hn::AllTrue(tag, hn::Eq(trouble, hn::Zero(tag)));
    }
  }
  bool finite = true;
  for (Index at = 0; at < count; ++at) {
    to[at] = widen<Work>(load<In>(from + at * stride, byte_swapped));
    if constexpr (!std::is_integral_v<In>) finite &= std::isfinite(to[at]);
  }
  return finite;
}

template <class Work>
using WidenRun = bool (*)(const char*, Index, bool, Index, Work*);

template <class Work>
WidenRun<Work> widen_run_for(DType dtype) {
  WidenRun<Work> chosen = nullptr;
  visit_served_by<Work>(dtype, [&](auto in) { chosen = widen_run<Work, decltype(in)>; });
  return chosen;
}

/// `narrow` in every lane, stored at `to`.
template <class Work, class Out, bool MayBeNan = true>
HWY_INLINE void store_narrowed(Vec<Work> sums, const Fill& fill, char* to) {
  const Tag<Work> tag;
  if constexpr (std::is_same_v<Out, Work>) {
    hn::StoreU(sums, tag, reinterpret_cast<Work*>(to));
  } else if constexpr (std::is_same_v<Out, Float16>) {
    const hn::Rebind<std::uint16_t, Tag<Work>> bits;
    const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag<Work>>(), sums);
    hn::StoreU(hn::BitCast(bits, halves), bits, reinterpret_cast<std::uint16_t*>(to));
  } else if constexpr (std::is_same_v<Out, BFloat16>) {
    const hn::RebindToUnsigned<Tag<Work>> words;
    const hn::Rebind<std::uint16_t, Tag<Work>> bits;
    const auto given = hn::BitCast(words, sums);
    const auto odd = hn::And(hn::ShiftRight<16>(given), hn::Set(words, 1));
    const auto rounded = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(sums)),
                                        hn::Or(given, hn::Set(words, 0x400000)),
                                        hn::Add(hn::Add(given, hn::Set(words, 0x7FFF)), odd));
    hn::StoreU(hn::TruncateTo(bits, hn::ShiftRight<16>(rounded)), bits,
               reinterpret_cast<std::uint16_t*>(to));
  } else {
    if constexpr (MayBeNan)
      sums = hn::IfThenElse(hn::IsNaN(sums), hn::Set(tag, static_cast<Work>(fill.value)), sums);
    sums = hn::Min(hn::Max(sums, hn::Set(tag, std::numeric_limits<Out>::min())),
                   hn::Set(tag, std::numeric_limits<Out>::max()));
    // Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits.
    const auto bits =
        hn::BitCast(hn::RebindToUnsigned<Tag<Work>>(), hn::Add(sums, hn::Set(tag, 0x1.8p23F)));
    const hn::Rebind<BitsOf<Out>, Tag<Work>> narrow_tag;
    hn::StoreU(hn::TruncateTo(narrow_tag, bits), narrow_tag, reinterpret_cast<BitsOf<Out>*>(to));
  }
}

/// Writes `count` sums as elements that lie `stride` bytes apart.
template <class Work, class Out>
void narrow_run(const Work* HWY_RESTRICT from, Index count, const Fill& fill, char* to,
                Index stride) {
  constexpr int step = lanes<Work>;
  if constexpr (has_vector_conversion<Out, Work>) {
    const Fill own_fill = fill;  // A copy cannot alias the output, so it stays in a register.
    if (stride == sizeof(Out) && count >= step) {
      const auto narrow_at = [&](Index at) HWY_ATTR {
        store_narrowed<Work, Out>(hn::LoadU(Tag<Work>(), from + at), own_fill,
                                  to + at * sizeof(Out));
      };
      for (Index at = 0; at < count - step; at += step) narrow_at(at);
      return narrow_at(count - step);
    }
  }
  for (Index at = 0; at < count; ++at) store(to + at * stride, narrow<Out>(from[at], fill));
}

template <class Work>
using NarrowRun = void (*)(const Work*, Index, const Fill&, char*, Index);

template <class Work>
NarrowRun<Work> narrow_run_for(DType dtype) {
  NarrowRun<Work> chosen = nullptr;
  visit_served_by<Work>(dtype, [&](auto out) { chosen = narrow_run<Work, decltype(out)>; });
  return chosen;
}

inline void convert(const std::uint16_t* in, float* out, Index count) {
  constexpr int step = lanes<float>;
  parallel_for(count / step, step, [&](Index begin, Index end) HWY_ATTR {
    const char* const from = reinterpret_cast<const char*>(in);
    float* const to = out;
    for (Index at = begin * step; at < end * step; at += step) {
      hn::Stream(load_vector<float, std::uint16_t>(from + 2 * at), Tag<float>(), to + at);
    }
    hwy::FlushStream();
  });
  std::copy(in + count / step * step, in + count, out + count / step * step);
}
