// Reads a batch of outputs from the cubic pieces of staged lines.

template <class Work>
class CurveReader {
 public:
  using Spot = lines::Spot<Work>;

  CurveReader(const LinePass& pass, StagedSamples<Work>& samples, bool is_whole)
      : pass_(pass), samples_(samples), staged_(pass, samples), is_whole_(is_whole) {}

  void load_whole(const Tile& tile) {
    staged_.load(tile.lines, 0, static_cast<int>(pass_.rule.length));
  }

  /// `offsets` lead from the batch's first row to each output's. Returns false if it has marked any
  /// as hard in `marks`.
  bool read(const Tile& tile, const Batch& batch, const Spots<Work>& spots, const int* offsets,
            Work* sums, int* marks) {
    const int count = batch.size();
    const auto length = static_cast<int>(pass_.rule.length);
    const Range held =
        is_whole_ ? Range{0, length} : load_stretch(tile.lines[batch.first_line], spots, count);
    const int row = is_whole_ ? batch.first_line : 0;
    const auto [lowest, highest] =
        pass_.nodes_within(static_cast<int>(held.begin), static_cast<int>(held.end));
    const bool has_others =
        find_places(spots, count, offsets, static_cast<int>(held.begin), lowest, highest, marks);
    if (held.size() != 0) fetch(row, count);
    bool is_done = true;
    for_each_hard(marks, has_others ? count : 0, [&](int at) HWY_ATTR {
      const Spot spot = spots[at];
      const int line = batch.first_line + at / batch.count;
      const bool is_made = (spot.cell == highest && spot.cell >= lowest && spot.is_on_sample()) ||
                           (spot.reads() && fetch_one(tile, line, spot, at));
      marks[at] = is_made ? 0 : Spot::hard;
      is_done = is_done && is_made;
    });
    const hermite::Recipe& how = pass_.curve.recipe;
    const auto evaluate =
        how.derives
            ? (how.has_nodata ? &CurveReader::end<true, true> : &CurveReader::end<true, false>)
        : how.has_nodata ? &CurveReader::end<false, true>
                         : &CurveReader::end<false, false>;
    return (this->*evaluate)(spots, count, sums, marks) && is_done;
  }

  /// For a spline.
  lines::SolvedLine<Work> slopes_of(const Tile& tile, int line) {
    return is_whole_ ? lines::SolvedLine<Work>(staged_.slopes(line))
                     : lines::SolvedLine<Work>(pass_, tile.lines[line]);
  }

 private:
  /// For a line too long to stage: what the batch reads, unless that lies far apart.
  Range load_stretch(const lines::LineOffsets& line, const Spots<Work>& spots, int count) {
    const auto length = static_cast<int>(pass_.rule.length);
    int lowest = length;
    int highest = 0;
    for (const int cell : std::span(spots.cells, count)) {
      lowest = std::min(lowest, cell > Spot::hard ? cell : length);
      highest = std::max(highest, cell);
    }
    const Range held{std::max(std::min(lowest, highest) - 2, 0), std::min(highest + 4, length)};
    if (held.size() > Index{64} * count) return {};
    staged_.load({&line, 1}, held.begin, static_cast<int>(held.size()));
    return held;
  }

  /// For rows from sample `first` on, which hold the pieces from node `lowest` to `highest`. Marks
  /// the others as hard, and returns whether there are any.
  HWY_NOINLINE bool find_places(const Spots<Work>& spots, int count, const int* offsets, int first,
                                int lowest, int highest, int* marks) {
    const Tag<int> tag;
    const auto hard = hn::Set(tag, Spot::hard);
    const auto own = hn::Set(tag, staged_.has_own_nodes() ? -1 : 0);
    auto all_marks = hn::Zero(tag);
    for (int at = 0; at < count; at += lanes<int>) {
      const auto exists = hn::FirstN(tag, count - at);
      const auto given = hn::Load(tag, spots.cells + at);
      const auto cell = hn::Max(hn::Min(given, hn::Set(tag, highest)), hn::Set(tag, lowest));
      const auto place = hn::Sub(cell, hn::Set(tag, first));
      const auto offset = hn::IfThenElseZero(exists, hn::Load(tag, offsets + at));
      hn::Store(hn::Add(place, offset), tag, places_ + at);
      hn::Store(hn::Add(place, hn::And(offset, own)), tag, cells_ + at);
      const auto is_held = hn::And(hn::Eq(cell, given), hn::Lt(given, hn::Set(tag, highest)));
      const auto mark =
          hn::IfThenElseZero(hn::AndNot(hn::Or(is_held, hn::Lt(given, hard)), exists), hard);
      hn::Store(mark, tag, marks + at);
      all_marks = hn::Or(all_marks, mark);
    }
    return !hn::AllTrue(tag, hn::Eq(all_marks, hn::Zero(tag)));
  }

