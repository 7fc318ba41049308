#include "points/affine.hpp"

#include <algorithm>
#include <cmath>

#include "backend.hpp"
#include "base/arguments.hpp"
#include "base/layout.hpp"
#include "base/overlap.hpp"
#include "gridlerp/types/message.hpp"
#include "points/batch.hpp"

namespace gridlerp {
namespace {

const char* first_of(const ConstView& view) {
  return static_cast<const char*>(view.data);
}

ConstView flattened(const std::vector<std::vector<double>>& rows) {
  std::vector<double> numbers;
  for (const std::vector<double>& row : rows) {
    if (row.size() != rows[0].size())
      fail("matrix has a row of ", row.size(), " columns, but its first has ", rows[0].size());
    numbers.insert(numbers.end(), row.begin(), row.end());
  }
  ConstView view = std::move(numbers);
  view.shape = {std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])};
  view.strides = dense_strides(view.shape, sizeof(double));
  return view;
}

/// Calls `use(matrix, offset, item)` with the first numbers of each.
template <class Use>
void for_each_item(const Matrices& all, Use use) {
  Dims items;
  for (int axis = 0; axis < all.batch.rank(); ++axis)
    items.add({all.batch[axis], all.steps.strides[axis], all.offsets.strides[axis]});
  for (Index item = 0; item < all.batch.elements(); ++item) {
    const Offsets at = items.offsets(item);
    use(first_of(all.steps) + at.in, first_of(all.offsets) + at.out, item);
  }
}

/// By elimination, in which what cancels to its own rounding is zero, so that scales play no part.
bool is_singular(Matrix matrix) {
  int pivots = 0;
  for (int column = 0; column <= matrix.columns && pivots <= matrix.rows; ++column) {
    auto* const top = matrix.at + pivots;
    auto* const end = matrix.at + matrix.rows + 1;
    std::swap(*top, *std::max_element(top, end, [&](const auto& a, const auto& b) {
      return std::fabs(a[column]) < std::fabs(b[column]);
    }));
    if ((*top)[column] == 0) continue;
    ++pivots;
    for (auto* row = top + 1; row != end; ++row) {
      const double factor = (*row)[column] / (*top)[column];
      for (int other = column; other <= matrix.columns; ++other) {
        const double left = (*row)[other] - factor * (*top)[other];
        (*row)[other] = std::fabs(left) <= 0x1p-48 * std::fabs((*row)[other]) ? 0 : left;
      }
    }
  }
  return pivots <= std::min(matrix.rows, matrix.columns);
}

/// Sets the `rows`, `columns` and last row and column of an affine map's form.
void find_affine_form(Matrices& all, const Shape& given, const Shape& data, Index room, Index named,
                      Stream stream) {
  MatrixForm& form = all.form;
  const int rows = form.rows;
  const int columns = form.columns;
  const auto fits = [&](Index addressed, Index steps) {
    return addressed >= 1 && addressed <= room && (named == 0 || named == addressed) &&
           steps == (given.rank() == 0 ? addressed : given.rank());
  };
  if (form.is_diagonal || columns < 2) return;
  constexpr Index most_channels = 4;
  const bool may_be_homogeneous = fits(rows - 1, columns - 1);
  const bool may_mix_channels =
      fits(rows, columns) && rows == room && data[data.rank() - 1] <= most_channels;
  bool is_homogeneous = may_be_homogeneous;
  if (may_be_homogeneous && (may_mix_channels || fits(rows, columns - 1))) {
    all.move_to(Device::cpu(), stream);
    bool shifts = false;
    for_each_item(all, [&](const char* matrix, const char* offset, Index /*item*/) {
      for (int column = 0; column < columns; ++column)
        is_homogeneous &=
            form.steps.at(matrix, rows - 1, column) == (column + 1 == columns ? 1 : 0);
      for (int row = 0; row < rows; ++row) {
        shifts |= row + 1 < rows && form.steps.at(matrix, row, columns - 1) != 0;
        is_homogeneous &=
            !may_mix_channels || offset == nullptr || form.offsets.at(offset, row, 0) == 0;
      }
    });
    // With nothing in the last column, the two readings agree.
    if (may_mix_channels && is_homogeneous && shifts) {
      fail("matrix is ", rows, "x", rows, " and data has shape ", to_string(data),
           ", so it could be homogeneous, and leave the last axis alone as channels, or a plain ",
           "matrix over all the axes; give axes as the first ", rows - 1, " or as all ", rows);
    }
  }
  if (fits(rows, columns) || (!is_homogeneous && !fits(rows, columns - 1))) return;
  form.has_last_column = true;
  form.has_last_row = is_homogeneous;
  form.rows -= is_homogeneous ? 1 : 0;
  --form.columns;
}

}  // namespace

