#include <algorithm>
#include <atomic>
#include <numeric>

#include "adjoint/reduce.hpp"
#include "api/adjoint.hpp"
#include "api/curves.hpp"
#include "api/part.hpp"
#include "axis/resize_table.hpp"
#include "axis/stretches.hpp"
#include "axis/transpose.hpp"
#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "base/plan_cache.hpp"
#include "gridlerp/resize.hpp"
#include "gridlerp/types/message.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

constexpr double longest_short_window = 8;
/// An axis whose tables would take more is long, and they are made a stretch at a time.
constexpr double most_table_bytes = 56 << 20;
/// Uploading them on each call is so slow that a GPU holds on to more, as the plan cache does.
constexpr double most_gpu_table_bytes = 256 << 20;
/// A stretch that is used once stays in the cache while it is made, or else is worth an upload.
constexpr Index passing_weights = 1 << 14;
constexpr Index passing_gpu_weights = 1 << 19;

/// Where the weights of a long axis come from.
enum class Way { whole_table, repeated, formula, passing };

/// One pass: of one addressed axis, or of two at once. They go by their number among the addressed.
struct Step {
  std::vector<int> numbers;
  /// Outputs for each input.
  double growth = 1;
};

}  // namespace

struct Resizer::State {
  Options options;
  Resizing how;
  int rank;
  /// The sizes of the addressed axes.
  Shape from;
  Shape to;
  std::vector<Step> steps;
  /// The number and the axis of each filter.
  std::vector<int> filter_numbers;
  std::vector<int> filter_axes;
  /// In place of all tables.
  std::optional<CurveResize> curves;

  State(const Shape& data, const Shape& shape, Options chosen, Resizing resizing)
      : options(std::move(chosen)), how(std::move(resizing)), rank(data.rank()), to(shape) {
    how.axes = choose_axes(how.axes, shape.rank(), rank, "shape");
    check_options(options, shape.rank(), "resize");
    check_per_axis(how.antialias.size(), "antialias", shape.rank(), "resize");
    if (options.basis().covers_cells && how.align != Align::centers) {
      fail("method 'area' needs align 'centers', where the cells cover the data exactly");
    }
    if (options.dtype) resolve_fill(options, *options.dtype);
    for (int number = 0; number < shape.rank(); ++number) {
      const int axis = how.axes[number];
      from.push_back(data[axis]);
      if (shape[number] < 0 || std::max(shape[number], data[axis]) > longest_axis) {
        fail("shape has ", shape[number], " for axis ", axis, "; a size must be from 0 to 2^52");
      }
      if (data[axis] == 0 && shape[number] != 0) {
        fail("data has no samples along axis ", axis, " (shape ", to_string(data), ")");
      }
      if (kernel_of(number, false).ends != Ends::natural && shape[number] != 0 &&
          steps_of(number).stretched) {
        fail("ends 'not-a-knot' is for reading between samples, but axis ", axis,
             " shrinks; turn antialias off, or leave ends out");
      }
    }
    if (options.basis().is_hermite) curves.emplace(steps_of(0), how.axes[0], options);
    order_steps();
  }

  /// Built on first use, so that an output too large for memory is refused before any work.
  const Separable& passes(bool in_double) const {
    in_double = has_long_spline(in_double);
    return *passes_.get(in_double ? 1 : 0, [&] {
      std::vector<Filter> made = short_filters(in_double);
      if (long_number_) made[long_place()] = filter_of(*long_number_, in_double);
      has_whole_ = true;
      return std::make_unique<const Separable>(std::move(made), options);
    });
  }

  const Transpose& transpose(bool in_double) const {
    return *transposes_.get(has_long_spline(in_double) ? 1 : 0, [&] {
      return std::make_unique<const Transpose>(passes(in_double).filters(), filter_axes,
                                               options.basis().is_prefiltered);
    });
  }

  /// The plan's long axis, unless its whole tables have been made after all.
  std::optional<int> long_number() const { return has_whole_ ? std::nullopt : long_number_; }

