// Sorts the axes of a call into items, channels and points, and finds the loop that suits it.
#include <algorithm>
#include <bit>
#include <climits>

#include "adjoint/points.hpp"
#include "adjoint/windows.hpp"
#include "base/precision.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::adjoint {
namespace {

using Steps = std::vector<Step>;

/// Rows of points that are shorter are no image's, and run on into the next.
constexpr Index shortest_row = 8;

/// Merges the axes that run on from each other, unless the inner one is `kept` long or more.
Steps merged(const Steps& steps, Index kept = LONG_MAX) {
  Steps fewer;
  for (auto outer = steps.rbegin(); outer != steps.rend(); ++outer) {
    if (outer->extent == 1) continue;
    const Step inner = fewer.empty() ? Step{} : fewer.front();
    const auto runs_on = [&](Index far, Index near) { return far == inner.extent * near; };
    if (!fewer.empty() && inner.extent < kept && outer->point_axis < 0 && inner.point_axis < 0 &&
        runs_on(outer->data, inner.data) && runs_on(outer->values, inner.values) &&
        runs_on(outer->result, inner.result) &&
        std::ranges::equal(outer->rows, inner.rows, runs_on)) {
      fewer.front().extent *= outer->extent;
    } else {
      fewer.insert(fewer.begin(), *outer);
    }
  }
  return fewer;
}

Index elements_of(const Steps& steps) {
  Index product = 1;
  for (const Step& step : steps) product *= step.extent;
  return product;
}

void append(Steps& steps, const Steps& more) {
  steps.insert(steps.end(), more.begin(), more.end());
}

class Sorter {
 public:
  Sorter(AdjointPass& pass, const Field& field, const Reading& reading, const ConstView& data,
         const ConstView& values, const View& result)
      : pass_(pass), field_(field), reading_(reading), values_(values), result_(result) {
    rows_ = reading.matrices ? std::vector{reading.matrices->steps, reading.matrices->offsets}
                             : reading.rows;
    for (int axis = 0; axis < data.shape.rank(); ++axis) {
      if (std::ranges::count(field.axes, axis) == 0) add_carried(data, axis);
    }
    if (is_complex(values.dtype)) {
      const Index part = size_of(pass.value_type);
      const Index of_result = pass.task == Task::splat ? 1 : (pass.task == Task::read ? part : 0);
      channels_.push_back({2, size_of(pass.data_type), part, of_result});
    }
    add_points();
    finish();
  }

 private:
  void add_carried(const ConstView& data, int axis) {
    const int own = field_.output_axis(axis, reading_.shape.rank());
    const bool is_shared = data.shape[axis] == 1;
    Step step{values_.shape[own], is_shared ? 0 : data.strides[axis], values_.strides[own]};
    if (pass_.task == Task::read) step.result = step.values;
    if (pass_.task == Task::splat) {
      const Index elements = std::exchange(step.data, 0) / size_of(pass_.result_type);
      step.result = elements < pass_.interleaved ? elements : elements / pass_.cells;
    }
    if (field_.items_along(axis) == 1) return channels_.push_back(step);
    const auto& paired = field_.batch_axes;
    take_rows(step, static_cast<int>(std::ranges::find(paired, axis) - paired.begin()), true);
    (is_shared ? sharers_ : items_).push_back(step);
  }

  /// `axis` counts through the batch and the points.
  void take_rows(Step& step, int axis, bool moves_rows) const {
    for (std::size_t row = 0; moves_rows && row < rows_.size(); ++row)
      step.rows[row] = rows_[row].strides[axis];
    if (pass_.task == Task::gradient) step.result = result_.strides[1 + axis];
  }

  void add_points() {
    const bool has_indices = reading_.matrices || reading_.is_relative;
    Steps points;
    for (int axis = 0; axis < reading_.shape.rank(); ++axis) {
      Step step{reading_.shape[axis], 0, values_.strides[std::ranges::min(field_.axes) + axis]};
      if (pass_.task == Task::read) step.result = step.values;
      take_rows(step, field_.batch.rank() + axis, !reading_.matrices);
      step.point_axis = has_indices ? axis : -1;
      points.push_back(step);
    }
    if (!has_indices) {
      const auto is_broadcast = [](const Step& step) { return step.values == 0; };
      if (std::ranges::none_of(points, is_broadcast))
        std::ranges::stable_sort(points, {}, [](const Step& own) { return -std::abs(own.values); });
      points = merged(points, pass_.rank == 1 ? LONG_MAX : shortest_row);
      if (points.size() > 3) points = merged(points);
    }
    const Index outer = std::max<Index>(std::ssize(points) - 3, 0);
    sharers_.insert(sharers_.end(), points.begin(), points.begin() + outer);
    for (Index axis = outer; axis < std::ssize(points); ++axis) {
      const Index place = axis + 3 - std::ssize(points);
      pass_.points[place] = points[axis].extent;
      pass_.value_strides[place] = points[axis].values;
      pass_.result_strides[place] = points[axis].result;
      for (std::size_t row = 0; row < rows_.size(); ++row)
        pass_.positions.rows[row].strides[place] = points[axis].rows[row];
    }
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      CoordinateRow& own = pass_.positions.rows[row];
      own = {static_cast<const char*>(rows_[row].data), own.strides, rows_[row].dtype,
             rows_[row].byte_swapped};
    }
  }

