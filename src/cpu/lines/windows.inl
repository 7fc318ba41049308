// The windows of a batch of outputs, and their sums. The loops over single outputs are written for
// the compiler to make vectors of.

constexpr int batch_room = line_tuning::batch + 16;

/// Loops run on to the end of a vector.
inline int in_whole_vectors(int count) {
  constexpr int step = lanes<float>;
  return (count + step - 1) / step * step;
}

/// Calls `use(at)` for those of `count` cells that are hard.
template <class Use>
HWY_INLINE void for_each_hard(const int* cells, int count, Use use) {
  const Tag<int> tag;
  const auto hard = hn::Set(tag, lines::Spot<float>::hard);
  for (int first = 0; first < count; first += lanes<int>) {
    const auto are_hard =
        hn::And(hn::Eq(hn::LoadU(tag, cells + first), hard), hn::FirstN(tag, count - first));
    for_each_bit(bits_of<int>(are_hard), [&](int lane) HWY_ATTR { use(first + lane); });
  }
}

template <class Work>
struct Spots {
  using Spot = lines::Spot<Work>;

  alignas(cache_line) int cells[batch_room] = {};
  /// The remainders, and then the fractions.
  alignas(cache_line) Work shares[2 * batch_room] = {};
  /// Whether all read samples, and the shares are their weights if they have two taps.
  bool are_plain = false;

  HWY_INLINE Spot operator[](int at) const {
    return {cells[at], shares[batch_room + at], shares[at]};
  }
  HWY_INLINE void set(int at, const Spot& spot) {
    cells[at] = spot.cell;
    shares[batch_room + at] = spot.fraction;
    shares[at] = spot.remainder;
  }

  /// The settled spots of `count` positions, stored from `first` on.
  template <class Position>
  [[gnu::flatten]] HWY_NOINLINE void place(const Position* HWY_RESTRICT positions, int first,
                                           int count, const lines::Rule rule) {
    const int end = in_whole_vectors(count);
    const auto last = static_cast<int>(rule.length - 1);
    if constexpr (sizeof(Position) == sizeof(float)) {
      // From 1 on both shares are exact, so `spot_of` comes to this.
      const auto highest = static_cast<float>(std::min(last, 1 << 23));
      int any_near_ends = rule.basis.picks ? 1 : 0;
      for (int at = 0; at < end; ++at) {
        const float whole = std::floor(positions[at]);
        const bool is_usual = (positions[at] >= 1) & (positions[at] <= highest);
        const Work fraction = positions[at] - whole;
        set(first + at, {static_cast<int>(is_usual ? whole : 0), fraction, 1 - fraction});
        any_near_ends |= is_usual ? 0 : 1;
      }
      if (any_near_ends == 0) return;
    }
    are_plain = false;
    const auto find = [&](bool picks) HWY_ATTR {
      // With this unknown, GCC leaves double positions out of vectors.
      lines::Rule known = rule;
      known.basis.picks = picks;
      for (int at = 0; at < end; ++at)
        set(first + at, lines::quick_spot_of<Work>(positions[at], known));
    };
    rule.basis.picks ? find(true) : find(false);
    int any_outside = 0;
    for (int at = first; at < first + end; ++at) {
      const Spot spot = (*this)[at];
      any_outside |= ((spot.cell < 0) | (spot.cell + (spot.is_on_sample() ? 0 : 1) > last)) ? 1 : 0;
    }
    const auto settle = [&]<Boundary... Each>() HWY_ATTR {
      const auto with = [&](Boundary boundary) HWY_ATTR {
        for (int at = first; at < first + end; ++at)
          set(at, lines::settled((*this)[at], rule, boundary));
      };
      ((rule.boundary == Each ? with(Each) : void()), ...);
    };
    using enum Boundary;
    if (any_outside != 0)
      settle.template operator()<clamp, mirror, symmetric, periodic, pad, fill, extrapolate>();
  }