  /// Tables that are small beside the `bytes` of the data serve enough lines to be worth keeping.
  Way way_for(Device device, double bytes, Stream stream) const {
    if (!long_number_) return Way::whole_table;
    const Formula formula{steps_of(*long_number_), kernel_of(*long_number_, true), {}};
    const bool repeats = LongAxis::repeats(formula.steps, formula.kernel);
    const double whole = table_bytes(*long_number_);
    const bool outgrows = whole > bytes || (is_prepared_ && device.is_cuda());
    const bool has_formula =
        formula.is_flat() ||
        (!repeats && formula.steps.taps(formula.kernel) <= Formula::most_taps &&
         formula.steps.interior(formula.kernel.radius).size() > 0);
    if (device.is_cuda() && outgrows && has_formula && filter_axes.size() == 1 && !options.nodata &&
        !options.basis().votes)
      return Way::formula;
    if (repeats) return Way::repeated;
    const bool keeps = device.is_cuda() &&
                       (whole <= most_gpu_table_bytes || backend_of(device).is_capturing(stream));
    return outgrows && !keeps && !has_whole_ ? Way::passing : Way::whole_table;
  }

  void prepare(Device device) const {
    if (curves) return backend_of(device).prepare_lines();
    const Way way = way_for(device, 0, nullptr);
    if (way == Way::formula) is_prepared_ = true;
    for (const bool in_double : {false, true}) {
      if (way == Way::whole_table || way == Way::passing) {
        passes(in_double).prepare(device);
        continue;
      }
      for (const Stretch& stretch : stretches(way, in_double)) stretch.passes->prepare(device);
    }
  }

  void apply(const ConstView& data, const View& out, Stream stream) const {
    if (curves) return (*curves)(data, out, stream);
    const bool in_double = types_need_double(data.dtype, out.dtype);
    const Way way = way_for(
        data.device, static_cast<double>(data.shape.elements() * size_of(data.dtype)), stream);
    if (way == Way::whole_table) return passes(in_double).apply(data, out, filter_axes, stream);
    check_output_dtype(data.dtype, out.dtype, options);
    const auto apart = [&](const ConstView& read, const View& written) {
      const auto run = [&](const Stretch& stretch) {
        stretch.apply(read, written, filter_axes, filter_axes[long_place()], stream);
      };
      if (way == Way::passing) {
        return long_axis(in_double).for_each(
            data.device.is_cuda() ? passing_gpu_weights : passing_weights, run);
      }
      std::ranges::for_each(stretches(way, in_double), run);
    };
    overlap(data, out) ? run_through_copy(data, out, filter_axes, stream, apart) : apart(data, out);
  }

  /// About those of one axis, with the copies that the back ends make.
  double table_bytes(int number) const {
    const Steps along = steps_of(number);
    const double taps = kernel_of(number, false).taps() / (along.stretched ? growth_of(number) : 1);
    return (options.nodata ? 2 : 1) * (12 + 20 * taps) * static_cast<double>(to[number]);
  }

  LongAxis long_axis(bool in_double) const {
    in_double = has_long_spline(in_double);
    const int number = long_number_.value();
    LongAxis axis{
        options,
        short_filters(in_double),
        long_place(),
        steps_of(number),
        kernel_of(number, in_double || extension_grows(boundary_of(number), from[number])),
        [this, number, in_double](Range outputs, double largest) {
          return filter_of(number, in_double, outputs, largest);
        }};
    axis.largest = largest_weight_.get(in_double ? 1 : 0, [&] { return axis.largest_at_ends(); });
    return axis;
  }

  Kernel kernel_of(int number, bool in_double) const { return {options.along(number), in_double}; }

 private:
  const std::vector<Stretch>& stretches(Way way, bool in_double) const {
    return stretches_.get(2 * static_cast<int>(way) + (has_long_spline(in_double) ? 1 : 0), [&] {
      const LongAxis axis = long_axis(in_double);
      return way == Way::formula ? axis.by_formula(boundary_of(*long_number_)) : axis.repeated();
    });
  }

  Boundary boundary_of(int number) const {
    return options.boundary.along(number, steps_of(number).usual_boundary);
  }

  double growth_of(int number) const {
    return static_cast<double>(to[number]) / static_cast<double>(std::max<Index>(from[number], 1));
  }

  Steps steps_of(int number) const { return steps_of(number, options.method.along(number)); }
  Steps steps_of(int number, Method method) const {
    return {from[number], to[number], how.align, how.antialias.along(number, true), method};
  }

