#include "api/adjoint.hpp"
#include "api/part.hpp"
#include "api/resampler.hpp"
#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "base/plan_cache.hpp"
#include "gridlerp/pipeline.hpp"
#include "gridlerp/types/message.hpp"
#include "points/field.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp {
namespace {

/// The positions in each map. With three axes or more, maps are laid out as the data is.
Index outputs_of(const Shape& positions, const Shape& data, int axis) {
  if (positions.rank() <= 2) return positions.rank() == 0 ? 0 : positions[positions.rank() - 1];
  lines::check_broadcast(positions, data, axis, "positions", "one map, a row for each map,");
  return positions[axis];
}

/// A plan's maps, a row each.
ConstView rows_of(const ConstView& positions, Stream stream) {
  const int last = positions.shape.rank() - 1;
  Dims maps;
  for (int axis = 0; axis < last; ++axis) {
    if (positions.shape[axis] == 0 || (positions.shape[axis] == 1 && maps.elements() > 1)) {
      fail("positions has shape ", to_string(positions.shape),
           ", but a plan takes its maps in turn, ",
           "and does not broadcast them; give a row for each line");
    }
    maps.add({positions.shape[axis], positions.strides[axis], 0});
  }
  maps.merge();
  if (maps.count > 1) return rows_of(scratch_copy(positions, stream), stream);
  ConstView rows = positions;
  rows.shape = {maps.elements(), positions.shape[last]};
  rows.strides = {maps.innermost().in_stride, positions.strides[last]};
  return rows;
}

/// Lines of `elements` become lines of `outputs`.
Shape shape_after(const Shape& data, int axis, Index length, Index elements, Index outputs) {
  Shape shape = data;
  shape[axis] = outputs;
  if (data[axis] == elements) return shape;
  const std::string line =
      concat("lines of length ", length,
             elements == length ? "" : concat(", which take ", elements, " elements each"));
  if (data.rank() > 1) {
    fail("data has ", data[axis], " samples along axis ", axis, " (shape ", to_string(data),
         "), but the map is for ", line);
  }
  if (data[0] % elements != 0) {
    fail("data has ", data[0], " samples, which is not a whole number of ", line, ": ",
         data[0] % elements, " are left over");
  }
  return {Shape{data[0] / elements, shape[0]}.elements()};
}

void check_length(Index length) {
  if (length < 1 || length > longest_axis)
    fail("length is ", length, ", but a line must have from 1 to 2^52 samples");
}

Index length_of(const Shape& data, const Lines& lines) {
  const int axis = normalize_axis(lines.axis, data.rank());
  if (!lines.length && data[axis] == 0)
    fail("data has no samples along axis ", axis, " (shape ", to_string(data), ")");
  check_length(lines.length.value_or(data[axis]));
  return lines.length.value_or(data[axis]);
}

/// Flat data seen as `lines` rows.
template <class AnyView>
AnyView as_rows(AnyView flat, Index lines) {
  const Index length = flat.shape[0] / lines;
  flat.shape = {lines, length};
  flat.strides = {length * flat.strides[0], flat.strides[0]};
  return flat;
}

/// A call's arrays, with flat ones seen as rows. Its first line takes the first of any `maps`.
lines::LineArrays arrays_of(const ConstView& data, const View& out, int axis, Index line_elements,
                            const ConstView& maps = {}) {
  const std::optional<Index> first =
      maps.shape.rank() == 2 ? std::optional<Index>(0) : std::nullopt;
  if (data.shape.rank() != 1)
    return {data, out, normalize_axis(axis, data.shape.rank()), maps, {}, first};
  const Index lines = data.shape[0] / line_elements;
  return {as_rows(data, lines), as_rows(out, lines), 1, maps, {}, first};
}

/// The maps of those arrays, a row for each of their lines or of a few in turn.
ConstView rows_for(const lines::LineArrays& arrays) {
  if (arrays.at.shape.rank() <= 2) return arrays.at;
  ConstView all = arrays.at;
  for (int axis = 0; axis < all.shape.rank(); ++axis) {
    if (axis == arrays.axis || all.shape[axis] != 1) continue;
    all.shape[axis] = arrays.in.shape[axis];
    all.strides[axis] = 0;
  }
  all = reordered(all, carried_first({arrays.axis}, all.shape.rank()));
  if (!is_dense(all)) all = copy_to({}, all).view();
  const Index outputs = arrays.at.shape[arrays.axis];
  all.shape = {all.shape.elements() / outputs, outputs};
  all.strides = dense_strides(all.shape, size_of(all.dtype));
  return all;
}

/// Input and output together. Larger frames would be no faster, and take longer to pin.
constexpr Index frame_bytes = 12 << 20;

/// Cuts `view` into runs of at most `lines` lines, in their order.
template <class AnyView>
void cut(const AnyView& view, Index lines, std::vector<AnyView>& runs, int axis = 0) {
  const Index inner = view.shape.elements() / view.shape[axis] / view.shape[view.shape.rank() - 1];
  const Index step = std::max<Index>(lines / inner, 1);
  for (Index begin = 0; begin < view.shape[axis]; begin += step) {
    const AnyView run = view.slice(axis, begin, std::min(begin + step, view.shape[axis]));
    inner > lines ? cut(run, lines, runs, axis + 1) : runs.push_back(run);
  }
}

/// Resamples checked host arrays in a pipeline on `gpu`. Any `maps` are a row for each line.
void resample_through_gpu(const Resampler& plan, const lines::LineArrays& arrays, Index first_line,
                          Device gpu, const std::optional<ConstView>& maps = {}) {
  const ConstView& in = arrays.in;
  const View& out = arrays.out;
  const int axis = arrays.axis;
  const Array kept = overlap(in, out) ? copy_to({}, in) : Array();
  const Index line_bytes =
      in.shape[axis] * size_of(in.dtype) + out.shape[axis] * size_of(out.dtype);
  const Index lines =
      std::clamp<Index>(frame_bytes / line_bytes, 1, in.shape.elements() / in.shape[axis]);
  std::vector<ConstView> sources;
  std::vector<View> targets;
  const std::vector<int> order = carried_first({axis}, in.shape.rank());
  cut(reordered(kept.bytes() == 0 ? in : kept.view(), order), lines, sources);
  cut(reordered(out, order), lines, targets);
  const int depth = static_cast<int>(std::min<Index>(std::ssize(sources), PipelineSetup().depth));
  Pipeline pipeline(plan,
                    {.lines = lines,
                     .dtype = in.dtype,
                     .device = gpu,
                     .to_host = true,
                     .depth = depth,
                     .first_line = first_line,
                     .out_dtype = out.dtype},
                    [&](const Frame& frame) {
                      const View& target = targets[frame.number];
                      copy(View(frame.result.data, target.dtype, target.shape), target);
                    });
  Index sent = 0;
  for (const ConstView& source : sources) {
    const Index first = std::exchange(sent, sent + source.shape.elements() / in.shape[axis]);
    pipeline.push(source, maps ? std::optional(maps->slice(0, first, sent)) : std::nullopt);
  }
  pipeline.drain();
}

ConstView view_of(const Rows& table) {
  return {table.values.data(),
          table.parts == 2 ? DType::complex128 : DType::float64,
          {table.rows, table.columns}};
}

/// The same for a call with maps of its own, or with a mean that no one frame could find.
void resample_through_gpu(const Resampler& plan, const LinePlan& state,
                          const lines::LineArrays& arrays, const Call& call) {
  const StepTables& tables = state.stages;
  Stages stages{.raw = tables.raw, .pad_to = tables.padded};
  if (tables.subtract.rows != 0) stages.subtract = view_of(tables.subtract);
  if (tables.multiply.rows != 0) stages.multiply = view_of(tables.multiply);
  const Index lines = arrays.in.shape.elements() / arrays.in.shape[arrays.axis];
  if (state.subtracts_mean) {
    Array mean = plan.sum_of_lines(arrays.in, {.axis = arrays.axis});
    for (double& sum : mean.values<double>()) sum /= static_cast<double>(lines);
    stages.subtract = std::move(mean).view();
  }
  ConstView maps = call.positions ? rows_for(arrays) : state.maps();
  if (overlap(maps, arrays.out)) maps = copy_to({}, maps).view();
  const bool go_with_frames = call.positions && maps.shape.rank() == 2 && maps.shape[0] == lines &&
                              tables.subtract.rows <= 1 && tables.multiply.rows <= 1 &&
                              !maps.device.is_cuda();
  if (go_with_frames && state.options.boundary.empty()) lines::check_reach(maps, tables.length);
  resample_through_gpu(
      {go_with_frames ? maps.slice(0, 0, 1) : maps, tables.length, state.options, stages}, arrays,
      call.positions ? 0 : call.first_line, call.through.value(),
      go_with_frames ? std::optional(maps) : std::nullopt);
}

/// The plan that is cached for `maps`. `is_new` says whether it had to be made.
Resampler find_plan(const ConstView& data, const ConstView& positions, const Options& options,
                    const Lines& lines, bool& is_new) {
  refuse_capture(data.device, lines.stream, "resample");
  const Index length = length_of(data.shape, lines);
  // The stream is the data's, and means nothing on another GPU.
  const bool ordered = !data.device.is_cuda() || positions.device == data.device;
  const auto map = read_table(positions, ordered ? lines.stream : nullptr, "positions");
  PlanKey key("resample", options);
  key.add(length);
  key.add(map.values);
  key.add(map.rows);
  return cached_plan(key, [&] {
    is_new = true;
    return Resampler(ConstView(map.values.data(), positions.shape), length, options);
  });
}

/// Whether one of the last few new maps was for lines like these too. Then this one will not come
/// back either.
bool maps_keep_changing(const Options& options, Index length, Index outputs) {
  thread_local std::array<std::size_t, 4> latest{};
  PlanKey form("resample", options);
  form.add(length);
  form.add(outputs);
  const std::size_t hash = std::hash<std::string>()(form.bytes());
  if (std::ranges::count(latest, hash) != 0) return true;
  std::shift_right(latest.begin(), latest.end(), 1);
  latest[0] = hash;
  return false;
}

/// Whether to look for a plan. Maps on a GPU are not waited for, but to check one that all share.
bool looks_for_plan(const ConstView& positions, Index lines, const Options& options,
                    Stream stream) {
  const int rank = positions.shape.rank();
  if (rank > 2) return false;
  const Index maps = rank == 2 ? positions.shape[0] : 1;
  const bool may_wait =
      maps == 1 && options.boundary.empty() && !backend_of(positions.device).is_capturing(stream);
  return (may_wait || !positions.device.is_cuda()) && (maps == 1 || lines > maps) &&
         LinePlan::earn_table(maps, positions.shape[rank - 1], options, lines);
}

}  // namespace

