// The steps of axis/repair_pass.hpp, a kernel each.
#include "axis/repair_flags.hpp"
#include "base/overlap.hpp"
#include "cuda/common/axis_job.hpp"
#include "cuda/common/means.cuh"

namespace gridlerp::cuda {
namespace {

namespace tuned = tuning::repair;

static_assert(word_bits == warp);
static_assert(sizeof(RepairView) <= 4000, "older cards take 4 KB of arguments");

/// What the survey tells the later steps. It starts as zeros.
struct Findings {
  unsigned has_missing;
  /// The valid samples' range, as `ranked` gives it.
  unsigned minus_lowest;
  unsigned highest;

  __device__ __forceinline__ bool spoil(const RepairView& view) const {
    return has_missing != 0 || view.reads_missing_fill;
  }
};

/// Bits that are in the order of the floats.
__device__ __forceinline__ unsigned ranked(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits >> 31U != 0 ? ~bits : bits | 1U << 31U;
}

__device__ __forceinline__ float unranked(unsigned bits) {
  return __uint_as_float(bits >> 31U != 0 ? bits & ~(1U << 31U) : ~bits);
}

/// Most warps have nothing to add, and so need no atomic.
__device__ __forceinline__ void raise(unsigned& most, unsigned seen, unsigned own) {
  if (!__any_sync(~0U, own > seen)) return;
#pragma unroll
  for (int step = warp / 2; step > 0; step /= 2) own = max(own, __shfl_xor_sync(~0U, own, step));
  if (threadIdx.x % warp == 0) atomicMax(&most, own);
}

__device__ __forceinline__ Index thread_number() {
  return block_down() * tuned::threads + threadIdx.x;
}

struct Survey {
  Word missing = 0;
  float lowest = HUGE_VALF;
  float highest = -HUGE_VALF;

