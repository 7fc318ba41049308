// Runs points on whichever device the arrays are on: all of `sample`, `affine` and `Grid` below
// their arguments.
#pragma once

#include <functional>
#include <optional>

#include "axis/knots.hpp"
#include "backend.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/resizing.hpp"
#include "points/affine.hpp"
#include "points/batch.hpp"
#include "points/pass.hpp"

namespace gridlerp {

struct Filter;

/// Samples that are ready to be read at points.
struct Field {
  ConstView samples;
  /// For `spline`.
  ConstView coefficients{};
  const float* cell_layout = nullptr;
  /// For `texture` on a GPU.
  std::shared_ptr<const Textures> textures{};
  Options options;
  std::vector<int> axes;
  /// All but the strides.
  std::array<LatticeAxis, max_point_rank> along{};
  /// For each axis that has pieces.
  std::array<std::shared_ptr<const Knots>, max_point_rank> knots{};

  /// The axes that pair with a batch of positions, and its size along each.
  std::vector<int> batch_axes{};
  Shape batch{};
  /// Up to `PointPass::most_fills`, if the channels of the last axis each have their own.
  std::vector<Scalar> fills{};
  /// See `PointPass`.
  bool is_widened = false;

  /// Checks all but the place of `data`. `count` axes are addressed, as `what` says.
  Field(const ConstView& data, Options chosen, const std::vector<int>& named, Index count,
        std::string_view what);

  /// Gives it a batch of `sizes`, which are `name`'s, along the data's `paired` axes.
  void pair(std::vector<int> paired, const Shape& sizes, std::string_view name);

  /// Gives an axis the pieces that it needs, if any. `widths` are those of uneven cells.
  void tie_knots(int number, std::vector<double> widths = {});
  /// Puts the pieces where `place` copies them.
  void place_pieces(const std::function<ConstView(const ConstView&)>& place);

  int rank() const { return static_cast<int>(axes.size()); }
  /// What holds for all the axes together.
  Basis basis() const;
  const ConstView& summed() const {
    return options.basis().is_prefiltered && !is_widened ? coefficients : samples;
  }
  bool needs_double(DType output) const;
  /// With `points` where the first addressed axis stood.
  Shape output_shape(const Shape& points) const;

  /// The positions' size along one of the data's axes, which is 1 where they are shared.
  Index items_along(int axis) const;
  /// Where a carried axis stands in the output.
  int output_axis(int axis, int point_rank) const;

  /// The shape and the type of a spline's coefficients, and their making.
  Shape coefficient_shape() const;
  DType coefficient_dtype(DType output) const;
  void prefilter(const View& to, DType output, Stream stream) const;
  /// Its filters, and the axis of each.
  std::pair<std::vector<Filter>, std::vector<int>> prefilters(DType output) const;

  /// Before a GPU reads a long list of `points`, gives it a copy whose channels lie side by side,
  /// since each would otherwise cost a line of the cache.
  void interleave(const Shape& points, Stream stream);

  /// Makes the textures, of a copy from `allocate` if the samples do not suit them as they lie.
  void make_textures(const std::function<View(const Shape&)>& allocate, Stream stream);
  /// The passes for all the channels of `out`, with no points yet.
  Passes<PointPass> describe(const View& out, int point_rank, bool slopes = false) const;

  Lattice<max_point_rank> lattice(DType output) const;

  /// The arrays have been checked, and the output overlaps only the coordinates, if anything. The
  /// `rows` have one shape, which starts with the batch's. With `slopes`, the output has a first
  /// axis more, for the derivatives and, if it has room before them, the values.
  void read(const std::vector<ConstView>& rows, const View& whole, Stream stream,
            bool slopes = false, bool is_relative = false) const;
  /// They are on the output's device, unless there is one and it is on the host.
  void read(const Matrices& matrices, const View& out, Stream stream) const;

 private:
  /// Returns false unless the axis engine suits it.
  bool read_diagonal(const Matrices& matrices, const View& out) const;
};

/// Calls `read` once a field of the caller's own samples has all it needs, and is not under `out`.
void read_once(Field& field, const View& out, Stream stream, const std::function<void()>& read);

/// `read_once` with a fill for each channel of the last axis, if there are any. Where one pass
/// cannot have them all, `read` gets a channel at a time.
void read_with_fills(Field& field, const std::vector<Scalar>& fills, const View& out, Stream stream,
                     const std::function<void(const Field&, const View&)>& read);

/// `resample` and `resize` by the texture unit, which are points after all. `positions` is (1, m),
/// on the arrays' device.
void resample_by_texture(const ConstView& in, const View& out, int axis, const ConstView& positions,
                         const Options& options, Stream stream);
void resize_by_texture(const ConstView& in, const View& out, const Options& options,
                       const Resizing& how, Stream stream);

/// Refuses coordinates that are not real, or not on `device`.
void check_coordinates(const ConstView& coordinates, Device device, Stream stream);

}  // namespace gridlerp
