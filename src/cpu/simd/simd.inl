// The vector vocabulary of the kernels. Like every .inl here, kernels.cpp includes it once for
// each instruction set, inside that set's namespace.

namespace hn = hwy::HWY_NAMESPACE;

constexpr bool is_portable = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;
constexpr const char* instruction_set_name = HWY_TARGET == HWY_AVX3   ? "avx512"
                                             : HWY_TARGET == HWY_AVX2 ? "avx2"
                                             : HWY_TARGET == HWY_NEON ? "neon"
                                                                      : "portable";

template <class Work>
using Tag = hn::CappedTag<Work, is_portable ? 1 : cache_line / sizeof(Work)>;
template <class Work>
using Vec = hn::Vec<Tag<Work>>;
template <class Work>
constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag<Work>()));

/// The integer that fills as many lanes.
template <class Work>
using Whole = hwy::MakeSigned<Work>;

/// A bit for each lane, and the lanes of the lowest bits.
template <class T>
HWY_INLINE std::uint64_t bits_of(hn::Mask<Tag<T>> mask) {
  hwy::UnsignedFromSize<(lanes<T> + 7) / 8> bits[8] = {};
  hn::StoreMaskBits(Tag<T>(), mask, reinterpret_cast<std::uint8_t*>(bits));
  return bits[0];
}
template <class T>
HWY_INLINE hn::Mask<Tag<T>> mask_of(std::uint64_t bits) {
  return hn::LoadMaskBits(Tag<T>(), reinterpret_cast<const std::uint8_t*>(&bits));
}

template <class Visit>
HWY_INLINE void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

/// `add_finite_tap`, or with `Guarded` `add_tap`, in every lane.
template <class Work, bool Guarded = false>
HWY_INLINE Vec<Work> add_taps(Vec<Work> sums, Vec<Work> weights, Vec<Work> samples) {
  if constexpr (Guarded) {
    const auto unused = hn::Eq(weights, hn::Zero(Tag<Work>()));
    return hn::IfThenElse(unused, sums, add_taps<Work>(sums, weights, samples));
  } else if constexpr (is_portable) {
    // Highway's own multiply-add rounds twice here.
    return hn::Set(Tag<Work>(),
                   add_finite_tap(hn::GetLane(sums), hn::GetLane(weights), hn::GetLane(samples)));
  } else {
    return hn::MulAdd(weights, samples, sums);
  }
}

/// `sums::Total` in every lane.
template <class Work>
struct Totals {
  Vec<Work> high;
  Vec<Work> low;

  HWY_INLINE void add(Vec<Work> terms) {
    const auto sum = hn::Add(high, terms);
    const auto taken = hn::Sub(sum, high);
    low = hn::Add(low, hn::Add(hn::Sub(high, hn::Sub(sum, taken)), hn::Sub(terms, taken)));
    high = sum;
  }

  HWY_INLINE Vec<Work> value() const {
    return hn::IfThenElse(hn::IsFinite(high), hn::Add(high, low), high);
  }
};

/// Asks memory for bytes that will be needed soon. They need not exist.
HWY_INLINE void prefetch(const char* first, Index bytes) {
  for (Index at = 0; at < bytes; at += cache_line) GRIDLERP_PREFETCH(first + at, 0, 2);
}

/// Where to ask memory while a group of rows is read side by side: a little further along each, and
/// at the end of their `columns`, in the next group. Asking for whole rows ahead sends them through
/// the second cache, which is slower.
class RowLead {
 public:
  RowLead() = default;
  RowLead(Window columns, Index element_stride, Index group_stride)
      : stride_(element_stride),
        lead_(std::min(tuning::row_lead_bytes / std::max<Index>(element_stride, 1),
                       columns.end - columns.begin)),
        end_(columns.end),
        turn_(group_stride - (columns.end - columns.begin) * element_stride),
        is_on_(group_stride != 0) {}

  bool is_on() const { return is_on_; }
  /// In bytes from the start of a row.
  Index of(Index column) const {
    return (column + lead_) * stride_ + (column + lead_ < end_ ? 0 : turn_);
  }

 private:
  Index stride_ = 0;
  Index lead_ = 0;
  Index end_ = 0;
  Index turn_ = 0;
  bool is_on_ = false;
};

/// Whether a pass with so many outputs for each of its lines should write past the cache. A larger
/// input, of so many `samples` for each, would push the output out as well.
inline bool streams_output(const AxisPass& pass, Index outputs, Index samples = 0) {
  const Index written = outputs * size_of(pass.out_type);
  const Index bytes = std::max(written, (written + samples * size_of(pass.in_type)) / 2);
  return !is_portable && pass.lines.elements() * bytes >= tuning::streaming_bytes;
}
