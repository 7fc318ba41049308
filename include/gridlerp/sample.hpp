// Any points, and affine maps of them.
#pragma once

#include <vector>

#include "gridlerp/part.hpp"
#include "gridlerp/types/affine_map.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/options.hpp"

namespace gridlerp {

/// The axes that points address, by default the first ones outside the batch. The others are
/// carried along, and the axes of the points stand where the first addressed one stood.
struct Addressing {
  std::vector<int> axes{};
  Stream stream = nullptr;
  /// They pair, in order, with the axes of the coordinates that follow their rows, or with those
  /// before a matrix's last two. A size of 1 on either side is shared.
  std::vector<int> batch_axes{};
  /// For `sample`: adds each point's own index to its coordinates.
  bool relative = false;
  /// In place of `Options::fill`: one for each channel of the last axis.
  std::vector<Scalar> fills{};
  /// For `sample`: the order of its derivative along each addressed axis, up to 2.
  std::vector<int> derivative{};
};

/// Coordinates as an array for each addressed axis. They broadcast as NumPy's do.
struct CoordinateRows {
  explicit CoordinateRows(std::vector<ConstView> each) : rows(std::move(each)) {}

  std::vector<ConstView> rows;
};

/// Reads `data` at `coordinates`, which has a row for each addressed axis and is on the same
/// device. Sample i sits at i. `out` may overlap either.
void sample(const ConstView& data, const ConstView& coordinates, const View& out,
            const Options& options = {}, const Addressing& call = {});
Array sample(const ConstView& data, const ConstView& coordinates, const Options& options = {},
             const Addressing& call = {});
void sample(const ConstView& data, const CoordinateRows& coordinates, const View& out,
            const Options& options = {}, const Addressing& call = {});
Array sample(const ConstView& data, const CoordinateRows& coordinates, const Options& options = {},
             const Addressing& call = {});

Shape sample_shape(const Shape& data, const Shape& coordinates, const std::vector<int>& axes = {});

/// `map` as `affine` reads it for data of this shape: with the offset apart from the matrix and
/// given for each row, and with its shape filled in.
AffineMap affine_map(AffineMap map, const Shape& data, const std::vector<int>& axes = {});

/// Turns an image anticlockwise, as it is displayed, about its centre.
AffineMap rotation(double degrees, Index rows, Index columns);

/// A square matrix leaves every axis in its place. Otherwise the axes of the map's shape stand
/// where the lowest addressed axis stood.
void affine(const ConstView& data, const AffineMap& map, const View& out,
            const Options& options = {}, const Addressing& call = {});
Array affine(const ConstView& data, const AffineMap& map, const Options& options = {},
             const Addressing& call = {});

Shape affine_shape(const Shape& data, const AffineMap& map, const std::vector<int>& axes = {});

/// The same through a homography. A point whose divisor is not positive gets the fill value.
void perspective(const ConstView& data, const ProjectiveMap& map, const View& out,
                 const Options& options = {}, const Addressing& call = {});
Array perspective(const ConstView& data, const ProjectiveMap& map, const Options& options = {},
                  const Addressing& call = {});

/// `sample` as an operation on the data. The coordinates must outlive it; `call.stream` is not
/// used.
class Sampling : public Operation {
 public:
  explicit Sampling(ConstView coordinates, Options options = {}, Addressing call = {})
      : stacked_(std::move(coordinates)), options_(std::move(options)), call_(std::move(call)) {}
  explicit Sampling(CoordinateRows coordinates, Options options = {}, Addressing call = {})
      : rows_(std::move(coordinates.rows)), options_(std::move(options)), call_(std::move(call)) {}

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override { return result_dtype(data, options_); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override;
  /// For `CoordinateRows`, `out` has a row for each, in the shape that they broadcast to.
  void coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                           Stream stream = nullptr) const override;

  /// The points' numbers in C order, grouped by where they lie in `data` that is cut into cells of
  /// this shape. A part of one group reads little more than its cell.
  std::vector<std::vector<Index>> groups(const Shape& data, const Shape& cell) const;

 private:
  Part part_of_points(const std::vector<Range>& outputs, DType data,
                      const Shape& shape) const override;
  /// With one shape.
  std::vector<ConstView> rows(int data_rank) const;

  std::optional<ConstView> stacked_;
  std::vector<ConstView> rows_;
  Options options_;
  Addressing call_;
};

/// The same for `affine` and `perspective`. Matrices on a GPU are read after `call.stream` if the
/// output's shape depends on their numbers.
class Warping : public Operation {
 public:
  explicit Warping(AffineMap map, Options options = {}, Addressing call = {})
      : map_(std::move(map)), options_(std::move(options)), call_(std::move(call)) {}
  static Warping perspective(ProjectiveMap map, Options options = {}, Addressing call = {});

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override { return result_dtype(data, options_); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override;
  void coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                           Stream stream = nullptr) const override {
    map_gradient(data, values, out, std::nullopt, stream);
  }
  /// The same for the matrix, the offset or both, in the shapes that they were given in.
  void map_gradient(const ConstView& data, const ConstView& values,
                    const std::optional<View>& matrix, const std::optional<View>& offset,
                    Stream stream = nullptr) const;

  /// A shape for the output's blocks that suits `data` which is stored in chunks of this shape.
  Shape block_shape(const Shape& data, const Shape& chunk) const;

 private:
  Part part_of_points(const std::vector<Range>& outputs, DType data,
                      const Shape& shape) const override;

  AffineMap map_;
  bool is_projective_ = false;
  Options options_;
  Addressing call_;
};

}  // namespace gridlerp
