// The vote of gridlerp/math/vote.hpp, in every lane.

/// What a window that holds missing samples gives.
enum class CoastRule {
  nearest,  ///< It is a cell, and is missing if its nearest corner is.
  any,      ///< Its valid samples vote.
  unsure,   ///< That is for the general path to say.
};

template <class Bits>
class LaneVotes {
 public:
  using Word = votes::WordFor<Bits>;
  using Keys = Vec<Word>;
  using Counts = Vec<Whole<Word>>;
  using ShareTag = hn::Rebind<float, Tag<Word>>;
  using Shares = hn::Vec<ShareTag>;
  static constexpr int step = lanes<Word>;

  HWY_INLINE LaneVotes(const Operands& pass, const Nodata& nodata, const votes::Keys& keys,
                       const Fill& fill, CoastRule coasts)
      : pass_(pass),
        nodata_(nodata),
        fill_(fill),
        keys_(keys),
        coasts_(coasts),
        keeps_type_(pass.in_type == pass.out_type) {}

  HWY_INLINE static Keys load_run(const char* from) {
    const auto run = hn::LoadU(hn::Rebind<Bits, Tag<Word>>(), reinterpret_cast<const Bits*>(from));
    if constexpr (sizeof(Bits) == sizeof(Word)) {
      return run;
    } else {
      return hn::PromoteTo(tag, run);
    }
  }

  /// Writes the first `count` lanes, `stride` bytes apart, and returns a bit for each whose result
  /// is in doubt. `own` has the taps' bits, and `share(tap)` gives theirs of the whole, which are
  /// not negative. It spoils `own`, and needs as many `counts`. `Taps` may be left as 0.
  template <int Taps, class Share>
  HWY_INLINE std::uint64_t elect(Keys* own, Counts* counts, int given, Share share, char* to,
                                 Index stride, int count) const {
    const int taps = Taps != 0 ? Taps : given;
    Keys differs = hn::Zero(tag);
#pragma GCC unroll 8
    for (int tap = 1; tap < taps; ++tap) differs = hn::Or(differs, hn::Xor(own[tap], own[0]));
    if (hn::AllTrue(tag, differs == hn::Zero(tag))) {
      write(key_of(own[0]), to, stride, count);
      return 0;
    }
#pragma GCC unroll 8
    for (int tap = 0; tap < taps; ++tap) {
      own[tap] = key_of(own[tap]);
      counts[tap] = count_of(share(tap));
    }
    Lanes is_void = hn::FirstN(int_tag, 0);
    Lanes is_unsure = is_void;
    if (keys_.has_voids) silence_missing(own, counts, taps, is_void, is_unsure);
    Keys winner = Taps != 0 ? by_pairs(own, counts, taps) : by_sweeps(own, counts, taps, is_unsure);
    if (keys_.has_voids)
      winner = hn::IfThenElse(hn::RebindMask(tag, is_void), set(keys_.first_mark), winner);
    write(winner, to, stride, count);
    return hn::AllFalse(int_tag, is_unsure) ? 0 : bits_of<Whole<Word>>(is_unsure);
  }

  HWY_INLINE Keys key_of(Keys bits) const {
    const Keys top = set(keys_.order.sign);
    if (keys_.order.infinity == 0) return hn::Xor(bits, top);
    const Keys size = hn::AndNot(top, bits);
    return hn::IfThenElse(hn::Gt(size, set(keys_.order.infinity)), set(keys_.order.key_of_nan()),
                          hn::IfThenElse(bits == size, top + size, top - size));
  }

  HWY_INLINE void write(Keys key, char* to, Index stride, int count) const {
    if (!keeps_type_ || stride != sizeof(Bits) || count < step) {
      alignas(cache_line) Word each[step];
      hn::Store(key, tag, each);
      return write_each(pass_, nodata_, keys_, fill_, each, to, stride, std::min(count, step));
    }
    const Keys top = set(keys_.order.sign);
    Keys bits = hn::Xor(key, top);
    if (keys_.order.infinity != 0)
      bits = hn::IfThenElse(hn::Lt(key, top), hn::Or(top, top - key), bits);
    if (keys_.has_voids)
      bits = hn::IfThenElse(is_missing(key), set(nodata_.result.real.bits), bits);
    const hn::Rebind<Bits, Tag<Word>> narrow_tag;
    if constexpr (sizeof(Bits) == sizeof(Word)) {
      hn::StoreU(bits, tag, reinterpret_cast<Bits*>(to));
    } else {
      hn::StoreU(hn::TruncateTo(narrow_tag, bits), narrow_tag, reinterpret_cast<Bits*>(to));
    }
  }

 private:
  using Lanes = hn::Mask<Tag<Whole<Word>>>;
  static constexpr Tag<Word> tag{};
  static constexpr Tag<Whole<Word>> int_tag{};
  /// With more labels in a window, a hash table is quicker.
  static constexpr int most_sweeps = 32;

  HWY_INLINE static Keys set(votes::Key key) { return hn::Set(tag, static_cast<Word>(key)); }
  HWY_INLINE static Lanes lanes_of(hn::Mask<Tag<Word>> mask) {
    return hn::RebindMask(int_tag, mask);
  }