  void finish() {
    // Only a gradient's bits go by the order of its channels.
    if (pass_.task == Task::splat)
      std::ranges::stable_sort(channels_, std::ranges::greater(), &Step::result);
    channels_ = merged(channels_);
    if (pass_.task == Task::splat && channels_.size() > 1) {
      items_.insert(items_.end(), channels_.begin(), channels_.end() - 1);
      channels_ = {channels_.back()};
    }
    pass_.sharers = elements_of(sharers_);
    Steps steps = merged(items_);
    append(steps, merged(sharers_));
    pass_.items = elements_of(steps);
    pass_.channels = elements_of(channels_);
    pass_.item_rank = std::max(static_cast<int>(steps.size()), 1);
    pass_.channel_rank = std::max(static_cast<int>(channels_.size()), 1);
    std::ranges::copy(steps, pass_.steps);
    std::ranges::copy(channels_, pass_.steps + pass_.item_rank);
  }

  AdjointPass& pass_;
  const Field& field_;
  const Reading& reading_;
  const ConstView& values_;
  const View& result_;
  std::vector<ConstView> rows_;
  Steps items_;
  /// Items that have the same data.
  Steps sharers_;
  Steps channels_;
};

void describe_lines(AdjointPass& pass, const Field& field, const Reading& reading,
                    const ConstView& data) {
  pass.lattice.values.a = field.options.a;
  pass.lattice.values.radius = field.options.radius;
  for (int number = pass.rank - 1; number >= 0; --number) {
    const LatticeAxis& along = pass.lattice.axes[number] = field.along[number];
    const Basis& basis = along.basis;
    Line& line = pass.lines[number];
    line.length = data.shape[field.axes[number]];
    line.stride = pass.task == Task::splat ? pass.cells : data.strides[field.axes[number]];
    line.margin = static_cast<short>((line.length - along.length) / 2);
    line.order = reading.orders.empty() ? 0 : reading.orders[number];
    line.is_quick = basis.is_polynomial && !basis.has_pieces && line.order == 0 &&
                    line.length >= basis.taps && line.length < quick_limit &&
                    std::ranges::all_of(reading.shape, [](Index own) { return own < quick_limit; });
    pass.cells *= line.length;
    pass.has_large_weights |= along.boundary == Boundary::extrapolate || line.order != 0 ||
                              basis.has_pieces ||
                              (basis.method == Method::cubic && field.options.a < -1);
  }
}

/// A cell's error is half a unit for each term, so more points need more bits to keep the bound.
void choose_bits(AdjointPass& pass) {
  const auto terms =
      static_cast<int>(std::bit_width(static_cast<std::size_t>(pass.count() * pass.sharers - 1)));
  const int room = (pass.in_double ? 124 : 92) - terms;
  constexpr int least_spare = 3;
  pass.bits = std::min(pass.in_double ? std::max(64 + terms, 84) : std::clamp(35 + terms, 52, 61),
                       room - least_spare);
  pass.spare_bits = room - pass.bits;
}

/// Whether ints can hold every offset within an item's channel.
bool has_short_offsets(const AdjointPass& pass) {
  const auto is_short = [&](const Place& strides) {
    Index reach = 0;
    for (int axis = 0; axis < 3; ++axis) reach += pass.points[axis] * std::abs(strides[axis]);
    return reach <= INT_MAX;
  };
  Index reach = 0;
  for (int axis = 0; axis < pass.rank; ++axis)
    reach += (pass.lines[axis].length - 1) * std::abs(pass.lines[axis].stride);
  return reach < INT_MAX && pass.count() <= INT_MAX && is_short(pass.value_strides) &&
         is_short(pass.result_strides) && is_short(pass.positions.rows[0].strides);
}

void note_quads(AdjointPass& pass) {
  const Step& channel = pass.channel_step();
  auto data = reinterpret_cast<std::uintptr_t>(pass.data);
  auto values = reinterpret_cast<std::uintptr_t>(pass.values);
  for (const Step* step = pass.steps; step != &channel; ++step) {
    data |= step->data;
    values |= step->values;
  }
  for (const Line& line : pass.lines) data |= line.stride;
  for (const Index stride : pass.value_strides) values |= stride;
  pass.has_data_quads = channel.data == size_of(pass.data_type) && data % (4 * channel.data) == 0 &&
                        (pass.channel_rank == 1 || channel.extent % 4 == 0);
  pass.has_quads = pass.has_data_quads && channel.values == size_of(pass.value_type) &&
                   values % (4 * channel.values) == 0;
}

