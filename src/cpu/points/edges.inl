// `points::window_at` in every lane, for the windows that do not lie inside.

/// How a point is to be made. One axis can force the later ways on the others.
namespace way {
constexpr int quick = 0;
/// Its window wraps, extrapolates or weighs the fill value.
constexpr int careful = 1;
constexpr int fill = 2;
constexpr int general = 3;
}  // namespace way

/// The factors of `boundaries::continue_spline` at each distance from an end.
class SplineTails {
 public:
  static constexpr int terms = 4;

  static const SplineTails& of(Boundary boundary, int order) {
    static const LazyMap<SplineTails> all;
    return all.get(8 * static_cast<int>(boundary) + order,
                   [&] { return SplineTails(boundary, order); });
  }

  /// Beyond this they stay as they are, unless they extrapolate.
  int farthest;

  template <class Work>
  const Work* factors(int term) const {
    return &std::get<std::vector<Work>>(factors_)[term * (farthest + 1)];
  }

 private:
  SplineTails(Boundary boundary, int order)
      : farthest(boundary == Boundary::extrapolate ? tuning::longest_spline_tail
                                                   : boundaries::spline_settles(order)) {
    auto& [floats, doubles] = factors_;
    doubles.resize(Index{terms} * (farthest + 1));
    for (int distance = 1; distance <= farthest; ++distance) {
      Index term = 0;
      boundaries::continue_spline(-distance, terms, boundary, order,
                                  [&](Index /*sample*/, double factor) {
                                    doubles[term++ * (farthest + 1) + distance] = factor;
                                  });
    }
    floats.assign(doubles.begin(), doubles.end());
  }

  std::tuple<std::vector<float>, std::vector<double>> factors_;
};

/// One axis of the windows of a vector of points. `Taps` may be left as 0.
template <class Work, int Taps>
class Edge {
 public:
  using Ints = Vec<Whole<Work>>;
  using Lanes = hn::Mask<Tag<Whole<Work>>>;

  /// Those of the taps are `batch` apart. If it `is_careful`, it serves the lanes of that way too.
  HWY_INLINE Edge(const InteriorAxis& along, const Basis& basis, const SplineTails* tails,
                  bool slope, bool is_careful, Ints first, Work* weights)
      : start(first),
        along_(along),
        basis_(basis),
        tails_(tails),
        slope_(slope),
        is_careful_(is_careful),
        weights_(weights) {}

  /// `rounded` is for a method that picks.
  HWY_INLINE void settle(Vec<Work> rest, Vec<Work> rounded) {
    const Ints index = start - ints(along_.to_start);
    const Ints last = ints(along_.length - 1);
    const Lanes is_out = is_outside(start, along_.last_start);
    const Lanes is_on_sample = lanes_of(rest == reals(0));
    const Lanes misses = is_outside(basis_.picks ? index + hn::ConvertTo(int_tag, rounded) : index,
                                    along_.length - 1);
    const Lanes is_beyond =
        basis_.picks ? misses : hn::Or(misses, hn::AndNot(is_on_sample, index == last));
    Lanes folds = is_out;
    force(lanes_of(hn::IsNaN(rest)), way::general);
    // A narrow window in a wider one does not know of the last node's rule.
    if (slope_ && basis_.varies()) force(hn::And(is_out, is_on_sample), way::general);
    if (along_.boundary == Boundary::fill) {
      // `InteriorAxis::is_beyond`; nearer than that, rounding has a say.
      const auto step_if = [](Lanes which) HWY_ATTR { return hn::IfThenElseZero(which, ints(1)); };
      const Lanes is_fill =
          hn::Or(hn::Lt(index + step_if(lanes_of(hn::Ge(rest, reals(1 - along_.slack)))), ints(0)),
                 hn::Gt(index + step_if(lanes_of(hn::Gt(rest, reals(along_.slack)))), last));
      const bool has_cells = along_.slack > 0.5F;
      const Lanes is_past = has_cells ? misses
                                      : hn::Or(is_outside(index, along_.length - 1),
                                               hn::AndNot(is_on_sample, index == last));
      force(is_fill, way::fill);
      force(hn::AndNot(is_fill, is_past), way::general);
    } else if (along_.boundary == Boundary::extrapolate) {
      const int reach = along_.order != 0 ? tuning::longest_spline_tail - taps() : exact_limit;
      force(is_outside(start + ints(reach), along_.last_start + 2 * reach), way::general);
      extrapolates = hn::And(is_out, is_beyond);
      force(extrapolates, way::careful);
    } else if (along_.cycle != 0) {
      const Lanes is_before = start < ints(0);
      bring_into_cycle(index);
      folds = hn::Or(is_before, is_outside(start, along_.last_start));
      if (along_.boundary == Boundary::periodic) folds = hn::FirstN(int_tag, 0);
    }
    if (taps() == 2) {
      // The last node has no cell above it.
      const Lanes is_last = hn::AndNot(index < ints(0), hn::And(is_on_sample, start == last));
      start = start + hn::VecFromMask(int_tag, is_last);
      folds = hn::AndNot(is_last, folds);
      for (int tap = 0; tap < 2 && !slope_; ++tap) set_weight(tap, is_last, reals(tap));
    }
    if (along_.boundary == Boundary::periodic && !is_careful_)
      force(start > ints(along_.last_start), way::careful);
    const Lanes is_left = ways > ints(is_careful_ ? way::careful : way::quick);
    folds = hn::AndNot(is_left, folds);
    if (!hn::AllFalse(int_tag, folds)) fold(folds);
    start = hn::IfThenZeroElse(is_left, start);
  }

