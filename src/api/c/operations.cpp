#include "api/c/operations.hpp"

#include <numeric>

#include "gridlerp/grid.hpp"
#include "gridlerp/interp.hpp"
#include "gridlerp/resample.hpp"
#include "gridlerp/resize.hpp"
#include "gridlerp/sample.hpp"
#include "gridlerp/types/message.hpp"
#include "points/affine.hpp"
#include "points/batch.hpp"

namespace gridlerp::c {
namespace {

using Made = std::unique_ptr<const Operation>;
using Word = std::string_view;

/// With `fills`, the operation also takes a fill for each channel.
Options options_of(Arguments& given, std::vector<Scalar>* fills = nullptr) {
  Options options;
  std::vector<Method> methods;
  for (const Word name : given.each<Word>("method")) methods.push_back(parse_method(name));
  if (!methods.empty()) options.method = Methods(methods);
  for (const Word name : given.each<Word>("boundary"))
    options.boundary.push_back(parse_boundary(name));
  if (fills != nullptr && given.each<Scalar>("fill").size() > 1) {
    *fills = given.each<Scalar>("fill");
  } else {
    options.fill = given.one<Scalar>("fill");
  }
  options.nodata = given.one<Scalar>("nodata");
  if (const auto name = given.one<Word>("dtype")) options.dtype = parse_dtype(*name);
  given.read("a", options.a);
  given.read("radius", options.radius);
  given.read("min_valid", options.min_valid);
  given.read("order", options.order);
  if (const auto name = given.one<Word>("ends")) options.ends = parse_ends(*name);
  return options;
}

template <class Whole>
Whole index_of(Arguments& given, const char* name, Whole otherwise) {
  const std::optional<Whole> number = given.one<Whole>(name);
  return number ? static_cast<Whole>(given.from_zero(name, *number)) : otherwise;
}

std::vector<int> axes_of(Arguments& given, const char* name = "axes") {
  std::vector<int> axes = given.each<int>(name);
  for (int& axis : axes) axis = static_cast<int>(given.from_zero(name, axis));
  return axes;
}

PerAxis<bool> antialias_of(Arguments& given) {
  PerAxis<bool> flags;
  for (const bool flag : given.each<bool>("antialias")) flags.push_back(flag);
  return flags;
}

Stages stages_of(Arguments& given) {
  Stages stages;
  RawFormat& raw = stages.raw;
  given.read("shift", raw.shift);
  raw.mask = given.one<std::uint32_t>("mask");
  raw.is_signed = given.one<bool>("signed");
  if (const auto name = given.one<Word>("packing")) raw.packing = parse_packing(*name);
  given.read("channels", raw.channels);
  raw.channel = index_of(given, "channel", 0);
  stages.subtract_mean = given.is_text("subtract");
  if (stages.subtract_mean) {
    find_name("subtract", given.one<Word>("subtract").value(), std::array{"mean"});
  } else {
    stages.subtract = given.one<ConstView>("subtract");
  }
  stages.multiply = given.one<ConstView>("multiply");
  stages.pad_to = given.one<Index>("pad_to");
  return stages;
}

Made make_resample(const ConstView& data, Arguments& given) {
  const ConstView positions = given.from_zero("positions", given.needed("positions"));
  const Options options = options_of(given);
  Lines lines{.axis = index_of(given, "axis", -1), .length = given.one<Index>("length")};
  if (const auto name = given.one<Word>("through")) lines.through = parse_device(*name);
  given.read("derivative", lines.derivative);
  // A `Resampler` does neither.
  if (positions.shape.rank() > 2 || lines.derivative != 0) {
    given.finish();
    return std::make_unique<Remapping>(positions, options, lines);
  }
  const Stages stages = stages_of(given);
  const Call call{lines.axis, nullptr, index_of<Index>(given, "first_line", 0), lines.through};
  given.finish();
  const Index length =
      lines.length.value_or(data.shape[normalize_axis(lines.axis, data.shape.rank())]);
  return std::make_unique<Resampling>(Resampler(positions, length, options, stages, given.stream()),
                                      call);
}

template <class Kind>
Made make_along(const ConstView& /*data*/, Arguments& given) {
  constexpr bool rebins = std::is_same_v<Kind, Rebinning>;
  const ConstView from = given.needed(rebins ? "edges" : "nodes");
  const ConstView to = given.needed(rebins ? "new_edges" : "at");
  const Options options = options_of(given);
  const Along along{index_of(given, "axis", -1), given.one<double>("period")};
  given.finish();
  return std::make_unique<Kind>(from, to, options, along);
}

Made make_resize(const ConstView& data, Arguments& given) {
  const Shape shape = given.each<Index>("shape");
  const Options options = options_of(given);
  const Resizing how{axes_of(given), parse_align(given.one<Word>("align").value_or("centers")),
                     antialias_of(given)};
  given.finish();
  return std::make_unique<Resizer>(data.shape, shape, options, how);
}

Addressing addressing_of(Arguments& given) {
  return {axes_of(given), given.stream(), axes_of(given, "batch_axes")};
}

Made make_sample(const ConstView& /*data*/, Arguments& given) {
  std::optional<ConstView> stacked = given.one<ConstView>("coordinates");
  std::vector<ConstView> rows = given.each<ConstView>("rows");
  Addressing call = addressing_of(given);
  const Options options = options_of(given, &call.fills);
  given.read("relative", call.relative);
  call.derivative = given.each<int>("derivative");
  given.finish();
  if (stacked.has_value() != rows.empty()) fail("give either 'coordinates' or 'rows'");
  // A displacement is the same whatever is counted from.
  if (!call.relative) {
    if (stacked) stacked = given.from_zero("coordinates", *stacked);
    for (ConstView& row : rows) row = given.from_zero("rows", row);
  }
  if (stacked) return std::make_unique<Sampling>(*stacked, options, call);
  return std::make_unique<Sampling>(CoordinateRows(rows), options, call);
}

/// Turns a map between indices that count from 1 into the same for those that count from 0.
void count_from_zero(AffineMap& map, bool is_projective, const Shape& data, Addressing& call) {
  Matrices all(map, is_projective, data, call.axes, batch_axes_of(call.batch_axes, data.rank()),
               call.stream);
  all.move_to(Device::cpu(), call.stream);
  all.check();
  const int rows = all.form.rows;
  const int columns = all.form.columns;
  std::vector<double> numbers;
  all.for_each([&](Matrix matrix) {
    for (int row = 0; row <= rows; ++row)
      matrix.at[row][columns] = std::accumulate(matrix.at[row], matrix.at[row] + columns + 1, 0.0);
    for (int row = 0; row <= rows; ++row) {
      for (int column = 0; column <= columns; ++column)
        numbers.push_back(matrix.at[row][column] - (row < rows ? matrix.at[rows][column] : 0));
    }
  });
  Shape shape = all.batch;
  shape.push_back(rows + 1);
  shape.push_back(columns + 1);
  // Homogeneous and with its axes named, it can be read in only one way.
  map.matrices = ConstView(std::move(numbers), shape);
  map.offsets.reset();
  if (all.form.epsilon == Matrix::epsilon_of(DType::float32)) map.rounded_to = DType::float32;
  call.axes = all.axes;
}

template <bool IsProjective>
Made make_warp(const ConstView& data, Arguments& given) {
  AffineMap map{.shape = given.each<Index>("shape"), .matrices = given.needed("matrix")};
  if (!IsProjective) {
    map.offsets = given.one<ConstView>("offset");
    map.antialias = antialias_of(given);
  }
  Addressing call = addressing_of(given);
  const Options options = options_of(given, &call.fills);
  given.finish();
  if (given.counts_from_one()) count_from_zero(map, IsProjective, data.shape, call);
  if (!IsProjective) return std::make_unique<Warping>(map, options, call);
  return std::make_unique<Warping>(
      Warping::perspective({{}, map.shape, map.rounded_to, map.matrices}, options, call));
}

Made make_grid(const ConstView& data, Arguments& given) {
  Placement placement{.axes = axes_of(given)};
  const std::vector<double> ends = given.each<double>("extent");
  if (ends.size() % 2 != 0) fail("'extent' needs a first and a last coordinate for each axis");
  for (std::size_t at = 0; at < ends.size(); at += 2)
    placement.extent.push_back({ends[at], ends[at + 1]});
  for (const ConstView& nodes : given.each<ConstView>("nodes"))
    placement.nodes.emplace_back(nodes, given.stream());
  for (const double period : given.each<double>("period"))
    placement.period.push_back(std::isnan(period) ? std::nullopt : std::optional(period));
  given.read("max_extra_bytes", placement.max_extra_bytes);
  const int output = find_name("output", given.one<Word>("output").value_or("value"),
                               std::array{"value", "gradient", "value_and_gradient"});
  const Options options = options_of(given);
  given.finish();
  if (given.counts_from_one() && ends.empty() && placement.nodes.empty()) {
    const int rank = data.shape.rank();
    const Index count = placement.axes.empty() ? rank : std::ssize(placement.axes);
    for (const int axis : choose_axes(placement.axes, count, rank, "a grid"))
      placement.extent.push_back({1, static_cast<double>(data.shape[axis])});
  }
  const Grid grid(data, placement, options, given.stream());
  if (output == 0) return std::make_unique<Grid>(grid);
  return std::make_unique<Gradient>(grid, output == 2);
}

}  // namespace

Made make_operation(std::string_view name, const ConstView& data, Arguments& given) {
  constexpr std::array names = {"resample", "interp", "rebin",       "resize",
                                "sample",   "affine", "perspective", "grid"};
  constexpr std::array makers = {
      make_resample, make_along<Interpolation>, make_along<Rebinning>, make_resize,
      make_sample,   make_warp<false>,          make_warp<true>,       make_grid};
  Made made = makers.at(find_name("operation", name, names))(data, given);
  // Shapes that do not fit are refused now, and not at the first call.
  if (name != "grid") made->output_shape(data.shape);
  return made;
}

}  // namespace gridlerp::c
