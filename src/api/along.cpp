#include "api/along.hpp"

#include "base/overlap.hpp"
#include "base/plan_cache.hpp"
#include "base/precision.hpp"
#include "points/placement.hpp"

namespace gridlerp::along {

lines::Placing placing_of(DType nodes, DType points, std::optional<double> period) {
  if (period && !(*period > 0 && std::isfinite(*period)))
    fail("period is ", *period, ", but must be a finite number more than 0");
  lines::Placing placing{.has_single_points = points == DType::float32,
                         .period = period.value_or(0)};
  const bool has_whole_period =
      placing.period == std::floor(placing.period) && placing.period < 0x1p63;
  if (is_integer(nodes) && is_integer(points) && std::max(size_of(nodes), size_of(points)) == 8 &&
      has_whole_period) {
    placing.keys = Keys::whole;
    const auto is_unsigned = [](DType dtype) {
      return visit_real(dtype, []<class T>(T /*number*/) { return std::is_unsigned_v<T>; });
    };
    placing.bias = is_unsigned(nodes) && is_unsigned(points) ? std::uint64_t{1} << 63U : 0;
  } else if (!is_integer(nodes)) {
    placing.rounding = std::ldexp(1.0, -significant_bits(nodes));
  }
  return placing;
}

View faults_of(const ConstView& checked, int axis, const lines::Placing& placing, Stream stream) {
  const ConstView native =
      checked.device.is_cuda() && checked.byte_swapped ? scratch_copy(checked, stream) : checked;
  LinePass pass(native, axis, placing);
  View faults = scratch(DType::uint8, {pass.line_count()}, checked.device, stream);
  pass.node_faults = static_cast<char*>(faults.data);
  backend_of(checked.device).run(pass, stream);
  return faults;
}

bool check_order(const Coordinates& given, const lines::Placing& placing, Stream stream) {
  const auto& [view, name] = given;
  if (!given.is_shared() || backend_of(view.device).is_capturing(stream)) return false;
  char fault = 0;
  copy(faults_of(view, 0, placing, stream), View(&fault, DType::uint8, {1}), stream);
  if (fault == 0) return true;
  const Nodes nodes(view, stream);
  const std::vector<double>& values = nodes.values();
  if (view.dtype == DType::int64 && std::ranges::count(values, -0x1p63) != 0)
    fail(name, " has NaT, or the lowest int64, which stands for it");
  if (values.size() == 1) fail(name, "[0] is ", values[0], ", but every coordinate must be finite");
  check_nodes(nodes, name);
  const double span = std::fabs(values.back() - values.front());
  if (placing.period != 0 && span > placing.period)
    fail(name, " spans ", span, ", which is more than the period of ", placing.period);
  fail(name,
       " has integers that are too large to tell apart among points of another kind; give both the "
       "same type");
}

LinePass pass_of(Task task, const lines::LineArrays& arrays, const Options& options,
                 const lines::Placing& placing) {
  LinePass pass(task, arrays, options);
  pass.placing = placing;
  pass.are_checked = true;
  return pass;
}

std::shared_ptr<const Separable> cached_table(const LinePass& pass, const lines::LineArrays& arrays,
                                              const Options& options,
                                              const std::function<std::optional<Filter>()>& make) {
  PlanKey key(pass.task == Task::rebin ? "rebin" : "interp", options);
  key.add(pass.sums_in_double);
  key.add(pass.rule.length);
  key.add(pass.placing.period);
  key.add(pass.placing.has_single_points);
  for (const ConstView& view : {arrays.at, arrays.nodes.value()}) {
    std::vector<char> bytes(view.shape[0] * size_of(view.dtype));
    copy(view, View(bytes.data(), view.dtype, view.shape));
    key.add(view.dtype);
    key.add(bytes);
  }
  return cached_plan(key, [&]() -> std::shared_ptr<const Separable> {
    std::optional<Filter> filter = make();
    if (!filter) return nullptr;
    return std::make_shared<const Separable>(std::vector{std::move(*filter)}, options);
  });
}

lines::LineArrays readable(const lines::LineArrays& arrays, const Coordinates& nodes,
                           const Coordinates& points, Stream stream) {
  const View& out = arrays.out;
  return {lines::readable(arrays.in, out, stream, "data"), out, arrays.axis,
          lines::readable(points.view, out, stream, points.name),
          lines::readable(nodes.view, out, stream, nodes.name)};
}

lines::LineArrays outline_of(const ConstView& nodes, const ConstView& points, Index length,
                             Index outputs, DType in, DType out) {
  return {ConstView(nullptr, in, {length}), View(nullptr, out, {outputs}), 0, points, nodes};
}

Part part_of(const Separable& table, const Options& options, DType data, int axis, Range outputs) {
  return Part(std::make_shared<Part::State>(
      options, data, std::vector{axis}, std::vector{outputs},
      Shape{table.filters()[0].table().outputs()},
      [&](bool /*in_double*/) -> const Separable& { return table; }, std::vector{0}));
}

bool check_call(const ConstView& data, const View& out, const Shape& shape, const Options& options,
                Stream stream) {
  check_arrays(data, out, shape, stream);
  check_output_dtype(data.dtype, out.dtype, options);
  resolve_fill(options, out.dtype);
  return out.shape.elements() != 0;
}

int axis_of(const Shape& data, int axis) {
  axis = normalize_axis(axis, data.rank());
  if (data[axis] == 0)
    fail("data has no samples along axis ", axis, " (shape ", to_string(data), ")");
  return axis;
}

}  // namespace gridlerp::along
