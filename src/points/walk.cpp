// Turns a field's points and batch into passes of three axes of points and one of items.
#include <algorithm>

#include "base/overlap.hpp"
#include "points/field.hpp"

namespace gridlerp {
namespace {

/// Of an image.
constexpr Index shortest_row = 64;

/// An axis of points is one of items that all have the same samples.
using Axes = std::vector<Items>;

/// Lets the points run along the axis that an output in Fortran's order has in a row. A map in
/// double stays as it is, since its rounding follows the order of its columns.
void follow_memory(PointPass& pass) {
  const int first = pass.points[0] > 1 ? 0 : 1;
  Positions& from = pass.positions;
  const Place& strides = from.rows[0].strides;
  // A volume's coordinates in the other order would be read a page at a time.
  const bool crosses_pages = first == 0 && std::abs(strides[0]) > std::abs(strides[2]);
  if ((!from.has_rows() && from.kind != Positions::Kind::fixed_affine) || crosses_pages ||
      pass.points[first] < shortest_row ||
      std::abs(pass.out_strides[first]) >= std::abs(pass.out_strides[2]))
    return;
  const auto turn = [&](auto& place) { std::swap(place[first], place[2]); };
  turn(pass.points);
  turn(pass.out_strides);
  for (CoordinateRow& row : from.rows) turn(row.strides);
  std::ranges::for_each(from.matrix, turn);
  std::ranges::for_each(from.fixed, turn);
}

/// Merges the axes that run on from each other. Up to `kept` that are long enough to
/// be an image's stay apart, since a patch of them is likely to read a patch of the data.
Axes merge(const Axes& axes, int kept) {
  Axes merged;
  for (auto outer = axes.rbegin(); outer != axes.rend(); ++outer) {
    if (outer->count == 1) continue;
    const Items inner = merged.empty() ? Items{} : merged.front();
    const auto runs_on = [&](Index far, Index near) { return far == inner.count * near; };
    const bool is_row =
        std::ssize(merged) < kept && std::min(inner.count, outer->count) >= shortest_row;
    if (!merged.empty() && !is_row && runs_on(outer->out_stride, inner.out_stride) &&
        runs_on(outer->summed_stride, inner.summed_stride) &&
        runs_on(outer->sample_stride, inner.sample_stride) &&
        std::ranges::equal(outer->row_strides, inner.row_strides, runs_on)) {
      merged.front().count *= outer->count;
    } else {
      merged.insert(merged.begin(), *outer);
    }
  }
  return merged;
}

/// The axes of `rows` from `begin` on, with only their own strides.
Axes axes_of(std::span<const ConstView> rows, const Shape& sizes, int begin) {
  Axes axes(sizes.rank());
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    axes[axis].count = sizes[axis];
    for (std::size_t row = 0; row < rows.size(); ++row)
      axes[axis].row_strides[row] = rows[row].strides[begin + axis];
  }
  return axes;
}

Axes batch_of(const Field& field, std::span<const ConstView> rows, const View& out,
              int point_rank) {
  Axes batch = axes_of(rows, field.batch, 0);
  const ConstView& summed = field.summed();
  for (std::size_t number = 0; number < batch.size(); ++number) {
    const int axis = field.batch_axes[number];
    batch[number].out_stride = out.strides[field.output_axis(axis, point_rank)];
    if (field.samples.shape[axis] == 1) continue;
    batch[number].summed_stride = summed.strides[axis];
    batch[number].sample_stride = field.samples.strides[axis];
  }
  return merge(batch, 0);
}

/// Runs the last three axes of `points` and the longest of the `batch`, for each index along the
/// others. `locate(pass, index)` gives a pass what its positions have besides their rows; the
/// index starts with the points'.
template <class Locate>
void run(const Field& field, const Passes<PointPass>& passes, const Axes& points, Axes batch,
         Device device, Stream stream, Locate locate) {
  Items items;
  if (!batch.empty()) {
    std::iter_swap(std::ranges::max_element(batch, {}, &Items::count), batch.end() - 1);
    items = batch.back();
    batch.pop_back();
  }
  const auto inner = points.end() - std::min<Index>(std::ssize(points), 3);
  batch.insert(batch.begin(), points.begin(), inner);
  const int outer_rank = static_cast<int>(batch.size());
  Index index[2 * max_rank] = {};
  for (int axis = 0; axis >= 0;) {
    for (PointPass pass : passes) {
      locate(pass, index);
      for (axis = 0; axis < outer_rank; ++axis) pass.advance(batch[axis], index[axis]);
      pass.items = items;
      for (auto along = inner; along != points.end(); ++along) {
        const Index place = 3 - (points.end() - along);
        pass.points[place] = along->count;
        pass.out_strides[place] = along->out_stride;
        for (int row = 0; row < pass.rank; ++row)
          pass.positions.rows[row].strides[place] = along->row_strides[row];
      }
      if (field.options.method != Method::texture) follow_memory(pass);
      field.textures ? field.textures->run(pass, stream) : backend_of(device).run(pass, stream);
    }
    for (axis = outer_rank - 1; axis >= 0 && ++index[axis] == batch[axis].count; --axis)
      index[axis] = 0;
  }
}

}  // namespace

