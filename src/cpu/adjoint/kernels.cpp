// Compiles the loops of the adjoint engine once for each instruction set.
#include "cpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "adjoint/gradient.hpp"
#include "adjoint/splat.hpp"
#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "base/overlap.hpp"
#include "cpu/adjoint/tuning.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "gridlerp/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/adjoint/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE {

#include "cpu/simd/simd.inl"

#include "cpu/simd/convert.inl"
#include "cpu/simd/transpose.inl"
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/simd/quads.inl"
#endif

// The other loops of this instruction set have their own windows and batches.
namespace {
namespace own {

using namespace adjoint;  // NOLINT(google-build-using-namespace): these are its loops
namespace tuned = tuning::adjoints;

#include "cpu/adjoint/items.inl"

#include "cpu/adjoint/reads.inl"
#include "cpu/adjoint/slabs.inl"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/adjoint/batch.inl"

#include "cpu/adjoint/gradient.inl"
#include "cpu/adjoint/splat.inl"
#endif

}  // namespace own
}  // namespace

void run_adjoint(const AdjointPass& pass, bool is_general) {
  const auto run = [&]<class Loop>(Loop /*loop*/) {
    // The portable code has just the general loop, which the others are held to.
    if constexpr (Loop::is_general || !is_portable)
      pass.task == adjoint::Task::splat ? own::splat_all<Loop>(pass) : own::read_all<Loop>(pass);
  };
  if (!is_general) {
    return pass.in_double ? adjoint::visit_lean_loop<false, double>(pass, run)
                          : adjoint::visit_lean_loop<false>(pass, run);
  }
  pass.in_double ? run(adjoint::Loop<double>()) : run(adjoint::Loop<float>());
}

}  // namespace gridlerp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