  /// Summing y first pays when it leaves few rows. It is also the order for long windows.
  bool is_y_first(int y, int x) const {
    if (2 * to[y] < from[y]) return true;
    const auto is_long = [&](int number) {
      const Steps along = steps_of(number);
      return along.stretched &&
             kernel_of(number, false).taps() > longest_short_window * growth_of(number);
    };
    return is_long(y) || (is_long(x) && to[y] < from[y]);
  }

  /// The order depends on the axes, the scales and the method alone, so that every layout gives the
  /// same bits. The last two axes share a pass, and passes go from the most shrinking to the most
  /// growing.
  void order_steps() {
    std::vector<int> numbers(to.rank());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::sort(numbers, {}, [&](int number) { return how.axes[number]; });
    const int last = numbers.back();
    const std::vector<int> addressed = numbers;
    std::erase_if(numbers, [&](int number) { return from[number] == to[number]; });
    if (numbers.empty()) numbers = {last};  // It still converts the type.
    // A missing sample reaches along every addressed axis of a spline, whether or not it changes.
    for (const int number : addressed) {
      if (options.basis(number).is_prefiltered && options.nodata &&
          std::ranges::count(numbers, number) == 0)
        steps.push_back({{number}});
    }
    innermost_ = numbers.back();
    if (numbers.size() >= 2) {
      const int y = numbers[numbers.size() - 2];
      const int x = numbers.back();
      steps.push_back(
          {is_y_first(y, x) ? std::vector{y, x} : std::vector{x, y}, growth_of(x) * growth_of(y)});
      numbers.resize(numbers.size() - 2);
    }
    for (const int number : numbers) steps.push_back({{number}, growth_of(number)});
    std::ranges::stable_sort(steps, {}, &Step::growth);
    for (const Step& step : steps) {
      std::ranges::copy(step.numbers, std::back_inserter(filter_numbers));
    }
    for (const int number : filter_numbers) {
      // The blocks of any other stretched axis are aligned to suit its whole table.
      const bool can_cut = number == innermost_ || !steps_of(number).stretched;
      if (can_cut &&
          table_bytes(number) > (long_number_ ? table_bytes(*long_number_) : most_table_bytes))
        long_number_ = number;
      filter_axes.push_back(how.axes[number]);
    }
  }

  bool has_long_spline(bool in_double) const {
    return options.basis().is_prefiltered &&
           (in_double || std::ssize(filter_axes) > kernels::most_short_spline_axes);
  }

  Index long_place() const {
    return std::ranges::find(filter_numbers, long_number_.value()) - filter_numbers.begin();
  }

  /// All the filters, but with no tables in that of a long axis.
  const std::vector<Filter>& short_filters(bool in_double) const {
    return short_filters_.get(in_double ? 1 : 0, [&] {
      std::vector<Filter> made;
      for (const int number : filter_numbers)
        made.push_back(number == long_number_ ? Filter{} : filter_of(number, in_double));
      return made;
    });
  }

  Filter filter_of(int number, bool in_double) const {
    return filter_of(number, in_double, {0, to[number]}, 0);
  }

  /// `largest` is the largest weight of the outputs that it leaves out.
  Filter filter_of(int number, bool in_double, Range outputs, double largest) const {
    const Steps along = steps_of(number);
    const auto make = [&](Boundary boundary, const Kernel& kernel) {
      auto table = resize_table(steps_of(number, kernel.basis.method), boundary, kernel, outputs);
      table.largest_weight = std::max(table.largest_weight, largest);
      if (number == innermost_) return table;
      return align_blocks(std::move(table));
    };
    Filter filter = make_filter(options.along(number), boundary_of(number), from[number], in_double,
                                along.stretched, make);
    filter.fuses_with_next = std::ranges::any_of(steps, [&](const Step& step) {
      return step.numbers.size() == 2 && step.numbers[0] == number;
    });
    return filter;
  }

  int innermost_ = 0;
  std::optional<int> long_number_;
  LazyMap<std::vector<Filter>> short_filters_;
  LazyMap<double> largest_weight_;
  LazyMap<std::unique_ptr<const Separable>> passes_;
  LazyMap<std::unique_ptr<const Transpose>> transposes_;
  LazyMap<std::vector<Stretch>> stretches_;
  mutable std::atomic<bool> has_whole_ = false;
  /// With a formula, to which it then keeps whatever the data is.
  mutable std::atomic<bool> is_prepared_ = false;
};

