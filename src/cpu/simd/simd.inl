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
  for (; bits != 0; bits &= bits - 1) visit(__builtin_ctzll(bits));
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

template <class Work>
HWY_INLINE Vec<double> load_doubles(const Work* from) {
  if constexpr (std::is_same_v<Work, double>) {
    return hn::LoadU(Tag<double>(), from);
  } else {
    return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<Work, Tag<double>>(), from));
  }
}

/// `ValidMean` in every lane, where no weight extrapolates and NaN is missing.
struct ValidMeans {
  static constexpr Tag<double> tag{};

  Totals<double> weighted;
  Totals<double> weights;
  Vec<double> lowest;
  Vec<double> highest;
  hn::Mask<Tag<double>> is_broken;

  HWY_INLINE ValidMeans()
      : weighted{hn::Zero(tag), hn::Zero(tag)},
        weights(weighted),
        lowest(hn::Set(tag, HUGE_VAL)),
        highest(hn::Neg(lowest)),
        is_broken(hn::Lt(lowest, highest)) {}

  /// A tap that is left out adds zero, which changes nothing.
  HWY_INLINE void add(Vec<double> weight, Vec<double> sample) {
    const auto is_used = hn::Ne(weight, hn::Zero(tag));
    const auto is_valid = hn::AndNot(hn::IsNaN(sample), is_used);
    is_broken = hn::Or(is_broken, hn::Xor(is_used, is_valid));
    weighted.add(hn::IfThenElseZero(is_valid, hn::Mul(weight, sample)));
    weights.add(hn::IfThenElseZero(is_valid, weight));
    lowest = hn::IfThenElse(hn::And(is_valid, hn::Lt(sample, lowest)), sample, lowest);
    highest = hn::IfThenElse(hn::And(is_valid, hn::Gt(sample, highest)), sample, highest);
  }

  HWY_INLINE Vec<double> value() const {
    auto mean = hn::Div(weighted.value(), weights.value());
    mean = hn::IfThenElse(hn::Lt(mean, lowest), lowest,
                          hn::IfThenElse(hn::Gt(mean, highest), highest, mean));
    return hn::IfThenElse(is_broken, mean, weighted.value());
  }
};

/// Bounds on `ValidMeans`, at a third of the cost. If both are rounded to one result, so would the
/// mean be.
struct RoughMeans {
  static constexpr Tag<double> tag{};

  Vec<double> weighted;
  Vec<double> weights;
  Vec<double> sizes;
  Vec<double> lost;

  HWY_INLINE RoughMeans()
      : weighted(hn::Zero(tag)), weights(weighted), sizes(weighted), lost(weighted) {}

  /// No weight is negative.
  HWY_INLINE void add(Vec<double> weight, Vec<double> sample) {
    const auto is_valid = hn::Eq(sample, sample);
    const auto own = hn::IfThenElseZero(is_valid, weight);
    sample = hn::IfThenElseZero(is_valid, sample);
    weighted = hn::MulAdd(own, sample, weighted);
    sizes = hn::MulAdd(own, hn::Abs(sample), sizes);
    weights = hn::Add(weights, own);
    lost = hn::Or(lost, hn::Xor(weight, own));
  }

  HWY_INLINE std::array<Vec<double>, 2> bounds(Index taps) const {
    const auto one = hn::Set(tag, 1);
    const auto share = hn::IfThenElse(hn::Eq(lost, hn::Zero(tag)), one, hn::Div(one, weights));
    const auto doubt = hn::Mul(sizes, hn::Set(tag, 0x1p-51 * static_cast<double>(taps + 16)));
    return {hn::Mul(hn::Sub(weighted, doubt), share), hn::Mul(hn::Add(weighted, doubt), share)};
  }

  /// The lanes in which two bounds are rounded to the same float.
  HWY_INLINE static hn::Mask<Tag<double>> agree_in_float(const std::array<Vec<double>, 2>& bounds) {
    const hn::RebindToSigned<Tag<double>> bits;
    const auto rounded = [&](Vec<double> bound) HWY_ATTR {
      return hn::BitCast(bits,
                         hn::PromoteTo(tag, hn::DemoteTo(hn::Rebind<float, Tag<double>>(), bound)));
    };
    return hn::And(hn::Le(bounds[0], bounds[1]),
                   hn::RebindMask(tag, hn::Eq(rounded(bounds[0]), rounded(bounds[1]))));
  }
};

/// Asks memory for bytes that will be needed soon. They need not exist.
HWY_INLINE void prefetch(const char* first, Index bytes) {
  for (Index at = 0; at < bytes; at += cache_line) __builtin_prefetch(first + at, 0, 2);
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
