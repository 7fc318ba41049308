// Sums along `lanes` lines at once, with a lane for each line. A tap is then one plain load and one
// weight for the whole vector, however far apart neighbouring outputs read.

/// Outputs that are summed side by side, to hide the latency of each one's additions.
template <class Work>
constexpr int columns_together = std::min(8, lanes<Work>);

/// Sums the outputs of one block into `sums`. `window` is the block's first column.
template <class Work, bool Guarded, bool Blocked>
HWY_INLINE void sum_columns(const BlockTable<Work>& table, int slot_step, const Work* window,
                            const typename BlockTable<Work>::Offset* offsets, const Work* weights,
                            Square<Work>& sums) {
  constexpr int together = columns_together<Work>;
  const Tag<Work> tag;
  const int taps = table.taps;
  for (int first = 0; first < lanes<Work>; first += together) {
    std::array<const Work*, together> from;
    std::array<Vec<Work>, together> own{};
    std::array<Totals<Work>, together> totals{};
    for (int at = 0; at < together; ++at) from[at] = window + offsets[first + at] * lanes<Work>;
    const Work* weight = weights + first;
    Index place = 0;
    for (int tap = 0; tap < taps;) {
      const int begin = tap;
      const int end = Blocked ? std::min(taps, tap + sums::block_taps) : taps;
      for (auto& sum : own) sum = hn::Zero(tag);
      for (; tap < end; ++tap, weight += lanes<Work>, place += slot_step * lanes<Work>) {
        for (int at = 0; at < together; ++at) {
          own[at] = add_taps<Work, Guarded>(own[at], hn::Set(tag, weight[at]),
                                            hn::Load(tag, from[at] + place));
        }
      }
      for (int at = 0; Blocked && at < together; ++at) {
        if (begin == 0) {
          totals[at] = {own[at], hn::Zero(tag)};
        } else {
          totals[at].add(own[at]);
        }
      }
    }
    for (int at = 0; at < together; ++at)
      sums[first + at] = hn::Add(Blocked ? totals[at].value() : own[at], hn::Zero(tag));
  }
}

/// The form of lines that hold the sums of `pass`.
template <class Work>
AxisPass as_sums(AxisPass pass) {
  pass.in_type = dtype_of<Work>();
  pass.in_stride = sizeof(Work);
  pass.byte_swapped = false;
  return pass;
}

/// One thread's state while it sums groups of lines.
template <class Work>
class TransposedLines {
 public:
  /// `form` describes the lines' elements. `are_finite` promises that of their values.
  TransposedLines(const AxisPass& form, const BlockTable<Work>& table, bool are_finite)
      : form_(form),
        table_(table),
        are_finite_(are_finite),
        widen_run_(widen_run_for<Work>(form.in_type)),
        capacity_(std::max<Index>(tuning::transposed_bytes / column_bytes,
                                  2 * (table.widest_block + longest_run))),
        columns_(capacity_ * lanes<Work>) {
    visit_vectors<Work>(form, [&]<class In>(In /*in*/) {
      transpose_run_ = transpose_run<Work, In>;
      run_ = packed_in_lane<Work, In> * lanes<Work>;
    });
  }

  /// Sums a strip of `lines` into whole vectors from `to` on. The lines hold the elements of
  /// `held`, and then wrap. `line_stride` leads to the next group, and is zero for lines in the
  /// cache.
  void sum(const Strip& strip, const LineStarts<Work>& lines, Window held, EvenLines<Work> to,
           Index line_stride) {
    lead_ = {strip.samples(), form_.in_stride, lanes<Work> * line_stride};
    staged_ = {0, 0};
    for (const BlockTile& tile : strip.tiles) {
      check_interrupt(Index{tile.windows} * table_.taps * lanes<Work> * lanes<Work>);
      for (Index number = 0; number < tile.windows; ++number) {
        const Index block = tile.first_window + number;
        const Window reads = table_.reads[block];
        stage(lines, held.end - held.begin, {reads.begin - held.begin, reads.end - held.begin});
        const Index start = tile.first_sample + table_.starts[block] - held.begin - staged_.begin;
        sum_block(tile, number, &columns_[start * lanes<Work>], to,
                  block * lanes<Work> - strip.first_output);
      }
    }
    for (int line = 0; line < lanes<Work>; ++line)
      add_fill_terms(table_, form_.fill, strip.first_output, strip.outputs, to[line]);
  }

 private:
  /// An emulated vector can be larger than its lanes.
  static constexpr Index column_bytes = lanes<Work> * sizeof(Work);
  static constexpr Index longest_run = column_bytes;

  /// Slides the staged columns on until they cover `wanted`. They are made only as they are
  /// needed, and so stay in the first cache.
  HWY_INLINE void stage(const LineStarts<Work>& lines, Index length, Window wanted) {
    if (wanted.begin < staged_.begin || wanted.begin >= staged_.end) {
      staged_.begin = staged_.end = wanted.begin & -run_;
    } else if (wanted.end + run_ > staged_.begin + capacity_) {
      std::memmove(columns_.data(), column(wanted.begin),
                   (staged_.end - wanted.begin) * column_bytes);
      staged_.begin = wanted.begin;
    }
    for (; staged_.end < wanted.end; staged_.end += run_) {
      // The last run of a line overlaps the one before it.
      const Index first = table_.wraps ? staged_.end : std::min(staged_.end, length - run_);
      if (transpose_run_ != nullptr && first >= std::max<Index>(staged_.begin, 0) &&
          first + run_ <= length) {
        if (lead_.is_on()) {
          const Index ahead = lead_.of(first);
          for (const char* const line : lines) GRIDLERP_PREFETCH(line + ahead, 0, 3);
        }
        transpose_run_(lines, first, column(first));
      } else {
        stage_any(lines, length);
      }
    }
  }