void check_positions(const ConstView& positions, Stream stream) {
  if (is_complex(positions.dtype)) fail<TypeError>("positions is complex, but must be real");
  const int rank = positions.shape.rank();
  if (rank == 0 || (rank == 2 && positions.shape[0] == 0)) {
    fail("positions has shape ", to_string(positions.shape),
         ", but must have one axis, or one or more rows");
  }
  check_input(positions, stream, "positions");
}

void check_own_maps(const ConstView& positions, const Shape& data, int axis, const LinePlan& plan,
                    Stream stream) {
  check_positions(positions, stream);
  const StepTables& stages = plan.stages;
  if (plan.options.method == Method::texture)
    fail("method 'texture' takes only the plan's own map; use method 'linear'");
  if (const Index outputs = outputs_of(positions.shape, data, axis); outputs != stages.outputs)
    fail("positions has ", outputs, " in each map, but the plan's maps have ", stages.outputs);
  const Index maps = positions.shape.rank() == 2 ? positions.shape[0] : 1;
  if (const Index lines = data.elements() / stages.line_elements(); lines % maps != 0)
    fail("positions has ", maps, " maps, but data has ", lines, " lines; give one for each line");
  if (std::max(stages.subtract.rows, stages.multiply.rows) > 1 && maps != stages.maps) {
    fail("positions has shape ", to_string(positions.shape), ", but needs ", stages.maps,
         " rows, as the plan has a row of subtract or multiply for each map");
  }
}

