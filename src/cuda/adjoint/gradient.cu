// Gradients of coordinates, and derivatives. A thread sums a block of one point's channels.
#include "adjoint/gradient.hpp"
#include "cuda/adjoint/tiles.cuh"

namespace gridlerp::cuda::adjoints {
namespace {

template <class Work>
__global__ void __launch_bounds__(tuned::threads)
    general_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, Index blocks) {
  Index flat = thread_number();
  const auto point = take_point<Work>(pass, flat);
  if (flat >= pass.items * blocks) return;
  const auto item = pass.item<max_point_rank>(flat / blocks);
  pass.task == Task::read ? write_derivative(pass, item, point, flat % blocks)
                          : write_gradient(pass, item, point, flat % blocks);
}

template <class Loop>
__global__ void __launch_bounds__(
    tuned::threads,
    blocks_that_fit(tuned::threads, Loop::is_tuned ? tuned::blocks(Loop::rank, Loop::taps) : 2))
    gradient_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles,
                    unsigned blocks) {
  const auto down = static_cast<unsigned>(block_down());
  const unsigned number = blocks == 1 ? down : down / blocks;
  if (number >= pass.items) return;
  const auto item = pass.item<Loop::rank>(number);
  Point<Loop> point;
  if (tiles.find(pass, item, tiles.corner(blockIdx.x), 0, point))
    write_gradient(pass, item, point, down - number * blocks);
}

/// A block takes up to so many `steps` along an `axis`, each of one tile.
struct March {
  int axis = 1;
  int steps = 1;
  /// What a step adds to a point's place, and to its offsets.
  int moves[3] = {};
  int rows = 0;
  int values = 0;
  int result = 0;
};

template <int Rank>
__device__ __noinline__ void write_hard_point(const AdjointPass& pass, int z, int y, int x) {
  const auto item = pass.item<Rank>(block_down());
  Point<Loop<float, Rank, 2>> point{{z, y, x}};
  point.fetch(pass, item);
  write_gradient(pass, item, point, 0);
}

/// `linear` with few channels, where the points set the pace. The loop makes only the interior, and
/// skips no zeros. The other points, and any NaN, are listed and shared out afresh.
template <int Rank>
__global__ void __launch_bounds__(tuned::threads,
                                  blocks_that_fit(tuned::threads, tuned::interior_blocks(Rank)))
    interior_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles,
                    const March march) {
  using Plain = Loop<float, Rank, 2, true>;
  constexpr int together = 2;
  __shared__ unsigned short hard[tuned::threads * tuned::most_steps];
  __shared__ int hard_count;
  if (block_down() >= pass.items) return;
  if (threadIdx.x == 0) hard_count = 0;
  __syncthreads();
  std::array<int, 3> corner = tiles.corner(blockIdx.x);
  repeat<3>(0, [&](int axis) { corner[axis] *= axis == march.axis ? march.steps : 1; });
  Point<Plain> point;
  tiles.place(corner, static_cast<int>(threadIdx.x), point.at);
  int steps = march.steps;
  repeat<3>(0, [&](int axis) {
    const int left = static_cast<int>(pass.points[axis]) - point.at[axis];
    if (axis == march.axis) steps = min(steps, ((left - 1) >> tiles.bits[axis]) + 1);
    if (left <= 0) steps = 0;
  });
  const auto item = pass.item<Rank>(block_down());
  const Step& channel = pass.steps[pass.item_rank];
  const bool is_relative = pass.positions.kind == Positions::Kind::relative;
  const char* rows[Rank];
  int shifts[Rank];
  repeat<Rank>(0, [&](int axis) {
    rows[axis] = pass.positions.rows[axis].first + item.rows[axis] +
                 point.offset(pass.positions.rows[0].strides);
    shifts[axis] = point.shift(pass, item, axis);
  });
  const char* const data = pass.data + item.data;
  const char* const values = pass.values + item.values + point.offset(pass.value_strides);
  char* const result = pass.result + item.result + point.offset(pass.result_strides);
  float next[together][Rank];
  const auto fetch = [&](int step, float (&to)[Rank]) {
    const int offset = min(step, steps - 1) * march.rows;
    repeat<Rank>(0, [&](int axis) { to[axis] = load<float>(rows[axis] + offset); });
  };
  if (steps > 0) repeat<together>(0, [&](int at) { fetch(at, next[at]); });
  GRIDLERP_NO_UNROLL
  for (int done = 0; done < steps; done += together) {
    Windows<Plain> windows[together];
    bool is_inside[together];
    int firsts[together];
    repeat<together>(0, [&](int at) {
      is_inside[at] = true;
      unsigned first = 0;
      repeat<Rank>(0, [&](int axis) {
        const float coordinate = next[at][axis];
        const float whole = ::floorf(coordinate);
        const int move = is_relative ? march.moves[axis + 3 - Rank] : 0;
        const unsigned cell =
            static_cast<unsigned>(__float2int_rd(coordinate)) + shifts[axis] + (done + at) * move;
        is_inside[at] &= cell < static_cast<unsigned>(pass.lines[axis].length) - 1;
        first += cell * static_cast<unsigned>(pass.lines[axis].stride);
        windows[at].axes[axis] = {0, {(whole + 1) - coordinate, coordinate - whole}, {-1, 1}};
      });
      firsts[at] = is_inside[at] ? static_cast<int>(first) : 0;
      fetch(done + together + at, next[at]);
    });
    float sums[together][Plain::terms] = {};
    visit_lean_types(pass, [&]<class In, class Value>(In /*in*/, Value /*value*/) {
      Offsets start;
      int left = static_cast<int>(pass.channels);
      GRIDLERP_NO_UNROLL
      do {
        repeat<together>(0, [&](int at) {
          const int offset = min(done + at, steps - 1) * march.values;
          const auto value = widen<float>(load<Value>(values + start.out + offset));
          const char* const first = data + start.in + firsts[at];
          repeat<Plain::terms>(0, [&](int term) {
            const auto sample = load<In>(first + corner_of(pass, windows[at], term));
            sums[at][term] = add_finite_tap(sums[at][term], value, widen<float>(sample));
          });
        });
        start = {start.in + channel.data, start.out + channel.values};
      } while (--left > 0);
    });
    repeat<together>(0, [&](int at) {
      if (done + at >= steps) return;
      const auto row = [&](int /*offset*/, int number) { return sums[at] + 2 * number; };
      const Slopes<Plain> slopes = contract(pass, windows[at], row);
      // With one axis, a NaN coordinate shows only in the value.
      bool is_made = is_inside[at] && (Rank > 1 || slopes.back() == slopes.back());
      char* const to = result + (done + at) * march.result;
      repeat<Rank>(0, [&](int axis) {
        is_made &= slopes[axis] == slopes[axis];
        store(to + axis * pass.row_stride, slopes[axis] + 0.0F);
      });
      if (!is_made) [[unlikely]]
        hard[atomicAdd(&hard_count, 1)] = (done + at) * tuned::threads + threadIdx.x;
    });
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < hard_count; entry += tuned::threads) {
    int at[3];
    tiles.place(corner, hard[entry] % tuned::threads, at);
    repeat<3>(0, [&](int axis) { at[axis] += hard[entry] / tuned::threads * march.moves[axis]; });
    write_hard_point<Rank>(pass, at[0], at[1], at[2]);
  }
}

}  // namespace

