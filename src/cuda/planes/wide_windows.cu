// A plane whose x is summed first, with wide windows. Reading each tap from shared memory would set
// the pace, so both sums are products of small matrices: a thread makes a few outputs of a few
// lines from one window, and uses every sample and weight that it loads several times.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/staging.cuh"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"
#include "cuda/planes/plane.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::wide_windows;

constexpr int outputs = tuned::outputs;
constexpr int lines = tuned::lines;
constexpr int warps = tuned::threads / warp;
/// Along x, a warp makes one group of outputs in all the source rows.
constexpr int source_rows = lines * warp;
constexpr int columns = outputs * warps;
/// Along y, this many threads make one group of rows.
constexpr int across = columns / lines;
/// An odd number of chunks, so that the rows of neighbouring lanes lie in different banks.
constexpr int summed_pitch = columns + 4;

struct Axis {
  TableView<float> table;
  int slots;
  const int* starts;
  const float* weights;

  __host__ __device__ int groups() const {
    return static_cast<int>(divide_up(table.outputs, outputs));
  }
};

struct Tiles : Bands {
  /// Of the staged rows, in floats.
  int pitch;
  bool has_chunks;
};

using Sums = float[lines][outputs];

/// `read(slot, samples)` gives four slots of each line.
template <bool Guarded, class Read>
__device__ __forceinline__ void multiply(const float* weights, int slots, Sums& sums, Read read) {
#pragma unroll
  for (int at = 0; at < lines * outputs; ++at) sums[at / outputs][at % outputs] = 0;
#pragma unroll 1
  for (int slot = 0; slot < slots; slot += 4, weights += 4 * outputs) {
    Pack<float, 4> samples[lines];
    read(slot, samples);
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      const auto own = reinterpret_cast<const Pack<float, outputs>*>(weights)[step];
#pragma unroll
      for (int at = 0; at < lines * outputs; ++at) {
        float& sum = sums[at / outputs][at % outputs];
        const float sample = samples[at / outputs].part[step];
        sum = Guarded ? add_tap(sum, own.part[at % outputs], sample)
                      : add_finite_tap(sum, own.part[at % outputs], sample);
      }
    }
  }
}

/// The outputs of `group`, in the first `used` lines.
template <class Read>
__device__ __forceinline__ void sum_group(const Axis& axis, const Fill& fill, int group, int used,
                                          const float* weights, Sums& sums, Read read) {
  multiply<false>(weights, axis.slots, sums, read);
  // A sample that is not finite spoils all the outputs of its line, so the first speaks for them.
  float all = 0;
#pragma unroll
  for (int line = 0; line < lines; ++line) all += line < used ? sums[line][0] : 0;
  if (!sums::is_finite(all)) multiply<true>(weights, axis.slots, sums, read);
#pragma unroll
  for (int k = 0; k < outputs; ++k) {
    const float term =
        axis.table.fill_term(min(Index{group * outputs + k}, axis.table.outputs - 1), fill);
#pragma unroll
    for (int line = 0; line < lines; ++line) sums[line][k] += term;
  }
}

__device__ __forceinline__ void stage_weights(const Axis& axis, int first_group, int groups,
                                              float* to) {
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const int group_bytes = axis.slots * outputs * sizeof(float);
  const char* const from =
      reinterpret_cast<const char*>(axis.weights) + Index{first_group} * group_bytes;
#pragma unroll 1
  for (int at = threadIdx.x * chunk_bytes; at < groups * group_bytes;
       at += tuned::threads * chunk_bytes)
    copy_chunk(shared + at, from + at);
}

