// Where the spots of a tile come from.

/// A few whole chunks of a tile's lines, or a part of one.
struct Batch {
  int first_line;
  int lines;
  /// Counted from the start of the chunk.
  Index begin;
  int count;

  int size() const { return lines * count; }
};

template <class Work, class Position>
class MapSource {
 public:
  using Key = void;

  MapSource(const LinePass& pass, bool /*is_whole*/) : pass_(pass), positions_(pass.points, 0) {}

  void load(const Tile& tile) {
    if (pass_.curve.moves_maps()) return;
    positions_.load(
        tile.size(), [&](int line) { return pass_.points_of(tile.lines[line]); }, tile.begin,
        tile.count);
  }

  void place(const Tile& tile, const Batch& batch, Spots<Work>& spots) {
    if (pass_.curve.moves_maps()) return place_moved(tile, batch, spots);
    const int runs = positions_.pitch() == 0 ? batch.lines : 1;
    for (int run = 0; run < runs; ++run) {
      const Position* const row = positions_.row(batch.first_line) + batch.begin;
      pass_.is_curved() ? spots.place_on_curve(row, run * batch.count, batch.size() / runs, pass_)
                        : spots.place(row, run * batch.count, batch.size() / runs, pass_.rule);
    }
  }

 private:
  [[gnu::flatten]] HWY_NOINLINE void place_moved(const Tile& tile, const Batch& batch,
                                                 Spots<Work>& spots) const {
    double positions[batch_room] = {};
    const Index first = tile.begin + batch.begin;
    for (int line = 0; line < batch.lines; ++line) {
      double* const row = positions + line * batch.count;
      if (pass_.at == nullptr) {
        const lines::Count count = pass_.curve.count;
        for (int at = 0; at < batch.count; ++at)
          row[at] = count.at(static_cast<double>(first) + at);
        continue;
      }
      const char* const map = pass_.points_of(tile.lines[batch.first_line + line]);
      for (Index at = first; at < first + batch.count; ++at)
        row[at - first] = pass_.position(map + at * pass_.points.stride, at);
    }
    spots.place_on_curve(positions, 0, batch.size(), pass_);
  }

  const LinePass& pass_;
  StagedRows<Position> positions_;
};

template <class Work, class AnyKey>
class NodeSource {
 public:
  using Key = AnyKey;

  NodeSource(const LinePass& pass, bool is_whole)
      : pass_(pass),
        is_whole_(is_whole),
        points_(pass.points, pass.placing.bias),
        nodes_(pass.node_elements, pass.placing.bias) {}

  void load(const Tile& tile) {
    points_.load(
        tile.size(), [&](int line) { return pass_.points_of(tile.lines[line]); }, tile.begin,
        tile.count);
    const auto start = [&](int line) { return pass_.nodes + tile.lines[line].nodes; };
    const Index count = pass_.node_count;
    if (!is_whole_ || !nodes_.load(tile.size(), start, 0, count)) return;
    ends_.resize(nodes_.rows());
    for (int line = 0; line < nodes_.rows(); ++line) {
      const Key* const nodes = nodes_.row(line);
      lines::Ends<Key>& ends = ends_[line] = {nodes[0], nodes[count - 1], count, pass_.placing};
      ends.is_valid = ends.is_valid && are_in_order(nodes, count, ends.falls);
    }
  }

  void place(const Tile& tile, const Batch& batch, Spots<Work>& spots) {
    for (int number = 0; number < batch.lines; ++number) {
      const int line = batch.first_line + number;
      const lines::Ends<Key> ends =
          is_whole_ ? ends_[nodes_.pitch() == 0 ? 0 : line] : pass_.ends_of<Key>(tile.lines[line]);
      const int first = number * batch.count;
      if (!ends.is_valid) {
        for (int at = 0; at < batch.count; ++at) spots.set(first + at, {lines::Spot<Work>::none});
        spots.are_plain = false;
        continue;
      }
      const int outside = bring_in(points_.row(line) + batch.begin, batch.count, ends);
      is_whole_ ? search_.run(nodes_.row(line), static_cast<int>(pass_.node_count), ends.falls,
                              batch.count)
                : search_stretch(tile.lines[line], ends.falls, batch.count);
      const bool any_hard = place_inside(spots, first, batch.count);
      spots.are_plain = spots.are_plain && !any_hard && outside == 0 && !pass_.rule.pairs;
      for (const auto& [at, point] : std::span(outside_.data(), outside)) {
        spots.set(first + at, lines::spot_outside<Work, int>(point, search_.from[at],
                                                             search_.to[at], ends, pass_.placing,
                                                             pass_.rule, pass_.rule.basis.picks));
      }
    }
  }

