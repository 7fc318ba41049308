#include "axis/separable.hpp"

#include <algorithm>

#include "axis/repair_pass.hpp"
#include "axis/vote_pass.hpp"
#include "base/overlap.hpp"
#include "base/precision.hpp"

namespace gridlerp {
namespace {

using Slot = Schedule::Slot;

/// Plans one call's passes over arrays that lie apart.
class Planner {
 public:
  Planner(std::span<const Filter> filters, std::span<const int> axes, const Options& options,
          const ConstView& in, const View& out)
      : filters_(filters),
        axes_(axes),
        backend_(backend_of(in.device)),
        given_(Schedule::slots_of(in, out)) {
    if (options.basis().votes) {
      const VotePass pass(in, out, filters, axes, options);
      schedule.add(backend_.plan(pass), pass, given_[0], given_[1]);
      return;
    }
    Roughness roughness;
    for (const Filter& filter : filters) roughness += filter.table().roughness();
    arithmetic_ = {
        sums_need_double(in.dtype, out.dtype, options, roughness),
        options.basis().picks && must_move_bits(real_part(in.dtype), real_part(out.dtype)),
        resolve_fill(options, out.dtype)};
    std::optional<RepairPass> repair;
    if (options.nodata) {
      repair.emplace(in, out, filters, axes, arithmetic_.fill, Nodata(options, in.dtype, out.dtype),
                     options.min_valid);
      if (in.device.is_cuda() && try_at_once(*repair)) return;
    }
    Slot from = given_[0];
    for (std::size_t first = 0; first < filters.size();) {
      first +=
          filters[first].fuses_with_next && try_plane(first, from) ? 2 : add_lines(first, from);
    }
    if (filters.size() > 1) restore_fill();
    if (repair) schedule.add(backend_.plan(*repair), repair->view, given_[0], given_[1]);
  }

  Schedule schedule;

 private:
  const Weights& weights_of(std::size_t number) const {
    return filters_[number].summed->for_samples(given_[0].view.dtype);
  }

  /// Where the filters up to `end` leave their sums.
  Slot slot_after(std::size_t end) const {
    const auto& [in, out] = given_;
    if (end == filters_.size()) return out;
    Shape shape = in.view.shape;
    for (std::size_t number = 0; number < end; ++number)
      shape[axes_[number]] = filters_[number].table().outputs();
    const DType sums = work_dtype(in.view.dtype, arithmetic_.in_double);
    return schedule.next_scratch(arithmetic_.moves_bits ? out.view.dtype : sums, shape, out.view);
  }

  /// Two passes give the same bits, and are left for the tables whose windows fit no tile.
  bool try_plane(std::size_t first, Slot& from) {
    const Slot to = slot_after(first + 2);
    const PlanePasses passes =
        describe_passes({&filters_[first].table(), &filters_[first + 1].table()}, from.view,
                        to.view, {axes_[first], axes_[first + 1]}, arithmetic_);
    const Weights& x = weights_of(first + passes.x);
    const Weights& y = weights_of(first + 1 - passes.x);
    if (arithmetic_.moves_bits && !(x.table.only_picks && y.table.only_picks)) return false;
    std::vector<Launch> launches;
    for (const PlanePass& pass : passes) {
      std::optional<Launch> launch = backend_.plan(pass, y, x);
      if (!launch) return false;
      launches.push_back(std::move(*launch));
    }
    for (int part = 0; part < passes.count; ++part)
      schedule.add(std::move(launches[part]), passes.pass.at(part), from, to);
    from = to;
    return true;
  }

  /// Returns how many filters that took.
  int add_lines(std::size_t number, Slot& from) {
    const Slot to = slot_after(number + 1);
    const Weights& weights = weights_of(number);
    for (const AxisPass& pass :
         describe_passes(weights.table, from.view, to.view, axes_[number], arithmetic_))
      schedule.add(backend_.plan(pass, weights), pass, from, to);
    from = to;
    return 1;
  }

  /// A later pass sums the fill values that an earlier one wrote, which can round them.
  void restore_fill() {
    const Slot& out = given_[1];
    for (std::size_t number = 0; number < filters_.size(); ++number) {
      const AxisTable& table = filters_[number].table();
      Range inside{0, table.outputs()};
      while (inside.size() > 0 && table.is_fill(inside.begin)) ++inside.begin;
      while (inside.size() > 0 && table.is_fill(inside.end - 1)) --inside.end;
      for (const Range rim : {Range{0, inside.begin}, Range{inside.end, table.outputs()}})
        schedule.add_fill(arithmetic_.fill, out.view.slice(axes_[number], rim.begin, rim.end), out);
    }
  }

  /// The sums and their repair in one launch.
  bool try_at_once(RepairPass repair) {
    const auto& [in, out] = given_;
    if (filters_.size() == 1) {
      repair.sums = {
          {describe_passes(filters_[0].table(), in.view, out.view, axes_[0], arithmetic_).pass[0]},
          nullptr,
          filters_.data(),
          true};
    } else if (filters_.size() == 2 && filters_[0].fuses_with_next) {
      const PlanePasses passes =
          describe_passes({&filters_[0].table(), &filters_[1].table()}, in.view, out.view,
                          {axes_[0], axes_[1]}, arithmetic_);
      repair.sums = {passes.pass[0], &filters_[1 - passes.x], &filters_[passes.x],
                     axes_[passes.x] > axes_[1 - passes.x]};
    } else {
      return false;
    }
    Launch launch = backend_.plan(repair);
    if (!launch.run) return false;
    schedule.add(std::move(launch), repair.view, in, out);
    if (filters_.size() > 1 && !repair.view.nodata.fill_is_missing) restore_fill();
    return true;
  }

  std::span<const Filter> filters_;
  std::span<const int> axes_;
  const Backend& backend_;
  std::array<Slot, 2> given_;
  Arithmetic arithmetic_;
};

}  // namespace

void Separable::prepare(Device device) const {
  for (const Filter& filter : filters_) filter.prepare(device);
}

void Separable::apply(const ConstView& in, const View& out, std::span<const int> axes,
                      Stream stream) const {
  check_output_dtype(in.dtype, out.dtype, options_);
  if (out.shape.elements() == 0) {
    resolve_fill(options_, out.dtype);
    return;
  }
  Shape details;
  for (const int axis : axes) details.push_back(axis);
  const auto apart = [&](const ConstView& from, const View& to) {
    schedules_.run(from, to, details, stream,
                   [&] { return Planner(filters_, axes, options_, from, to).schedule; });
  };
  overlap(in, out) ? run_through_copy(in, out, axes, stream, apart) : apart(in, out);
}

}  // namespace gridlerp
