// The kernel for wide windows, where reading every tap from shared memory would be the limit.
// A thread reads one window with vector loads and makes four neighbouring outputs from it. Its
// weights fill most of its registers, so a block keeps them for several rounds of lines, and the
// next round is on its way while this one is summed. Counts are summed as they lie, and other
// samples are first widened.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/staging.cuh"
#include "cuda/common/store.cuh"
#include "cuda/common/words.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::many_taps;
constexpr int outputs = tuned::outputs;

/// Widens one staged line, `Width` samples at a time, with a warp. Returns whether this thread met
/// a NaN or an infinity.
template <class In, int Width>
__device__ __forceinline__ bool widen_line(const char* from, int samples, float* to) {
  constexpr int together = Width == 1 ? 10 : 5;
  const auto* source = reinterpret_cast<const Pack<In, Width>*>(from) + threadIdx.x % warp;
  auto* target = reinterpret_cast<Pack<float, Width>*>(to) + threadIdx.x % warp;
  bool trouble = false;
#pragma unroll 1
  for (int left = samples / Width - threadIdx.x % warp; left > 0; left -= together * warp) {
    // All the loads come first, since the compiler cannot know that the stores leave them alone.
    Pack<In, Width> packs[together];
#pragma unroll
    for (int k = 0; k < together; ++k) {
      if (k * warp < left) packs[k] = source[k * warp];
    }
#pragma unroll
    for (int k = 0; k < together; ++k) {
      if (k * warp >= left) continue;
      Pack<float, Width> widened;
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) {
        widened.part[lane] = widen<float>(packs[k].part[lane]);
        if constexpr (!std::is_integral_v<In>) trouble |= !isfinite(widened.part[lane]);
      }
      target[k * warp] = widened;
    }
    source += together * warp;
    target += together * warp;
  }
  return trouble;
}

/// Widens the staged lines to floats that lie `samples` apart.
template <class In>
__device__ __forceinline__ bool widen_lines(const StagedLine* lines, int line_count, int samples,
                                            const char* staged, float* to) {
  bool trouble = false;
#pragma unroll 1
  for (int line = threadIdx.x / warp; line < line_count; line += tuned::threads / warp) {
    const int start = lines[line].start;
    trouble |= start % (4 * sizeof(In)) == 0
                   ? widen_line<In, 4>(staged + start, samples, to + line * samples)
                   : widen_line<In, 1>(staged + start, samples, to + line * samples);
  }
  return trouble;
}

