// Finds the cells of a batch of points among a line's nodes.

/// Whether points go the way that the nodes do. Neighbours may be equal.
template <class Key>
HWY_NOINLINE bool run_in_order(const Key* points, int count, bool falls) {
  hwy::MakeSigned<Key> faults = 0;
  const Key* const lower = points + (falls ? 1 : 0);
  const Key* const higher = points + (falls ? 0 : 1);
  for (int at = 0; at < count - 1; ++at) faults |= higher[at] < lower[at] ? 1 : 0;
  return faults == 0;
}

template <class Key>
struct Search {
  /// They lie between the ends.
  alignas(cache_line) Key points[batch_room + 16] = {};
  /// Each one's cell, and the nodes of that.
  alignas(cache_line) int cells[batch_room] = {};
  alignas(cache_line) Key from[batch_room] = {};
  alignas(cache_line) Key to[batch_room] = {};

  Found<Key> part(int begin, int end) {
    return {points + begin, end - begin, cells + begin, from + begin, to + begin};
  }

  /// Points mostly come in order. So only the first of each vector is searched for, and the whole
  /// vector is then compared with each node up to the next vector's.
  HWY_NOINLINE void run(const Key* nodes, int node_count, bool falls, int count) {
    constexpr int step = lanes<Key>;
    constexpr int longest_scan = 6 * step;
    if (step < 4 || count < step / 2) return part(0, count).among(nodes, node_count, falls);
    std::fill(points + count, points + count + step + 1, points[count - 1]);
    const bool scans_all = node_count <= longest_scan / 2;
    int anchors[batch_room / std::max(step, 4) + 2];
    if (!scans_all && run_in_order(points, count, falls) &&
        (falls ? follow<true>(nodes, node_count, count) : follow<false>(nodes, node_count, count)))
      return;
    if (!scans_all)
      Found<Key>{points, (count + step - 1) / step + 1, anchors, from, to}.cells_among(
          nodes, node_count, falls, step);
    const Tag<Key> tag;
    for (int at = 0, vector = 0; at < count; at += step, ++vector) {
      int low = 0;
      int high = node_count - 2;
      if (!scans_all) {
        low = std::min(anchors[vector], anchors[vector + 1]);
        high = std::max(anchors[vector], anchors[vector + 1]);
        const auto wanted = hn::Load(tag, points + at);
        const auto strays =
            hn::Or(hn::Lt(wanted, hn::Set(tag, std::min(points[at], points[at + step]))),
                   hn::Gt(wanted, hn::Set(tag, std::max(points[at], points[at + step]))));
        if (!hn::AllFalse(tag, strays)) {
          low = 0;
          high = node_count - 2;
        }
      }
      if (high - low > longest_scan) {
        part(at, std::min(at + step, count)).among(nodes, node_count, falls);
      } else {
        // Scans of one length are foreseen.
        high = std::min(low + (high - low + step / 2) / (step / 2 + 1) * (step / 2 + 1),
                        node_count - 2);
        falls ? scan<true>(nodes, low, high, at) : scan<false>(nodes, low, high, at);
      }
    }
  }

 private:
  /// For points in order: counts the nodes up to each vector's last point, a vector at a time.
  /// Gives up if they are many.
  template <bool Falls>
  HWY_INLINE bool follow(const Key* nodes, int node_count, int count) {
    constexpr int step = lanes<Key>;
    const Tag<Key> tag;
    const auto passed = [&](int first, Key point) HWY_ATTR {
      const auto more = hn::Gt(hn::LoadU(tag, nodes + first), hn::Set(tag, point));
      const auto exist = hn::FirstN(tag, std::clamp(node_count - 1 - first, 0, step));
      return static_cast<int>(
          hn::CountTrue(tag, Falls ? hn::And(more, exist) : hn::AndNot(more, exist)));
    };
    int low = 0;
    for (int left = node_count - 1; left > 1; left -= left / 2)
      low += lines::is_passed(nodes[low + left / 2], points[0], Falls) ? left / 2 : 0;
    for (int at = 0; at < count; at += step) {
      // Where points are many to a cell, most vectors stay in the last one's.
      if (!lines::is_passed(nodes[low + 1], points[at + step - 1], Falls)) {
        scan<Falls>(nodes, low, low, at);
        continue;
      }
      int high = low;
      for (int more = 2 * step; more == 2 * step; high += more) {
        if (high - low > 8 * step) return false;
        more = passed(high + 1, points[at + step - 1]) +
               passed(high + 1 + step, points[at + step - 1]);
      }
      high - low < 2 * step - 1 ? halve<Falls>(nodes, low, high, at)
                                : scan<Falls>(nodes, low, high, at);
      low = high;
    }
    return true;
  }