Resizer::Resizer(const Shape& data, const Shape& shape, const Options& options,
                 const Resizing& how) {
  const DefaultFloatMode float_mode;
  state_ = std::make_shared<const State>(data, shape, options, how);
}

void Resizer::prepare(Device device) const {
  const DefaultFloatMode float_mode;
  if (state_->options.method == Method::texture)
    return backend_of(device).prepare_points(Method::texture);
  if (std::ranges::count(state_->to, 0) != 0) return;
  state_->prepare(device);
}

const std::vector<int>& Resizer::axes() const& {
  return state_->how.axes;
}

Index Resizer::table_bytes() const {
  double bytes = 0;
  for (int number = 0; number < state_->to.rank(); ++number) {
    const int taps = state_->kernel_of(number, true).taps();
    bytes +=
        8.0 * (taps + 1) * static_cast<double>(std::max(state_->from[number], state_->to[number]));
  }
  return static_cast<Index>(std::min(bytes, 0x1p62));
}

DType Resizer::output_dtype(DType data) const {
  return result_dtype(data, state_->options);
}

Shape Resizer::output_shape(const Shape& data) const {
  if (data.rank() != state_->rank) {
    fail("data has ", data.rank(), " axes, but the plan is for ", state_->rank);
  }
  Shape shape = data;
  for (int number = 0; number < state_->to.rank(); ++number) {
    const int axis = axes()[number];
    if (data[axis] != state_->from[number]) {
      fail("data has ", data[axis], " samples along axis ", axis, ", but the plan is for ",
           state_->from[number]);
    }
    shape[axis] = state_->to[number];
  }
  return shape;
}

void Resizer::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  check_arrays(data, out, output_shape(data.shape), stream);
  if (state_->options.method == Method::texture && data.shape.elements() != 0) {
    return resize_by_texture(data, out, state_->options, state_->how, stream);
  }
  if (out.shape.elements() == 0) return Separable({}, state_->options).apply(data, out, {}, stream);
  state_->apply(data, out, stream);
}

void Resizer::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  check_adjoint(state_->options, values, out, output_shape(out.shape), stream);
  if (values.shape.elements() == 0) return adjoint::fill_with_zeros(out, stream);
  state_->transpose(types_need_double(values.dtype, out.dtype)).apply(values, out, stream);
}

Part Resizer::part(const std::vector<Range>& outputs, DType data) const {
  const DefaultFloatMode float_mode;
  if (state_->curves) return state_->curves->part(outputs, data);
  std::optional<Separable> stretch;
  const auto passes = [&](bool in_double) -> const Separable& {
    const std::optional<int> number = state_->long_number();
    if (!number) return state_->passes(in_double);
    return stretch.emplace(state_->long_axis(in_double).filters_for(outputs[*number]),
                           state_->options);
  };
  return Part(std::make_shared<Part::State>(state_->options, data, axes(), outputs, state_->to,
                                            passes, state_->filter_numbers));
}

Resizer cached_resizer(const ConstView& data, const Shape& shape, const Options& options,
                       const Resizing& how, Stream stream) {
  const DefaultFloatMode float_mode;
  refuse_capture(data.device, stream, "resize");
  PlanKey key("resize", options);
  const auto axes = choose_axes(how.axes, shape.rank(), data.shape.rank(), "shape");
  key.add(axes);
  for (const int axis : axes) key.add(data.shape[axis]);
  for (const Index size : shape) key.add(size);
  key.add(data.shape.rank());
  key.add(how.align);
  for (const bool antialias : how.antialias) key.add(antialias);
  return cached_plan(key, [&] { return Resizer(data.shape, shape, options, how); });
}

Array resize(const ConstView& data, const Shape& shape, const Options& options, const Resizing& how,
             Stream stream) {
  return cached_resizer(data, shape, options, how, stream)(data, stream);
}

void resize(const ConstView& data, const Shape& shape, const View& out, const Options& options,
            const Resizing& how, Stream stream) {
  cached_resizer(data, shape, options, how, stream)(data, out, stream);
}

}  // namespace gridlerp
