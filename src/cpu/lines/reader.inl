// Reads the lines of a tile, a batch of outputs at a time.

/// Its weights take this instruction set's multiply-add.
template <class Work>
[[gnu::flatten]] HWY_NOINLINE typename AnyLine<Work>::Output any_output(
    const LinePass& pass, const lines::Place<Work>& place) {
  return {pass, place};
}

/// All of the reader that does not depend on where its spots come from.
template <class Work>
class TileSums {
 public:
  TileSums(const LinePass& pass, bool is_whole)
      : pass_(pass), is_whole_(is_whole), samples_(pass), writer_(pass) {
    if (pass.is_curved()) curves_ = std::make_unique<CurveReader<Work>>(pass, samples_, is_whole);
  }

  /// Whether neighbouring lines have the same coordinates, and so the same windows.
  static bool shares_windows(const LinePass& pass) {
    const auto& [extent, step] = pass.axes[pass.rank - 1];
    return extent > 1 && pass.maps == 1 && step.at == 0 && step.nodes == 0;
  }

  /// `place(batch, spots)` gives the settled spots.
  HWY_NOINLINE void read(const Tile& tile,
                         const std::function<void(const Batch&, Spots<Work>&)>& place) {
    if (is_whole_ && curves_) {
      curves_->load_whole(tile);
    } else if (is_whole_ && pass_.task != lines::Task::locate) {
      samples_.load(tile.lines, 0, pass_.rule.length);
    }
    sums_.resize(tile.size() * tile.count + batch_room);
    const auto width = static_cast<int>(std::min<Index>(tile.count, line_tuning::batch));
    const int height = is_whole_ ? line_tuning::batch / width : 1;
    if (width != offsets_width_ || samples_.pitch() != offsets_pitch_) {
      offsets_width_ = width;
      offsets_pitch_ = samples_.pitch();
      for (int at = 0; at < line_tuning::batch; ++at)
        offsets_[at] = height == 1 ? 0 : static_cast<int>(at / width * offsets_pitch_);
    }
    for (int line = 0; line < tile.size(); line += height) {
      for (Index begin = 0; begin < tile.count; begin += width) {
        const Batch batch{line, std::min(height, tile.size() - line), begin,
                          static_cast<int>(std::min<Index>(width, tile.count - begin))};
        ask_ahead(tile, batch);
        read_batch(tile, batch, windows_of(tile, batch, place));
      }
    }
    writer_.write(tile, sums_.data());
    if (!left_over_.empty()) hwy::FlushStream();
    for (const auto& [line, output] : left_over_) {
      curves_
          ? AnyCurve<Work>::write(pass_, tile.lines[line], output, curves_->slopes_of(tile, line))
          : AnyLine<Work>::write(pass_, tile.lines[line], output);
    }
    left_over_.clear();
  }

 private:
  using Spot = lines::Spot<Work>;

  struct Made : Windows<Work> {
    /// Whose they are. No points if the lines of the batch differ.
    std::tuple<const char*, Index, Index, int, int> key{};
    /// Those that cross an end, or are otherwise hard, in their order.
    std::vector<std::pair<int, typename AnyLine<Work>::Output>> hard;
  };