  HWY_INLINE static Counts count_of(Shares share) {
    const auto count =
        hn::ConvertTo(hn::RebindToSigned<ShareTag>(), share + hn::Set(ShareTag(), 0.5F));
    if constexpr (sizeof(Word) == sizeof(float)) {
      return count;
    } else {
      return hn::PromoteTo(int_tag, count);
    }
  }

  HWY_INLINE static Counts least_to_tie(Counts most) {
    return most - (hn::ShiftRight<votes::tie_shift>(most) + hn::Set(int_tag, votes::tie_votes));
  }

  HWY_INLINE hn::Mask<Tag<Word>> is_missing(Keys key) const {
    return hn::Or(hn::Lt(key - set(keys_.first_mark), set(keys_.more_marks + 1)),
                  key == set(keys_.nan));
  }

  HWY_INLINE void silence_missing(const Keys* own, Counts* counts, int taps, Lanes& is_void,
                                  Lanes& is_unsure) const {
    Counts valid = hn::Zero(int_tag);
    Counts missing = valid;
    Lanes has_any = is_void;
    is_void = hn::Not(is_void);
#pragma GCC unroll 8
    for (int tap = 0; tap < taps; ++tap) {
      const Lanes is_own = lanes_of(is_missing(own[tap]));
      has_any = hn::Or(has_any, is_own);
      is_void = hn::And(is_void, is_own);
      missing = hn::Max(missing, hn::IfThenElseZero(is_own, counts[tap]));
      counts[tap] = hn::IfThenZeroElse(is_own, counts[tap]);
      valid = hn::Max(valid, counts[tap]);
    }
    Lanes is_valid = hn::Not(has_any);
    if (coasts_ == CoastRule::any) is_valid = valid > hn::Set(int_tag, 2 * votes::tie_votes);
    if (coasts_ == CoastRule::nearest) {
      is_valid = missing < least_to_tie(valid);
      is_void = valid < least_to_tie(missing);
    }
    is_unsure = hn::Not(hn::Or(is_valid, is_void));
  }

  /// `votes::elect_among`.
  HWY_INLINE static Keys by_pairs(const Keys* own, Counts* counts, int taps) {
    Counts most = hn::Zero(int_tag);
#pragma GCC unroll 8
    for (int tap = 0; tap < taps; ++tap) {
#pragma GCC unroll 8
      for (int later = tap + 1; later < taps; ++later)
        counts[tap] = hn::IfThenElse(lanes_of(own[later] == own[tap]), counts[tap] + counts[later],
                                     counts[tap]);
      most = hn::Max(most, counts[tap]);
    }
    const Counts least = least_to_tie(most);
    Keys winner = set(~votes::Key{0});
#pragma GCC unroll 8
    for (int tap = 0; tap < taps; ++tap)
      winner = hn::IfThenElse(hn::RebindMask(tag, counts[tap] < least), winner,
                              hn::Min(winner, own[tap]));
    return winner;
  }

  /// A `votes::Leader` that is offered a label a sweep, until too few votes are left to tie.
  HWY_INLINE static Keys by_sweeps(const Keys* own, const Counts* counts, int taps,
                                   Lanes& is_unsure) {
    Keys label = hn::Zero(tag);
    Counts left = hn::Zero(int_tag);
    Counts most = left;
    for (int tap = 0; tap < taps; ++tap) {
      label = hn::Max(label, own[tap]);
      left = left + counts[tap];
    }
    Keys winner = label;
    for (int sweep = 1;; ++sweep) {
      Counts total = hn::Zero(int_tag);
      Keys next = hn::Zero(tag);
      for (int tap = 0; tap < taps; ++tap) {
        total = total + hn::IfThenElseZero(lanes_of(own[tap] == label), counts[tap]);
        next = hn::Max(next, hn::IfThenElseZero(hn::Lt(own[tap], label), own[tap]));
      }
      most = hn::Max(most, total);
      const Counts least = hn::Max(least_to_tie(most), hn::Set(int_tag, 1));
      winner = hn::IfThenElse(hn::RebindMask(tag, total < least), winner, label);
      left = left - total;
      label = next;
      if (hn::AllTrue(int_tag, left < least)) return winner;
      if (sweep < most_sweeps) continue;
      is_unsure = hn::Or(is_unsure, hn::Not(left < least));
      return winner;
    }
  }

  HWY_NOINLINE static void write_each(const Operands& pass, const Nodata& nodata,
                                      const votes::Keys keys, const Fill& fill, const Word* each,
                                      char* to, Index stride, int count) {
    for (int lane = 0; lane < count; ++lane)
      votes::write_label<Bits>(pass, nodata, fill, keys.label_of(each[lane]), to + lane * stride);
  }

  const Operands& pass_;
  const Nodata& nodata_;
  const Fill& fill_;
  /// Copies cannot alias the output, and so stay in registers.
  votes::Keys keys_;
  CoastRule coasts_;
  bool keeps_type_;
};