  template <class In>
  __device__ __forceinline__ void look(const RepairView& view, const char* column, Index first_row,
                                       int rows) {
    const Marks::Test<In> mark(view.nodata.in_samples);
    const auto note = [&](In sample, bool is_missing, Word bit) {
      const auto value = widen<float>(sample);
      if (is_missing) {
        missing |= bit;
      } else {
        lowest = fminf(lowest, value);
        highest = fmaxf(highest, value);
      }
    };
    const Dims& dims = view.sample_rows;
    const Dim run = dims.innermost();
    constexpr int together = tuned::surveyed_together;
    int row = 0;
    if (view.is_plain && (dims.count == 1 || first_row % run.extent + rows <= run.extent)) {
      const char* from = column + dims.offsets(first_row).in;
#pragma unroll 1
      for (; row + together <= rows; row += together) {
        In samples[together];
#pragma unroll
        for (int k = 0; k < together; ++k, from += run.in_stride) samples[k] = load<In>(from);
        missing >>= together;
#pragma unroll
        for (int k = 0; k < together; ++k)
          note(samples[k], mark.matches(samples[k]), 1U << (word_bits - together + k));
      }
      if (row != 0) missing >>= word_bits - row;
    }
#pragma unroll 1
    for (; row < rows; ++row) {
      const char* const element = column + dims.offsets(first_row + row).in;
      note(load<In>(element), mark.is_at(element, view.byte_swapped), 1U << row);
    }
  }
};

__global__ void __launch_bounds__(tuned::threads, tuned::light_blocks)
    survey_kernel(const GRIDLERP_GRID_CONSTANT RepairView view, Index rows, Findings* findings,
                  Word* missing) {
  const Index number = thread_number();
  const Index group = number / view.columns.samples;
  const Index left = rows - group * word_bits;
  const Findings seen{__ldcg(&findings->has_missing), __ldcg(&findings->minus_lowest),
                      __ldcg(&findings->highest)};
  Survey survey;
  if (left > 0) {
    const char* const column =
        view.in + (number - group * view.columns.samples) * view.columns.in_stride;
    visit_real(view.in_type, [&]<class In>(In /*in*/) {
      survey.look<In>(view, column, group * word_bits,
                      static_cast<int>(min(left, Index{word_bits})));
    });
    missing[number] = survey.missing;
  }
  raise(findings->has_missing, seen.has_missing, survey.missing != 0 ? 1 : 0);
  raise(findings->minus_lowest, seen.minus_lowest, ranked(-survey.lowest));
  raise(findings->highest, seen.highest, ranked(survey.highest));
}

/// Bit b of lane l changes places with bit l of lane b.
__device__ __forceinline__ Word transposed(Word word) {
#pragma unroll
  for (unsigned step = warp / 2; step > 0; step /= 2) {
    const Word lower = ~0U / ((1U << step) + 1);
    const bool is_upper = (threadIdx.x & step) != 0;
    const Word other = __shfl_xor_sync(~0U, word, step);
    const Word kept = is_upper ? ~lower : lower;
    word = (word & kept) | (__funnelshift_l(other, other, is_upper ? warp - step : step) & ~kept);
  }
  return word;
}

/// A warp makes one word of each row, in a few groups of rows. The block writes its warps' words
/// side by side, in whole sectors.
__global__ void __launch_bounds__(tuned::threads, tuned::light_blocks)
    columns_kernel(const GRIDLERP_GRID_CONSTANT RepairView view, Index rows,
                   const Findings* findings, const Word* missing, Flags* to) {
  constexpr int warps = tuned::threads / warp;
  constexpr int height = tuned::groups * word_bits;
  __shared__ uint2 made[warps][height + warps];
  if (!findings->spoil(view)) return;
  const Index words = view.columns.words();
  const auto corner_of = [&](int own_warp) {
    const Index number = block_down() * warps + own_warp;
    const Index band = number / words;
    return std::pair(band * height, number - band * words);
  };
  if (const auto [first_row, word] = corner_of(threadIdx.x / warp); first_row < rows) {
    const int lane = threadIdx.x % warp;
    const Word* groups[tuned::groups];
#pragma unroll
    for (int k = 0; k < tuned::groups; ++k)
      groups[k] =
          missing + min(first_row + k * word_bits, rows - 1) / word_bits * view.columns.samples;
    Flags flags[tuned::groups];
    spread_column(view, groups, min(word * word_bits + lane, view.columns.outputs - 1), flags);
#pragma unroll
    for (int k = 0; k < tuned::groups; ++k) {
      if (first_row + k * word_bits >= rows) break;
      made[threadIdx.x / warp][k * word_bits + lane] = {transposed(flags[k].spoiled),
                                                        transposed(flags[k].vouched)};
    }
  }
  __syncthreads();
  const auto [first_row, word] = corner_of(threadIdx.x % warps);
#pragma unroll
  for (int k = 0; k < tuned::groups; ++k) {
    const int row = k * warp + threadIdx.x / warps;
    if (first_row + row < rows)
      to[(first_row + row) * words + word] = same_bits<Flags>(made[threadIdx.x % warps][row]);
  }
}

__global__ void __launch_bounds__(tuned::threads, tuned::light_blocks)
    spread_kernel(const GRIDLERP_GRID_CONSTANT RepairView view, const Spread spread,
                  const Findings* findings, const Flags* from, Flags* to) {
  const Index number = thread_number();
  if (number >= spread.words || !findings->spoil(view)) return;
  Flags flags;
  spread_words(view, spread, from, number, 1, &flags);
  to[number] = flags;
}

/// Some of the outputs of a word.
struct alignas(16) Chosen {
  char* first;
  Word bits;
};

/// A lane takes one output of each of a warp's words.
__device__ __forceinline__ void mark_chosen(const RepairView& view, const Chosen* words) {
  const unsigned lane = threadIdx.x % warp;
  const Index size = size_of(view.out_type);
#pragma unroll 1
  for (int part = 0; part < (view.nodata.in_results.is_complex ? 2 : 1); ++part) {
    const Index offset = lane * view.columns.out_stride + part * size;
    const auto mark_as = [&]<class Bits>(Bits /*bits*/) {
      const auto mark = static_cast<Bits>(part == 0 ? view.nodata.result.real.bits
                                                    : view.nodata.result.imaginary.bits);
#pragma unroll 8
      for (int k = 0; k < warp; ++k) {
        const Chosen word = words[k];
        if ((word.bits & 1U << lane) != 0) store(word.first + offset, mark);
      }
    };
    if (size == 4) mark_as(std::uint32_t{});
    if (size == 8) mark_as(std::uint64_t{});
    if (size == 2) mark_as(std::uint16_t{});
    if (size == 1) mark_as(std::uint8_t{});
  }
}

/// Which of the chosen outputs of this lane's word are marks.
__device__ __forceinline__ Word find_marks(const RepairView& view, const Chosen* words) {
  const unsigned lane = threadIdx.x % warp;
  const Index offset = lane * view.columns.out_stride;
  Word found = 0;
  visit_real(view.out_type, [&]<class Out>(Out /*out*/) {
    const Marks::Test<Out> mark(view.nodata.in_results);
    constexpr int together = 8;
    const bool is_complex = view.nodata.in_results.is_complex;
#pragma unroll 1
    for (int first = 0; first < warp && !is_complex; first += together) {
      Out values[together] = {};
#pragma unroll
      for (int k = 0; k < together; ++k) {
        const Chosen word = words[first + k];
        if ((word.bits & 1U << lane) != 0) values[k] = load<Out>(word.first + offset);
      }
#pragma unroll
      for (int k = 0; k < together; ++k)
        found |= (mark.matches(values[k]) ? 1U : 0U) << (first + k);
    }
#pragma unroll 1
    for (int k = 0; k < warp && is_complex; ++k) {
      const Chosen word = words[k];
      if ((word.bits & 1U << lane) != 0 && mark.is_at(word.first + offset, false)) found |= 1U << k;
    }
  });
  return transposed(found) & words[lane].bits;
}

/// A warp takes short runs of words from all over a patch. Otherwise a few warps would be left with
/// all the sums of a coast that follows a row.
constexpr int run_words = 4;
constexpr int patch_warps = 64;
/// A warp takes fewer words while a multiprocessor would not have so many warps.
constexpr Index fewest_warps = 64;

/// The word of this thread, of which the first `lanes` in each warp have one.
__device__ __forceinline__ Index scattered_word(int lanes) {
  const Index number = thread_number() / warp;
  const int lane = threadIdx.x % warp;
  const int run = min(lanes, run_words);
  const int place = static_cast<int>(number % patch_warps);
  return (number - place) * lanes + (lane / run_words * patch_warps + place) * run +
         lane % run_words;
}

/// A lane works out the flags of one word. Its warp marks the missing outputs, and lists those that
/// take a sum, so that all lanes share them.
template <int Rank, bool IsWide>
__global__ void __launch_bounds__(tuned::threads, tuned::mending_blocks(IsWide ? max_rank : Rank))
    mend_kernel(const GRIDLERP_GRID_CONSTANT RepairView view, const Spread spread,
                const Findings* findings, const Flags* from, int lanes) {
  struct Described {
    OutputPlace<Rank> row;
    Index first_column;
    Word spoiled;
  };
  __shared__ Chosen all_chosen[tuned::threads];
  __shared__ Described all_described[tuned::threads];
  __shared__ std::uint16_t all_lists[tuned::threads * word_bits];
  const int lane = threadIdx.x % warp;
  Chosen* const chosen = all_chosen + (threadIdx.x - lane);
  Described* const described = all_described + (threadIdx.x - lane);
  std::uint16_t* const list = all_lists + (threadIdx.x - lane) * word_bits;

  const Findings found = *findings;
  const bool may_collide =
      view.nodata.can_collide &&
      view.collisions.can_come_of(-unranked(found.minus_lowest), unranked(found.highest));
  const Index own_number = lane < lanes ? scattered_word(lanes) : spread.words;
  const Index number = min(own_number, spread.words - 1);
  Flags flags;
  if (own_number == number && found.spoil(view))
    spread_words(view, spread, from, number, 1, &flags);
  if (!may_collide && !__any_sync(~0U, flags.spoiled != 0)) return;

  const Index row = number / view.columns.words();
  const Index first_column = (number - row * view.columns.words()) * word_bits;
  const Word inside = own_number == number ? low_bits(view.columns.outputs - first_column) : 0;
  const auto place = OutputPlace<Rank>::of_row(view, row);
  described[lane] = {place, first_column, flags.spoiled};
  char* const first = place.out + first_column * view.columns.out_stride;
  const Word marked = flags.spoiled & ~flags.vouched & inside;
  Word summed = flags.spoiled & flags.vouched & inside;
  if (__any_sync(~0U, marked != 0)) {
    chosen[lane] = {first, marked};
    __syncwarp();
    mark_chosen(view, chosen);
  }
  if (may_collide) {
    __syncwarp();
    chosen[lane] = {first, ~flags.spoiled & inside};
    __syncwarp();
    summed |= find_marks(view, chosen);
  }

  int end = __popc(summed);
#pragma unroll
  for (int step = 1; step < warp; step *= 2) {
    const int before = __shfl_up_sync(~0U, end, step);
    if (lane >= step) end += before;
  }
  const int count = __shfl_sync(~0U, end, warp - 1);
#pragma unroll 1
  while (summed != 0) {
    const int bit = word_bits - 1 - __clz(summed);
    list[--end] = static_cast<std::uint16_t>(lane * word_bits + bit);
    summed ^= 1U << bit;
  }
  __syncwarp();
  const auto place_of = [&](unsigned entry) {
    const Described& word = described[entry / word_bits];
    return word.row.at_column(view, word.first_column + entry % word_bits);
  };
  const auto is_spoiled = [&](unsigned entry) {
    return (described[entry / word_bits].spoiled >> entry % word_bits & 1U) != 0;
  };
  mend_listed<IsWide>(
      list, count,
      [&](unsigned entry, bool is_wanted, int part, int parts) {
        is_wanted = is_wanted && is_spoiled(entry);
        if constexpr (IsWide) {
          return QuickMean<Rank>(view, place_of(entry)).run(part, parts, is_wanted);
        } else if constexpr (Rank != max_rank) {
          return is_wanted && view.has_pairs &&
                 OutputRepair<Rank>(view, place_of(entry)).try_pairs();
        } else {
          return false;
        }
      },
      [&](unsigned entry) { OutputRepair<Rank>(view, place_of(entry)).run(!is_spoiled(entry)); });
}

/// The means of narrower windows are so often ties that `QuickMean` would save nothing.
bool has_wide_means(const RepairView& view) {
  constexpr double fewest_taps = 100;
  double taps = 1;
  for (const RepairAxis& axis : std::span(view.axes, view.rank)) taps *= axis.fallback.count;
  return view.is_plain && size_of(view.out_type) <= 4 && taps >= fewest_taps;
}

auto mend_kernel_for(const RepairView& view) {
  return with_repair_rank(view, [&]<int Rank>(std::integral_constant<int, Rank> /*rank*/) {
    return has_wide_means(view) ? listed<mend_kernel<Rank, Rank != max_rank>>()
                                : listed<mend_kernel<Rank, false>>();
  });
}

dim3 grid_of(Index threads) {
  return folded_grid(1, divide_up(threads, tuned::threads));
}

void repair(const RepairPass& pass, const RepairView& view, Stream stream) {
  const View memory = scratch(DType::uint8, {pass.scratch_bytes}, pass.device, stream);
  char* const bytes = static_cast<char*>(memory.data);
  auto* const findings = reinterpret_cast<Findings*>(bytes);
  auto* const missing = reinterpret_cast<Word*>(bytes + pass.buffers[1]);
  const auto flags = [&](std::size_t step) {
    return reinterpret_cast<Flags*>(bytes + pass.buffers.at(step % 2));
  };
  check(cudaMemsetAsync(findings, 0, sizeof(Findings), stream), "clearing memory");
  const Index rows = view.sample_rows.elements();
  const Index groups = divide_up(rows, word_bits);
  launch(listed<survey_kernel>(), grid_of(groups * view.columns.samples), tuned::threads, 0, stream,
         view, rows, findings, missing);
  launch(listed<columns_kernel>(),
         grid_of(divide_up(groups, tuned::groups) * view.columns.words() * warp), tuned::threads, 0,
         stream, view, rows, findings, missing, flags(0));
  const std::size_t last = pass.spreads.size() - 1;
  for (std::size_t step = 0; step < last; ++step) {
    launch(listed<spread_kernel>(), grid_of(pass.spreads[step].words), tuned::threads, 0, stream,
           view, pass.spreads[step], findings, flags(step), flags(step + 1));
  }
  const Index words = pass.spreads[last].words;
  const auto lanes = static_cast<int>(std::bit_floor<std::size_t>(std::clamp<Index>(
      words / (fewest_warps * hardware(pass.device.index()).multiprocessors), 1, warp)));
  launch(mend_kernel_for(view), grid_of(round_up(divide_up(words, lanes), patch_warps) * warp),
         tuned::threads, 0, stream, view, pass.spreads[last], findings, flags(last), lanes);
}

}  // namespace

Launch::Run plan_repair(const RepairPass& pass) {
  return [pass](const char* in, char* out, Stream stream) {
    RepairView view = pass.view;
    view.in = in;
    view.out = out;
    repair(pass, view, stream);
  };
}

}  // namespace gridlerp::cuda
