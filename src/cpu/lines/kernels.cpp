// Compiles the loops over lines once for each instruction set.
#include "cpu/kernels.hpp"

#include <algorithm>
#include <bit>

#include "base/integer.hpp"
#include "base/overlap.hpp"
#include "cpu/lines/general.hpp"
#include "cpu/lines/tiles.hpp"
#include "cpu/lines/tuning.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "lines/cells.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lines/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE {

#include "cpu/simd/simd.inl"

#include "cpu/simd/convert.inl"
#include "cpu/simd/stream.inl"
#include "cpu/simd/transpose.inl"

// The other loops of this instruction set have their own tiles, windows and batches.
namespace {

using own::lie_across;
using own::NextTile;
using own::Tile;
using own::Tiles;

#include "cpu/lines/tiles.inl"
#include "cpu/lines/windows.inl"

#include "cpu/lines/search.inl"
#include "cpu/lines/slopes.inl"
#include "cpu/lines/sources.inl"

#include "cpu/lines/curves.inl"

#include "cpu/lines/reader.inl"
#include "cpu/lines/surveys.inl"

void run_checked(const LinePass& pass, bool is_general) {
  lines::visit_types(pass, [&]<class Work, class Key>(Work /*sum*/, Key /*key*/) {
    using Wide = std::conditional_t<std::is_integral_v<Key>, Key, double>;
    if (pass.task == lines::Task::check_order) return check_order<Key>(pass);
    if (pass.task == lines::Task::rebin || pass.task == lines::Task::gather_masses)
      return read_cells<Work, Wide>(pass);
    if (pass.task == lines::Task::solve) return solve_lines<Work>(pass);
    if (is_general) return read_generally<Work>(pass);
    // The portable code has just the general path, which the others are held to.
    if constexpr (!is_portable) {
      pass.task == lines::Task::read_maps
          ? read_lines<Work, MapSource<Work, std::conditional_t<sizeof(Key) == 4, float, double>>>(
                pass)
          : read_lines<Work, NodeSource<Work, Key>>(pass);
    }
  });
}

}  // namespace

void run_lines(const LinePass& pass, bool is_general) {
  is_general = is_general || is_portable;
  if (pass.solves() && pass.curve.slopes == nullptr && (is_general || !stages_whole_lines(pass))) {
    const View slopes = scratch(DType::uint8, {pass.slope_bytes()}, {}, nullptr);
    LinePass solved = pass.with_slopes(slopes.data);
    solved.task = lines::Task::solve;
    run_checked(solved, false);
    solved.task = pass.task;
    return run_lines(solved, is_general);
  }
  if (pass.nodes == nullptr || pass.are_checked || pass.task == lines::Task::check_order ||
      (!is_general && pass.task != lines::Task::rebin && stages_whole_lines(pass)))
    return run_checked(pass, is_general);
  std::vector<char> faults(pass.node_lines());
  run_checked(pass.order_check(faults.data()), false);
  LinePass checked = pass;
  checked.node_faults = faults.data();
  run_checked(checked, is_general);
}

void sum_lines(const SumPass& pass) {
  add_up_lines(pass);
}

}  // namespace gridlerp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