 private:
  /// Gives the search the points, or the nearer end. Returns how many stay outside.
  HWY_NOINLINE int bring_in(const Key* HWY_RESTRICT points, int count,
                            const lines::Ends<Key> ends) {
    Key* HWY_RESTRICT const held = search_.points;
    hwy::MakeSigned<Key> any_outside = 0;
    for (int at = 0; at < in_whole_vectors(count); ++at) {
      held[at] = points[at];
      any_outside |= (!ends.holds(points[at]) & (at < count)) ? 1 : 0;
    }
    int outside = 0;
    for (int at = 0; at < count && any_outside != 0; ++at) {
      if (ends.holds(points[at])) continue;
      held[at] = ends.brought_in(points[at], pass_.placing);
      if (ends.holds(held[at])) continue;
      outside_[outside++] = {at, held[at]};
      held[at] = held[at] > ends.high ? ends.high : ends.low;
    }
    return outside;
  }

  /// Returns whether any is hard.
  [[gnu::flatten]] HWY_NOINLINE bool place_inside(Spots<Work>& HWY_RESTRICT spots, int first,
                                                  int count) const {
    const Search<Key>& found = search_;
    const int padded = in_whole_vectors(count);
    const auto with = [&](bool picks) HWY_ATTR {
      GRIDLERP_INDEPENDENT
      for (int at = 0; at < padded; ++at) {
        const auto spot = lines::spot_between<Work>(found.points[at], found.cells[at],
                                                    found.from[at], found.to[at], picks);
        spots.set(first + at, spot);
      }
    };
    pass_.rule.basis.picks ? with(true) : with(false);
    bool any_hard = false;
    for_each_hard(spots.cells + first, count, [&](int /*at*/) { any_hard = true; });
    return any_hard;
  }

  /// A search that first tries a few stretches from `cell` on, which are in the cache or soon will
  /// be.
  Index search_from(Index cell, const lines::LineOffsets& line, Key point, bool falls) const {
    const auto is_passed = [&](Index node) {
      return lines::is_passed(pass_.node<Key>(line, node), point, falls);
    };
    const Index last_cell = pass_.node_count - 2;
    if (cell != 0 && !is_passed(cell)) return pass_.search(line, point, falls);
    for (Index step = 2; step <= line_tuning::longest_stretch; step *= 16) {
      if (cell + step <= last_cell && is_passed(cell + step)) continue;
      for (step /= 2; step > 0; step /= 2)
        cell += cell + step <= last_cell && is_passed(cell + step) ? step : 0;
      return cell;
    }
    return pass_.search(line, point, falls);
  }

  /// Stages the nodes between the batch's points or, if those are too many, searches in place.
  void search_stretch(const lines::LineOffsets& line, bool falls, int count) {
    const std::span<const Key> points(search_.points, count);
    const bool are_sorted = run_in_order(points.data(), count, falls);
    const auto [lowest, highest] = are_sorted ? std::ranges::minmax({points.front(), points.back()})
                                              : std::ranges::minmax(points);
    const Index first = search_from(reached_, line, falls ? highest : lowest, falls);
    reached_ = search_from(first, line, falls ? lowest : highest, falls);
    const Index nodes = reached_ + 2 - first;
    const lines::Elements& stored = pass_.node_elements;
    const char* const start = pass_.nodes + line.nodes;
    if (nodes <= std::min<Index>(line_tuning::longest_stretch, Index{32} * count)) {
      nodes_.load(1, [&](int /*line*/) { return start; }, first, nodes);
      search_.run(nodes_.row(0), static_cast<int>(nodes), falls, count);
    } else {
      search_.part(0, count).among_stored(pass_, start + first * stored.stride,
                                          static_cast<int>(nodes), falls);
    }
    for (int& cell : std::span(search_.cells, count)) cell += static_cast<int>(first);
  }

  const LinePass& pass_;
  bool is_whole_;
  StagedRows<Key> points_;
  StagedRows<Key> nodes_;
  std::vector<lines::Ends<Key>> ends_;
  Search<Key> search_;
  /// The last cell of the last stretch.
  Index reached_ = 0;
  std::array<std::pair<int, Key>, line_tuning::batch> outside_;
};