bool read_generally(const Job& job) {
  const AdjointPass& pass = job.pass;
  const Index blocks = divide_up(pass.channels, AdjointPass::channel_block);
  launch(pass.in_double ? listed_kernel<general_kernel<double>>()
                        : listed_kernel<general_kernel<float>>(),
         grid_for(pass.items * blocks * pass.count()), tuned::threads, 0, job.stream, pass, blocks);
  return true;
}

bool take_lean_gradient(const Job& job) {
  const AdjointPass& pass = job.pass;
  const Index blocks = divide_up(pass.channels, AdjointPass::channel_block);
  const Tiles tiles(pass.points, tuned::thread_bits, 5);
  const auto run = [&]<class Loop>(Loop /*loop*/) {
    launch(listed_kernel<gradient_kernel<Loop>>(), folded_grid(tiles.count(), pass.items * blocks),
           tuned::threads, 0, job.stream, pass, tiles, static_cast<unsigned>(blocks));
  };
  pass.in_double ? visit_lean_loop<false, double>(pass, run) : visit_lean_loop<false>(pass, run);
  return true;
}

bool take_interior_gradient(const Job& job) {
  const AdjointPass& pass = job.pass;
  // Up to here a float holds every sample's number.
  constexpr Index longest = 1 << 23;
  bool suits = !pass.in_double && pass.lean_taps == 2 && pass.has_plain_floats &&
               pass.channel_rank == 1 && pass.channels <= tuned::few_channels &&
               pass.result_type == DType::float32;
  for (int axis = 0; axis < pass.rank && suits; ++axis) {
    suits =
        !pass.lattice.axes[axis].basis.picks && pass.lines[axis].length < longest &&
        (pass.positions.kind == Positions::Kind::stored || std::ranges::max(pass.points) < longest);
  }
  if (!suits) return false;
  Tiles tiles(pass.points, tuned::thread_bits, tuned::gradient_row_bits);
  const Index spare =
      tiles.count() * pass.items / (4 * tuning::fewest_blocks * job.gpu.multiprocessors);
  const Index wanted = std::clamp<Index>(spare, 2, tuned::most_steps);
  March march;
  if (tiles.counts[1] < wanted)
    march.axis = static_cast<int>(std::ranges::max_element(tiles.counts) - tiles.counts);
  unsigned& count = tiles.counts[march.axis];
  const Index marches = divide_up(count, wanted);
  march.steps = static_cast<int>(divide_up(count, marches));
  count = static_cast<unsigned>(marches);
  const int move = march.moves[march.axis] = march.steps == 1 ? 0 : 1 << tiles.bits[march.axis];
  march.rows = static_cast<int>(move * pass.positions.rows[0].strides[march.axis]);
  march.values = static_cast<int>(move * pass.value_strides[march.axis]);
  march.result = static_cast<int>(move * pass.result_strides[march.axis]);
  visit_lean_loop<false>(pass, [&]<class Loop>(Loop /*loop*/) {
    launch(listed_kernel<interior_kernel<Loop::rank>>(), folded_grid(tiles.count(), pass.items),
           tuned::threads, 0, job.stream, pass, tiles, march);
  });
  return true;
}

}  // namespace gridlerp::cuda::adjoints
