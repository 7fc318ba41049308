// Stages lines with the widths of their cells and the slopes at their nodes.

/// Solves for the slopes of a cubic spline, on a run of rows with zeros on both sides.
template <class Work>
class SplineSolver {
 public:
  using Row = lines::SplineRow<Work>;

  void resize(int count) {
    count_ = count;
    const int pitch = in_whole_vectors(count) + 2 * margin;
    if (pitch > pitch_) numbers_.assign(Index{6} * (pitch_ = pitch), 0);
  }

  Row get(int at) { return side(0)[at]; }
  void set(int at, const Row& row) { side(0).set(at, row); }

  /// Sets all the rows from `begin` up to `end`, and spoils a vector more.
  [[gnu::flatten]] HWY_NOINLINE void set_inside(int begin, int end, const Work* samples,
                                                const Work* densities) {
    const Side rows = side(0);
    const int count = in_whole_vectors(end - begin);
    GRIDLERP_INDEPENDENT
    for (int at = 0; at < count; ++at)
      rows.set(begin + at, Row::inside({samples + at, densities + at}));
  }

  [[gnu::flatten]] HWY_NOINLINE const Work* solve() {
    const int end = in_whole_vectors(count_);
    for (int array = 0; array < 6; ++array)
      std::fill_n(&numbers_[array * pitch_ + margin + count_], margin, Work(0));
    int level = 0;
    for (int step = 1; level < Row::levels && step < count_; step *= 2, ++level) {
      const Side from = side(level % 2);
      const Side to = side(1 - level % 2);
      const auto reduce = [&](int kind_of_step) HWY_ATTR {
        GRIDLERP_INDEPENDENT
        for (int at = 0; at < end; ++at)
          to.set(at, from[at].reduced(from[at - step], from[at + step], kind_of_step));
      };
      step < Row::forgiving_step ? reduce(1) : reduce(Row::forgiving_step);
    }
    return side(level % 2).total;
  }

 private:
  static constexpr int margin = 48;

  struct Side {
    Work* before;
    Work* after;
    Work* total;

    HWY_INLINE Row operator[](int at) const { return {before[at], after[at], total[at]}; }
    HWY_INLINE void set(int at, const Row& row) const {
      before[at] = row.before;
      after[at] = row.after;
      total[at] = row.total;
    }
  };

  Side side(int number) {
    Work* const first = numbers_.data() + Index{3} * number * pitch_ + margin;
    return {first, first + pitch_, first + Index{2} * pitch_};
  }

  AlignedVector<Work> numbers_;
  int count_ = 0;
  int pitch_ = 0;
};

template <class Work>
class StagedSlopes {
 public:
  StagedSlopes(const LinePass& pass, StagedSamples<Work>& samples)
      : pass_(pass),
        samples_(samples),
        has_own_nodes_(pass.nodes != nullptr && pass.node_lines() > 1),
        nodes_({pass.node_elements, 0}, {pass.node_elements, 0},
               {pass.node_elements, pass.placing.bias}) {}

  /// The rows have the samples' pitch. Where a line goes on past them, their first two and last two
  /// slopes are wrong, or with `Task::solve` as many as the spline reaches, and one more.
  HWY_NOINLINE void load(std::span<const lines::LineOffsets> lines, Index first, int count) {
    const bool has_new_samples = samples_.load(lines, first, count, has_own_nodes_);
    if (!load_densities(lines, first, count) && !has_new_samples) return;
    make_room(slopes_, samples_.rows() * Index{count});
    for (int line = 0; line < samples_.rows(); ++line) {
      const Index length = lengths_[has_own_nodes_ ? line : 0];
      if (!pass_.solves()) {
        find_local(lines[line], line, first, count, length);
      } else if (pass_.task == lines::Task::solve || pass_.curve.slopes == nullptr) {
        solve(lines[line], line, first, count, length);
      } else {
        const lines::SolvedLine<Work> solved(pass_, lines[line]);
        for (int at = 0; at < count; ++at) slopes(line)[at] = solved[first + at];
      }
    }
  }

  Work* slopes(int line) { return slopes_.data() + slack + line * samples_.pitch(); }
  Work* densities(int line) {
    return densities_.data() + slack + (has_own_nodes_ ? line * samples_.pitch() : 0);
  }
  bool has_own_nodes() const { return has_own_nodes_; }

 private:
  static constexpr Index slack = 96;
  using Row = lines::SplineRow<Work>;

  static void make_room(AlignedVector<Work>& rows, Index count) {
    if (std::ssize(rows) < count + 2 * slack) rows.resize(count + 2 * slack, 1);
  }

  /// Returns false if it holds just those already.
  bool load_densities(std::span<const lines::LineOffsets> lines, Index first, int count) {
    if (pass_.nodes != nullptr) {
      bool are_new = false;
      lines::visit_types(pass_, [&]<class Key>(auto /*sum*/, Key /*key*/) HWY_ATTR {
        are_new = measure(std::get<StagedRows<Key>>(nodes_), lines, first, count);
      });
      return are_new;
    }
    if (std::exchange(measured_, {first, first + count}) == Range{first, first + count})
      return false;
    lengths_.assign(1, pass_.rule.length);
    make_room(densities_, count);
    const LatticeAxis& axis = pass_.curve.axis;
    for (int at = 0; axis.nodes != nullptr && at < count && first + at < axis.cells(); ++at)
      densities(0)[at] = hermite::density_of<Work>(axis, first + at);
    return true;
  }