  /// The next tile mostly follows this one in memory. Each batch asks for its share of that.
  HWY_NOINLINE void ask_ahead(const Tile& tile, const Batch& batch) const {
    // Or the compiler would take this for a function that does nothing.
    GRIDLERP_BARRIER();
    const lines::LineOffsets& line = tile.lines[0];
    const lines::LineOffsets& step = pass_.axes[pass_.rank - 1].step;
    const bool is_last = tile.begin + tile.count == pass_.outputs;
    const double whole = 1 / static_cast<double>(tile.size() * tile.count);
    const double from = whole * static_cast<double>(batch.first_line * tile.count + batch.begin);
    const auto ask = [&](const char* start, Index line_step, Index stride, double first,
                         double count) {
      const double to = from + whole * batch.size();
      start += (is_last ? tile.size() * line_step : 0) + static_cast<Index>(first) * stride;
      if (lie_across(line_step, stride, tile.size()) && line_step > 0 && line_step <= 8) {
        for (auto row = static_cast<Index>(from * count); row < static_cast<Index>(to * count);
             ++row)
          prefetch(start + row * stride, tile.size() * line_step);
      } else if (stride > 0 && stride <= 8 && (line_step != 0 || !is_last) &&
                 count < 8.0 * static_cast<double>(tile.count)) {
        const double bytes = count * static_cast<double>(stride * tile.size());
        prefetch(start + static_cast<Index>(from * bytes), static_cast<Index>((to - from) * bytes));
      }
    };
    const auto next = static_cast<double>(is_last ? 0 : tile.begin + tile.count);
    ask(pass_.points_of(line), step.at + step.number * pass_.map_stride, pass_.points.stride, next,
        static_cast<double>(tile.count));
    if (is_whole_ && !is_last) return;
    const auto length = static_cast<double>(pass_.rule.length);
    const double apart = length / static_cast<double>(pass_.outputs);
    const double count = is_whole_ ? length : apart * static_cast<double>(tile.count);
    ask(pass_.in + line.in, step.in, pass_.samples.stride, next * apart, count);
    if (pass_.nodes != nullptr)
      ask(pass_.nodes + line.nodes, step.nodes, pass_.node_elements.stride, next * apart, count);
  }

  const Made& windows_of(const Tile& tile, const Batch& batch,
                         const std::function<void(const Batch&, Spots<Work>&)>& place) {
    const lines::LineOffsets& first = tile.lines[batch.first_line];
    const auto is_alike = [&](const lines::LineOffsets& line) {
      return line.at == first.at && line.nodes == first.nodes;
    };
    const bool is_shared =
        shares_windows(pass_) && std::ranges::all_of(std::span(&first, batch.lines), is_alike);
    const Index output = tile.begin + batch.begin;
    const std::size_t slot =
        is_shared ? output % line_tuning::shared_outputs / line_tuning::batch : 0;
    if (slot >= made_.size()) made_.resize(slot + 1);
    if (!made_[slot]) made_[slot] = std::make_unique<Made>();
    Made& made = *made_[slot];
    const auto key = std::tuple(is_shared ? pass_.points_of(first) : nullptr, first.nodes, output,
                                batch.lines, batch.count);
    if (std::exchange(made.key, key) == key && is_shared) return made;
    made.are_plain = true;
    place(batch, made);
    made.hard.clear();
    if (pass_.task == lines::Task::locate || curves_) return made;
    made.weigh(batch.size(), pass_.rule, lines::widening_of(pass_));
    if (!made.has_hard) return made;
    for_each_hard(made.cells, batch.size(), [&](int at) HWY_ATTR {
      const Spot spot{made.given_cells[at], made[at].fraction, made[at].remainder};
      const lines::Place<Work> known{{spot.cell, spot.fraction, spot.remainder}, {}};
      made.hard.emplace_back(
          at, any_output<Work>(
                  pass_, spot.reads() ? known
                                      : AnyLine<Work>::place(
                                            pass_, tile.lines[batch.first_line + at / batch.count],
                                            output + at % batch.count)));
    });
    return made;
  }

  void read_batch(const Tile& tile, const Batch& batch, const Made& made) {
    Work* const sums = &sums_[batch.first_line * tile.count + batch.begin];
    const int count = batch.size();
    const auto leave = [&](int at) HWY_ATTR {
      left_over_.emplace_back(batch.first_line + at / batch.count,
                              tile.begin + batch.begin + at % batch.count);
    };
    if (pass_.task == lines::Task::locate) {
      for (int at = 0; at < count; ++at)
        sums[at] = made[at].reads() ? made.cells[at] + made[at].fraction : NAN;
      return for_each_hard(made.cells, count, leave);
    }
    if (curves_) {
      if (!curves_->read(tile, batch, made, offsets_, sums, firsts_))
        for_each_hard(firsts_, count, leave);
      return;
    }
    const lines::LineOffsets& line = tile.lines[batch.first_line];
    const Work* const samples =
        is_whole_ ? samples_.row(batch.first_line) : stage_stretch(line, made, count);
    if (is_whole_) find_firsts(made, count, 0);
    const int taps = pass_.rule.basis.taps;
    const bool sees = pass_.nodata.is_given || pass_.moves_bits;
    const auto add_up =
        sees ? (taps == 2 ? &Made::template add_up<2, true> : &Made::template add_up<0, true>)
        : taps == 2 ? &Made::template add_up<2, false>
        : taps == 4 ? &Made::template add_up<4, false>
                    : &Made::template add_up<0, false>;
    (made.*add_up)(samples, firsts_, count, taps,
                   pass_.nodata.is_given ? pass_.rule.basis.order : 0, sums, seen_);
    if ((sees || made.has_constants) && !end_sums(made, count, sums))
      for_each_hard(firsts_, count, leave);
    for (const auto& [at, output] : made.hard) {
      const Work* const row = samples + offsets_[at];
      const auto sample = [&](Index index) HWY_ATTR {
        return is_whole_ ? row[index] : AnyLine<Work>::sample(pass_, line, index);
      };
      if (output.add_up(pass_, sample, sums[at]) || pass_.moves_bits ||
          lines::widening_of(pass_) != 0 || pass_.may_collide(sums[at]))
        leave(at);
    }
  }

