// Compiles the point loop once for each instruction set.
#include "cpu/kernels.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "base/integer.hpp"
#include "base/lazy.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "points/cell_layout.hpp"
#include "points/interior.hpp"
#include "points/votes.hpp"
#include "points/widened.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/points/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE {

#include "cpu/simd/simd.inl"

#include "cpu/simd/convert.inl"
#include "cpu/simd/means.inl"
#include "cpu/simd/quads.inl"
#include "cpu/simd/stage.inl"
#include "cpu/simd/stream.inl"
#include "cpu/simd/votes.inl"

#include "cpu/points/positions.inl"
#include "cpu/points/splits.inl"

#include "cpu/points/edges.inl"
#include "cpu/points/sources.inl"
#include "cpu/points/windows.inl"

#include "cpu/points/batch_windows.inl"
#include "cpu/points/fetch.inl"
#include "cpu/points/staged_sums.inl"

#include "cpu/points/mend.inl"
#include "cpu/points/reader.inl"
#include "cpu/points/votes.inl"
#include "cpu/points/widened.inl"

std::unique_ptr<Reader> point_reader(const PointPass& pass, Fetch fetch) {
  if (pass.is_widened) return std::make_unique<WidenedReader>(pass);
  if (pass.basis.votes) return std::make_unique<VoteReader>(pass);
  if (pass.sums_in_double) return std::make_unique<BatchReader<double>>(pass, fetch);
  return std::make_unique<BatchReader<float>>(pass, fetch);
}

}  // namespace gridlerp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
