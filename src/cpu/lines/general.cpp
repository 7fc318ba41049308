#include "cpu/lines/general.hpp"

#include <algorithm>

#include "lines/cells.hpp"

namespace gridlerp::cpu {
namespace {

/// A binary search among `nodes` for every `step`-th of `count` points, eight at a time so that
/// none waits for its load. `node(index)` reads one.
template <class Key, class Node>
void bisect(Node node, int nodes, bool falls, const Key* points, int step, int count, int* cells) {
  constexpr int together = 8;
  for (int first = 0; first < count; first += together) {
    Key wanted[together];
    Index found[together] = {};
    for (int at = 0; at < together; ++at)
      wanted[at] = points[Index{std::min(first + at, count - 1)} * step];
    for (Index left = nodes - 1; left > 1; left -= left / 2) {
      const Index if_less = falls ? 0 : left / 2;
      GRIDLERP_ALWAYS_UNROLL
      for (int at = 0; at < together; ++at)
        found[at] += if_less ^ ((left / 2) & -Index{node(found[at] + left / 2) > wanted[at]});
    }
    for (int at = 0; at < together && first + at < count; ++at)
      cells[first + at] = static_cast<int>(found[at]);
  }
}

template <class Key, class Node>
void find_each(const Found<Key>& found, Node node, int nodes, bool falls) {
  bisect(node, nodes, falls, found.points, 1, found.count, found.cells);
  for (int at = 0; at < found.count; ++at) {
    found.from[at] = node(found.cells[at]);
    found.to[at] = node(found.cells[at] + 1);
  }
}

template <class Work, class Use>
auto visit_curve(const LinePass& pass, Use use) {
  return pass.placing.keys == lines::Keys::whole ? use(lines::AnyCurve<Work, std::int64_t>())
                                                 : use(lines::AnyCurve<Work, double>());
}

}  // namespace

template <class Work>
lines::Place<Work> AnyLine<Work>::place(const LinePass& pass, const lines::LineOffsets& line,
                                        Index output) {
  if (pass.task == lines::Task::read_maps) return lines::place_of<Work, void>(pass, line, output);
  return pass.placing.keys == lines::Keys::whole
             ? lines::place_of<Work, std::int64_t>(pass, line, output)
             : lines::place_of<Work, double>(pass, line, output);
}

template <class Work>
void AnyLine<Work>::write(const LinePass& pass, const lines::LineOffsets& line, Index output) {
  Output(pass, place(pass, line, output)).write(pass, line, output);
}

template <class Work>
Work AnyLine<Work>::sample(const LinePass& pass, const lines::LineOffsets& line, Index index) {
  return pass.sample<Work>(line, index);
}

template <class Work>
Work AnyCurve<Work>::slope(const LinePass& pass, const lines::LineOffsets& line, Index node) {
  return visit_curve<Work>(pass, [&](auto any) { return any.slope(pass, line, node); });
}

template <class Work>
lines::SplineRow<Work> AnyCurve<Work>::row(const LinePass& pass, const lines::LineOffsets& line,
                                           Index node) {
  return visit_curve<Work>(pass, [&](auto any) { return any.row(pass, line, node); });
}

template <class Work>
hermite::Cell<Work> AnyCurve<Work>::cell(const LinePass& pass, const lines::LineOffsets& line,
                                         hermite::Place<Work>& place,
                                         lines::SolvedLine<Work> slopes) {
  return visit_curve<Work>(pass, [&](auto any) { return any.cell(pass, line, place, slopes); });
}

template <class Work>
void AnyCurve<Work>::write(const LinePass& pass, const lines::LineOffsets& line, Index output,
                           lines::SolvedLine<Work> slopes) {
  visit_curve<Work>(pass, [&](auto any) {
    any.write(pass, line, output, any.place(pass, line, output), slopes);
  });
}

template <class Work, class Key>
void CellRun<Work, Key>::walk(const LinePass& pass, const lines::LineOffsets& line) const {
  const auto over = [&](auto cells) {
    lines::walk_cells<Work, Key>(pass, line, items.begin, items.end, cells,
                                 [&](Index at) { return points[at - items.begin]; });
  };
  edges != nullptr
      ? over(lines::StagedCells<Work, Key>{
            reinterpret_cast<const char*>(edges), reinterpret_cast<const char*>(samples),
            sizeof(Key), sizeof(Work), static_cast<int>(pass.node_count), pass.ends_of<Key>(line)})
      : over(lines::StoredCells<Work, Key>{pass, line});
}

template <class Key>
void Found<Key>::among(const Key* nodes, int node_count, bool falls) const {
  find_each(*this, [nodes](Index index) { return nodes[index]; }, node_count, falls);
}

template <class Key>
void Found<Key>::among_stored(const LinePass& pass, const char* first, int node_count,
                              bool falls) const {
  const lines::Elements stored = pass.node_elements;
  const std::uint64_t bias = pass.placing.bias;
  if (stored.dtype == dtype_of<Key>() && !stored.byte_swapped && bias == 0) {
    find_each(
        *this, [=](Index index) { return load<Key>(first + index * stored.stride); }, node_count,
        falls);
  } else {
    find_each(
        *this, [=](Index index) { return stored.key<Key>(first, index, bias); }, node_count, falls);
  }
}

template <class Key>
void Found<Key>::cells_among(const Key* nodes, int node_count, bool falls, int step) const {
  bisect([nodes](Index index) { return nodes[index]; }, node_count, falls, points, step, count,
         cells);
}

template struct AnyLine<float>;
template struct AnyLine<double>;
template struct AnyCurve<float>;
template struct AnyCurve<double>;
template struct CellRun<float, double>;
template struct CellRun<double, double>;
template struct CellRun<float, std::int64_t>;
template struct CellRun<double, std::int64_t>;
template struct Found<float>;
template struct Found<double>;
template struct Found<std::int64_t>;

}  // namespace gridlerp::cpu
