// A table in physical units, prepared once.
#pragma once

#include <memory>

#include "gridlerp/operation.hpp"
#include "gridlerp/sampler.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/options.hpp"
#include "gridlerp/types/placement.hpp"

namespace gridlerp {

/// Owns a copy of its data. It is immutable, cheap to copy and safe to call from many threads.
/// It works on whichever device the coordinates are on, and copies itself there on first use.
class Grid : public Operation {
 public:
  /// Reads `data` after `stream`, and waits for that.
  explicit Grid(const ConstView& data, const Placement& placement = {}, const Options& options = {},
                Stream stream = nullptr);

  /// Puts the grid and its kernels on `device` now, so that no later call there allocates or waits.
  void prepare(Device device) const override;

  /// `coordinates` has a row for each addressed axis.
  void operator()(const ConstView& coordinates, const View& out,
                  Stream stream = nullptr) const override;
  using Operation::operator();

  /// The derivatives for each physical unit, with a new first axis that has one for each
  /// coordinate. They are NaN where the value is missing or a fill of NaN, and 0 in any other fill.
  void gradient(const ConstView& coordinates, const View& out, Stream stream = nullptr) const;
  Array gradient(const ConstView& coordinates, Stream stream = nullptr) const;

  /// Both in one pass and in the gradient's type: along the first axis, the value comes before the
  /// derivatives.
  void value_and_gradient(const ConstView& coordinates, const View& out,
                          Stream stream = nullptr) const;
  Array value_and_gradient(const ConstView& coordinates, Stream stream = nullptr) const;

  /// A view for your own kernel or loop on `device`, by default the data's. The grid must outlive
  /// it.
  template <Element T, int Rank, Method How = Method::linear, int Order = 3>
  Sampler<T, Rank, How, Order> sampler(std::optional<Device> device = {}) const& {
    const Lattice<max_point_rank> whole =
        lattice(dtype_of<T>(), Rank, How, device.value_or(data().device), Order);
    Lattice<Rank> part{whole.values, {}};
    std::copy_n(whole.axes, Rank, part.axes);
    return Sampler<T, Rank, How, Order>(part);
  }
  template <Element T, int Rank, Method How = Method::linear, int Order = 3>
  void sampler(std::optional<Device> device = {}) const&& = delete;
  /// What `sampler` is made of. Throws unless all but the device are the grid's.
  Lattice<max_point_rank> lattice(DType dtype, int rank, Method method, Device device,
                                  int order = 3) const&;
  void lattice(DType dtype, int rank, Method method, Device device, int order = 3) const&& = delete;

  Shape output_shape(const Shape& coordinates) const override;
  Shape gradient_shape(const Shape& coordinates) const;
  DType output_dtype() const;
  DType output_dtype(DType /*coordinates*/) const override { return output_dtype(); }
  DType gradient_dtype() const;

  /// The grid's own copy.
  ConstView data() const&;
  ConstView data() const&& {
    ConstView whole = data();
    whole.owner = state_;
    return whole;
  }
  /// The number of addressed axes.
  int rank() const;
  /// The memory that it takes on `device`, once it is there.
  Index bytes(Device device) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// `Grid::gradient` or `value_and_gradient` as an operation.
class Gradient : public Operation {
 public:
  explicit Gradient(Grid grid, bool with_values = false)
      : grid_(std::move(grid)), with_values_(with_values) {}

  Shape output_shape(const Shape& coordinates) const override {
    Shape shape = grid_.gradient_shape(coordinates);
    shape[0] += with_values_ ? 1 : 0;
    return shape;
  }
  DType output_dtype(DType /*coordinates*/) const override { return grid_.gradient_dtype(); }
  void operator()(const ConstView& coordinates, const View& out,
                  Stream stream = nullptr) const override {
    with_values_ ? grid_.value_and_gradient(coordinates, out, stream)
                 : grid_.gradient(coordinates, out, stream);
  }
  using Operation::operator();
  void prepare(Device device) const override { grid_.prepare(device); }

 private:
  Grid grid_;
  bool with_values_;
};

}  // namespace gridlerp
