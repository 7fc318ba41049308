// Reading along one axis in physical units: at points, or as means over cells.
#pragma once

#include <memory>
#include <optional>

#include "gridlerp/part.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/options.hpp"

namespace gridlerp {

/// The axis that the lines run along.
struct Along {
  /// A negative one counts from the end.
  int axis = -1;
  /// In physical units. It makes the axis periodic, whatever the boundary is.
  std::optional<double> period{};
  Stream stream = nullptr;
};

/// Reads each line, whose samples lie at `nodes`, at the points `at`; by default under `fill`.
///
/// Each of the two is flat, or has the data's rank and broadcasts over the other axes. `at` may
/// have no axes, and the result then lacks the line's. They are on the host or the data's device.
/// Nodes rise or fall. Shared ones that do neither are refused; a line's own make it NaN.
void interp(const ConstView& data, const ConstView& nodes, const ConstView& at, const View& out,
            const Options& options = {}, const Along& call = {});
Array interp(const ConstView& data, const ConstView& nodes, const ConstView& at,
             const Options& options = {}, const Along& call = {});

/// Takes means over the cells between `edges` to means over those between `new_edges`, weighted by
/// coverage. A cell that is not wholly covered gets the fill value. Both are given as `nodes` are.
/// With a period, `edges` may leave out the last, which repeats the first.
void rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
           const View& out, const Options& options = {}, const Along& call = {});
Array rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
            const Options& options = {}, const Along& call = {});

/// `interp` as an operation on the data. The arrays must outlive it; `call.stream` is not used.
class Interpolation : public Operation {
 public:
  Interpolation(ConstView nodes, ConstView at, Options options = {}, const Along& call = {})
      : nodes_(std::move(nodes)), at_(std::move(at)), options_(std::move(options)), call_(call) {}

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override { return result_dtype(data, options_); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void prepare(Device device) const override;

  /// Whether lines of `length` can be made in parts, which takes flat coordinates on the host.
  bool has_parts(Index length) const;
  /// For lines of a sample for each node.
  Part part(const std::vector<Range>& outputs, DType data) const override;

 private:
  ConstView nodes_;
  ConstView at_;
  Options options_;
  Along call_;
};

/// The same for `rebin`.
class Rebinning : public Operation {
 public:
  Rebinning(ConstView edges, ConstView new_edges, Options options = {}, const Along& call = {})
      : edges_(std::move(edges)),
        new_edges_(std::move(new_edges)),
        options_(std::move(options)),
        call_(call) {}

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override { return result_dtype(data, options_); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void prepare(Device device) const override;
  /// For edges that all lines share.
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override;

  /// That also takes edges that are few enough for a table, and a last one for the last cell.
  bool has_parts(Index length) const;
  Part part(const std::vector<Range>& outputs, DType data) const override;

 private:
  ConstView edges_;
  ConstView new_edges_;
  Options options_;
  Along call_;
};

}  // namespace gridlerp
