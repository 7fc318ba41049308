// Means of the valid samples among some taps, in every lane.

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

  HWY_INLINE bool are_whole() const { return hn::AllTrue(tag, hn::Eq(lost, hn::Zero(tag))); }

  HWY_INLINE Vec<double> doubt(Index taps) const {
    return hn::Mul(sizes, hn::Set(tag, 0x1p-51 * static_cast<double>(taps + 16)));
  }

  HWY_INLINE std::array<Vec<double>, 2> bounds(Index taps) const {
    const auto one = hn::Set(tag, 1);
    const auto share = hn::IfThenElse(hn::Eq(lost, hn::Zero(tag)), one, hn::Div(one, weights));
    return {hn::Mul(hn::Sub(weighted, doubt(taps)), share),
            hn::Mul(hn::Add(weighted, doubt(taps)), share)};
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

/// `RoughMeans` at half the cost, but NaN wherever a tap is missing.
struct RoughSums : RoughMeans {
  HWY_INLINE RoughSums() {}  // NOLINT(modernize-use-equals-default): it needs this instruction set

  HWY_INLINE void add(Vec<double> weight, Vec<double> sample) {
    weighted = hn::MulAdd(weight, sample, weighted);
    sizes = hn::MulAdd(weight, hn::Abs(sample), sizes);
  }
  HWY_INLINE bool are_whole() const { return hn::AllFalse(tag, hn::IsNaN(weighted)); }
  HWY_INLINE std::array<Vec<double>, 2> bounds(Index taps) const {
    return {weighted - doubt(taps), weighted + doubt(taps)};
  }
};
