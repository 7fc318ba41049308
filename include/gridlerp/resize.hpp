// A new shape.
#pragma once

#include <memory>
#include <vector>

#include "gridlerp/part.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/options.hpp"
#include "gridlerp/types/resizing.hpp"

namespace gridlerp {

/// A plan that resizes arrays shaped like `data` along the addressed axes; the other axes may have
/// any size. It is immutable, cheap to copy and safe to call from many threads.
class Resizer : public Operation {
 public:
  Resizer(const Shape& data, const Shape& shape, const Options& options = {},
          const Resizing& how = {});

  /// Puts the weights and the kernels on `device` now, and not in the first call there.
  void prepare(Device device) const override;

  /// `out` may overlap `data`. Three or more axes take stream-ordered scratch memory.
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override;

  /// The block `outputs`, a range for each addressed axis, of the result for data of type `data`.
  Part part(const std::vector<Range>& outputs, DType data) const override;

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override;
  /// The addressed axes, counted from the start.
  const std::vector<int>& axes() const&;
  std::vector<int> axes() const&& { return axes(); }
  Index table_bytes() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The plan that `resize` uses for these arguments, from the cache. Refuses capture.
Resizer cached_resizer(const ConstView& data, const Shape& shape, const Options& options = {},
                       const Resizing& how = {}, Stream stream = nullptr);

/// Resizes in one call. `shape` has a size for each addressed axis.
Array resize(const ConstView& data, const Shape& shape, const Options& options = {},
             const Resizing& how = {}, Stream stream = nullptr);
void resize(const ConstView& data, const Shape& shape, const View& out, const Options& options = {},
            const Resizing& how = {}, Stream stream = nullptr);

}  // namespace gridlerp