/// Of floats, or of counts with scaled weights.
template <bool Guarded, int Slots, class Staged>
__device__ __forceinline__ void sum_window(const Staged* window,
                                           const float (&weights)[outputs][Slots],
                                           const float (&fill_terms)[outputs],
                                           float (&sums)[outputs]) {
#pragma unroll
  for (float& sum : sums) sum = 0;
#pragma unroll
  for (int quad = 0; quad < Slots / 4; ++quad) {
    const auto words = reinterpret_cast<const Pack<unsigned, sizeof(Staged)>*>(window)[quad];
    float samples[4];
#pragma unroll
    for (int slot = 0; slot < 4; ++slot) {
      constexpr int per_word = 4 / sizeof(Staged);
      const unsigned word = words.part[slot / per_word];
      samples[slot] =
          per_word == 1 ? __uint_as_float(word) : subnormal::of<Staged>(word, slot % per_word);
    }
#pragma unroll
    for (int slot = 0; slot < 4; ++slot) {
#pragma unroll
      for (int k = 0; k < outputs; ++k) {
        float weight = weights[k][4 * quad + slot];
        if constexpr (Guarded) hide(weight);
        sums[k] = Guarded ? add_tap(sums[k], weight, samples[slot])
                          : add_finite_tap(sums[k], weight, samples[slot]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < outputs; ++k) {
    sums[k] = sizeof(Staged) == 4 ? sums[k] + fill_terms[k]
                                  : kernels::fused(sums[k], subnormal::sum_scale, fill_terms[k]);
  }
}

template <class In, int Slots, bool AreCounts>
__global__ void __launch_bounds__(tuned::threads, tuned::blocks(Slots))
    many_taps_kernel(const AxisPass pass, const TableView<float> table, const Tiling tiling,
                     const float* group_weights, const LineShare share, const int rounds) {
  // Lines are described twice over: this round's, and the next one's.
  extern __shared__ StagedLine described[];
  char* const staged = reinterpret_cast<char*>(described + 2 * share.lines);
  // Counts take turns in two buffers instead.
  char* const widened = staged + share.lines * share.pitch;
  const auto buffer_of = [&](int round) { return AreCounts && round % 2 != 0 ? widened : staged; };
  using Staged = std::conditional_t<AreCounts, In, float>;

  const Tile tile = tiling.tiles[blockIdx.x];
  const Index first_line = block_down() * share.lines * rounds;
  const int block_lines =
      static_cast<int>(min(Index{share.lines} * rounds, share.total_lines - first_line));
  const auto lines_in = [&](int round) {
    return min(share.lines, block_lines - round * share.lines);
  };
  const auto stage = [&](int round) {
    stage_lines<BitsOf<In>>(pass, table.length, tile, share, first_line + round * share.lines,
                            lines_in(round), described + round % 2 * share.lines, buffer_of(round));
  };
  stage(0);

  const int column = threadIdx.x & ((1 << share.column_shift) - 1);
  const Index group = tile.first_window + min(column, tile.windows - 1);
  const Index groups = divide_up(table.outputs, outputs);
  const int count = static_cast<int>(min(Index{outputs}, table.outputs - group * outputs));
  const int window = tiling.starts[group] * static_cast<int>(sizeof(Staged));
  float weights[outputs][Slots];
  float fill_terms[outputs];
#pragma unroll
  for (int k = 0; k < outputs; ++k) {
    fill_terms[k] = table.fill_term(group * outputs + min(k, count - 1), pass.fill);
#pragma unroll
    for (int slot = 0; slot < Slots; ++slot) {
      weights[k][slot] = group_weights[(k * Slots + slot) * groups + group] *
                         (AreCounts ? subnormal::weight_scale : 1);
    }
  }
  const bool writes_floats =
      pass.out_type == DType::float32 && pass.out_stride == sizeof(float) && count == outputs &&
      pass.lines.count == 1 &&
      (reinterpret_cast<std::uintptr_t>(pass.out) | pass.lines.dim[0].out_stride) %
              sizeof(float4) ==
          0;
  const int line_step = tuned::threads >> share.column_shift;

#pragma unroll 1
  for (int round = 0; lines_in(round) > 0; ++round) {
    const StagedLine* const lines = described + round % 2 * share.lines;
    const int line_count = lines_in(round);
    wait_for_chunks();
    __syncthreads();
    bool guarded = false;
    if constexpr (!AreCounts) {
      const bool trouble = visit_shared<In>(pass.in_type, [&]<class Own>(Own /*in*/) {
        return widen_lines<Own>(lines, line_count, tile.samples, staged,
                                reinterpret_cast<float*>(widened));
      });
      guarded = __syncthreads_or(trouble) != 0 && !std::is_integral_v<In>;
    }
    stage(round + 1);
    int line = threadIdx.x >> share.column_shift;
    if (column >= tile.windows || line >= line_count) continue;

    // Lines of counts all start at one place in a chunk.
    const int pitch = AreCounts ? share.pitch : tile.samples * static_cast<int>(sizeof(float));
    const char* bytes =
        (AreCounts ? buffer_of(round) + lines[0].start : widened) + window + line * pitch;
    const auto samples = [&] { return reinterpret_cast<const Staged*>(bytes); };
    float sums[outputs];
    if (writes_floats && !guarded) {
      char* to = lines[line].out + group * sizeof(float4);
      const Index to_step = line_step * pass.lines.dim[0].out_stride;
#pragma unroll 1
      for (; line < line_count; line += line_step, bytes += line_step * pitch, to += to_step) {
        sum_window<false>(samples(), weights, fill_terms, sums);
        store(to, float4{sums[0], sums[1], sums[2], sums[3]});
      }
      continue;
    }
#pragma unroll 1
    for (; line < line_count; line += line_step, bytes += line_step * pitch) {
      guarded ? sum_window<true>(samples(), weights, fill_terms, sums)
              : sum_window<false>(samples(), weights, fill_terms, sums);
      store_sums(pass.out_type, pass.fill, sums, count,
                 lines[line].out + group * outputs * pass.out_stride, pass.out_stride);
    }
  }
}

template <class In, bool AreCounts>
auto kernel_with(int slots) {
  if (slots == tuned::narrowest_window)
    return listed<many_taps_kernel<In, tuned::narrowest_window, AreCounts>>();
  return slots == 24 ? listed<many_taps_kernel<In, 24, AreCounts>>()
                     : listed<many_taps_kernel<In, tuned::widest_window, AreCounts>>();
}

auto many_taps_kernel_for(DType dtype, int slots, bool are_counts) {
  auto kernel = kernel_with<std::uint16_t, true>(slots);
  if (!are_counts)
    visit_served_by<float>(
        dtype, [&](auto in) { kernel = kernel_with<SharedAs<decltype(in)>, false>(slots); });
  return kernel;
}

}  // namespace

Launch::Run plan_many_taps(const LineJob& job) {
  const AxisPass& pass = job.pass;
  const Hardware& gpu = job.gpu;
  const DeviceTable<float>& table = job.along.in<float>();
  if (table.grouped.tile_count == 0) return {};
  const Tiling& tiling = table.grouped;
  const int pitch = staged_pitch(tiling.most_samples, size_of(pass.in_type));
  const bool are_counts = pass.in_type == DType::uint16 && table.is_moderate &&
                          pass.in_stride == sizeof(std::uint16_t) && has_aligned_lines(pass, 0);
  const Index shared_a_line =
      pitch + (are_counts ? pitch : tiling.most_samples * sizeof(float)) + 2 * sizeof(StagedLine);
  const Index wanted = tuned::lines * (tuned::threads >> ceil_log2(tiling.most_windows));
  const LineShare share = share_lines(pass, tiling, gpu, tuned::threads, tiling.most_windows,
                                      wanted, tuning::shared_bytes / shared_a_line, pitch);
  const Index batches = divide_up(share.total_lines, share.lines);
  const Index spread = batches * tiling.tile_count / (tuning::fewest_blocks * gpu.multiprocessors);
  const Index rounds = std::clamp<Index>(spread, 1, tuned::rounds);
  return launcher(many_taps_kernel_for(pass.in_type, tiling.slots, are_counts),
                  folded_grid(tiling.tile_count, divide_up(batches, rounds)), tuned::threads,
                  share.lines * shared_a_line, pass, table.view, tiling, table.group_weights, share,
                  static_cast<int>(rounds));
}

}  // namespace gridlerp::cuda