/// Stages `size` rows and columns from `corner` on as floats. Those past an end wrap around.
__device__ __forceinline__ void stage_samples(const PlanePass& pass, const Tiles& tiles,
                                              const char* in, int2 lengths, int2 corner, int2 size,
                                              float* to) {
  const auto wrap = [](int sample, int length) {
    return sample < 0 ? sample + length : (sample < length ? sample : sample - length);
  };
  const auto line_of = [&](int row) {
    return in + wrap(corner.y + row, lengths.y) * pass.in_row_stride;
  };
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if (tiles.has_chunks) {
    constexpr int loaders = 4;
#pragma unroll 1
    for (int row = threadIdx.x / loaders; row < size.y; row += tuned::threads / loaders) {
      const char* const line = line_of(row);
#pragma unroll 1
      for (int column = threadIdx.x % loaders * 4; column < size.x; column += loaders * 4) {
        copy_chunk(shared + (row * tiles.pitch + column) * sizeof(float),
                   line + wrap(corner.x + column, lengths.x) * sizeof(float));
      }
    }
    return;
  }
  visit_served_by<float>(pass.in_type, [&]<class In>(In /*in*/) {
    constexpr int loaders = 16;
    constexpr int together = source_rows * loaders / tuned::threads;
    const char* rows[together];
#pragma unroll
    for (int k = 0; k < together; ++k)
      rows[k] = line_of(
          min(static_cast<int>(threadIdx.x) / loaders + k * (source_rows / together), size.y - 1));
#pragma unroll 1
    for (int column = threadIdx.x % loaders; column < size.x; column += loaders) {
      const Index offset = wrap(corner.x + column, lengths.x) * pass.in_stride;
      float samples[together];
      load_each<In>(pass.byte_swapped, samples, [&](int k) { return rows[k] + offset; });
#pragma unroll
      for (int k = 0; k < together; ++k)
        to[(threadIdx.x / loaders + k * (source_rows / together)) * tiles.pitch + column] =
            samples[k];
    }
  });
}

__global__ void __launch_bounds__(tuned::threads, tuned::blocks)
    wide_windows_kernel(const PlanePass pass, const Axis y, const Axis x, const Tiles tiles) {
  extern __shared__ __align__(32) float memory[];
  if (block_down() >= tiles.total) return;
  const Band band = tiles.of_this_block(pass, y.groups());
  const int2 first_group = {static_cast<int>(blockIdx.x) * warps, static_cast<int>(band.first_row)};
  const int2 groups = {min(warps, x.groups() - first_group.x), band.rows};
  const int2 corner = {x.starts[first_group.x], y.starts[first_group.y]};
  const int2 size = {x.starts[first_group.x + groups.x - 1] - corner.x + x.slots,
                     y.starts[first_group.y + groups.y - 1] - corner.y + y.slots};
  float* const x_weights = memory;
  float* const y_weights = x_weights + warps * x.slots * outputs;
  // The rows are summed along x in place.
  float* const tile = y_weights + tiles.rows * y.slots * outputs;
  stage_samples(pass, tiles, pass.in + band.corner.in,
                {static_cast<int>(x.table.length), static_cast<int>(y.table.length)}, corner, size,
                tile);
  stage_weights(x, first_group.x, groups.x, x_weights);
  stage_weights(y, first_group.y, groups.y, y_weights);
  const int lane = threadIdx.x % warp;
  const int own = min(static_cast<int>(threadIdx.x) / warp, groups.x - 1);
  const float* const window = tile + lane * tiles.pitch + x.starts[first_group.x + own] - corner.x;
  wait_for_chunks();
  __syncthreads();

  Sums sums;
  sum_group(x, pass.fill, first_group.x + own, (size.y - lane + warp - 1) / warp,
            x_weights + own * x.slots * outputs, sums, [&](int slot, auto& samples) {
#pragma unroll
              for (int k = 0; k < lines; ++k) {
                samples[k] = *reinterpret_cast<const Pack<float, 4>*>(
                    window + k * warp * tiles.pitch + slot);
              }
            });
  __syncthreads();
#pragma unroll
  for (int line = 0; line < lines; ++line) {
    auto* const to = reinterpret_cast<float4*>(tile + (lane + line * warp) * summed_pitch +
                                               threadIdx.x / warp * outputs);
#pragma unroll
    for (int k = 0; k < outputs; k += 4)
      to[k / 4] = {sums[line][k], sums[line][k + 1], sums[line][k + 2], sums[line][k + 3]};
  }
  __syncthreads();

#pragma unroll 1
  for (int group = threadIdx.x / across; group < groups.y; group += tuned::threads / across) {
    const int top = y.starts[first_group.y + group] - corner.y;
    // The halves of a warp take their columns in the orders that keep them in different banks.
    const int turn = (lane / across + top / 4) % 2;
    const auto column_of = [&](int k) {
      return lane % across + (k / 2 * 2 + (k % 2 ^ turn)) * across;
    };
    sum_group(y, pass.fill, first_group.y + group, lines, y_weights + group * y.slots * outputs,
              sums, [&](int slot, auto& samples) {
#pragma unroll
                for (int at = 0; at < 4 * lines; ++at) {
                  samples[at % lines].part[at / lines] =
                      tile[(top + slot + at / lines) * summed_pitch + column_of(at % lines)];
                }
              });
    const int row = (first_group.y + group) * outputs;
    char* const out = pass.out + band.corner.out + row * pass.out_row_stride;
    const int rows = static_cast<int>(y.table.outputs) - row;
    const auto store_as = [&]<class Out>(Out /*out*/) {
#pragma unroll
      for (int k = 0; k < lines; ++k) {
        const int column = first_group.x * outputs + column_of(k);
        store_each<Out>(pass.fill, sums[k], column < x.table.outputs ? rows : 0,
                        out + column * pass.out_stride, pass.out_row_stride);
      }
    };
    visit_served_by<float>(pass.out_type, store_as);
  }
}