Matrices::Matrices(const AffineMap& map, bool is_projective, const Shape& data,
                   const std::vector<int>& named, const std::vector<int>& batch_axes, Stream stream)
    : steps(map.matrices ? *map.matrices : flattened(map.matrix)),
      offsets(map.offsets ? *map.offsets : ConstView(std::vector(map.offset))) {
  if ((map.matrices && !map.matrix.empty()) || (map.offsets && !map.offset.empty()))
    fail("a map has its matrix, and its offset, as numbers or as an array, but not both");
  if (is_complex(steps.dtype) || is_complex(offsets.dtype))
    fail<TypeError>(is_complex(steps.dtype) ? "matrix" : "offset", " is complex, but must be real");
  check_input(steps, stream, "matrix");
  check_input(offsets, stream, "offset");
  const int count = static_cast<int>(batch_axes.size());
  form.is_diagonal = steps.shape.rank() == 1 && !is_projective;
  if (offsets.shape.rank() == 0) offsets = with_new_axes(offsets, 1);
  const auto pair_with_batch = [&](ConstView& view, int own, std::string_view name) {
    if (view.shape.rank() == own) view = with_new_axes(view, count);
    if (view.shape.rank() != own + count) {
      fail(name, " has shape ", to_string(view.shape), ", but needs ", own,
           own == 1 ? " axis" : " axes",
           ", after one for each of batch_axes if the items have their own");
    }
  };
  pair_with_batch(steps, form.is_diagonal ? 1 : 2, "matrix");
  pair_with_batch(offsets, 1, "offset");
  for (int axis = 0; axis < count; ++axis) {
    const Index size = steps.shape[axis];
    batch.push_back(size == 1 ? offsets.shape[axis] : size);
    if (offsets.shape[axis] == 1 || offsets.shape[axis] == batch[axis]) continue;
    fail("offset has a batch of ", offsets.shape[axis], ", but matrix has one of ", size);
  }
  const Index values = offsets.shape[count];
  if (values == 0) drop_offsets();
  note_layouts();

  const Index rows = steps.shape[count];
  const Index columns = steps.shape[steps.shape.rank() - 1];
  form.rows = static_cast<int>(std::min<Index>(rows, 1 << 30));
  form.columns = static_cast<int>(std::min<Index>(columns, 1 << 30));
  form.is_projective = form.has_last_row = form.has_last_column = is_projective;
  if (is_projective) {
    if (rows < 2 || columns < 2)
      fail("matrix is ", rows, "x", columns,
           ", but needs a last row to divide by and a last column for the offset");
    --form.rows;
    --form.columns;
  } else {
    find_affine_form(*this, map.shape, data, data.rank() - count, std::ssize(named), stream);
  }
  axes = addressed_axes(named, form.rows, data.rank(), batch_axes,
                        "matrix, with a row for each axis,");
  Shape sizes = map.shape;
  for (const int axis : map.shape.rank() == 0 ? axes : std::vector<int>())
    sizes.push_back(data[axis]);
  sizes.elements();  // Refuses a negative size.
  if (form.columns != sizes.rank()) {
    fail("matrix has ", columns, " columns, but needs one for each axis of the output's shape, ",
         to_string(sizes),
         is_projective ? ", and one more" : ", and at most one more for the offset",
         is_projective ? "; pass a shape to match, or call affine if it has no row for the divisor"
                       : "; pass a shape to match");
  }
  for (int column = 0; column < form.columns; ++column) {
    form.sizes[column] = sizes[column];
    form.order[column] = column;
  }
  const bool is_rough = map.rounded_to == DType::float32 || steps.dtype == DType::float32 ||
                        offsets.dtype == DType::float32;
  form.epsilon = Matrix::epsilon_of(is_rough ? DType::float32 : DType::float64);
  bool has_offset = values != 0 && offsets.device.is_cuda();
  for_each_item(*this, [&](const char* /*matrix*/, const char* offset, Index /*item*/) {
    for (int row = 0; row < values && !has_offset; ++row)
      has_offset = form.offsets.at(offset, row, 0) != 0;
  });
  if (form.has_last_column && has_offset)
    fail("matrix has an offset in its last column, so offset cannot be given too");
  if (!form.has_last_column && values > 1 && values != form.rows)
    fail("offset has ", values, " values, but matrix has ", form.rows, " rows");
  // Zeros need no moving to a GPU.
  if (!has_offset) drop_offsets();
}