  template <class Key>
  bool measure(StagedRows<Key>& staged, std::span<const lines::LineOffsets> lines, Index first,
               int count) {
    const int rows = has_own_nodes_ ? static_cast<int>(lines.size()) : 1;
    if (!staged.load(rows, [&](int line) { return pass_.nodes + lines[line].nodes; }, first, count))
      return false;
    make_room(densities_, rows * Index{count});
    lengths_.resize(rows);
    const Index length = pass_.node_count;
    for (int line = 0; line < rows; ++line) {
      const Key* HWY_RESTRICT const nodes = staged.row(line);
      const auto node = [&](Index at) HWY_ATTR {
        return count == length ? nodes[at] : pass_.node<Key>(lines[line], at);
      };
      const lines::Spacing spacing(node(0), node(length - 1), length, pass_.placing);
      lengths_[line] = spacing.length;
      Work* HWY_RESTRICT const to = densities(line);
      const int end = in_whole_vectors(count);
      for (int at = 0; at < end; ++at)
        to[at] = spacing.density<Work>(lines::gap_between(nodes[at], nodes[at + 1]));
    }
    return true;
  }

  hermite::Node<Work> node_at(int line, Index first, Index node, Index length) {
    return {samples_.row(line) + (node - first), densities(line) + (node - first),
            hermite::cells_within(node), hermite::cells_within(length - 1 - node)};
  }

  template <Method Which>
  [[gnu::flatten]] HWY_NOINLINE void find_inside(int line, int count) {
    const Work* const samples = samples_.row(line);
    const Work* const widths = densities(line);
    Work* HWY_RESTRICT const to = slopes(line);
    const int end = in_whole_vectors(count);
    GRIDLERP_INDEPENDENT
    for (int at = 0; at < end; ++at)
      to[at] = hermite::Node<Work>{samples + at, widths + at}.slope(Which);
  }

  void find_local(const lines::LineOffsets& offsets, int line, Index first, int count,
                  Index length) {
    const hermite::Recipe& how = pass_.curve.recipe;
    how.method == Method::pchip    ? find_inside<Method::pchip>(line, count)
    : how.method == Method::makima ? find_inside<Method::makima>(line, count)
                                   : find_inside<Method::cubic>(line, count);
    for (int end = 0; end < 2 * hermite::reach_of(how.method); ++end) {
      const Index node = end % 2 == 0 ? end / 2 : length - 1 - end / 2;
      if (node < first || node >= first + count) continue;
      slopes(line)[node - first] = pass_.rule.cycle != 0
                                       ? AnyCurve<Work>::slope(pass_, offsets, node)
                                       : node_at(line, first, node, length).slope(how.method);
    }
  }

  void solve(const lines::LineOffsets& offsets, int line, Index first, int count, Index length) {
    const bool wraps = pass_.rule.cycle != 0;
    // A periodic line goes on past its ends.
    const Index begin = first - (wraps && first == 0 ? Row::reach : 0);
    const Index end = first + count + (wraps && first + count >= length ? Row::reach : 0);
    const auto place = [&](Index node) { return static_cast<int>(node - begin); };
    solver_.resize(place(end));
    solver_.set_inside(place(first), place(first + count), samples_.row(line), densities(line));
    for (const Index node : {Index{0}, length - 1}) {
      if (node < first || node >= first + count) continue;
      solver_.set(place(node), wraps ? AnyCurve<Work>::row(pass_, offsets, node)
                                     : Row::at(node_at(line, first, node, length), length,
                                               pass_.curve.is_not_a_knot));
    }
    const auto set_beyond = [&](Index node, Index same) HWY_ATTR {
      solver_.set(place(node), count >= length ? solver_.get(place(same))
                                               : AnyCurve<Work>::row(pass_, offsets, node));
    };
    for (Index node = -1; node >= begin; --node) set_beyond(node, node + length);
    for (Index node = length; node < end; ++node) set_beyond(node, node - length);
    std::copy_n(solver_.solve() + place(first), count, slopes(line));
  }

  const LinePass& pass_;
  StagedSamples<Work>& samples_;
  bool has_own_nodes_;
  std::tuple<StagedRows<float>, StagedRows<double>, StagedRows<std::int64_t>> nodes_;
  /// Without nodes: the cells whose densities it holds.
  Range measured_{};
  /// For each row of densities, `Spacing::length`.
  std::vector<Index> lengths_;
  AlignedVector<Work> densities_;
  AlignedVector<Work> slopes_;
  SplineSolver<Work> solver_;
};

template <class Work>
void solve_lines(const LinePass& pass) {
  constexpr Index halo = lines::SplineRow<Work>::reach + 2;
  const Index length = pass.rule.length;
  const Index bytes = 4 * std::min(length, line_tuning::tile_outputs) * Index{sizeof(Work)};
  Tiles(pass, length, bytes, line_tuning::tile_outputs).run(24, [&](const NextTile& next) {
    StagedSamples<Work> samples(pass);
    StagedSlopes<Work> staged(pass, samples);
    while (const Tile* tile = next()) {
      const Index first = std::max<Index>(tile->begin - halo, 0);
      const Index end = std::min(tile->begin + tile->count + halo, length);
      staged.load(tile->lines, first, static_cast<int>(end - first));
      for (int line = 0; line < tile->size(); ++line) {
        const lines::SolvedLine<Work> solved(pass, tile->lines[line]);
        for (Index node = tile->begin; node < tile->begin + tile->count; ++node)
          solved[node] = staged.slopes(line)[node - first];
      }
    }
  });
}
