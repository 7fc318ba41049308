#include "cpu/lines/tiles.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "cpu/lines/tuning.hpp"
#include "cpu/thread_pool.hpp"

namespace gridlerp::cpu::own {

Tiles::Tiles(const LinePass& pass, Index items, Index staged_bytes, Index chunk)
    : pass_(pass), items_(items), run_(pass.line_count()), chunk_(std::min(items, chunk)) {
  const Index fit = line_tuning::tile_bytes / std::max<Index>(staged_bytes, 1);
  if (runs_across(pass)) {
    run_ = pass.axes[pass.rank - 1].extent;
    lines_ = std::clamp<Index>(fit / line_tuning::narrowest_tile * line_tuning::narrowest_tile,
                               line_tuning::narrowest_tile, line_tuning::widest_tile);
    chunk_ = std::min<Index>(chunk_, line_tuning::batch);
  } else {
    lines_ = std::max<Index>(std::min(line_tuning::tile_outputs / chunk_, fit / 8), 1);
  }
}

bool Tiles::runs_across(const LinePass& pass) {
  const auto& [extent, step] = pass.axes[pass.rank - 1];
  return lie_across(step.in, pass.samples.stride, extent) ||
         lie_across(step.out, pass.results.stride, extent) ||
         lie_across(step.nodes, pass.node_elements.stride, extent);
}

void Tiles::run(Index cost_an_item, const std::function<void(const NextTile&)>& work) const {
  const Index chunks = divide_up(items_, chunk_);
  const Index in_run = divide_up(run_, lines_);
  const Index cost = std::min(lines_, run_) * chunk_ * cost_an_item;
  parallel_for(pass_.line_count() / run_ * in_run * chunks, cost, [&](Index number, Index end) {
    Tile tile;
    InterruptMeter meter;
    work([&]() -> const Tile* {
      if (number == end) return nullptr;
      meter.add(cost);
      const Index place = number / chunks % in_run * lines_;
      if (tile.lines.empty() || number % chunks == 0)
        list(number / chunks / in_run * run_ + place, std::min(lines_, run_ - place), tile);
      tile.begin = number++ % chunks * chunk_;
      tile.count = std::min(chunk_, items_ - tile.begin);
      return &tile;
    });
    hwy::FlushStream();
  });
}

void Tiles::list(Index first, Index count, Tile& tile) const {
  const auto& [extent, step] = pass_.axes[pass_.rank - 1];
  tile.lines.resize(count);
  for (Index line = 0, place = first % extent; line < count; ++line, ++place) {
    if (place == extent) place = 0;
    tile.lines[line] =
        line == 0 || place == 0 ? pass_.line_at(first + line) : tile.lines[line - 1].moved(step, 1);
  }
}

}  // namespace gridlerp::cpu::own
