// Sums one tile of a few lines that have been staged in the cache as `Work`.

/// A stretch of a few lines to ask memory for, a step with each block, while the arithmetic runs.
struct LookAhead {
  const char* first = nullptr;
  Index line_stride = 0;
  Index step = 0;
};

/// Sums a tile of `Lines` staged lines that lie `pitch` apart into `to`, in whole vectors.
/// `Slots` is the tile's slots, or 0 to read them at run time.
template <class Work, int Lines, bool Guarded, Reach How, int Slots, bool Blocked = false>
HWY_NOINLINE void sum_blocks(const BlockTable<Work>& table, const BlockTile& tile,
                             const Work* staged, Index pitch, std::array<Work*, Lines> to,
                             LookAhead ahead) {
  constexpr int step = lanes<Work>;
  const Tag<Work> tag;
  const hn::RebindToSigned<Tag<Work>> offset_tag;
  const int slots = Slots != 0 ? Slots : tile.slots;
  const Index slot_step = How == Reach::diagonal ? 1 : tile.slot_step;
  const Index end = Index{tile.windows} * step;
  const int* start = &table.starts[tile.first_window];
  const auto* const all_offsets = table.offsets.data();
  const Index first_output = tile.first_window * step;
  const Work* weights = &table.weights[tile.first_weight];

  for (Index at = 0; at < end; at += step, ++start, ahead.first += ahead.step) {
    auto offsets = hn::Zero(offset_tag);
    if constexpr (How != Reach::diagonal) {
      offsets = hn::Load(offset_tag, all_offsets + first_output + at);
    }
    std::array<Vec<Work>, Lines> sums{};
    std::array<Totals<Work>, Lines> totals{};
    for (int line = 0; line < Lines; ++line) {
      GRIDLERP_PREFETCH(ahead.first + line * ahead.line_stride, 0, 2);
      sums[line] = hn::Zero(tag);
      totals[line] = {sums[line], sums[line]};
    }
    const Work* const window = staged + *start;
    for (int slot = 0; slot < slots; ++slot, weights += step) {
      const auto weight = hn::Load(tag, weights);
      for (int line = 0; line < Lines; ++line) {
        const Work* const from = window + line * pitch + slot * slot_step;
        auto samples = hn::Zero(tag);
        if constexpr (How == Reach::gather) {
          samples = hn::GatherIndex(tag, from, offsets);
        } else if constexpr (How == Reach::shuffle) {
          samples = hn::TableLookupLanes(hn::LoadU(tag, from), hn::IndicesFromVec(tag, offsets));
        } else {
          samples = hn::LoadU(tag, from);
        }
        sums[line] = add_taps<Work, Guarded>(sums[line], weight, samples);
        if (Blocked && ((slot + 1) % sums::block_taps == 0 || slot + 1 == slots)) {
          totals[line].add(sums[line]);
          sums[line] = hn::Zero(tag);
        }
      }
    }
    for (int line = 0; line < Lines; ++line) {
      if constexpr (Blocked) sums[line] = totals[line].value();
      hn::StoreU(hn::Add(sums[line], hn::Zero(tag)), tag, to[line] + at);
    }
  }
}

template <class Work, int Lines, bool Guarded>
auto sum_blocks_for(const BlockTable<Work>& table, const BlockTile& tile) {
  if (table.blocked) return sum_blocks<Work, Lines, true, Reach::gather, 0, true>;
  if (tile.reach == Reach::gather) return sum_blocks<Work, Lines, Guarded, Reach::gather, 0>;
  if (tile.reach == Reach::shuffle) {
    if constexpr (Lines == 1 && !is_portable) {
      if (tile.slots == 2) return sum_blocks<Work, 1, Guarded, Reach::shuffle, 2>;
      if (tile.slots == 4) return sum_blocks<Work, 1, Guarded, Reach::shuffle, 4>;
    }
    return sum_blocks<Work, Lines, Guarded, Reach::shuffle, 0>;
  }
  if constexpr (!Guarded && Lines > 1 && !is_portable) {
    switch (tile.slots) {
      case 2: return sum_blocks<Work, Lines, false, Reach::diagonal, 2>;
      case 3: return sum_blocks<Work, Lines, false, Reach::diagonal, 3>;
      case 4: return sum_blocks<Work, Lines, false, Reach::diagonal, 4>;
      case 5: return sum_blocks<Work, Lines, false, Reach::diagonal, 5>;
      case 6: return sum_blocks<Work, Lines, false, Reach::diagonal, 6>;
      default: break;
    }
  }
  return sum_blocks<Work, Lines, Guarded, Reach::diagonal, 0>;
}

/// Adds their fill terms to `count` sums of a line, from output `first` on.
template <class Work>
void add_fill_terms(const BlockTable<Work>& table, const Fill& fill, Index first, Index count,
                    Work* sums) {
  if (table.fill_weights.empty()) return;
  const auto add = [&](Index begin, Index end) {
    for (Index at = std::max<Index>(begin, 0); at < std::min(end, count); ++at)
      store(sums + at, load<Work>(sums + at) + weighted_fill(table.fill_weights[first + at], fill));
  };
  add(0, table.unfilled.begin - first);
  add(table.unfilled.end - first, count);
}

/// Calls `use(done, sample, count)` for each run of the samples of `tile`, which wrap at `length`.
template <class Use>
HWY_INLINE void for_each_run(const Tile& tile, Index length, Use use) {
  for (Index done = 0; done < tile.samples;) {
    const Index sample = boundaries::wrap(tile.first_sample + done, length);
    const Index count = std::min(tile.samples - done, length - sample);
    use(done, sample, count);
    done += count;
  }
}

/// Copies the samples of `tile` from one line, wrapping those past its ends. Returns whether all
/// are finite.
template <class Work>
HWY_INLINE bool stage_tile(const AxisPass& pass, Index length, WidenRun<Work> widen_run,
                           const char* line, const Tile& tile, Work* to) {
  bool finite = true;
  for_each_run(tile, length, [&](Index done, Index sample, Index count) {
    finite &= widen_run(line + sample * pass.in_stride, pass.in_stride, pass.byte_swapped, count,
                        to + done);
  });
  return finite;
}
