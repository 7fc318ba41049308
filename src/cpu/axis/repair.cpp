// The steps of axis/repair_pass.hpp, compiled once for each instruction set. Here a word holds 32
// columns from the start, since a vector compares a row's samples straight into bits.
#include <algorithm>
#include <bit>
#include <climits>
#include <mutex>
#include <optional>
#include <string_view>

#include "axis/repair_flags.hpp"
#include "axis/repair_output.hpp"
#include "base/memory.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/simd/targets.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/repair.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gridlerp::cpu::HWY_NAMESPACE::repairs {

#include "cpu/simd/simd.inl"

#include "cpu/simd/convert.inl"
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/simd/means.inl"
#include "cpu/simd/quads.inl"
#include "cpu/simd/stage.inl"
#endif

#include "cpu/axis/repair_means.inl"
#include "cpu/axis/repair_survey.inl"

#include "cpu/axis/repair_flags.inl"
#include "cpu/axis/repair_mend.inl"

/// Whether each output is one sample or the fill value, so that the missing ones are marks already.
bool only_copies(const RepairView& view) {
  const auto copies = [](const RepairAxis& axis) {
    const Taps& taps = axis.reach;
    for (Index output = 0; output < axis.outputs; ++output) {
      int others = taps.fill_weight(output) == 0 || taps.fill_weight(output) == 1 ? 0 : 1;
      for (int tap = 0; tap < taps.count; ++tap)
        others += taps.weight(output, tap) == 0 || taps.weight(output, tap) == 1 ? 0 : 1;
      if (others != 0) return false;
    }
    return axis.fallback.count != 0 && axis.reach.weights == axis.summed.weights;
  };
  return view.is_plain && view.in_type == view.out_type && !view.nodata.can_collide &&
         (!view.reads_missing_fill || view.fill.bits == view.nodata.result.real.bits) &&
         std::all_of(view.axes, view.axes + view.rank, copies);
}

class Repair {
 public:
  explicit Repair(const RepairPass& pass)
      : pass_(pass), kinds_(pass.view), only_copies_(only_copies(pass.view)) {}

  void run(const char* in, char* out) {
    RepairView view = pass_.view;
    view.in = in;
    view.out = out;
    const RepairColumns& columns = view.columns;
    const Fill& marker = view.nodata.result.real;
    const Rows samples{in,
                       view.sample_rows,
                       &Offsets::in,
                       columns.samples,
                       columns.in_stride,
                       view.nodata.in_samples,
                       view.byte_swapped};
    const Index rows = view.sample_rows.elements();
    if (only_copies_) {
      const Rows results{out,
                         view.output_rows,
                         &Offsets::out,
                         columns.outputs,
                         columns.out_stride,
                         view.nodata.in_results,
                         false};
      const bool shrinks = view.output_rows.elements() * columns.outputs < rows * columns.samples;
      if (is_integer(view.in_type) ||
          !survey<Sought::other_spellings>(shrinks ? results : samples, marker, nullptr, nullptr)
               .has_missing)
        return;
    }
    // Vectors read on past the flags, and words past the bits.
    const Index first_bit = pass_.scratch_bytes + cache_line;
    const Index first_flag = first_bit + rows * samples.bytes() + cache_line;
    const View memory =
        scratch(DType::uint8, {first_flag + rows * samples.pieces()}, pass_.device, nullptr);
    char* const bytes = static_cast<char*>(memory.data);
    const auto flags = [&](std::size_t step) {
      return reinterpret_cast<Flags*>(bytes + pass_.buffers.at(step % 2));
    };
    const Findings found =
        (view.nodata.can_collide
             ? survey<Sought::marks_and_range>
             : survey<Sought::marks>)(samples, marker, bytes + first_bit, bytes + first_flag);
    const bool spoils = found.has_missing || view.reads_missing_fill;
    const bool may_collide =
        view.nodata.can_collide && view.collisions.can_come_of(found.lowest, found.highest);
    const std::size_t last = pass_.spreads.size() - 1;
    if (spoils) {
      columns_.spread(view, samples, bytes + first_bit, bytes + first_flag, flags(0));
      for (std::size_t step = 0; step < last; ++step)
        spread_rows(view, pass_.spreads[step], flags(step), flags(step + 1));
    }
    if (spoils || may_collide)
      mend({view, kinds_, pass_.spreads[last], spoils ? flags(last) : nullptr, may_collide});
  }

 private:
  RepairPass pass_;
  Kinds kinds_;
  bool only_copies_;
  ColumnSpreads columns_;
};

Launch::Run plan(const RepairPass& pass) {
  return [repair = std::make_shared<Repair>(pass)](const char* in, char* out, Stream /*stream*/) {
    repair->run(in, out);
  };
}

constexpr std::pair<std::string_view, decltype(&plan)> named{instruction_set_name, plan};

}  // namespace gridlerp::cpu::HWY_NAMESPACE::repairs
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridlerp::cpu {

Launch CpuBackend::plan(const RepairPass& pass) const {
  const auto* chosen = &HWY_STATIC_DISPATCH(repairs::named);
  for (const auto* other : std::array<decltype(chosen), 3>{HWY_CHOOSE_AVX3(repairs::named),
                                                           HWY_CHOOSE_AVX2(repairs::named),
                                                           HWY_CHOOSE_NEON(repairs::named)}) {
    if (other != nullptr && other->first == kernels.instruction_set) chosen = other;
  }
  return {{"cpu/repair", chosen->second(pass)}};
}

}  // namespace gridlerp::cpu
#endif
