#include "api/point_part.hpp"

#include <algorithm>
#include <numeric>

#include "gridlerp/types/message.hpp"

namespace gridlerp {

ConstView outline(const Shape& shape, DType dtype) {
  return {static_cast<const void*>(nullptr), dtype, shape};
}

void check_block_shape(const Shape& block, const Shape& data, std::string_view name) {
  if (block.rank() == data.rank() && block.elements() != 0) return;
  fail(name, " has shape ", to_string(block), ", but needs a size of 1 or more for each of the ",
       data.rank(), " axes of data");
}

PointPart::PointPart(const Field& field, std::vector<Scalar> fills,
                     const std::vector<Range>& outputs, int point_rank)
    : points(outputs.begin() + std::ranges::min(field.axes),
             outputs.begin() + std::ranges::min(field.axes) + point_rank),
      excerpt(field, result_dtype(field.samples.dtype, field.options)),
      field_(field),
      fills_(std::move(fills)),
      carried_(field.samples.shape.rank()) {
  // With no outputs, this only checks the types and the fills.
  Field trial = field;
  read_with_fills(trial, fills_,
                  {nullptr, result_dtype(field.samples.dtype, field.options), {0, 1}}, nullptr, {});
  for (int axis = 0; axis < std::ssize(carried_); ++axis) {
    if (std::ranges::count(field.axes, axis) == 0)
      carried_[axis] = outputs[field.output_axis(axis, point_rank)];
  }
  if (!fills_.empty())
    fills_ = {fills_.begin() + carried_.back().begin, fills_.begin() + carried_.back().end};
}

ConstView PointPart::batch_of(ConstView positions) const {
  for (int number = 0; number < std::ssize(field_.batch_axes); ++number) {
    const Range items = carried_[field_.batch_axes[number]];
    if (positions.shape[number] != 1) positions = positions.slice(number, items.begin, items.end);
  }
  return positions;
}

Part PointPart::finish(const std::vector<Range>& outputs, Read read) const {
  const DType in = field_.samples.dtype;
  const auto state = std::make_shared<Part::State>(in, result_dtype(in, field_.options));
  state->is_of_points = true;
  state->writes = outputs;
  state->reads = carried_;
  for (int number = 0; number < field_.rank(); ++number)
    state->reads[field_.axes[number]] = excerpt.reads(number);
  for (const int axis : field_.batch_axes) {
    if (field_.samples.shape[axis] == 1) state->reads[axis] = {0, 1};
  }
  state->axes.resize(carried_.size());
  std::iota(state->axes.begin(), state->axes.end(), 0);
  state->run = [own = excerpt, fills = fills_, read = std::move(read)](
                   const ConstView& block, const View& out, Stream stream) {
    read(own.stand_in(block, stream), fills, out, stream);
  };
  return Part(state);
}

}  // namespace gridlerp