Resampler::Resampler(const ConstView& positions, Index length, const Options& options,
                     const Stages& stages, Stream stream) {
  const DefaultFloatMode float_mode;
  check_options(options, 1, "resample");
  check_length(length);
  if (lines::is_curved(options)) lines::check_curve_length(options, length);
  check_positions(positions, stream);
  const ConstView maps = rows_of(positions, stream);
  if (options.dtype) resolve_fill(options, *options.dtype);
  StepTables tables{
      stages.raw,
      stages.subtract ? read_table(*stages.subtract, stream, "subtract") : Rows{},
      stages.multiply ? read_table(*stages.multiply, stream, "multiply", true) : Rows{},
      maps.shape[0],
      length,
      maps.shape[1],
      stages.pad_to.value_or(maps.shape[1])};
  tables.check(options);
  if (stages.subtract_mean) {
    if (stages.subtract) fail("subtract is given both as values and as the mean; choose one");
    StepTables like = tables;
    like.subtract = {1, length};
    like.check(options);
  }
  state_ =
      std::make_shared<const State>(maps, options, std::move(tables), stages.subtract_mean, stream);
  // A plan in the cache may never be called.
  if (MemoryAccount::current() == nullptr &&
      LinePlan::earn_table(maps.shape[0], maps.shape[1], options, 0))
    table_bytes();
}

