// The passes over lines that make no windows: order, means over cells, and sums.

template <class Key>
void check_order(const LinePass& pass) {
  std::fill_n(pass.node_faults, pass.line_count(), 0);
  const Index cells = std::max<Index>(pass.node_count - 1, 1);
  Tiles(pass, cells, 0, line_tuning::tile_outputs).run(1, [&](const NextTile& next) {
    StagedRows<Key> nodes(pass.node_elements, pass.placing.bias);
    while (const Tile* tile = next()) {
      const Index count = std::min(tile->count + 1, pass.node_count);
      nodes.load(
          tile->size(), [&](int line) { return pass.nodes + tile->lines[line].nodes; }, tile->begin,
          count);
      for (int number = 0; number < tile->size(); ++number) {
        const lines::LineOffsets& line = tile->lines[number];
        const lines::Ends<Key> ends = pass.unchecked_ends_of<Key>(line);
        if (!ends.is_valid || !are_in_order(nodes.row(number), count, ends.falls))
          __atomic_store_n(&pass.node_faults[line.node_number], 1, __ATOMIC_RELAXED);
      }
    }
  });
}

template <class Work, class Key>
void read_cells(const LinePass& pass) {
  const bool gathers = pass.task == lines::Task::gather_masses;
  const bool stages = pass.mass_levels == 0 && pass.node_count <= line_tuning::longest_whole_across;
  const Index items =
      gathers ? lines::masses_at(pass.mass_levels, pass.node_count - 1) : pass.outputs;
  const Index cost = 8 * (2 + std::min<Index>(pass.node_count / items, 256));
  Tiles(pass, items, stages ? 16 * pass.node_count : 0, line_tuning::tile_outputs)
      .run(cost, [&](const NextTile& next) {
        StagedRows<Key> points(pass.points, pass.placing.bias);
        StagedRows<Key> edges(pass.node_elements, pass.placing.bias);
        StagedSamples<Work> samples(pass);
        while (const Tile* tile = next()) {
          const std::vector<lines::LineOffsets>& lines = tile->lines;
          if (!gathers)
            points.load(
                tile->size(), [&](int line) { return pass.points_of(lines[line]); }, tile->begin,
                tile->count + 1);
          if (stages) {
            edges.load(
                tile->size(), [&](int line) { return pass.nodes + lines[line].nodes; }, 0,
                pass.node_count);
            samples.load(lines, 0, pass.rule.length);
          }
          for (int line = 0; line < tile->size(); ++line) {
            CellRun<Work, Key>{{tile->begin, tile->begin + tile->count},
                               gathers ? nullptr : points.row(line),
                               stages ? edges.row(line) : nullptr,
                               stages ? samples.row(line) : nullptr}
                .walk(pass, lines[line]);
          }
        }
      });
}

inline void add_up_lines(const SumPass& pass) {
  const Index chunks = divide_up(pass.length, line_tuning::batch);
  const Index blocks = divide_up(pass.line_count, SumPass::block);
  parallel_for(
      blocks * chunks, SumPass::block * line_tuning::batch, [&](Index number, Index end) HWY_ATTR {
        StagedRows<double> rows(pass.samples);
        for (; number < end; ++number) {
          const Index first = number / chunks * SumPass::block;
          const Index begin = number % chunks * line_tuning::batch;
          const Index count = std::min<Index>(pass.length - begin, line_tuning::batch);
          const auto lines = static_cast<int>(std::min(pass.line_count - first, SumPass::block));
          rows.load(
              lines, [&](int line) { return pass.in + pass.axes.offsets(first + line).in; }, begin,
              count);
          std::array<double, line_tuning::batch> sums{};
          for (int line = 0; line < lines; ++line) {
            const double* const row = rows.row(line);
            for (Index at = 0; at < count; ++at) sums[at] += row[at];
          }
          for (Index at = 0; at < count; ++at)
            pass.store_sum(number / chunks, begin + at, sums[at]);
        }
      });
}