void Field::read(const std::vector<ConstView>& rows, const View& whole, Stream stream, bool slopes,
                 bool is_relative) const {
  if (std::ranges::any_of(rows, [&](const ConstView& row) { return overlap(row, whole); })) {
    std::vector<ConstView> copies = rows;
    for (ConstView& row : copies) row = scratch_copy(row, stream);
    return read(copies, whole, stream, slopes, is_relative);
  }
  View out = whole;
  if (slopes) {
    out.shape = points_of(whole.shape);
    out.strides = points_of(whole.strides);
  }
  Shape sizes;
  for (int axis = batch.rank(); axis < rows[0].shape.rank(); ++axis)
    sizes.push_back(rows[0].shape[axis]);
  Axes points = axes_of(rows, sizes, batch.rank());
  for (int axis = 0; axis < sizes.rank(); ++axis)
    points[axis].out_stride = out.strides[std::ranges::min(axes) + axis];
  run(*this, describe(out, sizes.rank(), slopes),
      is_relative ? points : merge(points, std::clamp(rank(), 2, 3)),
      batch_of(*this, rows, out, sizes.rank()), out.device, stream,
      [&](PointPass& pass, const Index* index) {
        if (slopes) {
          pass.slope_stride = whole.strides[0];
          pass.slopes.begin = rank() - whole.shape[0];
        }
        Positions& from = pass.positions;
        from.kind = is_relative ? Positions::Kind::relative : Positions::Kind::stored;
        for (int row = 0; row < rank(); ++row) {
          from.rows[row] = {static_cast<const char*>(rows[row].data),
                            {},
                            rows[row].dtype,
                            rows[row].byte_swapped};
          const int place = row + 3 - rank();
          if (is_relative) from.fixed[row][place < 0 ? 3 : place] = place < 0 ? index[row] : 1;
        }
      });
}

void Field::read(const Matrices& matrices, const View& out, Stream stream) const {
  const ConstView numbers[] = {matrices.steps, matrices.offsets};
  if (std::ranges::any_of(
          numbers, [&](const ConstView& own) { return own.data != nullptr && overlap(own, out); }))
    return read(matrices.copied(stream), out, stream);
  if (read_diagonal(matrices, out)) return;
  const Shape sizes = matrices.shape();
  Axes points = axes_of({}, sizes, 0);
  for (int axis = 0; axis < sizes.rank(); ++axis)
    points[axis].out_stride = out.strides[std::ranges::min(axes) + axis];
  MatrixForm form = matrices.form;
  // The texture unit rounds positions to 256ths, and ties there should go as they do in double.
  form.in_double = needs_double(out.dtype) || is_widened || options.method == Method::texture;
  run(*this, describe(out, sizes.rank()), points, batch_of(*this, numbers, out, sizes.rank()),
      out.device, stream, [&](PointPass& pass, const Index* index) {
        std::copy_n(index, max_rank, form.outer);
        Positions& from = pass.positions;
        for (const int row : {0, 1})
          from.rows[row].first = static_cast<const char*>(numbers[row].data);
        if (matrices.is_one_on_host())
          return pass.follow(form.map(from.rows[0].first, from.rows[1].first));
        from.kind = Positions::Kind::listed;
        from.form = &form;
      });
}

}  // namespace gridlerp
