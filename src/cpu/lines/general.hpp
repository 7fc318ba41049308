// What the loops over lines do one element at a time. It is compiled once for all instruction sets.
#pragma once

#include "lines/curves.hpp"

namespace gridlerp::cpu {

template <class Work>
struct AnyLine {
  using Output = lines::Output<Work, lines::most_taps<Work>>;

  static lines::Place<Work> place(const LinePass& pass, const lines::LineOffsets& line,
                                  Index output);
  static void write(const LinePass& pass, const lines::LineOffsets& line, Index output);
  static Work sample(const LinePass& pass, const lines::LineOffsets& line, Index index);
};

/// `lines::AnyCurve` for any keys.
template <class Work>
struct AnyCurve {
  static Work slope(const LinePass& pass, const lines::LineOffsets& line, Index node);
  static lines::SplineRow<Work> row(const LinePass& pass, const lines::LineOffsets& line,
                                    Index node);
  static hermite::Cell<Work> cell(const LinePass& pass, const lines::LineOffsets& line,
                                  hermite::Place<Work>& place, lines::SolvedLine<Work> slopes);
  static void write(const LinePass& pass, const lines::LineOffsets& line, Index output,
                    lines::SolvedLine<Work> slopes);
};

/// A run of one line's new cells, or of its masses.
template <class Work, class Key>
struct CellRun {
  Range items;
  /// The new edges from the first of those on.
  const Key* points;
  /// The whole line, or null if it is read where it lies.
  const Key* edges;
  const Work* samples;

  void walk(const LinePass& pass, const lines::LineOffsets& line) const;
};

/// The cells of some points among a line's nodes, and the two nodes of each.
template <class Key>
struct Found {
  const Key* points;
  int count;
  int* cells;
  Key* from;
  Key* to;

  void among(const Key* nodes, int node_count, bool falls) const;
  /// The same for nodes where they lie, from `first` on.
  void among_stored(const LinePass& pass, const char* first, int node_count, bool falls) const;
  /// Finds just the cells, of every `step`-th point.
  void cells_among(const Key* nodes, int node_count, bool falls, int step) const;
};

}  // namespace gridlerp::cpu
