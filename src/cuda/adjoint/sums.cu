// A splat's sums in global memory: their scales, the general loop that adds to them, and their
// conversion. The high words lie in the result if it has room, so scratch is 8 bytes a cell.
#include "adjoint/splat.hpp"
#include "base/layout.hpp"
#include "cuda/adjoint/tiles.cuh"

namespace gridlerp::cuda::adjoints {
namespace {

constexpr int loads = 8;
constexpr int survey_rounds = 4;
constexpr int finished_together = 4;

/// A warp has a stretch of the points of 2^`lane_bits` channels that lie side by side.
struct Survey {
  int lane_bits = 0;
  Index groups = 1;
  Index stretches = 1;
  /// Whether each point's value is a `stride` after the last.
  bool is_flat = true;
  Index stride = 0;

  explicit Survey(const AdjointPass& pass) {
    Dims points;
    for (int axis = 0; axis < 3; ++axis)
      points.add({pass.points[axis], pass.value_strides[axis], 0});
    points.merge();
    is_flat = points.count == 1;
    stride = points.innermost().in_stride;
    if (std::abs(pass.channel_step().values) < std::abs(stride) || pass.count() == 1)
      lane_bits = ceil_log2(std::min<Index>(pass.channels, warp));
    groups = divide_up(pass.channels, Index{1} << lane_bits);
    stretches = divide_up(pass.count(), (warp >> lane_bits) * loads * survey_rounds);
  }
};

template <class Work>
__global__ void __launch_bounds__(tuned::threads)
    survey_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Survey plan,
                  int* exponents) {
  const Index job = thread_number() / warp;
  const int lane = static_cast<int>(threadIdx.x) % warp;
  const Index rest = job / plan.stretches;
  const Index number = rest / plan.groups;
  if (number >= pass.items) return;
  const Origin<1> item = pass.item<1>(number);
  const Index channel =
      ((rest - number * plan.groups) << plan.lane_bits) + (lane & ((1 << plan.lane_bits) - 1));
  const char* const values = pass.values + item.values + channel * pass.channel_step().values;
  const int step = warp >> plan.lane_bits;
  const Index end = channel < pass.channels ? pass.count() : 0;
  Index next =
      (job - rest * plan.stretches) * step * loads * survey_rounds + (lane >> plan.lane_bits);
  int most = 0;
  visit_served_by<Work>(pass.value_type, [&]<class In>(In /*in*/) {
    int left = loads * survey_rounds;
    GRIDLERP_NO_UNROLL
    for (; plan.is_flat && left > 0 && next + (loads - 1) * step < end; left -= loads) {
      In own[loads];
      const char* const first = values + next * plan.stride;
      repeat<loads>(0, [&](int at) { own[at] = load<In>(first + at * (step * plan.stride)); });
      repeat<loads>(0, [&](int at) { most = max(most, exponent_of(widen<Work>(own[at]))); });
      next += loads * step;
    }
    GRIDLERP_NO_UNROLL
    for (; left > 0 && next < end; --left, next += step) {
      Index flat = next;
      const Index offset = plan.is_flat ? next * plan.stride
                                        : take_point<Work>(pass, flat).offset(pass.value_strides);
      most = max(most, exponent_of(widen<Work>(load<In>(values + offset))));
    }
  });
  for (int other = warp / 2; other >> plan.lane_bits != 0; other /= 2)
    most = max(most, __shfl_xor_sync(~0U, most, other));
  int* const exponent = exponents + item.result + channel * pass.channel_step().result;
  if (lane >> plan.lane_bits == 0 && most != 0 && most > *exponent) atomicMax(exponent, most);
}

/// A thread has a few channels of one point. If it `surveys`, it only finds their exponents.
template <class Work>
__global__ void __launch_bounds__(tuned::threads)
    general_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Sums<Work> sums,
                   Index groups, bool surveys) {
  Index flat = thread_number();
  const auto point = take_point<Work>(pass, flat);
  if (flat >= pass.items * groups) return;
  const auto item = pass.item<max_point_rank>(flat / groups);
  if (surveys && lies_inside(pass, item, point)) return;
  const AnyWindows<Work> windows(pass, item, point);
  const int gain = surveys ? windows.gain() : 0;
  const Step& step = pass.channel_step();
  const char* const values = pass.values + item.values + point.offset(pass.value_strides);
  GRIDLERP_NO_UNROLL
  for (Index channel = flat % groups; channel < pass.channels; channel += groups) {
    const Work value = load_widened<Work>(pass.value_type, values + channel * step.values, false);
    const Index plane = item.result + channel * step.result;
    if (!surveys) {
      windows.splat(sums.scale(pass, plane)(value), sums.cells(pass, plane));
    } else if (const int own = exponent_for(pass, value, gain); own > sums.exponents[plane]) {
      atomicMax(sums.exponents + plane, own);
    }
  }
}

