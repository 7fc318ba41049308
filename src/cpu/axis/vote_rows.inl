// `label` by tables, a vector of neighbouring outputs at a time. A tap is a few loads of its source
// row, and shuffles that are planned with the table.

template <class Bits>
class RowVotes {
 public:
  explicit RowVotes(const VotePass& pass) : row_sides_(pass.side_count - 1) {
    // A few interleaved channels count as columns.
    const VotePass::Side inner = pass.sides[row_sides_];
    VotePass::Side outer;
    if (const VotePass::Side& next = pass.sides[std::max(row_sides_ - 1, 0)];
        row_sides_ > 0 && inner.extent < step && (inner.axis < 0) != (next.axis < 0) &&
        next.out_stride == inner.extent * inner.out_stride &&
        (inner.axis < 0 || next.extent <= strip)) {
      outer = next;
      --row_sides_;
    }
    sides_ = {outer, inner};
    columns_ = outer.extent * inner.extent;
    x_ = std::max(outer.axis, inner.axis);
    if (x_ >= 0) taps_ = pass.axes[x_].taps;
    if (x_ >= 0) tap_stride_ = pass.axes[x_].stride;
    const auto has_nearest = [](const VoteAxis& axis) { return axis.nearest != nullptr; };
    if (pass.has_cells) {
      coasts_ = CoastRule::nearest;
    } else if (pass.least == 0 && std::none_of(pass.axes, pass.axes + pass.rank, has_nearest)) {
      coasts_ = CoastRule::any;
    }
    // Along a carried side, every whole group is the first one over again.
    const Index count = divide_up(columns_, step);
    const Index planned = x_ >= 0 ? count : 2;
    places_.resize(planned * step);
    weights_.resize(planned * taps_ * step);
    for (Index number = 0; number < planned; ++number)
      plan_group(pass, x_ >= 0 || number == 0 ? number : count - 1);
    const int rows = static_cast<int>(pass.taps) / taps_;
    make_ = &RowVotes::make<0>;
    if (taps_ == 2 && rows == 1) make_ = &RowVotes::make<1>;
    if (taps_ == 2 && rows == 2) make_ = &RowVotes::make<2>;
    if (taps_ == 2 && rows == 4) make_ = &RowVotes::make<4>;
  }

  void run(const VotePass& pass) const {
    const Index strips = divide_up(columns_, strip);
    const auto taps = static_cast<Index>(pass.taps);
    const Index cost = std::min(columns_, strip) * (1 + taps / 4);
    parallel_for(pass.outputs() / columns_ * strips, cost, [&](Index next, Index end) {
      Row row;
      row.room.resize(2 * taps * step);
      for (; next < end; ++next) {
        check_interrupt(cost);
        place_row(pass, next / strips, row);
        const Range range{next % strips * strip, std::min((next % strips + 1) * strip, columns_)};
        if (row.is_plain) (this->*make_)(pass, row, range);
        for (Index column = range.begin; !row.is_plain && column < range.end; column += step)
          redo(pass, row, column, ~std::uint64_t{0});
      }
    });
  }

 private:
  using Lanes = LaneVotes<Bits>;
  using Word = typename Lanes::Word;
  using Keys = typename Lanes::Keys;
  static constexpr int step = Lanes::step;
  static constexpr Index strip = 4096;
  /// With more loads for a tap, it is quicker to gather.
  static constexpr int most_loads = 8;
  static constexpr Tag<Word> tag{};

  /// A vector of columns.
  struct Group {
    /// The lowest of their first taps, and the loads from there that hold them all.
    Index first = 0;
    int loads = 1;
    /// Those that are left to the general path.
    std::uint32_t hard = 0;
  };

  /// The taps of an output row along the other axes.
  struct Row {
    struct Source {
      Index offset;
      /// The whole times its weights before that of the columns, and those after.
      float before;
      float after[2];
    };

    votes::Spot<3> spot;
    std::vector<Source> sources;
    bool is_plain = true;
    /// The bytes from the last tap of its sources' first column to the end of the input.
    Index left = 0;
    AlignedVector<Word> room;
  };

  votes::Spot<3> moved(votes::Spot<3> spot, Index column) const {
    spot.move(sides_[0], column / sides_[1].extent);
    spot.move(sides_[1], column % sides_[1].extent);
    return spot;
  }

