// `label` for a batch of points.

class VoteReader final : public Reader {
 public:
  explicit VoteReader(const PointPass& pass) : pass_(pass) {
    // Two neighbours come in one load, so the axis that has no gaps counts fastest.
    const int rank = pass.rank;
    const Index size = size_of(pass.in_type);
    int near = rank - 1;
    for (int axis = 0; axis < rank; ++axis) near = windows_.axes[axis].stride == size ? axis : near;
    has_pairs_ = windows_.axes[near].stride == size;
    for (int axis = 0; axis < rank; ++axis) {
      shifts_[axis] = axis == near ? 0 : 1 + axis - (axis > near ? 1 : 0);
      const Index stride = windows_.axes[axis].stride;
      for (int corner = 0; corner < 1 << rank; ++corner)
        corners_[corner] += (corner >> shifts_[axis] & 1) * stride;
      room_ -= std::max<Index>(stride, 0);
    }
    vote_ = votes::visit_bits(size, [&]<class Bits>(Bits /*bits*/) {
      if (rank == 2) return &VoteReader::vote<Bits, 2>;
      return rank == 3 ? &VoteReader::vote<Bits, 3> : &VoteReader::vote<Bits, 0>;
    });
  }

  void read(Index z, Index y, Index x, int count) override {
    splits_.start(z, y, x, count);
    windows_.place_batch();
    for (Index channel = 0; channel < pass_.channels.elements(); ++channel) (this->*vote_)(channel);
  }

  void follow_item() override {
    placed_ = for_windows(pass_);
    windows_.follow_slack();
  }

 private:
  /// `Rank` may be left as 0.
  template <class Bits, int Rank>
  HWY_NOINLINE void vote(Index channel) {
    using Lanes = LaneVotes<Bits>;
    constexpr int step = Lanes::step;
    constexpr int most = 1 << (Rank != 0 ? Rank : max_point_rank);
    const int rank = Rank != 0 ? Rank : pass_.rank;
    const Fill& fill = pass_.fill_of(channel);
    const Lanes voter(pass_, pass_.nodata, keys_, fill, CoastRule::nearest);
    const Offsets plane = pass_.channels.offsets(channel);
    const char* const in = pass_.in + plane.in;
    char* const out = pass_.out + plane.out + pass_.out_offset(splits_.first);
    const Index pixel = pass_.out_strides[2];
    const bool reads_pairs = has_pairs_ && windows_.highest_offset + quad_bytes <= room_ - plane.in;
    const hn::Rebind<Whole<float>, Tag<typename Lanes::Word>> way_tag;
    const typename Lanes::ShareTag share_tag;
    const bool has_ways = windows_.worst_way != way::quick;
    const int count = splits_.count;
    for (int at = 0; at < count; at += step) {
      const auto ways = hn::LoadU(way_tag, windows_.ways + at);
      const int left = std::min(count - at, step);
      char* const to = out + at * pixel;
      if (has_ways && hn::AllTrue(way_tag, ways == hn::Set(way_tag, way::fill))) {
        write_fill(fill, to, left);
        continue;
      }
      typename Lanes::Keys own[most];
      typename Lanes::Counts counts[most];
#pragma GCC unroll 4
      for (int corner = 0; corner < 1 << rank; corner += 2) {
        reads_pairs ? load_pairs<Bits>(in + corners_[corner], windows_.offsets + at, own + corner)
                    : load_each<Bits>(in, corner, windows_.offsets + at, own + corner);
      }
      const auto share = [&](int corner) HWY_ATTR {
        auto product = hn::Set(share_tag, votes::few_whole);
#pragma GCC unroll 3
        for (int axis = 0; axis < rank; ++axis)
          product = product *
                    hn::LoadU(share_tag, windows_.weights(axis, corner >> shifts_[axis] & 1) + at);
        return product;
      };
      const std::uint64_t unsure = voter.template elect<Rank != 0 ? most : 0>(
          own, counts, 1 << rank, share, to, pixel, left);
      if (unsure != 0 || (has_ways && !hn::AllTrue(way_tag, ways == hn::Zero(way_tag))))
        mend(at, left, unsure, channel, to);
    }
  }

  template <class Bits, class Keys>
  HWY_INLINE static void load_pairs(const char* in, const Index* offsets, Keys* pair) {
    const Tag<votes::WordFor<Bits>> tag;
    const Neighbours<std::conditional_t<sizeof(Bits) == 8, double, float>, 2> words(in, offsets);
    pair[0] = hn::BitCast(tag, words[0]);
    if constexpr (sizeof(Bits) >= 4) {
      pair[1] = hn::BitCast(tag, words[1]);
    } else {
      const Keys mask = hn::Set(tag, std::numeric_limits<Bits>::max());
      pair[1] = hn::And(hn::ShiftRight<8 * sizeof(Bits)>(pair[0]), mask);
      pair[0] = hn::And(pair[0], mask);
    }
  }

  template <class Bits, class Keys>
  HWY_INLINE void load_each(const char* in, int corner, const Index* offsets, Keys* pair) const {
    using Word = votes::WordFor<Bits>;
    alignas(cache_line) Word each[2][lanes<Word>];
    gather<Bits>(in + corners_[corner], corners_[1], offsets, each[0], each[1]);
    for (int tap = 0; tap < 2; ++tap) pair[tap] = hn::Load(Tag<Word>(), each[tap]);
  }

  template <class Bits, class Word>
  HWY_NOINLINE static void gather(const char* in, Index stride, const Index* offsets, Word* early,
                                  Word* late) {
    for (int lane = 0; lane < lanes<Word>; ++lane) {
      early[lane] = load<Bits>(in + offsets[lane]);
      late[lane] = load<Bits>(in + offsets[lane] + stride);
    }
  }

  HWY_NOINLINE void write_fill(const Fill& fill, char* to, int count) const {
    const Index pixel = pass_.out_strides[2];
    votes::visit_bits(size_of(pass_.out_type), [&]<class Out>(Out /*out*/) {
      const auto bits = static_cast<Out>(fill.bits);
      for (int point = 0; point < count; ++point) store(to + point * pixel, bits);
    });
  }

  /// Redoes the points from `first` on that are not quick, or have a bit in `unsure`.
  HWY_NOINLINE void mend(int first, int count, std::uint64_t unsure, Index channel,
                         char* to) const {
    const Place& start = splits_.first;
    for (int lane = 0; lane < count; ++lane) {
      const int own = windows_.ways[first + lane];
      if (own == way::fill) {
        write_fill(pass_.fill_of(channel), to + lane * pass_.out_strides[2], 1);
      } else if (own != way::quick || (unsure >> lane & 1U) != 0) {
        write_point(pass_, {start[0], start[1], start[2] + first + lane}, {channel, channel + 1});
      }
    }
  }

  const PointPass& pass_;
  PointPass placed_ = for_windows(pass_);
  Splits<float> splits_{placed_};
  BatchWindows<float> windows_{placed_, splits_, false};
  votes::Keys keys_{pass_.in_type, pass_.nodata};
  /// The bytes from the first sample to the end of the last, less those of a window.
  Index room_ = room_of(pass_, pass_.channels, pass_.in_type, false);
  bool has_pairs_ = false;
  /// Each axis's bit in a corner's number, and the corners' offsets.
  int shifts_[max_point_rank] = {};
  Index corners_[1 << max_point_rank] = {};
  void (VoteReader::*vote_)(Index) = nullptr;
};