  Ints start;
  Ints ways = ints(way::quick);
  Vec<Work> fill_weight = reals(0);
  Lanes extrapolates = hn::FirstN(int_tag, 0);

 private:
  static constexpr Tag<Work> tag{};
  static constexpr Tag<Whole<Work>> int_tag{};
  /// Sums of whole numbers below this are exact in float.
  static constexpr int exact_limit = 1 << 22;

  HWY_INLINE static Ints ints(Index value) {
    return hn::Set(int_tag, static_cast<Whole<Work>>(value));
  }
  template <class Number>
  HWY_INLINE static Vec<Work> reals(Number value) {
    return hn::Set(tag, static_cast<Work>(value));
  }
  HWY_INLINE static Lanes lanes_of(hn::Mask<Tag<Work>> mask) {
    return hn::RebindMask(int_tag, mask);
  }
  HWY_INLINE static Vec<Work> choose(Lanes which, Vec<Work> yes, Vec<Work> no) {
    return hn::IfThenElse(hn::RebindMask(tag, which), yes, no);
  }
  HWY_INLINE static Lanes is_outside(Ints place, Index last) {
    return hn::Or(hn::Lt(place, ints(0)), hn::Gt(place, ints(last)));
  }

  HWY_INLINE int taps() const { return Taps != 0 ? Taps : basis_.taps; }
  HWY_INLINE Vec<Work> weight(int tap) const { return hn::Load(tag, weights_ + tap * batch); }
  HWY_INLINE void set_weight(int tap, Lanes which, Vec<Work> value) {
    hn::Store(choose(which, value, weight(tap)), tag, weights_ + tap * batch);
  }
  HWY_INLINE void force(Lanes which, int later) {
    ways = hn::Max(ways, hn::IfThenElseZero(which, ints(later)));
  }

  HWY_INLINE Ints nearer(Ints place) const {
    const Ints cycle = ints(along_.cycle);
    return hn::IfThenElse(place < ints(0), place + cycle,
                          hn::IfThenElse(place < cycle, place, place - cycle));
  }

  HWY_INLINE void bring_into_cycle(Ints index) {
    force(hn::Abs(index) == ints(points::farthest_index), way::general);
    start = nearer(start);
    const Lanes is_far = is_outside(start, along_.cycle - 1);
    if (hn::AllFalse(int_tag, is_far)) return;
    force(hn::And(is_far, hn::Abs(start) > ints(exact_limit)), way::general);
    const Vec<Work> place = hn::ConvertTo(tag, start);
    const Vec<Work> cycle = reals(along_.cycle);
    const Ints phase = hn::ConvertTo(int_tag, place - hn::Floor(place / cycle) * cycle);
    start = hn::IfThenElse(is_far, nearer(phase), start);
  }

