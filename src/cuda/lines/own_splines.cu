// The slopes of cubic splines, by cyclic reduction. A block takes a span of a few lines.
#include "cuda/common/launch.cuh"
#include "cuda/lines/own_tiles.hpp"
#include "lines/curves.hpp"

namespace gridlerp::cuda::own {
namespace {

constexpr int each = 8;
constexpr int slots = threads * each;

/// How lines are cut. A span has `kept` nodes, and `halo` more on either side.
struct Spans {
  Index line_count;
  int halo = 0;
  int kept;
  /// Which of a block's lines a thread has, and which of that one's slots first.
  Lanes across;
  Lanes along;

  Spans(const LinePass& pass, int reach) : line_count(pass.line_count()) {
    const auto& [extent, step] = pass.axes[pass.rank - 1];
    const bool is_across = lie_across(step.in, pass.samples.stride, extent);
    const int longest = is_across ? 8 * (reach + 1) : slots;
    if (pass.rule.cycle != 0 || pass.rule.length > longest) halo = reach + 1;
    const Index count = divide_up(pass.rule.length, longest - 2 * halo);
    kept = static_cast<int>(divide_up(pass.rule.length, count));
    const int along_bits = ceil_log2(divide_up(kept + 2 * halo, each));
    const int across_bits = ceil_log2(threads) - along_bits;
    across = {is_across ? 0 : along_bits, 1 << across_bits};
    along = {is_across ? across_bits : 0, 1 << along_bits};
  }
};

template <class Work, class Key>
__global__ void __launch_bounds__(threads, blocks_that_fit(threads, sizeof(Work) == 4 ? 4 : 2))
    spline_kernel(const GRIDLERP_GRID_CONSTANT LinePass pass, const Spans spans) {
  using Row = lines::SplineRow<Work>;
  // The lines are interleaved: slot s of line l is at s * `line_count` + l.
  __shared__ Work shared[3][slots];
  const auto thread = static_cast<int>(threadIdx.x);
  const int line_count = spans.across.count;
  const int span = spans.kept + 2 * spans.halo;
  const int used = span * line_count;
  const Index first = Index{blockIdx.x} * spans.kept - spans.halo;
  const Index length = pass.rule.length;
  const bool wraps = pass.rule.cycle != 0;

  const Index number = block_down() * line_count + spans.across.of(thread);
  const lines::LineOffsets line = pass.line_at(min(number, spans.line_count - 1));
  const lines::StoredLine<Work, Key> stored(pass, line);
#pragma unroll 2
  for (int slot = spans.along.of(thread); slot < span; slot += spans.along.count) {
    const int at = slot * line_count + spans.across.of(thread);
    if (const Index node = first + slot;
        node >= 0 && node < stored.length - 1 && pass.nodes != nullptr) {
      shared[0][at] = pass.quick_sample<Work>(line, node);
      shared[1][at] = stored.spacing.template density<Work>(lines::gap_between(
          pass.quick_node<Key>(line, node), pass.quick_node<Key>(line, node + 1)));
    } else {
      shared[0][at] = stored.sample(hermite::folded(node, stored.length, stored.boundary));
      shared[1][at] =
          stored.density(hermite::folded(node, stored.length - (wraps ? 0 : 1), stored.boundary));
    }
  }
  __syncthreads();

  Row rows[each];
  const auto for_each_row = [&](auto use) {
#pragma unroll
    for (int k = 0; k < each; ++k) {
      if (thread + k * threads < used) use(rows[k], thread + k * threads);
    }
  };
  for_each_row([&](Row& row, int at) {
    const Index node = first + (at >> (31 - __clz(line_count)));
    if (!wraps && (node < 0 || node >= length)) return;
    Work samples[5];
    Work densities[5];
#pragma unroll
    for (int k = 0; k < 5; ++k) {
      const int near = min(max(at + (k - 2) * line_count, 0), used - 1);
      samples[k] = shared[0][near];
      densities[k] = shared[1][near];
    }
    row = Row::at(
        {samples + 2, densities + 2, wraps || node > 0 ? 2 : 0, wraps || node < length - 1 ? 2 : 0},
        length, pass.curve.is_not_a_knot);
  });
#pragma unroll 1
  for (int step = 1; step <= Row::reach && step < span; step *= 2) {
    __syncthreads();
    for_each_row([&](const Row& row, int at) {
      shared[0][at] = row.before;
      shared[1][at] = row.after;
      shared[2][at] = row.total;
    });
    __syncthreads();
    const auto row_at = [&](int at) {
      return at >= 0 && at < used ? Row{shared[0][at], shared[1][at], shared[2][at]} : Row();
    };
    for_each_row([&](Row& row, int at) {
      row = row.reduced(row_at(at - step * line_count), row_at(at + step * line_count), step);
    });
  }
  __syncthreads();
  for_each_row([&](const Row& row, int at) { shared[2][at] = row.total; });
  __syncthreads();

  if (number >= spans.line_count) return;
  const lines::SolvedLine<Work> solved(pass, line);
#pragma unroll 1
  for (int slot = spans.halo + spans.along.of(thread);
       slot < span - spans.halo && first + slot < length; slot += spans.along.count)
    solved[first + slot] = shared[2][slot * line_count + spans.across.of(thread)];
}

}  // namespace

void solve_splines(const LinePass& pass, Stream stream) {
  lines::visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
    const Spans spans(pass, lines::SplineRow<Work>::reach);
    launch(listed<spline_kernel<Work, Wide>, Engine::lines>(),
           folded_grid(divide_up(pass.rule.length, spans.kept),
                       divide_up(spans.line_count, spans.across.count)),
           threads, 0, stream, pass, spans);
  });
}

}  // namespace gridlerp::cuda::own
