#include "lines/line_plan.hpp"

#include <numeric>

#include "base/overlap.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/tables.hpp"

namespace gridlerp {
namespace {

/// So many maps are read to the host at once. Up to the second number, those there may get tables.
constexpr Index few_maps = 8;
constexpr Index most_tabled_maps = 64;
/// A table of more weights takes longer to make than so many lines for each map take without it.
constexpr Index small_table = 1 << 18;
constexpr Index lines_that_earn = 16;

Array upload(Device device, const ConstView& table) {
  Array there;
  backend_of(device).on_own_stream([&](Stream stream) { there = copy_to(device, table, stream); });
  return there;
}

}  // namespace

LinePlan::LinePlan(const ConstView& maps, Options chosen, StepTables tables, bool takes_mean,
                   Stream stream)
    : options(std::move(chosen)), stages(std::move(tables)), subtracts_mean(takes_mean) {
  if (stages.maps <= (maps.device.is_cuda() ? few_maps : most_tabled_maps) && stages.outputs != 0) {
    positions_ = read_table(maps, stream, "positions").values;
  } else {
    refuse_capture(maps.device, stream, "making a plan");
    own_maps_ = copy_to(maps.device, maps, stream);
    if (maps.device.is_cuda()) {
      copied_ = gpu_backend(maps.device.index()).new_event();
      copied_->set(stream);
    }
  }
  MemoryAccount::charge(heap_bytes(sizeof(LinePlan)) + heap_bytes_of(positions_) +
                        own_maps_.bytes());
  if (!options.boundary.empty() || copied_) return;
  lines::check_reach(stages.maps == 1 ? ConstView(positions_) : this->maps(), stages.length);
}

bool LinePlan::earn_table(Index maps, Index outputs, const Options& options, Index lines) {
  const Index taps = lines::Rule(options, Boundary::clamp, 1, false).basis.taps;
  return !lines::is_curved(options) && maps <= most_tabled_maps &&
         (lines >= lines_that_earn * maps ||
          (maps <= few_maps && maps * outputs * taps <= small_table));
}

bool LinePlan::uses_table(Index lines) const {
  // The fused kernels neither move bits nor skip missing samples.
  const bool has_kernel = stages.is_plain() || stages.changes_values() ||
                          !(options.nodata || options.basis().picks || options.basis().votes);
  // A plan is called again, so a few maps earn their tables in time.
  return may_have_table() && has_kernel &&
         (stages.maps <= few_maps || earn_table(stages.maps, stages.outputs, options, lines));
}

const Separable& LinePlan::whole(bool in_double) const {
  in_double = in_double || lines::rule_needs_double(options, Boundary::clamp, stages.length);
  return *whole_.get(in_double ? 1 : 0, [&] {
    return std::make_unique<const Separable>(
        std::vector{lines::filter_at(positions_, stages.maps, stages.length, options, in_double)},
        options);
  });
}

const Separable& LinePlan::of_map(Index map, bool in_double) const {
  if (stages.maps == 1) return whole(in_double);
  return *each_.get(in_double ? 1 : 0, [&] {
    std::vector<std::unique_ptr<const Separable>> each;
    for (Index first = 0; std::ssize(each) < stages.maps; first += stages.outputs) {
      const Filter& all = whole(in_double).filters()[0];
      each.push_back(std::make_unique<const Separable>(
          std::vector{all.slice({first, first + stages.outputs}, {0, stages.length})}, options));
      MemoryAccount::charge(heap_bytes(sizeof(Separable)) + heap_bytes(sizeof(Filter)) +
                            heap_bytes(1));
    }
    return each;
  })[map];
}

std::array<const void*, 2> LinePlan::steps_on(Device device, bool in_double) const {
  const auto& [background, factors] =
      uploads_.get(2 * number_of(device) + (in_double ? 1 : 0), [&] {
        const auto send = [&](const Rows& table) {
          return in_double
                     ? upload(device, table.values)
                     : upload(device, std::vector<float>(table.values.begin(), table.values.end()));
        };
        return std::array{send(stages.subtract), send(stages.multiply)};
      });
  return {background.data(), factors.data()};
}

ConstView LinePlan::maps() const {
  if (!positions_.empty()) return {positions_.data(), {stages.maps, stages.outputs}};
  if (copied_ && !is_copied_) {
    backend_of(own_maps_.device()).on_own_stream([&](Stream stream) { copied_->hold_up(stream); });
    is_copied_ = true;
  }
  return own_maps_;
}

ConstView LinePlan::maps_on(Device device, Stream stream) const {
  if (device != own_maps_.device())
    return uploaded_maps_.get(number_of(device), [&] {
      return copied_ ? upload(device, copy_to({}, maps())) : upload(device, maps());
    });
  if (!copied_ || is_copied_ || backend_of(device).is_capturing(stream)) return maps();
  copied_->hold_up(stream);
  return own_maps_;
}

void LinePlan::prepare(Device device) const {
  backend_of(device).prepare_lines();
  if (options.basis().votes) backend_of(device).prepare_points(Method::label);
  maps();
  if (!uses_table(0)) maps_on(device, nullptr);
  for (const bool in_double : {false, true}) {
    if (uses_table(std::numeric_limits<Index>::max())) whole(in_double).prepare(device);
    if (!is_plain()) steps_on(device, in_double);
  }
}

void LinePlan::check_types(DType in, DType out) const {
  if (is_complex(in) && changes_values()) {
    fail<TypeError>("data is ", name_of(in),
                    ", but subtract, multiply and raw formats are for real samples");
  }
  static_cast<void>(Decoder(stages.raw, in));
  if (stages.multiply.parts == 2 && !is_complex(out)) {
    fail<TypeError>("multiply is complex, but the output is ", name_of(out),
                    "; use complex64 or complex128");
  }
  if (out == DType::boolean && changes_values())
    fail<TypeError>(
        "subtract, multiply and raw formats give numbers; choose another dtype than bool");
  check_output_dtype(stages.multiply.parts == 2 ? out : in, out, options);
  resolve_fill(options, stages.multiply.parts == 2 ? real_part(out) : out);
}

void LinePlan::apply(const ConstView& in, const View& out, int axis, Index first_line,
                     Stream stream) const {
  if (!uses_table(in.shape.elements() / in.shape[axis]))
    return read_maps({in, out, axis, maps_on(in.device, stream), std::nullopt, first_line, true},
                     stream);
  if (stages.is_plain())
    return whole(types_need_double(in.dtype, out.dtype)).apply(in, out, {&axis, 1}, stream);
  if (overlap(in, out)) {
    // Slabs along any but the first axis would lose count of the lines.
    std::vector<int> whole_axes(stages.maps == 1 ? 1 : in.shape.rank(), axis);
    if (stages.maps != 1) std::iota(whole_axes.begin(), whole_axes.end(), 0);
    return run_through_copy(
        in, out, whole_axes, stream,
        [&](const ConstView& from, const View& to) { apply(from, to, axis, first_line, stream); });
  }
  schedules_.run(in, out, {axis, boundaries::wrap(first_line, stages.maps)}, stream,
                 [&] { return plan_fused(in, out, axis, first_line); });
}

void LinePlan::read_maps(const lines::LineArrays& arrays, Stream stream) const {
  const lines::CallSteps steps{
      stages, [&](bool in_double) { return steps_on(arrays.in.device, in_double); },
      subtracts_mean};
  lines::read_maps(arrays, options, &steps, stream);
}

Schedule LinePlan::plan_fused(const ConstView& in, const View& out, int axis,
                              Index first_line) const {
  const bool is_long = types_need_double(in.dtype, out.dtype);
  const Weights& weights = *whole(is_long).filters()[0].summed;
  const bool in_double = sums_need_double(in.dtype, out.dtype, options, weights.table.roughness());
  const ComplexFill fill =
      resolve_fill(options, is_complex(in.dtype) ? out.dtype : real_part(out.dtype));
  const AxisPass lines = describe_numbered_pass(in, out, axis, {in_double, false, fill});
  using Steps = decltype(FusedPass::steps);
  const auto steps_in = [&]<class Work>(Work /*sum*/) {
    const auto [background, factors] = steps_on(in.device, in_double);
    return Steps(StepsView<Work>(stages, lines.in_type, first_line,
                                 static_cast<const Work*>(background),
                                 static_cast<const Work*>(factors)));
  };
  FusedPass pass{lines, in_double ? steps_in(0.0) : steps_in(0.0F), weights.for_samples(in.dtype),
                 [this, is_long, samples = in.dtype](Index map) -> const Weights& {
                   return of_map(map, is_long).filters()[0].summed->for_samples(samples);
                 }};
  const auto [from, to] = Schedule::slots_of(in, out);
  Schedule schedule;
  for (int part = 0; part < (is_complex(in.dtype) ? 2 : 1); ++part) {
    schedule.add(backend_of(in.device).plan(pass), pass, from, to);
    pass.in += size_of(pass.in_type);
    pass.out += size_of(pass.out_type);
    pass.fill = fill.imaginary;
  }
  return schedule;
}

}  // namespace gridlerp
