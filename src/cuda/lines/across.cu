// Lines that lie side by side, with windows of any width. A warp makes a group of outputs of many
// lines as a product of small matrices, so each sample that it loads serves the whole group.
#include "cuda/common/axis_job.hpp"
#include "cuda/common/store.cuh"
#include "cuda/common/taps.cuh"

namespace gridlerp::cuda {
namespace {

constexpr int threads = 128;
constexpr int outputs = tuning::wide_windows::outputs;
/// Lines a thread, a warp apart. Blocked sums take three times the registers.
constexpr GRIDLERP_HD int lines_of(bool blocked) {
  return blocked ? 2 : 4;
}
/// Slots whose loads are in flight together.
constexpr int together = 4;
/// The weights of one slot.
template <class Work>
struct alignas(16) SlotWeights {
  Work part[outputs];
};

template <class Work>
struct Groups {
  int count;
  int slots;
  const int* starts;
  const Work* weights;
  Index lines;
};

template <class Work, bool Blocked>
class GroupSums {
 public:
  static constexpr int lines = lines_of(Blocked);

  Work sums[lines][outputs];

  __device__ __forceinline__ GroupSums(const AxisPass& pass, const TableView<Work>& table,
                                       const Groups<Work>& groups, int group)
      : pass_(pass),
        length_(static_cast<int>(table.length)),
        start_(groups.starts[group]),
        slots_(groups.slots),
        weights_(reinterpret_cast<const SlotWeights<Work>*>(groups.weights) +
                 Index{group} * groups.slots) {
    // Lane s knows the outputs that start a block at every slot that is s modulo the block.
#pragma unroll
    for (int k = 0; Blocked && k < outputs; ++k) {
      const Index first = table.first[min(Index{group} * outputs + k, table.outputs - 1)];
      if ((first - start_ - threadIdx.x) % sums::block_taps == 0) starting_ |= 1U << k;
    }
  }

  template <bool Guarded, class In>
  __device__ __forceinline__ void make(const char* const (&from)[lines]) {
    sums::Total<Work> totals[lines][outputs];
    each([&](int line, int k) { sums[line][k] = 0; });
    const auto close = [&](unsigned which) {
#pragma unroll
      for (int k = 0; k < outputs; ++k) {
        if ((which >> k & 1U) == 0) continue;
#pragma unroll
        for (int line = 0; line < lines; ++line) {
          totals[line][k].add(sums[line][k]);
          sums[line][k] = 0;
        }
      }
    };
    constexpr int step = Guarded ? 1 : together;
    int sample = static_cast<int>(boundaries::wrap(start_, length_));
#pragma unroll 1
    for (int slot = 0; slot < slots_; slot += step) {
      Index offsets[step];
#pragma unroll
      for (Index& offset : offsets) {
        offset = sample * pass_.in_stride;
        sample = sample + 1 == length_ ? 0 : sample + 1;
      }
      Work samples[step * lines];
      load_each<In>(false, samples, [&](int at) { return from[at % lines] + offsets[at / lines]; });
#pragma unroll
      for (int more = 0; more < step; ++more) {
        if constexpr (Blocked) {
          const unsigned which = __shfl_sync(~0U, starting_, slot + more);
          if (which != 0) close(which);
        }
        const SlotWeights<Work> weights = weights_[slot + more];
        each([&](int line, int k) {
          Work& sum = sums[line][k];
          const Work value = samples[more * lines + line];
          sum = Guarded ? add_tap(sum, weights.part[k], value)
                        : add_finite_tap(sum, weights.part[k], value);
        });
      }
    }
    if constexpr (Blocked) {
      close(~0U);
      each([&](int line, int k) { sums[line][k] = totals[line][k].value(); });
    }
  }

  /// A sample that is not finite spoils all the outputs of its line, so the first speaks for them.
  __device__ __forceinline__ bool are_finite() const {
    Work all = 0;
#pragma unroll
    for (int line = 0; line < lines; ++line) all += sums[line][0];
    return __all_sync(~0U, sums::is_finite(all));
  }

  template <class Use>
  __device__ __forceinline__ static void each(Use use) {
#pragma unroll
    for (int at = 0; at < lines * outputs; ++at) use(at / outputs, at % outputs);
  }

 private:
  const AxisPass& pass_;
  int length_;
  int start_;
  int slots_;
  const SlotWeights<Work>* weights_;
  unsigned starting_ = 0;
};

template <class Work, bool Blocked>
__global__ void __launch_bounds__(threads, sizeof(Work) == 4 ? 5 : 3)
    across_kernel(const AxisPass pass, const TableView<Work> table, const Groups<Work> groups) {
  constexpr int lines = lines_of(Blocked);
  // A block's warps take neighbouring groups, whose windows overlap in the cache.
  const Index number = block_down() * (threads / warp) + threadIdx.x / warp;
  const Index bundle = number / groups.count;
  const auto group = static_cast<int>(number - bundle * groups.count);
  if (bundle * lines * warp >= groups.lines) return;
  const Index first_line = bundle * lines * warp + threadIdx.x % warp;
  const char* from[lines];
  char* to[lines];
#pragma unroll
  for (int line = 0; line < lines; ++line) {
    const Offsets at = pass.lines.offsets(min(first_line + line * warp, groups.lines - 1));
    from[line] = pass.in + at.in;
    to[line] = pass.out + at.out + Index{group} * outputs * pass.out_stride;
  }
  GroupSums<Work, Blocked> own(pass, table, groups, group);
  visit_served_by<Work>(pass.in_type, [&]<class In>(In /*in*/) {
    own.template make<false, In>(from);
    if constexpr (!std::is_integral_v<In>) {
      if (!own.are_finite()) own.template make<true, In>(from);
    }
  });
  const int count = static_cast<int>(table.outputs) - group * outputs;
  Work terms[outputs];
#pragma unroll
  for (int k = 0; k < outputs; ++k)
    terms[k] = table.fill_term(group * outputs + min(k, count - 1), pass.fill);
  own.each([&](int line, int k) { own.sums[line][k] += terms[k]; });
  visit_served_by<Work>(pass.out_type, [&]<class Out>(Out /*out*/) {
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      store_each<Out>(pass.fill, own.sums[line],
                      first_line + line * warp < groups.lines ? count : 0, to[line],
                      pass.out_stride);
    }
  });
}

template <class Work>
Launch::Run plan_in(const LineJob& job) {
  const DeviceTable<Work>& table = job.along.in<Work>();
  if (table.banded.slots == 0 || job.pass.byte_swapped) return {};
  const Groups<Work> groups{static_cast<int>(divide_up(table.view.outputs, outputs)),
                            table.banded.slots, table.banded.starts, table.banded.weights,
                            job.pass.lines.elements()};
  const Index warps = divide_up(groups.lines, lines_of(table.view.blocked) * warp) * groups.count;
  // Too few to fill the card are better split along their windows.
  if (table.long_windows.blocks != 0 && warps < tuning::fewest_blocks * job.gpu.multiprocessors)
    return {};
  return launcher(table.view.blocked ? listed<across_kernel<Work, true>>()
                                     : listed<across_kernel<Work, false>>(),
                  folded_grid(1, divide_up(warps, threads / warp)), threads, 0, job.pass,
                  table.view, groups);
}

}  // namespace

Launch::Run plan_across(const LineJob& job) {
  return with_work(job.pass, [&]<class Work>(Work /*work*/) { return plan_in<Work>(job); });
}

}  // namespace gridlerp::cuda