  /// The next run, for elements that are no plain vectors or that wrap.
  HWY_NOINLINE void stage_any(const LineStarts<Work>& lines, Index length) {
    const Index count = table_.wraps ? run_ : std::min(run_, length - staged_.end);
    LineStarts<Work> widened;
    for (int line = 0; line < lanes<Work>; ++line) {
      Work* const to = &widened_[line * longest_run];
      stage_tile(form_, length, widen_run_, lines[line],
                 {0, staged_.end, 0, static_cast<int>(count)}, to);
      widened[line] = reinterpret_cast<const char*>(to);
    }
    for (Index first = 0; first < count; first += lanes<Work>)
      transpose_run<Work, Work>(widened, first, column(staged_.end + first));
  }

  Work* column(Index element) { return columns_.data() + (element - staged_.begin) * lanes<Work>; }

  HWY_INLINE void sum_block(const BlockTile& tile, Index number, const Work* window,
                            EvenLines<Work> to, Index at) const {
    const Tag<Work> tag;
    const auto* const offsets = &table_.offsets[(tile.first_window + number) * lanes<Work>];
    const Work* const weights =
        &table_.weights[tile.first_weight + number * tile.slots * lanes<Work>];
    Square<Work> sums{};
    const auto sum = [&]<bool Guarded>() HWY_ATTR {
      (table_.blocked ? sum_columns<Work, Guarded, true>
                      : sum_columns<Work, Guarded, false>)(table_, tile.slot_step, window, offsets,
                                                           weights, sums);
    };
    sum.template operator()<false>();
    if (!are_finite_) {
      // A weight of zero matters only if it makes a NaN.
      auto all = sums[0];
      for (int column = 1; column < lanes<Work>; ++column) all = hn::Add(all, sums[column]);
      if (!hn::AllFalse(tag, hn::IsNaN(all))) sum.template operator()<true>();
    }
    const Square<Work> rows = transposed<Work>(sums);
#pragma GCC unroll 16
    for (int line = 0; line < lanes<Work>; ++line) hn::StoreU(rows[line], tag, to[line] + at);
  }

  AxisPass form_;
  const BlockTable<Work>& table_;
  bool are_finite_;
  WidenRun<Work> widen_run_;
  void (*transpose_run_)(const LineStarts<Work>&, Index, Work*) = nullptr;
  /// Columns that are staged at a time; a power of two.
  Index run_ = longest_run;
  Index capacity_;
  AlignedVector<Work> columns_;
  Window staged_;
  RowLead lead_;
  alignas(cache_line) std::array<Work, longest_run * lanes<Work>> widened_;
};

/// Applies `table` to every line, and then `then` to its sums unless that is null.
template <class Work>
void along_transposed(const AxisPass& pass, const BlockTable<Work>& table,
                      const BlockTable<Work>* then) {
  const Strips strips =
      cut_into_strips(table, then != nullptr ? 1 : divide_up(table.outputs, tuning::strip_columns));
  const Strips last = then != nullptr ? cut_into_strips(*then, 1) : strips;
  const Index across = std::ssize(strips.all);
  const Index all_lines = pass.lines.elements();
  const Index cost = lanes<Work> * std::max(strips.most_samples, last.most_outputs);
  const NarrowRun<Work> narrow_run = narrow_run_for<Work>(pass.out_type);
  const bool are_finite = is_integer(pass.in_type);
  const auto work = [&](Index item, Index end) HWY_ATTR {
    TransposedLines<Work> transposed(pass, table, are_finite);
    StripRows<Work> sums(std::max(strips.most_outputs, last.most_outputs), Index{2} * lanes<Work>);
    std::optional<TransposedLines<Work>> second;
    if (then != nullptr)
      second.emplace(as_sums<Work>(pass), *then, are_finite && table.fill_weights.empty());
    for (; item < end; ++item) {
      const Strip& strip = last.all[item % across];
      const Index first = item / across * lanes<Work>;
      LineStarts<Work> lines;
      std::array<char*, lanes<Work>> outputs;
      for (int line = 0; line < lanes<Work>; ++line) {
        const Offsets offsets = pass.lines.offsets(std::min(first + line, all_lines - 1));
        lines[line] = pass.in + offsets.in;
        outputs[line] = pass.out + offsets.out + strip.first_output * pass.out_stride;
      }
      const EvenLines<Work> between = sums.from(second ? lanes<Work> : 0);
      transposed.sum(strips.all[item % across], lines, {0, table.length}, between,
                     pass.lines.innermost().in_stride);
      if (second) {
        for (int line = 0; line < lanes<Work>; ++line)
          lines[line] = reinterpret_cast<const char*>(between[line]);
        second->sum(strip, lines, {0, then->length}, sums.from(0), 0);
      }
      for (int line = 0; line < lanes<Work> && first + line < all_lines; ++line)
        narrow_run(sums[line], strip.outputs, pass.fill, outputs[line], pass.out_stride);
    }
  };
  parallel_for(divide_up(all_lines, lanes<Work>) * across, cost, work);
}