  void plan_group(const VotePass& pass, Index number) {
    check_interrupt(step * (8 + taps_));
    const Index own = std::ssize(groups_);
    Group& group = groups_.emplace_back();
    Index firsts[step];
    for (int lane = 0; lane < step; ++lane) {
      const votes::Spot<3> spot = moved({}, std::min(number * step + lane, columns_ - 1));
      firsts[lane] = spot.at.in;
      float* const weights = &weights_[own * taps_ * step + lane];
      *weights = 1;
      if (x_ < 0) continue;
      const VoteAxis& along = pass.axes[x_];
      const Index output = spot.outputs[x_];
      const Index first = boundaries::wrap(along.first[output], along.length);
      bool is_hard = first + taps_ > along.length || along.fill_weight(output) != 0;
      for (int tap = 0; tap < taps_; ++tap)
        is_hard |= (weights[Index{tap} * step] = along.weight(output, tap)) < 0;
      for (int tap = 0; tap < taps_ && is_hard; ++tap) weights[Index{tap} * step] = 0;
      firsts[lane] += std::min(first, along.length - taps_) * along.stride;
      group.hard |= is_hard ? 1U << lane : 0;
    }
    group.first = std::ranges::min(firsts);
    for (int lane = 0; lane < step; ++lane) {
      const Index place = (firsts[lane] - group.first) / Index{sizeof(Bits)};
      const bool fits = place <= std::numeric_limits<int>::max();
      places_[own * step + lane] = fits ? place : 0;
      group.hard |= fits ? 0 : 1U << lane;
      group.loads = std::max(group.loads, fits ? static_cast<int>(place / step) + 1 : 1);
    }
    if (x_ < 0) group.first -= number * step * sides_[1].in_stride;
  }

  void place_row(const VotePass& pass, Index number, Row& row) const {
    row.spot = {};
    for (int side = row_sides_ - 1; side >= 0; number /= pass.sides[side--].extent)
      row.spot.move(pass.sides[side], number % pass.sides[side].extent);
    row.sources.resize(static_cast<Index>(pass.taps) / taps_);
    row.sources[0] = {row.spot.at.in, pass.whole, {1, 1}};
    row.is_plain = true;
    Index count = 1;
    for (int axis = 0; axis < pass.rank; ++axis) {
      if (axis == x_) continue;
      const VoteAxis& along = pass.axes[axis];
      const Index output = row.spot.outputs[axis];
      row.is_plain &= along.fill_weight(output) == 0;
      for (int tap = along.taps - 1; tap >= 0; --tap) {
        const float weight = along.weight(output, tap);
        const Index offset =
            boundaries::wrap(along.first[output] + tap, along.length) * along.stride;
        row.is_plain &= weight >= 0;
        for (Index at = 0; at < count; ++at) {
          typename Row::Source& source = row.sources[tap * count + at] = row.sources[at];
          source.offset += offset;
          (x_ >= 0 && axis > x_ ? source.after[axis - x_ - 1] : source.before) *= weight;
        }
      }
      count *= along.taps;
    }
    row.left = pass.extent.end - std::ranges::max(row.sources, {}, &Row::Source::offset).offset -
               (taps_ - 1) * std::max<Index>(tap_stride_, 0);
  }

