// Chooses the kernel that applies a weight table.
#include "axis/weights.hpp"
#include "base/integer.hpp"
#include "base/route.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "gridlerp/cpu.hpp"

namespace gridlerp::cpu {
namespace {

/// Null if the table does not fit the form.
template <class Work>
const BlockTable<Work>* blocks_of(const Weights& weights, const KernelsIn<Work>& kernels,
                                  BlockForm form = {}) {
  form.lanes = kernels.lanes;
  const int variant =
      2 * (static_cast<int>(form.way) + form.sample_bytes) + (sizeof(Work) == 8 ? 1 : 0);
  const int lines = form.channels + (form.copies - 1) * static_cast<int>(tuning::small_plane_side);
  const auto& blocks = weights.laid_out(-16 * (lines * cache_line + form.lanes) - variant, [&] {
    return arrange_in_blocks<Work>(weights.table, form);
  });
  return blocks.tiles.empty() ? nullptr : &blocks;
}

/// Interleaved channels multiply the size of a table, so many of them need many lines to share it.
bool merges_channels(Index channels, Index lines, const AxisTable& table) {
  const bool is_small = table.outputs() * table.taps * channels <= tuning::small_merged_table;
  return channels <= tuning::few_channels ||
         (channels <= tuning::most_channels && (is_small ? 4 : 1) * lines >= Index{2} * table.taps);
}

struct LineJob {
  const Kernels& kernels;
  const AxisPass& pass;
  const Weights& weights;