/// A thread has one point, in a lean loop.
template <class Loop>
__global__ void __launch_bounds__(tuned::threads, blocks_that_fit(tuned::threads, 2))
    lean_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Tiles tiles,
                const Sums<double> sums, unsigned groups) {
  const auto down = static_cast<unsigned>(block_down());
  if (down / groups >= pass.items) return;
  const auto item = pass.item<Loop::rank>(down / groups);
  Point<Loop> point;
  if (!tiles.find(pass, item, tiles.corner(blockIdx.x), 0, point)) return;
  const LeanWindows<Loop> windows(pass, item, point);
  const Step& step = pass.channel_step();
  const char* const values = pass.values + item.values + point.offset(pass.value_strides);
  GRIDLERP_NO_UNROLL
  for (Index channel = down % groups; channel < pass.channels; channel += groups) {
    const double value =
        load_widened<double>(pass.value_type, values + channel * step.values, false);
    const Index plane = item.result + channel * step.result;
    windows.splat(sums.scale(pass, plane)(value), sums.cells(pass, plane));
  }
}

template <class Work>
__global__ void __launch_bounds__(tuned::threads)
    finish_kernel(const GRIDLERP_GRID_CONSTANT AdjointPass pass, const Sums<Work> sums,
                  Index size) {
  const Index first = block_down() * tuned::threads * finished_together + threadIdx.x;
  const Index count = pass.planes * pass.cells;
  const bool uses_high = *sums.uses_high;
  Low low[finished_together];
  High<Work> high[finished_together];
  int exponents[finished_together];
  repeat<finished_together>(0, [&](int at) {
    const Index element = min(first + at * tuned::threads, count - 1);
    Index word = element;
    Index plane = 0;
    if (pass.interleaved > 1) {
      const Index pixel = element / pass.interleaved;
      const Index group = pixel / pass.cells;
      plane = (group - pixel) * pass.interleaved + element;
      word = (plane - group) * pass.cells + pixel;
    } else if (pass.planes > 1) {
      plane = element / pass.cells;
    }
    low[at] = sums.low[word];
    high[at] = uses_high && first + at * tuned::threads < count ? sums.high[element] : 0;
    exponents[at] = sums.exponents[plane];
  });
  repeat<finished_together>(0, [&](int at) {
    const Index element = first + at * tuned::threads;
    if (element >= count) return;
    const Work sum = Scale<Work>(exponents[at], pass.bits).value_of(low[at], high[at]);
    store_real(pass.result_type, sum, pass.result + element * size);
  });
}

template <class Work>
void splat_as(const Job& job, bool is_general) {
  const AdjointPass& pass = job.pass;
  const Index count = pass.planes * pass.cells;
  const std::shared_ptr<void> words =
      job.zeros(count * Index{sizeof(Low)} + (pass.planes + 1) * Index{sizeof(int)});
  const Index high_bytes = count * Index{sizeof(High<Work>)};
  const bool has_room = size_of(pass.result_type) == sizeof(High<Work>);
  const std::shared_ptr<void> high = has_room ? nullptr : job.zeros(high_bytes);
  if (has_room) check(cudaMemsetAsync(pass.result, 0, high_bytes, job.stream), "clearing memory");
  Sums<Work> sums{static_cast<Low*>(words.get()),
                  static_cast<High<Work>*>(has_room ? pass.result : high.get())};
  sums.exponents = reinterpret_cast<int*>(sums.low + count);
  sums.uses_high = reinterpret_cast<bool*>(sums.exponents + pass.planes);
  const Index groups = divide_up(pass.channels, tuned::box_channels);
  const auto run_generally = [&](bool surveys) {
    launch(listed_kernel<general_kernel<Work>>(), grid_for(pass.items * groups * pass.count()),
           tuned::threads, 0, job.stream, pass, sums, groups, surveys);
  };
  survey(job, sums.exponents);
  if (pass.has_large_weights) run_generally(true);
  if (is_general) {
    run_generally(false);
  } else if constexpr (std::is_same_v<Work, float>) {
    splat_in_boxes(job, sums);
  } else {
    const Tiles tiles(pass.points, tuned::thread_bits, 5);
    visit_lean_loop<false, double>(pass, [&]<class Loop>(Loop /*loop*/) {
      launch(listed_kernel<lean_kernel<Loop>>(), folded_grid(tiles.count(), pass.items * groups),
             tuned::threads, 0, job.stream, pass, tiles, sums, static_cast<unsigned>(groups));
    });
  }
  launch(listed_kernel<finish_kernel<Work>>(), grid_for(divide_up(count, finished_together)),
         tuned::threads, 0, job.stream, pass, sums, size_of(pass.result_type));
}

}  // namespace

void survey(const Job& job, int* exponents) {
  const AdjointPass& pass = job.pass;
  const Survey plan(pass);
  launch(pass.in_double ? listed_kernel<survey_kernel<double>>()
                        : listed_kernel<survey_kernel<float>>(),
         grid_for(pass.items * plan.groups * plan.stretches * warp), tuned::threads, 0, job.stream,
         pass, plan, exponents);
}

bool splat_by_adding(const Job& job, bool is_general) {
  job.pass.in_double ? splat_as<double>(job, is_general) : splat_as<float>(job, is_general);
  return true;
}

}  // namespace gridlerp::cuda::adjoints
