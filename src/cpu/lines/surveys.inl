// The passes over lines that make no windows: order, means over cells, and sums.

template <class Key>
void check_order(const LinePass& pass) {
  std::fill_n(pass.node_faults, pass.line_count(), 0);
  const Index cells = std::max<Index>(pass.node_count - 1, 1);
  Tiles(pass, cells, 0, line_tuning::tile_outputs).run(1, [&] {
    return [&, nodes = StagedRows<Key>(pass.node_elements, pass.placing.bias)](const Tile& tile) mutable {
      const Index count = std::min(tile.count + 1, pass.node_count);
      nodes.load(tile.size(), [&](int line) { return pass.nodes + tile.lines[line].nodes; }, tile.begin, count);
      for (int number = 0; number < tile.size(); ++number) {
        const lines::LineOffsets& line = tile.lines[number];
        const lines::Ends<Key> ends(pass.node<Key>(line, 0), pass.node<Key>(line, pass.node_count - 1),
                                    pass.node_count, pass.placing);
        if (!ends.is_valid || !are_in_order(nodes.row(number), count, ends.falls))
          __atomic_store_n(&pass.node_faults[line.node_number], 1, __ATOMIC_RELAXED);
      }
    };
  });
}

template <class Work, class Key>
struct StagedCells {
  const Key* edges;
  const Work* samples;
  int count;

  Key edge(Index index) const { return edges[index]; }
  Work sample(Index index, double /*width*/) const { return samples[index]; }
  Index search(Key point, bool falls) const {
    const auto is_passed = [&](Key node) { return lines::is_passed(node, point, falls); };
    return std::partition_point(edges + 1, edges + count - 1, is_passed) - edges - 1;
  }
};

template <class Work, class Key>
class CellReader {
 public:
  explicit CellReader(const LinePass& pass)
      : pass_(pass),
        points_(pass.points, pass.placing.bias),
        edges_(pass.node_elements, pass.placing.bias),
        samples_(pass) {}

  static bool stages(const LinePass& pass) {
    return pass.mass_levels == 0 && pass.node_count <= line_tuning::longest_whole_across;
  }

  [[gnu::flatten]] void operator()(const Tile& tile) {
    const bool gathers = pass_.task == lines::Task::gather_masses;
    if (!gathers) {
      points_.load(tile.size(), [&](int line) { return pass_.points_of(tile.lines[line]); }, tile.begin,
                   tile.count + 1);
    }
    if (stages(pass_)) {
      edges_.load(tile.size(), [&](int line) { return pass_.nodes + tile.lines[line].nodes; }, 0, pass_.node_count);
      samples_.load(tile.lines, 0, pass_.rule.length);
    }
    for (int number = 0; number < tile.size(); ++number) {
      const lines::LineOffsets& line = tile.lines[number];
      const auto walk = [&](auto cells) HWY_ATTR {
        lines::walk_cells<Work, Key>(pass_, line, tile.begin, tile.begin + tile.count, cells,
                                     [&](Index at) { return points_.row(number)[at - tile.begin]; });
      };
      stages(pass_) ? walk(StagedCells<Work, Key>{edges_.row(number), samples_.row(number), static_cast<int>(pass_.node_count)})
                    : walk(lines::StoredCells<Work, Key>{pass_, line});
    }
  }

 private:
  const LinePass& pass_;
  StagedRows<Key> points_;
  StagedRows<Key> edges_;
  StagedSamples<Work> samples_;
};

template <class Work, class Key>
void read_cells(const LinePass& pass) {
  const Index items = pass.task == lines::Task::rebin ? pass.outputs
                                                      : lines::masses_at(pass.mass_levels, pass.node_count - 1);
  const Index cells = std::min<Index>(pass.node_count / items, 256);
  const Index staged = CellReader<Work, Key>::stages(pass) ? 16 * pass.node_count : 0;
  Tiles(pass, items, staged, line_tuning::tile_outputs).run(8 * (cells + 2), [&] { return CellReader<Work, Key>(pass); });
}

inline void add_up_lines(const SumPass& pass) {
  const Index chunks = divide_up(pass.length, line_tuning::batch);
  const Index blocks = divide_up(pass.line_count, SumPass::block);
  parallel_for(blocks * chunks, SumPass::block * line_tuning::batch, [&](Index number, Index end) HWY_ATTR {
    StagedRows<double> rows(pass.samples);
    for (; number < end; ++number) {
      const Index first = number / chunks * SumPass::block;
      const Index begin = number % chunks * line_tuning::batch;
      const Index count = std::min<Index>(pass.length - begin, line_tuning::batch);
      const auto lines = static_cast<int>(std::min(pass.line_count - first, SumPass::block));
      rows.load(lines, [&](int line) { return pass.in + pass.axes.offsets(first + line).in; }, begin, count);
      std::array<double, line_tuning::batch> sums{};
      for (int line = 0; line < lines; ++line) {
        const double* const row = rows.row(line);
        for (Index at = 0; at < count; ++at) sums[at] += row[at];
      }
      for (Index at = 0; at < count; ++at) pass.store_sum(number / chunks, begin + at, sums[at]);
    }
  });
}