  /// The same for a curve.
  template <class Position>
  [[gnu::flatten]] HWY_NOINLINE void place_on_curve(const Position* HWY_RESTRICT positions,
                                                    int first, int count, const LinePass& pass) {
    const lines::Rule rule = pass.rule;
    const auto inner_end = lines::inner_end<Position>(rule);
    const int end = in_whole_vectors(count);
    for (int at = 0; at < end; ++at) {
      set(first + at, lines::inner_curve_spot_of<Work>(positions[at], inner_end));
    }
    const bool derives = pass.curve.recipe.derives;
    const auto slack = static_cast<Position>(pass.curve.axis.slack);
    for_each_hard(cells + first, count, [&](int at) HWY_ATTR {
      set(first + at, lines::curve_spot_of<Work>(positions[at], rule, derives, slack));
    });
  }
};

/// The lanes of two vectors at `from` that `offsets` name.
template <class Work, class Offsets>
HWY_INLINE Vec<Work> look_up(const Work* from, Offsets offsets) {
  const Tag<Work> tag;
  const hn::RebindToSigned<Tag<Work>> ints;
  const auto last = hn::Set(ints, lanes<Work> - 1);
  const auto places = hn::IndicesFromVec(tag, hn::And(offsets, last));
  return hn::IfThenElse(hn::RebindMask(tag, hn::Gt(offsets, last)),
                        hn::TableLookupLanes(hn::LoadU(tag, from + lanes<Work>), places),
                        hn::TableLookupLanes(hn::LoadU(tag, from), places));
}

/// Calls `use(read)`, where `read(from)` gives a vector of the elements at `places`. Neighbours
/// mostly read close together, and then shuffles take the place of gathers.
template <class Work, class Use>
HWY_INLINE void with_places(const int* places, Use use) {
  constexpr int step = lanes<Work>;
  const hn::RebindToSigned<Tag<Work>> ints;
  const auto each = [&]() HWY_ATTR {
    const auto narrow = hn::LoadU(hn::Rebind<std::int32_t, Tag<Work>>(), places);
    if constexpr (sizeof(Work) == sizeof(int)) {
      return narrow;
    } else {
      return hn::PromoteTo(ints, narrow);
    }
  }();
  const int base = (places[0] + places[step - 1]) / 2 - step + 1;
  const auto offsets = hn::Sub(each, hn::Set(ints, base));
  const auto beyond = hn::And(offsets, hn::Set(ints, -2 * step));
  if (step > 1 && hn::AllTrue(ints, hn::Eq(beyond, hn::Zero(ints)))) {
    use([&](const Work* from) HWY_ATTR { return look_up(from + base, offsets); });
  } else {
    use([&](const Work* from) HWY_ATTR { return hn::GatherIndex(Tag<Work>(), from, each); });
  }
}

/// What a batch's sums saw of the samples, for those that end in more than a store.
template <class Work>
struct Seen {
  alignas(cache_line) Work left[batch_room];
  alignas(cache_line) Work right[batch_room];
  /// NaN if a sample that was read is.
  alignas(cache_line) Work spoiled[batch_room];
};

template <class Work>
struct Windows : Spots<Work> {
  using Spot = lines::Spot<Work>;

  /// A row of `batch_room` for each tap.
  AlignedVector<Work> weights;
  bool has_constants = false;
  bool has_hard = false;
  /// Those that were hard before they were weighed, or else their cells.
  alignas(cache_line) int given_cells[batch_room] = {};