bool suits(const AxisTable& table, const Banded<float>& banded) {
  return !banded.covers.empty() && banded.slots <= tuned::widest_window && !table.blocked &&
         table.taps >= tuned::fewest_taps && table.first.front() - 3 >= -table.length &&
         table.first.back() + banded.slots <= 2 * table.length;
}

Axis axis_of(const DeviceTable<float>& table) {
  return {table.view, table.banded.slots, table.banded.starts, table.banded.weights};
}

}  // namespace

Launch::Run plan_wide_windows(const PlaneJob& job) {
  PlanePass pass = job.pass;
  const DeviceTable<float>& y = job.y.in<float>();
  const DeviceTable<float>& x = job.x.in<float>();
  if (job.x.weights == nullptr || !suits(job.y.weights->table, y.banded) ||
      !suits(job.x.weights->table, x.banded))
    return {};
  pass.split_channels();
  const int pitch = x.banded.covers[warps - 1] | 4;
  const auto bytes_with = [&](Index groups) {
    return ((warps * x.banded.slots + groups * y.banded.slots) * outputs +
            source_rows * std::max(pitch, summed_pitch)) *
           Index{sizeof(float)};
  };
  const Index room = std::min(tuned::shared_bytes, job.gpu.most_shared_bytes);
  Index groups = tuned::most_groups;
  while (groups > 0 && (y.banded.covers[groups - 1] > source_rows || bytes_with(groups) > room))
    --groups;
  constexpr Index at_once = tuned::threads / across;
  if (groups < at_once / 2) return {};
  if (groups > at_once) groups -= groups % at_once;
  const bool has_chunks = pass.in_type == DType::float32 && pass.in_stride == sizeof(float) &&
                          !pass.byte_swapped &&
                          has_aligned_lines(pass, x.view.length, pass.in_row_stride);
  const Axis along_y = axis_of(y);
  const Axis along_x = axis_of(x);
  const Tiles tiles{cut_into_bands(pass, along_y.groups(), groups), pitch, has_chunks};
  return launcher(listed<wide_windows_kernel>(),
                  folded_grid(divide_up(along_x.groups(), warps), tiles.total), tuned::threads,
                  bytes_with(tiles.rows), pass, along_y, along_x, tiles);
}

}  // namespace gridlerp::cuda