void choose_loop(AdjointPass& pass) {
  int taps = 0;
  for (int axis = 0; axis < pass.rank; ++axis)
    taps = std::max(taps, pass.lattice.axes[axis].basis.taps);
  bool is_lean = !pass.is_widened && pass.rank <= 3 && taps <= 4 && pass.task != Task::read &&
                 pass.fill_count == 0 && has_short_offsets(pass);
  const CoordinateRow* const rows = pass.positions.rows;
  pass.has_plain_floats = pass.positions.has_rows();
  for (int axis = 0; axis < pass.rank; ++axis) {
    is_lean &= pass.lines[axis].is_quick && pass.lines[axis].length >= taps;
    pass.has_plain_floats &= rows[axis].dtype == DType::float32 && !rows[axis].byte_swapped &&
                             rows[axis].strides == rows[0].strides;
  }
  if (pass.task == Task::gradient) {
    const DType data = pass.data_type;
    is_lean &= !is_integer(data) && size_of(data) > 1 &&
               (pass.value_type == data || (pass.value_type == DType::float32 && !pass.in_double));
    note_quads(pass);
  }
  pass.lean_taps = is_lean ? taps : 0;
  const auto is_plain = [](const LatticeAxis& along) {
    return !along.basis.picks &&
           (along.boundary == Boundary::fill || along.boundary == Boundary::pad ||
            along.boundary == Boundary::clamp);
  };
  pass.is_plain = pass.lean_taps == 2 && pass.has_plain_floats &&
                  std::all_of(pass.lattice.axes, pass.lattice.axes + pass.rank, is_plain);
}

/// Those of the real and the imaginary parts in turn, if the data is complex.
void note_fills(AdjointPass& pass, const Field& field, const Reading& reading) {
  if (std::ranges::count(field.along.begin(), field.along.begin() + pass.rank, Boundary::pad,
                         &LatticeAxis::boundary) == 0)
    return;
  const DType sums = work_dtype(field.samples.dtype, pass.in_double);
  std::vector<double> fills;
  const auto add = [&](const Options& options) {
    const ComplexFill fill = resolve_fill(options, sums);
    fills.push_back(fill.real.value);
    if (is_complex(sums)) fills.push_back(fill.imaginary.value);
  };
  for (const Scalar& own : reading.fills) add({.fill = own});
  if (fills.empty()) add(field.options);
  if (std::ranges::count(fills, 0) == std::ssize(fills)) return;
  if (std::ssize(fills) > AdjointPass::most_fills) {
    fail("fill has ", reading.fills.size(), " values, but a derivative under 'pad' takes at most ",
         AdjointPass::most_fills / (is_complex(sums) ? 2 : 1), "; give one for all the channels");
  }
  pass.fill_count = static_cast<int>(fills.size());
  std::ranges::copy(fills, pass.fills);
}

}  // namespace

AdjointPass describe(Task task, const Field& field, const Reading& reading, const ConstView& data,
                     const ConstView& values, const View& result) {
  AdjointPass pass;
  pass.task = task;
  pass.in_double = types_need_double(data.dtype, values.dtype);
  pass.is_widened = field.is_widened;
  pass.rank = field.rank();
  pass.data = static_cast<const char*>(data.data);
  pass.values = static_cast<const char*>(values.data);
  pass.result = static_cast<char*>(result.data);
  pass.data_type = real_part(data.dtype);
  pass.value_type = real_part(values.dtype);
  pass.result_type = real_part(result.dtype);
  describe_lines(pass, field, reading, data);
  if (task == Task::splat) {
    pass.planes = data.shape.elements() * (is_complex(data.dtype) ? 2 : 1) / pass.cells;
    pass.interleaved = data.strides[field.axes.back()] / size_of(pass.result_type);
  } else {
    note_fills(pass, field, reading);
  }
  if (task == Task::gradient) pass.row_stride = result.strides[0];
  Positions& from = pass.positions;
  from.kind = reading.is_relative ? Positions::Kind::relative : Positions::Kind::stored;
  const Sorter sorter(pass, field, reading, data, values, result);
  if (reading.matrices) {
    const MatrixForm& form = reading.matrices->form;
    pass.divides = form.is_projective;
    from.kind = Positions::Kind::listed;
    from.form = &form;
    if (reading.matrices->is_one_on_host() && form.columns <= 3)
      static_cast<PointMap&>(from) = pass.map_of(0);
  }
  choose_bits(pass);
  choose_loop(pass);
  return pass;
}

}  // namespace gridlerp::adjoint
