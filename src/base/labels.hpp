// The samples and the results of a vote, in types that are known only at run time.
#pragma once

#include <vector>

#include "base/operands.hpp"
#include "gridlerp/math/vote.hpp"

namespace gridlerp::votes {

/// Calls `use` with the unsigned integer of `size` bytes.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Use>
GRIDLERP_HD decltype(auto) visit_bits(Index size, Use use) {
  if (size == 1) return use(std::uint8_t{});
  if (size == 2) return use(std::uint16_t{});
  if (size == 4) return use(std::uint32_t{});
  return use(std::uint64_t{});
}

/// What the quick loops hold the keys of such elements in.
template <class Bits>
using WordFor = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

/// How a pass's samples become keys, and which of those are missing.
struct Keys {
  Order order;
  bool has_voids = false;
  Key first_mark = 0;
  Key more_marks = 0;
  Key nan = 0;
  /// The bits of a missing sample. In an output of the same type, they are `nodata`.
  Key mark = 0;

  Keys() = default;
  GRIDLERP_HD Keys(DType dtype, const Nodata& nodata)
      : order(visit_real(dtype, [](auto element) { return Order::of(element); })),
        has_voids(nodata.occurs) {
    if (!has_voids) return;
    const MarkRange& marks = nodata.in_samples.parts[0];
    first_mark = nodata.has_mark ? order.key_of<Key>(marks.lowest.bits) : order.key_of_nan();
    more_marks = nodata.has_mark ? order.key_of<Key>(marks.highest.bits) - first_mark : 0;
    nan = order.infinity != 0 ? order.key_of_nan() : first_mark;
    mark = nodata.in_results.dtype == real_part(dtype) ? nodata.result.real.bits
                                                       : order.bits_of(first_mark);
  }

  template <class Word>
  GRIDLERP_HD bool is_missing(Word key) const {
    return has_voids & ((key - static_cast<Word>(first_mark) <= static_cast<Word>(more_marks)) |
                        (key == static_cast<Word>(nan)));
  }

  /// From bits to keys, with one choice for all.
  template <class Word, int Count>
  GRIDLERP_HD void convert(Word (&words)[Count]) const {
    const auto each = [&](const Order& own) {
      GRIDLERP_ALWAYS_UNROLL
      for (Word& word : words) word = own.key_of(word);
    };
    order.infinity == 0 ? each({order.sign}) : each(order);
  }

  /// The bits that a winner is written from.
  template <class Word>
  GRIDLERP_HD Word label_of(Word key) const {
    return has_voids && is_missing(key) ? static_cast<Word>(mark) : order.bits_of(key);
  }
};

/// A `Ballot`'s source. `Bits` is void if the samples' size is known only at run time.
template <class Bits = void>
struct Samples {
  const Operands& pass;
  const Nodata& nodata;
  const Keys& keys;
  const Fill& fill_value;
  const char* first;

  GRIDLERP_HD const Order& order() const { return keys.order; }
  GRIDLERP_HD bool is_missing(Key key) const { return keys.is_missing(key); }

  GRIDLERP_HD Key bits(Index offset) const {
    const auto read = [&](auto bits) -> Key {
      return load<decltype(bits)>(first + offset, pass.byte_swapped);
    };
    if constexpr (std::is_void_v<Bits>) {
      return visit_bits(size_of(pass.in_type), read);
    } else {
      return read(Bits{});
    }
  }

  GRIDLERP_HD FillVote fill() const {
    Key bits = fill_value.bits;
    const bool has_key = pass.in_type == pass.out_type || convert_fill(pass, bits);
    return {nodata.fill_is_missing, has_key, order().key_of(bits)};
  }

  GRIDLERP_HD bool fill_is_below(Key key) const {
    const double label = value_of(pass.in_type, order().bits_of(key));
    return value_of(pass.out_type, fill_value.bits) < label || label != label;
  }

  GRIDLERP_HD void write(Verdict verdict, char* to) const {
    Key bits = order().bits_of(verdict.key);
    if (verdict.outcome == Outcome::no_value) return write_nan(pass.out_type, fill_value, to);
    if (verdict.outcome != Outcome::label) {
      bits = (verdict.outcome == Outcome::fill ? fill_value : nodata.result.real).bits;
    } else if (pass.in_type != pass.out_type) {
      return write_converted(pass, nodata, fill_value, bits, to);
    }
    visit_bits(size_of(pass.out_type),
               [&](auto out) { store(to, static_cast<decltype(out)>(bits)); });
  }

  /// Writes a sample, which may be a missing one, in another type.
  GRIDLERP_HD_COLD static void write_converted(const Operands& pass, const Nodata& nodata,
                                               const Fill& fill, Key bits, char* to) {
    const auto is_missing = [&]<class In>(In /*in*/) {
      return Marks::Test<In>(nodata.in_samples)
          .matches(same_bits<In>(static_cast<BitsOf<In>>(bits)));
    };
    if (nodata.occurs && visit_real(pass.in_type, is_missing))
      return store_fill(pass.out_type, nodata.result.real, to);
    const double value = value_of(pass.in_type, bits);
    are_long_integers(pass) ? store(to, moved_bits(bits, pass))
                            : store_narrowed(pass.out_type, value, fill, to);
    nodata.keep_valid(to, value);
  }

 private:
  GRIDLERP_HD static bool are_long_integers(const Operands& pass) {
    return is_integer(pass.in_type) && must_move_bits(pass.in_type, pass.out_type);
  }