void Matrices::drop_offsets() {
  offsets.data = nullptr;
  offsets.device = Device::cpu();
  offsets.strides = with_new_axes({}, batch.rank() + 1).strides;
}

Shape Matrices::shape() const {
  if (part_shape) return *part_shape;
  Shape sizes;
  for (int column = 0; column < form.columns; ++column)
    sizes.push_back(form.sizes[form.order[column]]);
  return sizes;
}

bool Matrices::is_one_on_host() const {
  return batch.elements() == 1 && !steps.device.is_cuda() && !offsets.device.is_cuda();
}

Matrix Matrices::first() const {
  return form.read(first_of(steps), first_of(offsets));
}

void Matrices::for_each(const std::function<void(const Matrix&)>& use) const {
  for_each_item(*this, [&](const char* first, const char* offset, Index /*item*/) {
    use(form.read(first, offset));
  });
}

void Matrices::check() const {
  if (steps.device.is_cuda()) return;
  for_each_item(*this, [&](const char* first, const char* offset, Index item) {
    const Matrix matrix = form.read(first, offsets.device.is_cuda() ? nullptr : offset);
    const auto name = [&] {
      return batch.elements() == 1 ? "matrix" : "matrix " + std::to_string(item);
    };
    if (!form.is_projective && matrix.divides()) {
      fail(name(), " has a row more than the ", form.rows,
           " axes that it addresses, so that row must ",
           "be 0, ..., 0, 1; for a homography, call perspective");
    }
    if (const int row = matrix.row_not_finite(); row >= 0) {
      fail("row ", row, " of ", name(), form.has_last_column ? "" : " and offset",
           " has a value that is not finite");
    }
    if (matrix.widest() > MatrixForm::most_width)
      fail(name(), " shrinks by more than 2^22, which is too much for antialias; resize first");
    if (form.is_projective && is_singular(matrix))
      fail(name(), " is singular, so it is no perspective");
  });
}

void Matrices::move_to(Device device, Stream stream) {
  for (ConstView* const view : {&steps, &offsets}) {
    if (view->data == nullptr || view->device == device) continue;
    refuse_capture(device.is_cuda() ? device : view->device, stream,
                   "moving a matrix to or from a GPU");
    *view = copy_to(Device::cpu(), *view, stream);
    if (!device.is_cuda()) continue;
    // CUDA has its own copy of pageable memory by the time that this returns.
    const View moved = scratch(view->dtype, view->shape, device, stream);
    gpu_backend(device.index())
        .transfer(view->data, moved.data, view->shape.elements() * size_of(view->dtype), stream);
    *view = moved;
  }
  note_layouts();
}

Matrices Matrices::copied(Stream stream) const {
  Matrices own = *this;
  own.steps = scratch_copy(steps, stream);
  if (offsets.data != nullptr) own.offsets = scratch_copy(offsets, stream);
  own.note_layouts();
  return own;
}

void Matrices::note_layouts() {
  for (ConstView* const view : {&steps, &offsets}) {
    for (int axis = 0; axis < view->shape.rank(); ++axis)
      view->strides[axis] *= view->shape[axis] == 1 ? 0 : 1;
  }
  const int count = batch.rank();
  form.steps = {steps.dtype, steps.byte_swapped, steps.strides[count],
                form.is_diagonal ? 0 : steps.strides[count + 1]};
  form.offsets = {offsets.dtype, offsets.byte_swapped, offsets.strides[count]};
}

}  // namespace gridlerp