  /// The pass with its channels merged if that pays, and how many that is.
  std::pair<AxisPass, int> merged() const {
    AxisPass all = pass;
    const Index run = pass.lines.innermost().extent;
    const bool merges = merges_channels(run, pass.lines.elements() / run, weights.table);
    const int channels = merges ? all.merge_channels() : 1;
    return {all, channels};
  }
};

Launch::Run plan_across(const LineJob& job) {
  const auto across = with_kernels(job.kernels, job.pass, [](const auto& in) { return in.across; });
  return launcher(job.pass, [across, &table = job.weights.table](const AxisPass& pass) {
    across(pass, table);
  });
}

template <Summing How>
Launch::Run plan_along(const LineJob& job) {
  const std::pair<AxisPass, int> merged = job.merged();
  const BlockForm form{.way = How, .channels = merged.second};
  if (How == Summing::transposed &&
      (merged.first.lines.elements() < tuning::fewest_transposed_lines ||
       !beats_staging(job.weights.table, form, false))) {
    return {};
  }
  // A gather costs as much when most of its lanes are idle.
  const AxisTable& table = job.weights.table;
  if (How == Summing::staged && table.blocked &&
      table.outputs() * form.channels < tuning::gather_cost)
    return {};
  return with_kernels(job.kernels, job.pass, [&](const auto& kernels) -> Launch::Run {
    const auto* const blocks = blocks_of(job.weights, kernels, form);
    if (blocks == nullptr) return {};
    return launcher(merged.first, [&kernels, blocks](const AxisPass& pass) {
      How == Summing::transposed ? kernels.along_transposed(pass, *blocks, nullptr)
                                 : kernels.along(pass, *blocks, nullptr, 0);
    });
  });
}

Launch::Run plan_direct(const LineJob& job) {
  const auto direct = with_kernels(job.kernels, job.pass, [](const auto& in) { return in.direct; });
  return launcher(job.pass, [direct, &table = job.weights.table](const AxisPass& pass) {
    direct(pass, table);
  });
}

constexpr Route<LineJob> line_routes[] = {
    {"cpu/lines/across",
     [](const LineJob& job) {
       return !job.pass.moves_bits && job.pass.runs_across_lines() && job.merged().second == 1;
     },
     plan_across},
    {"cpu/lines/transposed", [](const LineJob& job) { return !job.pass.moves_bits; },
     plan_along<Summing::transposed>},
    {"cpu/lines/along", [](const LineJob& job) { return !job.pass.moves_bits; },
     plan_along<Summing::staged>},
    {"cpu/lines/direct", any_job, plan_direct},
};

struct PlaneJob {
  const Kernels& kernels;
  const PlanePass& pass;
  const Weights& y;
  const Weights& x;
};

Launch::Run plan_nearest(const PlaneJob& job) {
  return launcher(job.pass, [pick = job.kernels.pick, &y = job.y.table,
                             &x = job.x.table](const PlanePass& pass) { pick(pass, y, x); });
}

/// Small integers are as well summed, unless whole pixels can be moved as words.
bool suits_nearest(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  const Index size = size_of(pass.in_type);
  return pass.moves_bits ||
         (job.x.table.only_picks && job.y.table.only_picks && is_integer(pass.in_type) &&
          pass.in_type == pass.out_type && !pass.byte_swapped && pass.in_stride == size &&
          pass.out_stride == size && size * pass.channels == sizeof(int));
}

bool suits_sums(const PlaneJob& job) {
  const Index rows =
      job.pass.lines.elements() * std::max(job.y.table.length, job.y.table.outputs());
  return !job.pass.moves_bits && merges_channels(job.pass.channels, rows, job.x.table);
}

/// Making rows in groups wastes those that y skips.
bool suits_groups(const PlaneJob& job) {
  const AxisTable& y = job.y.table;
  return suits_sums(job) && (!job.pass.along_rows_first || 4 * y.taps * y.outputs() > y.length);
}

bool suits_small_ints(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  return suits_groups(job) && pass.along_rows_first && is_integer(pass.in_type) &&
         pass.in_stride == size_of(pass.in_type) && !pass.byte_swapped && !pass.sums_in_double &&
         job.kernels.in_float.lanes >= 4;
}

template <Summing How>
Launch::Run plan_sums(const PlaneJob& job) {
  const BlockForm form{
      .way = How,
      .channels = job.pass.channels,
      .sample_bytes = How == Summing::small_ints ? static_cast<int>(job.pass.in_stride) : 0};
  if (How != Summing::staged && !beats_staging(job.x.table, form, true)) return {};
  return with_kernels(job.kernels, job.pass, [&](const auto& kernels) -> Launch::Run {
    const auto* const x = blocks_of(job.x, kernels, form);
    if (x == nullptr) return {};
    return launcher(job.pass, [&kernels, x, &y = job.y.table](const PlanePass& pass) {
      kernels.plane(pass, y, *x);
    });
  });
}

/// Many planes, each with short rows and no gaps.
bool suits_small_planes(const PlaneJob& job) {
  const PlanePass& pass = job.pass;
  const AxisTable& x = job.x.table;
  const AxisTable& y = job.y.table;
  const Index width = std::max(x.length, x.outputs()) * pass.channels;
  const Index height = std::max(y.length, y.outputs());
  if (pass.moves_bits || pass.lines.elements() < tuning::fewest_small_planes ||
      width > tuning::small_plane_side || height > tuning::small_plane_side ||
      pass.in_row_stride != x.length * pass.channels * pass.in_stride ||
      pass.out_row_stride != x.outputs() * pass.channels * pass.out_stride) {
    return false;
  }
  for (Index output = 0; output < x.outputs(); ++output) {
    const Range reads = x.reads(output);
    if (reads.size() > 0 && (reads.begin < 0 || reads.end > x.length)) return false;
  }
  return true;
}

/// Each plane is one line, in which y sees the columns as channels and x is repeated for each row.
Launch::Run plan_small_planes(const PlaneJob& job) {
  const bool x_is_first = job.pass.along_rows_first;
  const auto columns = static_cast<int>(x_is_first ? job.x.table.outputs() : job.x.table.length);
  const auto rows = static_cast<int>(x_is_first ? job.y.table.length : job.y.table.outputs());
  return with_kernels(job.kernels, job.pass, [&](const auto& kernels) -> Launch::Run {
    const int channels = job.pass.channels;
    const auto* first = blocks_of(
        job.x, kernels, {.way = Summing::transposed, .channels = channels, .copies = rows});
    const auto* then =
        blocks_of(job.y, kernels, {.way = Summing::transposed, .channels = channels * columns});
    if (first == nullptr || then == nullptr) return {};
    if (!x_is_first) std::swap(first, then);
    return launcher(job.pass, [&kernels, first, then](const PlanePass& pass) {
      kernels.along_transposed(pass, *first, then);
    });
  });
}

constexpr Route<PlaneJob> plane_routes[] = {
    {"cpu/planes/nearest", suits_nearest, plan_nearest},
    {"cpu/planes/small", suits_small_planes, plan_small_planes},
    {"cpu/planes/small_ints", suits_small_ints, plan_sums<Summing::small_ints>},
    {"cpu/planes/transposed", suits_groups, plan_sums<Summing::transposed>},
    {"cpu/planes/sums", suits_sums, plan_sums<Summing::staged>},
};

/// A map at a time, and an output at a time for one that is too sparse to stage.
template <class Work>
void run_fused(const FusedPass& pass, const KernelsIn<Work>& kernels, const Footprint& whole) {
  const auto& steps = std::get<StepsView<Work>>(pass.steps);
  const Index lines = pass.lines.elements();
  const auto run_maps = [&](Index first_line, Index end) {
    for (; first_line < end; ++first_line) {
      const Index map = (steps.first_map + first_line) % steps.maps;
      if (const auto* const blocks = blocks_of(pass.of_map(map), kernels)) {
        kernels.along(pass, *blocks, &steps, map);
        continue;
      }
      parallel_for(divide_up(lines - first_line, steps.maps) * steps.padded, 64,
                   [&](Index item, Index last) {
                     for (; item < last; ++item) {
                       write_staged_output(pass, steps, whole, pass.whole.table.length,
                                           first_line + item / steps.padded * steps.maps,
                                           item % steps.padded);
                     }
                   });
    }
  };
  pass.of_map(0);  // Or each thread would cut the table into maps for itself.
  // The threads share a few maps' lines, or else the many maps.
  const Index maps = std::min(steps.maps, lines);
  maps < 4 * Index{num_threads()} ? run_maps(0, maps)
                                  : parallel_for(maps, lines / maps * steps.padded, run_maps);
}

}  // namespace

Launch CpuBackend::plan(const AxisPass& pass, const Weights& weights) const {
  return route_for(line_routes, LineJob{kernels, pass, weights});
}

std::optional<Launch> CpuBackend::plan(const PlanePass& pass, const Weights& y,
                                       const Weights& x) const {
  return first_route(plane_routes, PlaneJob{kernels, pass, y, x});
}

Launch CpuBackend::plan(const FusedPass& pass) const {
  return {{"cpu/lines/fused_steps", launcher(pass, [this](const FusedPass& moved) {
             with_kernels(kernels, moved,
                          [&](const auto& in) { run_fused(moved, in, footprint(moved.whole)); });
           })}};
}

Footprint CpuBackend::footprint(const Weights& weights) const {
  const AxisTable& table = weights.table;
  return {table.first.data(),
          table.weights.data(),
          table.fill_weights.empty() ? nullptr : table.fill_weights.data(),
          table.picks.data(),
          table.taps,
          1,
          table.taps,
          table.rises,
          table.float_weights.data(),
          table.float_fill_weights.data()};
}

}  // namespace gridlerp::cpu
