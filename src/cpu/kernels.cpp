// Compiles the kernels once for each instruction set.
#include "cpu/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "cpu/points/loop.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "gridlerp/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE {

#include "cpu/simd/simd.inl"

#include "cpu/simd/convert.inl"
#include "cpu/simd/stream.inl"
#include "cpu/simd/transpose.inl"

#include "cpu/axis/blocks.inl"
#include "cpu/axis/fused_steps.inl"
#include "cpu/axis/shares.inl"
#include "cpu/axis/strips.inl"

#include "cpu/axis/open_rows.inl"
#include "cpu/axis/rows.inl"
#include "cpu/axis/small_ints.inl"
#include "cpu/axis/transposed.inl"

#include "cpu/axis/across.inl"
#include "cpu/axis/along.inl"
#include "cpu/axis/direct.inl"
#include "cpu/axis/pick.inl"
#include "cpu/axis/plane.inl"

std::unique_ptr<Reader> point_reader(const PointPass& pass, Fetch fetch);
void run_lines(const LinePass& pass, bool is_general);
void sum_lines(const SumPass& pass);
void run_adjoint(const AdjointPass& pass, bool is_general);

template <class Work>
constexpr KernelsIn<Work> kernels_in{lanes<Work>,  along<Work>,  along_transposed<Work>,
                                     across<Work>, direct<Work>, plane<Work>};

constexpr Kernels all_kernels{instruction_set_name,
                              kernels_in<float>,
                              kernels_in<double>,
                              convert,
                              pick,
                              is_portable ? nullptr : point_reader,
                              run_lines,
                              sum_lines,
                              run_adjoint};

}  // namespace gridlerp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlerp::cpu {

std::vector<const Kernels*> usable_kernels() {
  const std::array<std::pair<std::int64_t, const Kernels*>, 4> compiled = {{
      {HWY_AVX3, HWY_CHOOSE_AVX3(all_kernels)},
      {HWY_AVX2, HWY_CHOOSE_AVX2(all_kernels)},
      {HWY_NEON, HWY_CHOOSE_NEON(all_kernels)},
      {~std::int64_t{0}, &HWY_STATIC_DISPATCH(all_kernels)},
  }};
  std::vector<const Kernels*> usable;
  for (const auto& [target, kernels] : compiled) {
    const bool runs = kernels != nullptr && (hwy::SupportedTargets() & target) != 0;
    if (runs && std::ranges::count(usable, kernels) == 0) usable.push_back(kernels);
  }
  return usable;
}

}  // namespace gridlerp::cpu
#endif