  /// From where the line lies. Returns false if it is no plain piece at that spot.
  bool fetch_one(const Tile& tile, int line, const Spot& spot, int at) {
    hermite::Place<Work> place{hermite::Place<Work>::Kind::curve, spot.cell, spot.fraction};
    const hermite::Cell<Work> cell =
        AnyCurve<Work>::cell(pass_, tile.lines[line], place, slopes_of(tile, line));
    from_[at] = cell.from;
    to_[at] = cell.to;
    from_slopes_[at] = cell.from_slope;
    to_slopes_[at] = cell.to_slope;
    densities_[at] = cell.density;
    return !cell.is_straight && place.cell == spot.cell;
  }

  HWY_NOINLINE void fetch(int row, int count) {
    const Work* const samples = samples_.row(row);
    const Work* const slopes = staged_.slopes(row);
    const Work* const densities = staged_.densities(row);
    const bool is_even = pass_.nodes == nullptr && pass_.curve.axis.nodes == nullptr;
    const Tag<Work> tag;
    for (int at = 0; at < count; at += lanes<Work>) {
      with_places<Work>(places_ + at, [&](auto read) HWY_ATTR {
        hn::Store(read(samples), tag, from_ + at);
        hn::Store(read(samples + 1), tag, to_ + at);
        hn::Store(read(slopes), tag, from_slopes_ + at);
        hn::Store(read(slopes + 1), tag, to_slopes_ + at);
      });
      if (is_even) {
        hn::Store(hn::Set(tag, 1), tag, densities_ + at);
      } else {
        with_places<Work>(cells_ + at, [&](auto read) HWY_ATTR {
          hn::Store(read(densities), tag, densities_ + at);
        });
      }
    }
  }

  template <bool Derives, bool HasNodata>
  [[gnu::flatten]] HWY_NOINLINE bool end(const Spots<Work>& spots, int count,
                                         Work* HWY_RESTRICT sums, int* HWY_RESTRICT marks) const {
    const lines::CurveEnding<Work> ending(pass_);
    hermite::Recipe how = pass_.curve.recipe;
    how.derives = Derives;
    how.has_nodata = HasNodata;
    const int padded = in_whole_vectors(count);
    int any_hard = 0;
    GRIDLERP_INDEPENDENT
    for (int at = 0; at < padded; ++at) {
      Work result = 0;
      const bool is_usual =
          ending.read({from_[at], to_[at], from_slopes_[at], to_slopes_[at], densities_[at]},
                      spots[at].fraction, how, result);
      const int cell = spots.cells[at];
      sums[at] = cell > Spot::hard ? result : ending.constant(cell);
      if constexpr (HasNodata && !Derives) {
        const bool is_hard = !is_usual & (cell > Spot::hard);
        marks[at] = is_hard ? Spot::hard : marks[at];
        any_hard |= is_hard ? 1 : 0;
      }
    }
    return any_hard == 0;
  }

  const LinePass& pass_;
  StagedSamples<Work>& samples_;
  StagedSlopes<Work> staged_;
  bool is_whole_;
  /// Each output's place among the rows of samples and slopes, and among those of densities.
  alignas(cache_line) int places_[batch_room] = {};
  alignas(cache_line) int cells_[batch_room] = {};
  alignas(cache_line) Work from_[batch_room] = {};
  alignas(cache_line) Work to_[batch_room] = {};
  alignas(cache_line) Work from_slopes_[batch_room] = {};
  alignas(cache_line) Work to_slopes_[batch_room] = {};
  alignas(cache_line) Work densities_[batch_room] = {};
};