  /// For two taps along the columns and `Rows` sources, or with 0 for any.
  template <int Rows>
  HWY_NOINLINE void make(const VotePass& pass, Row& row, Range range) const {
    const Lanes voter(pass, pass.nodata, pass.keys, pass.fill, coasts_);
    const typename Lanes::ShareTag share_tag;
    const int rows = Rows != 0 ? Rows : static_cast<int>(row.sources.size());
    const int taps = Rows != 0 ? 2 : taps_;
    typename Row::Source few[std::max(Rows, 1)];
    std::copy_n(row.sources.begin(), Rows, few);
    const typename Row::Source* const sources = Rows != 0 ? few : row.sources.data();
    const bool has_later = x_ >= 0 && x_ + 1 < pass.rank;
    const bool is_carried = x_ < 0;
    const Index out_stride = sides_[1].out_stride;
    const Index in_stride = is_carried ? sides_[1].in_stride : 0;
    const Index tap_stride = tap_stride_;
    const Index columns = columns_;
    const Index left = row.left;
    const char* const in = pass.in;
    char* const out = pass.out + row.spot.at.out;
    const Group* const groups = groups_.data();
    const Word* const all_places = places_.data();
    for (Index column = range.begin; column < range.end; column += step) {
      const auto count = static_cast<int>(std::min<Index>(columns - column, step));
      const Index number = is_carried ? (count < step ? 1 : 0) : column / step;
      const Group group = groups[number];
      const Index first = group.first + column * in_stride;
      const Word* const places = all_places + number * step;
      char* const to = out + column * out_stride;
      if constexpr (Rows == 0) {
        if (group.hard == 0 && is_flat(in, row, first, group.loads)) {
          voter.write(voter.key_of(hn::Set(tag, load<Bits>(in + first + sources[0].offset))), to,
                      out_stride, count);
          continue;
        }
      }
      Keys few_keys[std::max(2 * Rows, 1)];
      typename Lanes::Counts few_counts[std::max(2 * Rows, 1)];
      Keys* const own = Rows != 0 ? few_keys : reinterpret_cast<Keys*>(row.room.data());
      auto* const counts =
          Rows != 0 ? few_counts : reinterpret_cast<typename Lanes::Counts*>(own + rows * taps);
      const auto each_tap = [&](auto fetch) HWY_ATTR {
#pragma GCC unroll 4
        for (int source = 0; source < rows; ++source) {
#pragma GCC unroll 2
          for (int tap = 0; tap < taps; ++tap) {
            const Index at = source * taps + tap;
            own[at] = fetch(in + first + sources[source].offset + tap * tap_stride, at);
          }
        }
      };
      if (group.loads > most_loads || first + group.loads * step * Index{sizeof(Bits)} > left) {
        each_tap([&](const char* from, Index /*tap*/) HWY_ATTR {
          alignas(cache_line) Word each[step];
          gather(from, places, each);
          return hn::Load(tag, each);
        });
      } else {
        const Keys place = hn::Load(tag, places);
        const auto lane = hn::IndicesFromVec(tag, hn::And(place, hn::Set(tag, step - 1)));
        each_tap([&](const char* from, Index /*tap*/)
                     HWY_ATTR { return hn::TableLookupLanes(Lanes::load_run(from), lane); });
        for (int load = 1; load < group.loads; ++load) {
          const auto is_earlier = hn::Lt(place, hn::Set(tag, load * step));
          each_tap([&](const char* from, Index tap) HWY_ATTR {
            const Keys run = Lanes::load_run(from + sizeof(Bits) * load * step);
            return hn::IfThenElse(is_earlier, own[tap], hn::TableLookupLanes(run, lane));
          });
        }
      }
      int source = 0;
      int along = 0;
      const auto share = [&](int /*tap*/) HWY_ATTR {
        const typename Row::Source& factors = sources[source];
        auto product = hn::Set(share_tag, factors.before) *
                       hn::LoadU(share_tag, &weights_[(number * taps + along) * step]);
        if (has_later) {
          for (const float after : factors.after) product = product * hn::Set(share_tag, after);
        }
        along = along + 1 == taps ? 0 : along + 1;
        source += along == 0 ? 1 : 0;
        return product;
      };
      const std::uint64_t unmade =
          group.hard |
          voter.template elect<2 * Rows>(own, counts, rows * taps, share, to, out_stride, count);
      if (unmade != 0) redo(pass, row, column, unmade);
    }
  }

  /// Whether all that a group's loads cover is one label.
  HWY_INLINE bool is_flat(const char* in, const Row& row, Index first, int loads) const {
    const Tag<Bits> bits_tag;
    constexpr auto vector_bytes = static_cast<Index>(lanes<Bits> * sizeof(Bits));
    const Index reach = (taps_ - 1) * tap_stride_;
    const Index bytes = std::max(loads * step * Index{sizeof(Bits)} + reach, vector_bytes);
    if (loads > 4 * most_loads || tap_stride_ != sizeof(Bits) || first + bytes > row.left + reach)
      return false;
    const auto label = hn::Set(bits_tag, load<Bits>(in + first + row.sources[0].offset));
    auto differs = hn::Zero(bits_tag);
    for (Index at = 0; at < bytes; at += vector_bytes) {
      const char* const from = in + first + std::min(at, bytes - vector_bytes);
      for (const auto& source : row.sources) {
        const auto run = hn::LoadU(bits_tag, reinterpret_cast<const Bits*>(from + source.offset));
        differs = hn::Or(differs, hn::Xor(run, label));
      }
    }
    return hn::AllTrue(bits_tag, differs == hn::Zero(bits_tag));
  }

  HWY_NOINLINE static void gather(const char* from, const Word* places, Word* HWY_RESTRICT to) {
    for (int lane = 0; lane < step; ++lane)
      to[lane] = load<Bits>(from + places[lane] * sizeof(Bits));
  }

  /// The columns from `first` on that have a bit in `unmade`.
  HWY_NOINLINE void redo(const VotePass& pass, const Row& row, Index first,
                         std::uint64_t unmade) const {
    for (int lane = 0; lane < step && first + lane < columns_; ++lane) {
      if ((unmade >> lane & 1U) == 0) continue;
      const votes::Spot<3> spot = moved(row.spot, first + lane);
      votes::Spot<max_rank> any{spot.at};
      std::ranges::copy(spot.outputs, any.outputs);
      write_vote(pass, any);
    }
  }

  /// The sides before these are those of the rows.
  int row_sides_;
  std::array<VotePass::Side, 2> sides_;
  Index columns_ = 0;
  /// The axis along the columns, or -1.
  int x_ = -1;
  int taps_ = 1;
  Index tap_stride_ = 0;
  CoastRule coasts_ = CoastRule::unsure;
  std::vector<Group> groups_;
  /// For each group: its columns' first taps, counted in elements from the lowest, and a vector of
  /// weights for each tap.
  AlignedVector<Word> places_;
  std::vector<float> weights_;
  void (RowVotes::*make_)(const VotePass&, Row&, Range) const = nullptr;
};
