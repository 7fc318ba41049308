// Cuts lines into tiles, and shares those among the threads.
#pragma once

#include <functional>
#include <vector>

#include "lines/pass.hpp"

namespace gridlerp::cpu::own {

/// Whether neighbouring lines lie closer together than a line's own elements, in a run that is long
/// enough to transpose.
inline bool lie_across(Index step, Index stride, Index lines) {
  return lines >= 8 && step != 0 && std::abs(step) < std::abs(stride);
}

/// Some lines, and a chunk of each.
struct Tile {
  std::vector<lines::LineOffsets> lines;
  Index begin = 0;
  Index count = 0;

  int size() const { return static_cast<int>(lines.size()); }
};

/// Null after a thread's last.
using NextTile = std::function<const Tile*()>;

class Tiles {
 public:
  /// Each line has `items`, and `staged_bytes` of it are kept at once.
  Tiles(const LinePass& pass, Index items, Index staged_bytes, Index chunk);

  static bool runs_across(const LinePass& pass);

  /// Calls `work` on several threads.
  void run(Index cost_an_item, const std::function<void(const NextTile&)>& work) const;

 private:
  void list(Index first, Index count, Tile& tile) const;

  const LinePass& pass_;
  Index items_;
  /// No tile crosses the end of a run of so many lines.
  Index run_;
  Index chunk_;
  Index lines_ = 1;
};

}  // namespace gridlerp::cpu::own
