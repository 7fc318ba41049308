// Lines so long, at a ratio so awkward, that their table would outgrow them. A thread works out the
// weights of its outputs just as the table's are made, and applies them to every line.
#include "axis/steps.hpp"
#include "axis/window.hpp"
#include "cuda/common/axis_job.hpp"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"

namespace gridlerp::cuda {
namespace {

constexpr int threads = 128;
/// Outputs whose loads are in flight together, and times that a thread makes so many.
constexpr int together = 4;
constexpr int rounds = 4;

struct Recipe : Formula {
  int taps;
  bool blocked;
  bool is_paired;
  Index lines;
  /// From an output to its thread's next.
  Position stride;
  double unit;
  double reciprocal;

  /// `Steps::fraction_of`. One correction rounds a quotient of whole numbers below 2^50 correctly.
  __device__ __forceinline__ double fraction_of(Position place) const {
    const auto rest = static_cast<double>(place.rest);
    const double guess = rest * reciprocal;
    return fma(fma(-guess, unit, rest), reciprocal, guess);
  }
};

/// Fills `exact` and `weights`, which may be longer than the window, and returns its first sample.
/// `at(distance)` is the method's kernel. A narrow one is a polynomial of as many taps.
template <class Work, class At>
__device__ __forceinline__ Index weigh(const Recipe& recipe, bool spreads, bool is_narrow,
                                       Position centre, std::span<double> exact,
                                       std::span<Work> weights, At at) {
  const Steps& steps = recipe.steps;
  const Kernel& kernel = recipe.kernel;
  const auto slots = static_cast<int>(exact.size());
  const int radius = is_narrow ? slots / 2 : kernel.radius;
  Range samples{1 - radius, 1 + radius};
  if (spreads) {
    samples = steps.spread_of(centre, kernel.radius);
#pragma unroll
    for (int tap = 0; tap < slots; ++tap) {
      const double measure = steps.measure(centre, samples.begin + tap);
      exact[tap] =
          samples.begin + tap >= samples.end ? 0 : (steps.covers_cells ? measure : at(measure));
    }
  } else {
    const double fraction = recipe.fraction_of(centre);
#pragma unroll
    for (int tap = 0; tap < slots; ++tap) exact[tap] = at(distance_of(tap, radius, fraction));
  }
  if (spreads || (!is_narrow && (kernel.basis.has_radius || kernel.basis.is_prefiltered)))
    normalize(exact);
  const bool blocked = !is_narrow && recipe.blocked;
  double no_fill = 0;
  balance<double>(exact, blocked, no_fill);
#pragma unroll
  for (int tap = 0; tap < slots; ++tap) weights[tap] = static_cast<Work>(exact[tap]);
  if constexpr (sizeof(Work) == 4) {
    float none = 0;
    balance<float>(weights, blocked, none);
  }
  if (recipe.is_paired) pair_up(weights[0], weights[1]);
  return centre.index + samples.begin;
}

/// For `Record`'s polynomial with up to `Slots` taps, whose weights stay in registers.
template <class Work, class Record, int Slots, bool Spreads = false>
__global__ void __launch_bounds__(threads) narrow_kernel(const AxisPass pass, const Recipe recipe) {
  const Index outputs = recipe.outputs.end - recipe.outputs.begin;
  Index output = block_down() * (threads * together * rounds) + threadIdx.x;
  Position centre = recipe.steps.centre_of(recipe.outputs.begin + output);
#pragma unroll 1
  for (int round = 0; round < rounds && output < outputs; ++round, output += together * threads) {
    const int count = static_cast<int>(min(divide_up(outputs - output, threads), Index{together}));
    Work weights[together][Slots];
    Index starts[together];
#pragma unroll
    for (int k = 0; k < together; ++k) {
      Index first = centre.index + (2 * centre.rest < recipe.steps.unit ? 0 : 1);
      weights[k][0] = 1;
      if constexpr (!Record::picks) {
        double exact[Slots];
        first = weigh<Work>(recipe, Spreads, true, centre, exact, weights[k], [&](double distance) {
          return Record::at({recipe.kernel.a}, distance);
        });
      }
      starts[k] = k < count ? first * pass.in_stride : starts[0];
      centre = recipe.steps.moved(centre, recipe.stride);
    }
#pragma unroll 1
    for (Index line = 0; line < recipe.lines; ++line) {
      const Offsets at = line == 0 ? Offsets{} : pass.lines.offsets(line);
      char* const out = pass.out + at.out + output * pass.out_stride;
      Work samples[together * Slots];
      visit_served_by<Work>(pass.in_type, [&]<class In>(In /*in*/) {
        if (Record::picks && pass.moves_bits) {
#pragma unroll
          for (int k = 0; k < together; ++k) {
            const auto bits = load<BitsOf<In>>(pass.in + at.in + starts[k], pass.byte_swapped);
            if (k < count) store(out + k * threads * pass.out_stride, moved_bits(bits, pass));
          }
          return;
        }
        load_each<In>(pass.byte_swapped, samples, [&](int k) {
          return pass.in + at.in + starts[k / Slots] + k % Slots * pass.in_stride;
        });
      });
      if (Record::picks && pass.moves_bits) continue;
      Work sums[together] = {};
#pragma unroll
      for (int k = 0; k < together * Slots; ++k)
        sums[k / Slots] = add_tap(sums[k / Slots], weights[k / Slots][k % Slots], samples[k]);
#pragma unroll
      for (Work& sum : sums) sum += Work(0);
      store_sums(pass.out_type, pass.fill, sums, count, out, threads * pass.out_stride);
    }
  }
}

/// An odd number of words keeps the threads' windows in different banks.
__host__ __device__ int pitch_of(int taps) {
  return taps | 1;
}

template <class Work>
__global__ void __launch_bounds__(threads) wide_kernel(const AxisPass pass, const Recipe recipe) {
  extern __shared__ double memory[];
  const Index output = block_down() * blockDim.x + threadIdx.x;
  if (output >= recipe.outputs.end - recipe.outputs.begin) return;
  const int pitch = pitch_of(recipe.taps);
  const std::size_t taps = recipe.taps;
  Work* const weights =
      reinterpret_cast<Work*>(memory + (sizeof(Work) == 4 ? blockDim.x * pitch : 0)) +
      threadIdx.x * pitch;
  const Index first = weigh<Work>(
      recipe, recipe.steps.spreads(), false, recipe.steps.centre_of(recipe.outputs.begin + output),
      {memory + threadIdx.x * pitch, taps}, {weights, taps}, [&](double distance) {
        double weight = 0;
        bases::All::visit(recipe.kernel.basis, [&](auto record) {
          weight = record.at({recipe.kernel.a, recipe.kernel.radius}, distance);
        });
        return weight;
      });
  const int block_taps = recipe.blocked ? sums::block_taps : recipe.taps;
#pragma unroll 1
  for (Index line = 0; line < recipe.lines; ++line) {
    const Offsets at = pass.lines.offsets(line);
    const char* const from = pass.in + at.in + first * pass.in_stride;
    sums::Total<Work> total;
    visit_served_by<Work>(pass.in_type, [&]<class In>(In /*in*/) {
#pragma unroll 1
      for (int begin = 0; begin < recipe.taps; begin += block_taps) {
        Work sum = 0;
#pragma unroll 4
        for (int tap = begin; tap < min(begin + block_taps, recipe.taps); ++tap) {
          sum = add_tap(sum, weights[tap],
                        widen<Work>(load<In>(from + tap * pass.in_stride, pass.byte_swapped)));
        }
        total.add(sum);
      }
    });
    store_narrowed(pass.out_type, total.value() + Work(0), pass.fill,
                   pass.out + at.out + output * pass.out_stride);
  }
}

template <class Work>
Launch::Run plan_in(const AxisPass& pass, const AxisTable& table) {
  const Formula& formula = *table.formula;
  const Steps& steps = formula.steps;
  const Recipe recipe{formula,
                      table.taps,
                      table.blocked,
                      table.taps == 2 && size_of(pass.in_type) <= 2,
                      pass.lines.elements(),
                      steps.split(threads * steps.step),
                      static_cast<double>(steps.unit),
                      1 / static_cast<double>(steps.unit)};
  const Index outputs = formula.outputs.size();
  const Basis& basis = formula.kernel.basis;
  const auto narrow = [&](auto kernel) {
    return launcher(kernel, folded_grid(1, divide_up(outputs, threads * together * rounds)),
                    threads, 0, pass, recipe);
  };
  if (basis.picks) return narrow(listed<narrow_kernel<Work, bases::Nearest, 1>>());
  if (basis.method == Method::linear && !steps.spreads())
    return narrow(listed<narrow_kernel<Work, bases::Linear, 2>>());
  if constexpr (sizeof(Work) == 4) {
    if ((basis.method == Method::linear || basis.covers_cells) && table.taps <= 4)
      return narrow(listed<narrow_kernel<Work, bases::Linear, 4, true>>());
    if (basis.method == Method::cubic && !steps.spreads())
      return narrow(listed<narrow_kernel<Work, bases::Cubic, 4>>());
  }
  const Index bytes = pitch_of(table.taps) * (sizeof(Work) == 4 ? 12 : 8);
  static_assert((Formula::most_taps | 1) * 12 <= tuning::shared_bytes);
  const Index count =
      std::min<Index>(std::bit_floor<std::size_t>(tuning::shared_bytes / bytes), threads);
  return launcher(listed<wide_kernel<Work>>(), folded_grid(1, divide_up(outputs, count)),
                  static_cast<int>(count), count * bytes, pass, recipe);
}

}  // namespace

Launch::Run plan_own_weights(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) {
    return plan_in<Work>(job.pass, job.along.weights->table);
  });
}

}  // namespace gridlerp::cuda