void Resampler::prepare(Device device) const {
  const DefaultFloatMode float_mode;
  if (options().method != Method::texture) return state_->prepare(device);
  state_->maps_on(device, nullptr);
  backend_of(device).prepare_points(Method::texture);
}

ConstView Resampler::positions() const {
  ConstView maps = state_->maps();
  maps.owner = state_;
  return maps;
}

Index Resampler::length() const {
  return state_->stages.length;
}
Index Resampler::line_elements() const {
  return state_->stages.line_elements();
}
const Options& Resampler::options() const& {
  return state_->options;
}

void Resampler::check_types(DType data, DType out) const {
  const DefaultFloatMode float_mode;
  if (options().method == Method::texture) check_texture(options(), data, 1);
  state_->check_types(data, out);
}

Index Resampler::table_bytes() const {
  return state_->may_have_table() ? state_->whole(false).filters()[0].table().bytes() : 0;
}

DType Resampler::output_dtype(DType data) const {
  if (options().dtype || !state_->changes_values()) return result_dtype(data, options());
  const bool is_complex_result = state_->stages.multiply.parts == 2;
  return work_dtype(is_complex_result ? DType::complex64 : data, types_need_double(data, data));
}

Shape Resampler::output_shape(const Shape& data, int axis) const {
  return shape_after(data, normalize_axis(axis, data.rank()), length(), line_elements(),
                     state_->stages.padded);
}

void Resampler::operator()(const ConstView& data, const View& out, const Call& call) const {
  const DefaultFloatMode float_mode;
  check_arrays(data, out, output_shape(data.shape, call.axis), call.stream);
  check_types(data.dtype, out.dtype);
  const Device device = call.through.value_or(data.device);
  if (device != data.device && data.device.is_cuda()) {
    fail("data is on ", name_of(data.device), " and is resampled there, not on ", name_of(device));
  }
  require(device);
  if (call.positions)
    check_own_maps(*call.positions, data.shape, normalize_axis(call.axis, data.shape.rank()),
                   *state_, call.stream);
  if (out.shape.elements() == 0) {
    if (call.positions && options().boundary.empty()) lines::check_reach(*call.positions, length());
    return;
  }
  const lines::LineArrays arrays =
      arrays_of(data, out, call.axis, line_elements(), call.positions.value_or(ConstView()));
  if (state_->stages.outputs == 0) {
    CopyPass zeros(out, out);
    zeros.in = nullptr;
    backend_of(out.device).copy(zeros, call.stream);
  } else if (device != data.device) {
    call.positions || state_->subtracts_mean
        ? resample_through_gpu(*this, *state_, arrays, call)
        : resample_through_gpu(*this, arrays, call.first_line, device);
  } else if (call.positions) {
    state_->read_maps(arrays, call.stream);
  } else if (options().method == Method::texture) {
    resample_by_texture(arrays.in, arrays.out, arrays.axis, state_->maps_on(device, call.stream),
                        options(), call.stream);
  } else {
    state_->apply(arrays.in, arrays.out, arrays.axis, call.first_line, call.stream);
  }
}