  /// The sample that a place in the first cycle, or just past it, shows.
  HWY_INLINE Ints reflected(Ints place) const {
    const Ints phase = nearer(place);
    return hn::Min(phase, ints(along_.turn()) - phase);
  }

  /// `boundaries::fold`.
  HWY_INLINE void fold(Lanes which) {
    const int count = taps();
    const Boundary boundary = along_.boundary;
    const bool reflects = along_.cycle != 0;
    const Ints raw = start;
    Ints first = hn::Max(raw, ints(0));
    for (int tap = 0; tap < count && reflects; ++tap)
      first = hn::Min(first, reflected(raw + ints(tap)));
    first = hn::Min(first, ints(along_.last_start));
    Vec<Work> folded[(Taps != 0 ? Taps : bases::Lanczos::taps) + 1];
    for (int slot = 0; slot <= count; ++slot) folded[slot] = reals(0);
    const Ints fill_slot = ints(count);
    Ints lowest = fill_slot;
    Ints highest = ints(0);
    const bool has_tails = along_.order != 0;
    const bool spreads = boundary == Boundary::fill || boundary == Boundary::extrapolate;
    const int terms = (spreads ? 2 : 1) + kernels::spline_poles(along_.order);
#pragma GCC unroll 1
    for (int tap = 0; tap < count; ++tap) {
      const Ints place = raw + ints(tap);
      const Ints end = hn::Min(hn::Max(place, ints(0)), ints(along_.last_start + count - 1));
      const Lanes is_inside = place == end;
      const Ints distance = hn::Abs(place - end);
      const Ints inward = hn::IfThenElse(place < end, ints(1), ints(-1));
      Vec<Work> own = weight(tap);
#pragma GCC unroll 1
      for (int term = 0; term < terms; ++term) {
        Ints slot = (reflects ? reflected(place) : end) - first;
        Vec<Work> factor = reals(1);
        if (term > 0) own = choose(is_inside, reals(0), own);
        if (boundary == Boundary::pad) {
          if (term == 0) slot = hn::IfThenElse(is_inside, slot, fill_slot);
          if (term == 2) slot = slot + inward;
        } else if (boundary == Boundary::fill) {
          if (term > 0) slot = slot + end - place;
          factor = reals(term == 0 ? 2 : -1);
        } else {
          for (int step = 0; step < term; ++step) slot = slot + inward;
          if (spreads) factor = hn::ConvertTo(tag, distance);
          if (spreads) factor = term == 0 ? factor + reals(1) : hn::Neg(factor);
        }
        if (has_tails) {
          factor = hn::GatherIndex(tag, tails_->factors<Work>(term),
                                   hn::Min(distance, ints(tails_->farthest)));
        }
        factor = choose(is_inside, reals(1), factor);
        const Lanes is_idle = lanes_of(own == reals(0));
        lowest = hn::IfThenElse(is_idle, lowest, hn::Min(lowest, slot));
        highest = hn::IfThenElse(is_idle, highest, hn::Max(highest, slot));
#pragma GCC unroll 5
        for (int to = 0; to <= count; ++to)
          folded[to] = choose(slot == ints(to), hn::MulAdd(factor, own, folded[to]), folded[to]);
      }
    }
    // Weights that all land in one place sum to their total.
    const Ints only = hn::IfThenElse(lowest == highest, lowest, ints(-1));
#pragma GCC unroll 5
    for (int slot = 0; slot <= count; ++slot) {
      const Vec<Work> sum = choose(only == ints(slot), reals(slope_ ? 0 : 1), folded[slot]);
      if (slot < count) set_weight(slot, which, sum);
      fill_weight = choose(which, sum, reals(0));
    }
    start = hn::IfThenElse(which, first, start);
    // A slope may have no weight at all where its nearest sample is the fill value.
    if (boundary == Boundary::pad && !along_.pads_with_zero)
      force(slope_ ? which : hn::And(which, highest == fill_slot), way::careful);
    if (!slope_) force(hn::And(which, only == fill_slot), way::fill);
  }

  const InteriorAxis& along_;
  const Basis& basis_;
  const SplineTails* tails_;
  bool slope_;
  bool is_careful_;
  Work* weights_;
};