  HWY_NOINLINE void find_firsts(const Made& made, int count, int origin) {
    origin += pass_.rule.radius() - 1;
    for (int at = 0; at < in_whole_vectors(count); ++at)
      firsts_[at] = made.cells[at] > Spot::hard ? made.cells[at] - origin + offsets_[at] : 0;
  }

  /// For a line too long to stage: the stretch that the batch reads, or else each window.
  const Work* stage_stretch(const lines::LineOffsets& line, const Made& made, int count) {
    const auto length = static_cast<int>(pass_.rule.length);
    int lowest = length;
    int highest = 0;
    for (const int cell : std::span(made.cells, count)) {
      lowest = std::min(lowest, cell > Spot::hard ? cell : length);
      highest = std::max(highest, cell);
    }
    const int before = pass_.rule.radius() - 1 + lines::widening_of(pass_);
    const int taps = 2 * before + 2;
    const int begin = std::max(std::min(lowest, highest) - before, 0);
    const int span = std::min(highest + before + 2, length) - begin;
    if (span <= std::min<Index>(line_tuning::longest_stretch, Index{8} * taps * count)) {
      samples_.load({&line, 1}, begin, span);
      find_firsts(made, count, begin);
      return samples_.row(0);
    }
    Work* const staged = samples_.make_room(Index{taps} * in_whole_vectors(count));
    for (const int cell : std::span(made.cells, count))
      GRIDLERP_PREFETCH(pass_.in + line.in + std::max(cell, 0) * pass_.samples.stride);
    for (int at = 0; at < in_whole_vectors(count); ++at) {
      firsts_[at] = at * taps + lines::widening_of(pass_);
      for (int tap = 0; tap < taps && made.cells[at] > Spot::hard; ++tap) {
        staged[at * taps + tap] = AnyLine<Work>::sample(
            pass_, line, std::clamp(made.cells[at] - before + tap, 0, length - 1));
      }
    }
    return staged;
  }