Array Resampler::sum_of_lines(const ConstView& data, const Call& call) const {
  const DefaultFloatMode float_mode;
  output_shape(data.shape, call.axis);
  check_input(data, call.stream, "data");
  if (is_complex(data.dtype))
    fail<TypeError>("data is ", name_of(data.dtype), ", but only real lines are summed");
  if (data.shape.elements() == 0)
    return copy_to(data.device, std::vector<double>(length()), call.stream);
  Array sums(DType::float64, {length()}, data.device);
  const bool is_flat = data.shape.rank() == 1;
  const ConstView rows = is_flat ? as_rows(data, data.shape[0] / line_elements()) : data;
  lines::add_up_lines(lines::readable(rows, sums, call.stream, "data"),
                      is_flat ? 1 : normalize_axis(call.axis, data.shape.rank()),
                      state_->stages.raw, sums, 1, call.stream);
  return sums;
}

bool Resampler::has_parts() const {
  return state_->is_plain() && options().method != Method::texture && !lines::is_curved(options());
}

Part Resampler::part(Range outputs, DType data, int axis) const {
  const DefaultFloatMode float_mode;
  if (!state_->is_plain())
    fail("only a plan with one map and no stages can be cut along its lines");
  if (lines::is_curved(options()))
    fail("a plan with method '", name_of(options().method),
         "' takes whole lines; cut the other axes");
  return Part(std::make_shared<Part::State>(
      options(), data, std::vector{axis}, std::vector{outputs}, Shape{state_->stages.outputs},
      [&](bool in_double) -> const Separable& { return state_->whole(in_double); },
      std::vector{0}));
}

Array Resampler::operator()(const ConstView& data, const Call& call) const {
  return Resampling(*this, call)(data, call.stream);
}

Resampler cached_resampler(const ConstView& data, const ConstView& positions,
                           const Options& options, const Lines& lines) {
  const DefaultFloatMode float_mode;
  bool is_new = false;
  return find_plan(data, positions, options, lines, is_new);
}

Shape Remapping::output_shape(const Shape& data) const {
  const int axis = normalize_axis(lines_.axis, data.rank());
  const Index length = length_of(data, lines_);
  return shape_after(data, axis, length, length, outputs_of(positions_.shape, data, axis));
}

void Remapping::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  check_options(options_, 1, "resample");
  check_positions(positions_, stream);
  const Lines lines{lines_.axis, lines_.length, stream, lines_.through};
  const Call call{lines.axis, stream, 0, lines.through};
  const Index length = length_of(data.shape, lines);
  const Shape shape = output_shape(data.shape);
  if (check_derivative(options_, {&lines_.derivative, 1}, data.dtype, out.dtype)) {
    check_arrays(data, out, shape, stream);
    return read_line_derivative(data, positions_, out, options_, lines_, stream);
  }
  const Index count = data.shape.elements() / length;
  const Index outputs = count == 0 ? 0 : shape.elements() / count;
  const bool goes_through = lines.through.value_or(data.device) != data.device;
  const bool needs_plan = options_.method == Method::texture;
  bool is_checked = false;
  if (needs_plan || looks_for_plan(positions_, count, options_, stream)) {
    const Resampler plan = find_plan(data, positions_, options_, lines, is_checked);
    const bool is_passing = is_checked && (maps_keep_changing(options_, length, outputs) ||
                                           (count < 4 && outputs > 4096));
    if (!is_passing || needs_plan || goes_through) return plan(data, out, call);
  }
  check_arrays(data, out, shape, stream);
  check_output_dtype(data.dtype, out.dtype, options_);
  resolve_fill(options_, out.dtype);
  if (out.shape.elements() == 0) return;
  lines::LineArrays arrays = arrays_of(data, out, lines.axis, length, positions_);
  arrays.is_checked = is_checked;
  if (!goes_through) return lines::read_maps(arrays, options_, nullptr, stream);
  const ConstView maps = rows_for(arrays);
  if (maps.shape.rank() == 1 || maps.shape[0] != count)
    return Resampler(maps, length, options_)(data, out, call);
  Resampler(maps.slice(0, 0, 1), length, options_)(data, out,
                                                   {lines.axis, stream, 0, lines.through, maps});
}

void resample(const ConstView& data, const ConstView& positions, const View& out,
              const Options& options, const Lines& lines) {
  Remapping(positions, options, lines)(data, out, lines.stream);
}

Array resample(const ConstView& data, const ConstView& positions, const Options& options,
               const Lines& lines) {
  return Remapping(positions, options, lines)(data, lines.stream);
}

}  // namespace gridlerp
