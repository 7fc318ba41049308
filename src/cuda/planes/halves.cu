// Planes of uint8 that are halved along both axes by means of two. Sums in float make those without
// rounding, so whole numbers give the same bits, and the samples need no staging.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/staging.cuh"
#include "cuda/planes/plane.cuh"

namespace gridlerp::cuda {
namespace {

constexpr int threads = 128;
/// Output rows a thread.
constexpr int rows = 2;

/// The words of a row that a thread makes: whole pixels, from whole loads.
template <int Channels>
constexpr int words_of = Channels == 3 ? 3 : 2;

template <int Channels>
__global__ void __launch_bounds__(threads)
    halves_kernel(const PlanePass pass, Index outputs, int row_words, const Bands bands) {
  constexpr int words = words_of<Channels>;
  using Load = Pack<unsigned, Channels == 3 ? 2 : 4>;
  constexpr int load_words = sizeof(Load) / sizeof(unsigned);
  __shared__ unsigned made[threads / warp][rows][words * warp];
  if (block_down() >= bands.total) return;
  const Band band = bands.of_this_block(pass, outputs);
  const int lane = threadIdx.x % warp;
  const int row = threadIdx.x / warp * rows;
  if (row >= band.rows) return;
  const int first_word = blockIdx.x * words * warp;
  const char* const in = pass.in + band.corner.in + 2 * band.first_row * pass.in_row_stride +
                         Index{min(first_word + lane * words, row_words - words)} * 8;

  Load loaded[2 * rows][2 * words / load_words];
#pragma unroll
  for (int k = 0; k < 2 * rows; ++k) {
    const auto* const from = reinterpret_cast<const Load*>(
        in + min(2 * row + k, 2 * band.rows - 1) * pass.in_row_stride);
#pragma unroll
    for (int part = 0; part < 2 * words / load_words; ++part) loaded[k][part] = from[part];
  }
#pragma unroll
  for (int k = 0; k < rows; ++k) {
    // The sums down the even or the odd bytes of a word, in 16 bits each.
    const auto column_sums = [&](int byte) {
      const auto spread = [&](int source) {
        return __byte_perm(loaded[source][byte / 4 / load_words].part[byte / 4 % load_words], 0,
                           byte % 2 == 0 ? 0x4240 : 0x4341);
      };
      return spread(2 * k) + spread(2 * k + 1);
    };
    // Two outputs, rounded half to even, in bytes 0 and 2.
    const auto means = [&](int first, int second) {
      const auto columns = [&](int offset) {
        const int a = first + first / Channels * Channels + offset;
        const int b = second + second / Channels * Channels + offset;
        return __byte_perm(column_sums(a), column_sums(b),
                           0x5410 + 0x22 * (a / 2 % 2) + 0x2200 * (b / 2 % 2));
      };
      const unsigned sums = columns(0) + columns(Channels);
      return (sums + 0x10001 + (sums >> 2U & 0x10001U)) >> 2U;
    };
#pragma unroll
    for (int word = 0; word < words; ++word) {
      made[threadIdx.x / warp][k][lane * words + word] =
          __byte_perm(means(4 * word, 4 * word + 1), means(4 * word + 2, 4 * word + 3), 0x6420);
    }
  }
  __syncwarp();
  char* const out = pass.out + band.corner.out + (band.first_row + row) * pass.out_row_stride;
#pragma unroll
  for (int at = 0; at < rows * words; ++at) {
    const int k = at / words;
    const int word = at % words * warp + lane;
    if (row + k < band.rows && first_word + word < row_words) {
      store(out + k * pass.out_row_stride + Index{first_word + word} * 4,
            made[threadIdx.x / warp][k][word]);
    }
  }
}

bool halves(const AxisTable& table) {
  if (table.taps != 2 || table.length != 2 * table.outputs() || !table.fill_weights.empty())
    return false;
  for (Index output = 0; output < table.outputs(); ++output) {
    if (table.first[output] != 2 * output) return false;
  }
  return std::ranges::all_of(table.float_weights, [](float weight) { return weight == 0.5F; });
}

template <int Channels>
Launch::Run plan_with(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  const Index outputs = job.y.weights->table.outputs();
  const Index bytes = job.x.weights->table.outputs() * Channels;
  constexpr int words = words_of<Channels>;
  const int load_bytes = Channels == 3 ? 8 : chunk_bytes;
  if (bytes % (4 * words) != 0 || bytes < 2 * words * warp || bytes > (1 << 30) ||
      output_address_bits(pass) % 4 != 0 ||
      !has_aligned_lines(pass, 0, pass.in_row_stride, load_bytes))
    return {};
  const Bands bands = cut_into_bands(pass, outputs, threads / warp * rows);
  return launcher(listed<halves_kernel<Channels>>(),
                  folded_grid(divide_up(bytes, 4 * words * warp), bands.total), threads, 0, pass,
                  outputs, static_cast<int>(bytes / 4), bands);
}

}  // namespace

Launch::Run plan_halves(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  if (pass.in_type != DType::uint8 || pass.out_type != DType::uint8 || pass.in_stride != 1 ||
      pass.out_stride != 1 || !halves(job.y.weights->table) || !halves(job.x.weights->table))
    return {};
  switch (pass.channels) {
    case 1: return plan_with<1>(job);
    case 2: return plan_with<2>(job);
    case 3: return plan_with<3>(job);
    case 4: return plan_with<4>(job);
    default: return {};
  }
}

}  // namespace gridlerp::cuda