  /// Returns false if it has marked any as hard in `firsts_`.
  [[gnu::flatten]] HWY_NOINLINE bool end_sums(const Made& made, int count,
                                              Work* HWY_RESTRICT sums) {
    const lines::Ending<Work> ending(pass_);
    const int end = in_whole_vectors(count);
    const Seen<Work>& seen = seen_;
    // Marks those for which `end_one` is false, and says if there are any.
    const auto each = [&](int* HWY_RESTRICT marks, auto end_one) HWY_ATTR {
      int any = 0;
      GRIDLERP_INDEPENDENT
      for (int at = 0; at < end; ++at) {
        Work sum = sums[at];
        const bool is_hard = !end_one(at, sum) & (made.cells[at] > Spot::hard);
        sums[at] = made.cells[at] > Spot::hard ? sum : ending.constant(made.cells[at]);
        marks[at] = is_hard ? Spot::hard : 0;
        any |= is_hard ? 1 : 0;
      }
      return any != 0;
    };
    bool has_hard = false;
    if (pass_.moves_bits) {
      has_hard = each(firsts_, [&](int at, Work& sum) HWY_ATTR {
        const Work left = seen.left[at];
        sum = made[at].fraction == 0 ? left : sum;
        return !ending.is_lossy(sum);
      });
    } else if (!pass_.nodata.is_given) {
      each(firsts_, [](int /*at*/, Work& /*sum*/) { return true; });
    }
    if (!pass_.nodata.is_given) return !has_hard;
    // Only the rims of voids need the whole rule, which no compiler turns into vectors.
    alignas(cache_line) int rims[batch_room];
    const bool has_rims = each(rims, [&](int at, Work& sum) HWY_ATTR {
      const bool is_spoiled = seen.spoiled[at] != 0;
      const bool is_void =
          is_spoiled & (seen.left[at] != seen.left[at]) & (seen.right[at] != seen.right[at]);
      const bool is_plain = !is_spoiled & !ending.collides(sum);
      sum = is_void ? ending.missing : sum;
      return is_void | is_plain;
    });
    if (!has_rims) return !has_hard;
    for_each_hard(rims, count, [&](int at) HWY_ATTR {
      const auto mend = [&]<bool IsWide>() HWY_ATTR {
        return ending.template mend<IsWide>(sums[at], seen.spoiled[at] != 0, made[at].fraction,
                                            made[at].remainder, seen.left[at], seen.right[at]);
      };
      if (pass_.rule.basis.taps == 2 ? mend.template operator()<false>()
                                     : mend.template operator()<true>())
        return;
      firsts_[at] = Spot::hard;
      has_hard = true;
    });
    return !has_hard;
  }

  const LinePass& pass_;
  bool is_whole_;
  StagedSamples<Work> samples_;
  TileWriter<Work> writer_;
  std::unique_ptr<CurveReader<Work>> curves_;
  std::vector<std::unique_ptr<Made>> made_;
  /// From a batch's first row of samples to each output's, and the sizes that they are for.
  alignas(cache_line) int offsets_[batch_room] = {};
  int offsets_width_ = 0;
  Index offsets_pitch_ = 0;
  alignas(cache_line) int firsts_[batch_room] = {};
  Seen<Work> seen_;
  AlignedVector<Work> sums_;
  /// The line and the output of those that the general path writes after the tile.
  std::vector<std::pair<int, Index>> left_over_;
};

/// Whether to stage whole lines, and not just what each batch reads of them.
inline bool stages_whole_lines(const LinePass& pass) {
  const Index length = std::max(pass.rule.length, pass.node_count);
  const bool has_own_nodes = pass.nodes != nullptr && !pass.are_checked;
  return length <= (Tiles::runs_across(pass) ? line_tuning::longest_whole_across
                                             : line_tuning::longest_whole) &&
         (has_own_nodes || length <= 256 + 16 * pass.outputs * pass.rule.basis.taps);
}

template <class Work, class Source>
void read_lines(const LinePass& pass) {
  const bool is_whole = stages_whole_lines(pass);
  const Index length =
      is_whole ? (pass.rule.length + pass.node_count) * (pass.is_curved() ? 2 : 1) : 0;
  const Tiles tiles(pass, pass.outputs, length * static_cast<Index>(sizeof(Work)),
                    TileSums<Work>::shares_windows(pass) ? line_tuning::shared_outputs
                                                         : line_tuning::tile_outputs);
  const Index cost = pass.rule.basis.taps + (pass.nodes != nullptr ? 6 : 0) + length / pass.outputs;
  tiles.run(cost, [&](const NextTile& next) {
    Source source(pass, is_whole);
    TileSums<Work> sums(pass, is_whole);
    while (const Tile* tile = next()) {
      source.load(*tile);
      sums.read(*tile,
                [&](const Batch& batch, Spots<Work>& spots) { source.place(*tile, batch, spots); });
    }
  });
}

template <class Work>
void read_generally(const LinePass& pass) {
  Tiles(pass, pass.outputs, 0, line_tuning::batch).run(64, [&](const NextTile& next) {
    TileWriter<Work> writer(pass);
    while (const Tile* tile = next()) {
      writer.pad(*tile);
      for (const lines::LineOffsets& line : tile->lines) {
        for (Index at = tile->begin; at < tile->begin + tile->count; ++at) {
          pass.is_curved() ? AnyCurve<Work>::write(pass, line, at, {pass, line})
                           : AnyLine<Work>::write(pass, line, at);
        }
      }
    }
  });
}
