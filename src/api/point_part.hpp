// What the parts of a sampling and of a warping share.
#pragma once

#include "api/part.hpp"
#include "points/excerpt.hpp"

namespace gridlerp {

/// An array with no memory, for a part's field.
ConstView outline(const Shape& shape, DType dtype);
/// Refuses a `block` that is not the shape of a cell or a chunk of `data`.
void check_block_shape(const Shape& block, const Shape& data, std::string_view name);

/// A box of a field's output.
class PointPart {
 public:
  /// `outputs` is in the field's own order of axes, with `point_rank` of them for the points.
  PointPart(const Field& field, std::vector<Scalar> fills, const std::vector<Range>& outputs,
            int point_rank);

  /// The share of an array of positions that starts with the batch's axes.
  ConstView batch_of(ConstView positions) const;

  /// Takes the excerpt's stand-in, and the fills of its channels.
  using Read = std::function<void(const ConstView& data, const std::vector<Scalar>& fills,
                                  const View& out, Stream stream)>;
  /// Once the excerpt is settled. `outputs` is in the result's order of axes.
  Part finish(const std::vector<Range>& outputs, Read read) const;

  std::vector<Range> points;
  Excerpt excerpt;

 private:
  const Field& field_;
  std::vector<Scalar> fills_;
  /// The output's range for each of the data's axes that is not addressed.
  std::vector<Range> carried_;
};

}  // namespace gridlerp
