// Many lines, read by one map or by a map each.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gridlerp/maps.hpp"
#include "gridlerp/part.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/options.hpp"
#include "gridlerp/types/raw_format.hpp"

namespace gridlerp {

/// What may differ from one call of a plan to the next.
struct Call {
  /// The axis that the lines run along. A negative one counts from the end.
  int axis = -1;
  /// Orders the work when the arrays are on a GPU.
  Stream stream = nullptr;
  /// The number of the first line. Lines count on in C order, and line r uses map r mod P.
  Index first_line = 0;
  /// A GPU to send host arrays through, a few MiB at a time. The call then waits for the result.
  std::optional<Device> through{};
  /// Maps to use in place of the plan's own, with as many positions in each. The call's first line
  /// takes the first. They are on the host or the data's device, and need no table and no wait.
  std::optional<ConstView> positions{};
};

/// The steps on either side of the resampling, in their order. They take no pass of their own.
struct Stages {
  RawFormat raw{};
  /// A background with a value for each input sample, or a row of them for each map.
  std::optional<ConstView> subtract{};
  /// A factor for each output, or a row for each map. Complex factors make the result complex.
  std::optional<ConstView> multiply{};
  /// Zeros follow the outputs up to this length.
  std::optional<Index> pad_to{};
  /// In place of `subtract`: the background is the mean line of each call.
  bool subtract_mean = false;
};

/// A plan that reads every line of `length` samples at the same positions; sample i sits at i.
///
/// It is immutable, cheap to copy and safe to call from many threads. The work runs where the
/// arrays are. A CUDA graph that captured a call needs the plan to outlive it.
class Resampler {
 public:
  /// `positions` holds real numbers in any order: one map, or P maps along its last axis. It and
  /// the arrays of `stages` are copied (after `stream`, if on a GPU) and not kept.
  Resampler(const ConstView& positions, Index length, const Options& options = {},
            const Stages& stages = {}, Stream stream = nullptr);

  /// Puts the weights and the kernels on `device` now, so that no later call there allocates or
  /// waits. Without it, the first call on each GPU does that.
  void prepare(Device device) const;

  /// Resamples `data` into `out`, which may overlap it. Flat data that holds a whole number of
  /// lines, end to end, gives a flat result.
  void operator()(const ConstView& data, const View& out, const Call& call = {}) const;
  /// The same into a new array on the data's device.
  Array operator()(const ConstView& data, const Call& call = {}) const;

  /// As in `Operation`. The gradient is that of the call's positions, or else of the plan's.
  void adjoint(const ConstView& values, const View& out, const Call& call = {}) const;
  void coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                           const Call& call = {}) const;

  /// The sum of the decoded lines, in float64 on the data's device. Over the blocks of an array,
  /// these give the mean line to subtract.
  Array sum_of_lines(const ConstView& data, const Call& call = {}) const;

  /// The block `outputs` of every line, for data of type `data` with lines along `axis`. The plan
  /// must have parts: one map, no stages, and a method other than `texture`.
  bool has_parts() const;
  Part part(Range outputs, DType data, int axis = -1) const;

  Shape output_shape(const Shape& data, int axis = -1) const;
  DType output_dtype(DType data) const;

  /// The plan's copy of its maps, a row each. Many that were given on a GPU stay there.
  ConstView positions() const;
  Index length() const;
  /// The elements that a line takes in the data, with its channels and any packing.
  Index line_elements() const;
  const Options& options() const&;
  Options options() const&& { return options(); }
  /// The size of the weight table. Each device that the plan runs on keeps a copy of like size.
  /// A plan with many maps has none.
  Index table_bytes() const;
  /// Refuses types that the plan cannot go between.
  void check_types(DType data, DType out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// A plan and the settings of a call, as an operation. The stream of `call` is not used.
class Resampling : public Operation {
 public:
  explicit Resampling(Resampler plan, Call call = {})
      : plan_(std::move(plan)), call_(std::move(call)) {}

  Shape output_shape(const Shape& data) const override {
    return plan_.output_shape(data, call_.axis);
  }
  DType output_dtype(DType data) const override { return plan_.output_dtype(data); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override {
    plan_(data, out, on(stream));
  }
  using Operation::operator();
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override {
    plan_.adjoint(values, out, on(stream));
  }
  void coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                           Stream stream = nullptr) const override {
    plan_.coordinate_gradient(data, values, out, on(stream));
  }
  void prepare(Device device) const override { plan_.prepare(device); }
  Part part(const std::vector<Range>& outputs, DType data) const override {
    return plan_.part(outputs.at(0), data, call_.axis);
  }

 private:
  Call on(Stream stream) const {
    return {call_.axis, stream, call_.first_line, call_.through, call_.positions};
  }

  Resampler plan_;
  Call call_;
};

/// `Call`, and what a one-call function cannot learn from a plan.
struct Lines {
  int axis = -1;
  /// The samples in a line. Needed only for flat data that holds several lines.
  std::optional<Index> length{};
  Stream stream = nullptr;
  std::optional<Device> through{};
  /// The order of the derivative that is read in place of the value, up to 2.
  int derivative = 0;
};

/// The plan that `resample` uses for these arguments, from a bounded cache keyed on their contents.
/// Throws a DeviceError while `lines.stream` is being captured, as a graph could outlive the plan.
Resampler cached_resampler(const ConstView& data, const ConstView& positions,
                           const Options& options = {}, const Lines& lines = {});

/// Resamples in one call. `positions` is one map, P maps along its last axis, or has the data's
/// rank and broadcasts over the other axes. A map that keeps coming back gets a cached plan.
void resample(const ConstView& data, const ConstView& positions, const View& out,
              const Options& options = {}, const Lines& lines = {});
Array resample(const ConstView& data, const ConstView& positions, const Options& options = {},
               const Lines& lines = {});

/// `resample` as an operation on the data. The maps must outlive it; `lines.stream` is not used.
class Remapping : public Operation {
 public:
  explicit Remapping(ConstView positions, Options options = {}, const Lines& lines = {})
      : positions_(std::move(positions)), options_(std::move(options)), lines_(lines) {}

  Shape output_shape(const Shape& data) const override;
  DType output_dtype(DType data) const override { return result_dtype(data, options_); }
  void operator()(const ConstView& data, const View& out, Stream stream = nullptr) const override;
  using Operation::operator();
  void adjoint(const ConstView& values, const View& out, Stream stream = nullptr) const override;
  void coordinate_gradient(const ConstView& data, const ConstView& values, const View& out,
                           Stream stream = nullptr) const override;

 private:
  ConstView positions_;
  Options options_;
  Lines lines_;
};

}  // namespace gridlerp