  /// Leaves the windows that cross an end to the general path.
  [[gnu::flatten]] HWY_NOINLINE void weigh(int count, const lines::Rule rule, int widening) {
    has_hard = has_constants = false;
    this->are_plain = this->are_plain && rule.basis.taps == 2;
    std::fill(this->cells + count, this->cells + in_whole_vectors(count), Spot::none);
    if (this->are_plain) return;
    weights.resize(Index{rule.basis.taps} * batch_room);
    Work* HWY_RESTRICT const to = weights.data();
    const auto length = static_cast<int>(rule.length);
    const int end = in_whole_vectors(count);
    // Kept as numbers, since a loop that branches on its weights is not turned into vectors.
    alignas(cache_line) Work totals[batch_room];
    int radius = 0;
    lines::visit_weigher<Work>(rule.basis, [&]<class Weigher>(Weigher /*weigher*/) HWY_ATTR {
      radius = Weigher::taps / 2;
      GRIDLERP_INDEPENDENT
      for (int at = 0; at < end; ++at) {
        const Spot spot = (*this)[at];
        Work own[Weigher::taps];
        totals[at] = lines::weigh_and_close<Weigher>(rule, spot.fraction, spot.remainder, own);
        GRIDLERP_UNROLL_WHOLLY
        for (int tap = 0; tap < Weigher::taps; ++tap) to[tap * batch_room + at] = own[tap];
      }
    });
    int hard = 0;
    int constants = 0;
    GRIDLERP_INDEPENDENT
    for (int at = 0; at < end; ++at) {
      const Spot spot = (*this)[at];
      const int fallback = std::min(spot.cell, Spot::hard);
      const int closed = totals[at] == 1 ? spot.cell : fallback;
      const int cell = lines::lies_within(spot, 0, length, radius, widening) ? closed : fallback;
      given_cells[at] = spot.cell;
      this->cells[at] = cell;
      hard |= cell == Spot::hard ? 1 : 0;
      constants |= ((cell < Spot::hard) & (at < count)) ? 1 : 0;
    }
    has_hard = hard != 0;
    has_constants = constants != 0;
  }

  /// The window of output `at` starts at `samples[firsts[at]]`. `Taps` is 0 if only `taps` says.
  /// `box_order` is that of a spline with a nodata, or else 0.
  template <int Taps, bool Sees>
  HWY_NOINLINE void add_up(const Work* samples, const int* firsts, int count, int taps,
                           int box_order, Work* HWY_RESTRICT sums, Seen<Work>& seen) const {
    constexpr int step = lanes<Work>;
    const Tag<Work> tag;
    const auto zero = hn::Zero(tag);
    if (Taps != 0) taps = Taps;
    const bool sees_box = box_order != 0;
    const lines::BoxRim<Work> rim(box_order);
    const Work* const rows = this->are_plain ? this->shares : weights.data();
    for (int at = 0; at < count; at += step) {
      const auto sum_by = [&](auto sample) HWY_ATTR {
        auto sum = zero;
        auto spoiled = zero;
#pragma GCC unroll 4
        for (int tap = 0; tap < taps; ++tap) {
          const auto weight = hn::Load(tag, rows + tap * batch_room + at);
          const auto value = sample(tap);
          sum = add_taps<Work, true>(sum, weight, value);
          if constexpr (Sees) {
            const auto is_read = sees_box ? hn::Eq(zero, zero) : hn::Ne(weight, zero);
            spoiled = hn::IfThenElse(hn::And(is_read, hn::IsNaN(value)), value, spoiled);
            if (tap == taps / 2 - 1) hn::Store(value, tag, seen.left + at);
            if (tap == taps / 2) hn::Store(value, tag, seen.right + at);
          }
        }
        hn::StoreU(hn::Add(sum, zero), tag, sums + at);
        if constexpr (Sees) {
          if (sees_box) {
            const auto fraction = hn::Load(tag, this->shares + batch_room + at);
            const int far = kernels::spline_poles(box_order);
            for (const auto value :
                 {hn::IfThenElseZero(hn::Lt(fraction, hn::Set(tag, rim.early)), sample(-far)),
                  hn::IfThenElseZero(hn::Gt(fraction, hn::Set(tag, rim.late)),
                                     sample(taps - 1 + far)),
                  sample(1 - far), sample(taps - 2 + far)})
              spoiled = hn::IfThenElse(hn::IsNaN(value), value, spoiled);
          }
          hn::Store(spoiled, tag, seen.spoiled + at);
        }
      };
      with_places<Work>(firsts + at, [&](auto read) HWY_ATTR {
        sum_by([&](int tap) HWY_ATTR { return read(samples + tap); });
      });
    }
  }
};