  GRIDLERP_HD_COLD static double value_of(DType dtype, Key bits) {
    return visit_real(dtype, [&]<class T>(T /*element*/) {
      return widen<double>(same_bits<T>(static_cast<BitsOf<T>>(bits)));
    });
  }

  /// From the output's type to the samples'. Returns whether that keeps its value.
  GRIDLERP_HD_COLD static bool convert_fill(const Operands& pass, Key& bits) {
    if (are_long_integers(pass)) return bits >> 63U == 0;
    const double value = value_of(pass.out_type, bits);
    return visit_real(pass.in_type, [&]<class In>(In /*in*/) {
      const In held = narrow<In>(value, {});
      bits = same_bits<BitsOf<In>>(held);
      return widen<double>(held) == value || (value != value && !std::is_integral_v<In>);
    });
  }

  GRIDLERP_HD_COLD static void write_nan(DType dtype, const Fill& fill, char* to) {
    store_narrowed(dtype, not_a_number(), fill, to);
  }
};

/// Writes what `Keys::label_of` gives for samples of `Bits`.
template <class Bits, class Word>
GRIDLERP_HD void write_label(const Operands& pass, const Nodata& nodata, const Fill& fill,
                             Word bits, char* to) {
  pass.in_type == pass.out_type ? store(to, static_cast<Bits>(bits))
                                : Samples<>::write_converted(pass, nodata, fill, bits, to);
}

/// The vote among a cell's corners, none with negative votes, as `Keys::label_of` gives it. Returns
/// false if it matters which corner is the nearest, and the votes cannot tell. It spoils `counts`.
template <class Word, int Taps>
GRIDLERP_HD bool elect_in_cell(const Keys& keys, const Word (&own)[Taps], int (&counts)[Taps],
                               Word& label) {
  if (keys.has_voids) {
    int valid = 0;
    int missing = 0;
    GRIDLERP_ALWAYS_UNROLL
    for (int corner = 0; corner < Taps; ++corner) {
      const int count = counts[corner];
      counts[corner] = keys.is_missing(own[corner]) ? 0 : count;
      valid = counts[corner] > valid ? counts[corner] : valid;
      missing = count - counts[corner] > missing ? count - counts[corner] : missing;
    }
    label = static_cast<Word>(keys.mark);
    if (missing >= least_to_tie(valid)) return valid < least_to_tie(missing);
  }
  label = keys.order.bits_of(elect_among(own, counts));
  return true;
}

/// A tally for any number of labels: a hash table in another's memory.
class ManyLabels {
 public:
  /// They start as zeros, and are left so.
  struct Slot {
    Key key;
    Index total;
    /// One more than the number of the slot that was taken before, or -1. Zero if it is free.
    Index before;
  };

  /// The power of two of slots that `taps` samples of `dtype` and the fill value need.
  static int shift_for(double taps, DType dtype) {
    const double labels = std::fmin(taps, std::ldexp(1.0, 8 * static_cast<int>(size_of(dtype))));
    return std::ilogb(labels + labels / 2 + 1) + 1;
  }

  /// Free slots on the host. A thread keeps a few for its next window.
  struct Room {
    explicit Room(int shift) {
      constexpr int kept_shift = 12;
      thread_local std::vector<Slot> kept(1 << kept_shift);
      if (shift > kept_shift) own.resize(std::size_t{1} << shift);
      slots = own.empty() ? kept.data() : own.data();
    }

    std::vector<Slot> own;
    Slot* slots;
  };

  GRIDLERP_HD ManyLabels(Slot* slots, int shift) : slots_(slots), shift_(shift) {}

  GRIDLERP_HD void add(Key key, Index count) {
    auto number = static_cast<Index>(key * 0x9E3779B97F4A7C15 >> (64 - shift_));
    while (slots_[number].before != 0 && slots_[number].key != key)
      number = (number + 1) & ((Index{1} << shift_) - 1);
    Slot& slot = slots_[number];
    if (slot.before == 0) {
      slot = {key, 0, latest_};
      latest_ = number + 1;
    }
    slot.total += count;
  }

  GRIDLERP_HD bool offer_to(Leader& leader) {
    for (Index next = latest_; next > 0; next = slots_[next - 1].before)
      leader.most = slots_[next - 1].total > leader.most ? slots_[next - 1].total : leader.most;
    while (latest_ > 0) {
      Slot& slot = slots_[latest_ - 1];
      if (!leader.exists || slot.key < leader.key) leader.offer(slot.key, slot.total);
      latest_ = slot.before;
      slot.before = 0;
    }
    latest_ = -1;
    return false;
  }

 private:
  Slot* slots_;
  int shift_;
  Index latest_ = -1;
};

/// Calls `use(tally)` with the best for a window of `taps`. A GPU's thread has no room for a table.
#if defined(__CUDACC__)
#pragma nv_exec_check_disable
#endif
template <class Use>
GRIDLERP_HD void with_any_tally([[maybe_unused]] double taps, [[maybe_unused]] DType dtype,
                                Use use) {
#if defined(__CUDA_ARCH__)
  FewLabels tally;
#else
  const int shift = ManyLabels::shift_for(taps, dtype);
  const ManyLabels::Room room(shift);
  ManyLabels tally(room.slots, shift);
#endif
  use(tally);
}

}  // namespace gridlerp::votes