  /// A binary search of two vectors of nodes.
  template <bool Falls>
  HWY_INLINE void halve(const Key* nodes, int low, int high, int at) {
    const Tag<Key> tag;
    const hn::RebindToSigned<Tag<Key>> ints;
    const auto wanted = hn::Load(tag, points + at);
    const auto end = hn::Set(ints, high - low + 1);
    auto cell = hn::Zero(ints);
#pragma GCC unroll 5
    for (int jump = lanes<Key>; jump > 0; jump /= 2) {
      const auto probe = hn::Add(cell, hn::Set(ints, jump));
      const auto more = hn::RebindMask(ints, hn::Gt(look_up(nodes + low, probe), wanted));
      const auto exists = hn::Lt(probe, end);
      cell = hn::IfThenElse(Falls ? hn::And(more, exists) : hn::AndNot(more, exists), probe, cell);
    }
    keep(hn::BitCast(hn::RebindToUnsigned<Tag<Key>>(), hn::Add(cell, hn::Set(ints, low))),
         look_up(nodes + low, cell), look_up(nodes + low + 1, cell), at);
  }

  template <bool Falls>
  HWY_INLINE void scan(const Key* nodes, int low, int high, int at) {
    const Tag<Key> tag;
    const hn::RebindToUnsigned<Tag<Key>> counts;
    const auto wanted = hn::Load(tag, points + at);
    auto cell = hn::Set(counts, low);
    auto before = hn::Set(tag, nodes[low]);
    auto after = hn::Set(tag, nodes[low + 1]);
    auto node = after;
    for (int index = low + 1; index <= high; ++index) {
      const auto next = hn::Set(tag, nodes[index + 1]);
      const auto is_passed = Falls ? hn::Gt(node, wanted) : hn::Not(hn::Gt(node, wanted));
      cell = hn::IfThenElse(hn::RebindMask(counts, is_passed), hn::Add(cell, hn::Set(counts, 1)),
                            cell);
      before = hn::IfThenElse(is_passed, node, before);
      after = hn::IfThenElse(is_passed, next, after);
      node = next;
    }
    keep(cell, before, after, at);
  }

  template <class Cells>
  HWY_INLINE void keep(Cells cell, Vec<Key> before, Vec<Key> after, int at) {
    const Tag<Key> tag;
    hn::Store(before, tag, from + at);
    hn::Store(after, tag, to + at);
    const hn::Rebind<std::uint32_t, Tag<Key>> ints;
    auto* const found = reinterpret_cast<std::uint32_t*>(cells + at);
    if constexpr (sizeof(Key) == sizeof(int)) {
      hn::StoreU(cell, ints, found);
    } else {
      hn::StoreU(hn::TruncateTo(ints, cell), ints, found);
    }
  }
};

template <class Key>
HWY_NOINLINE bool are_in_order(const Key* nodes, Index count, bool falls) {
  using Flag = hwy::MakeSigned<Key>;
  Flag faults = 0;
  const Key* const lower = nodes + (falls ? 1 : 0);
  const Key* const higher = nodes + (falls ? 0 : 1);
  for (Index at = 0; at < count - 1; ++at) faults |= lower[at] < higher[at] ? 0 : 1;
  return faults == 0;
}
