// Planes too narrow for a warp's columns. A block holds many of them whole, and a thread makes the
// same output of a few, whose samples lie side by side in shared memory.

#include <numeric>

#include "cuda/common/axis_job.hpp"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"
#include "cuda/planes/plane.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::small_planes;

template <class Work>
constexpr int together = 16 / sizeof(Work);
/// One element of each of a thread's planes.
template <class Work>
using Cell = Pack<Work, together<Work>>;

struct Spot {
  int plane;
  int row;
  int column;
};

/// The shape of the planes before, between or after the two sums.
struct Sheet {
  SmallDivisor rows;
  SmallDivisor columns;

  __host__ __device__ int size() const { return rows.value * columns.value; }

  __device__ __forceinline__ Spot spot_of(int number) const {
    const int row = columns.into(number);
    const int plane = rows.into(row);
    return {plane, row - plane * rows.value, number - row * columns.value};
  }
};

struct Stack {
  Sheet read;
  Sheet between;
  Sheet written;
  SmallDivisor channels;
  /// A thread's planes lie this many apart, so that its block has as many times more.
  int planes;
};

/// The output at `spot` of a sum over `cells`, which are shaped as `sheet`.
template <bool MayBeBlocked, class Work>
__device__ __forceinline__ Cell<Work> sum_at(const TableView<Work>& table, const Fill& fill,
                                             bool along_rows, const SmallDivisor& channels,
                                             const Sheet& sheet, const Cell<Work>* cells,
                                             const Spot& spot) {
  const int output = along_rows ? channels.into(spot.column) : spot.row;
  const int step = along_rows ? channels.value : sheet.columns.value;
  cells += (spot.plane * sheet.rows.value + spot.row) * sheet.columns.value + spot.column -
           output * step;
  const int end = static_cast<int>(table.length) * step;
  int at = static_cast<int>(boundaries::wrap(table.first[output], table.length)) * step;
  Cell<Work> sums;
  const auto read = [&](Work(&samples)[together<Work>]) {
    const Cell<Work> cell = cells[at];
    at = at + step == end ? 0 : at + step;
#pragma unroll
    for (int k = 0; k < together<Work>; ++k) samples[k] = cell.part[k];
  };
  __builtin_assume(table.weights != nullptr);
  // The commonest loop is unrolled.
  TableView<Work> pairs = table;
  pairs.taps = 2;
  table.taps == 2 ? sum_taps<false>(pairs, output, fill, sums.part, read)
                  : sum_taps<MayBeBlocked>(table, output, fill, sums.part, read);
  return sums;
}

template <class Work, bool XFirst, bool MayBeBlocked = false>
__global__ void __launch_bounds__(tuned::threads,
                                  blocks_that_fit(tuned::threads, MayBeBlocked ? 4 : tuned::blocks))
    small_planes_kernel(const PlanePass pass, const TableView<Work> first,
                        const TableView<Work> second, const Stack stack) {
  constexpr int count = together<Work>;
  extern __shared__ uint4 memory[];
  auto* const read = reinterpret_cast<Cell<Work>*>(memory);
  Cell<Work>* const between = read + stack.planes * stack.read.size();
  const Dim planes = pass.lines.dim[0];
  const Index first_plane = Index{blockIdx.x} * stack.planes * count;
  const int left = static_cast<int>(min(planes.extent - first_plane, Index{stack.planes} * count));

  const char* const in = pass.in + first_plane * planes.in_stride;
  visit_served_by<Work>(pass.in_type, [&]<class In>(In /*in*/) {
#pragma unroll 2
    for (int number = threadIdx.x; number < stack.planes * stack.read.size();
         number += tuned::threads) {
      const Spot spot = stack.read.spot_of(number);
      const char* const from = in + spot.row * pass.in_row_stride + spot.column * pass.in_stride;
      Cell<Work> cell;
      load_each<In>(pass.byte_swapped, cell.part, [&](int k) {
        return from + min(spot.plane + k * stack.planes, left - 1) * planes.in_stride;
      });
      read[number] = cell;
    }
  });
  __syncthreads();
#pragma unroll 1
  for (int number = threadIdx.x; number < stack.planes * stack.between.size();
       number += tuned::threads) {
    between[number] = sum_at<MayBeBlocked>(first, pass.fill, XFirst, stack.channels, stack.read,
                                           read, stack.between.spot_of(number));
  }
  __syncthreads();
  char* const out = pass.out + first_plane * planes.out_stride;
  const Index out_step = stack.planes * planes.out_stride;
  const bool is_full = left == stack.planes * count;
#pragma unroll 1
  for (int number = threadIdx.x; number < stack.planes * stack.written.size();
       number += tuned::threads) {
    const Spot spot = stack.written.spot_of(number);
    const Cell<Work> sums = sum_at<MayBeBlocked>(second, pass.fill, !XFirst, stack.channels,
                                                 stack.between, between, spot);
    store_sums(pass.out_type, pass.fill, sums.part,
               is_full ? count : (left - spot.plane + stack.planes - 1) / stack.planes,
               out + spot.plane * planes.out_stride + spot.row * pass.out_row_stride +
                   spot.column * pass.out_stride,
               out_step);
  }
}

template <class Work>
Launch::Run plan_in(const PlanePass& pass, const TableView<Work>& y, const TableView<Work>& x,
                    const Hardware& gpu) {
  const Index columns = x.length * pass.channels;
  const Index out_columns = x.outputs * pass.channels;
  const Index longest = std::max({columns, out_columns, y.length, y.outputs});
  if (longest > tuned::longest_side || pass.lines.count != 1) return {};
  const bool x_first = pass.along_rows_first;
  Stack stack{
      {SmallDivisor(y.length), SmallDivisor(columns)},
      {SmallDivisor(x_first ? y.length : y.outputs), SmallDivisor(x_first ? out_columns : columns)},
      {SmallDivisor(y.outputs), SmallDivisor(out_columns)},
      SmallDivisor(pass.channels),
      1};
  const Index bytes = (stack.read.size() + stack.between.size()) * Index{sizeof(Cell<Work>)};
  if (bytes > std::min(tuned::most_shared_bytes, gpu.most_shared_bytes)) return {};
  const Dim all = pass.lines.dim[0];
  const Index spread = all.extent / (together<Work> * tuning::fewest_blocks * gpu.multiprocessors);

  Index planes = std::max<Index>(
      std::min({tuned::shared_bytes / bytes, spread, tuned::most_outputs / stack.written.size()}),
      1);
  // Then every warp's stores start on a sector.
  const Index aligned = tuning::sector_bytes / std::gcd(all.out_stride, tuning::sector_bytes);
  if (planes > aligned) planes -= planes % aligned;
  stack.planes = static_cast<int>(planes);
  auto kernel = x_first ? listed<small_planes_kernel<Work, true>>()
                        : listed<small_planes_kernel<Work, false>>();
  if (x.blocked || y.blocked) {
    // Long windows are summed y first, unless the layout has swapped the axes.
    if (x_first) return {};
    kernel = listed<small_planes_kernel<Work, false, true>>();
  }
  return launcher(kernel, dim3(divide_up(all.extent, planes * together<Work>)), tuned::threads,
                  planes * bytes, pass, x_first ? x : y, x_first ? y : x, stack);
}

}  // namespace

Launch::Run plan_small_planes(const PlaneJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    return plan_in<Work>(job.pass, job.y.in<Work>().view, job.x.in<Work>().view, job.gpu);
  });
}

}  // namespace gridlerp::cuda
