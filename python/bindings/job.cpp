#include "python/bindings/job.hpp"

#include "python/bindings/operand.hpp"

namespace gridlerp::python {
namespace {

using Views = std::span<const ConstView>;

Addressing addressing(std::vector<int> axes, std::vector<int> batch_axes, const nb::list& fills) {
  Addressing call{.axes = std::move(axes), .batch_axes = std::move(batch_axes)};
  for (const nb::handle fill : fills) call.fills.push_back(scalar_of(fill).value());
  return call;
}

template <class Plan>
Maker planned(const Plan& plan) {
  return {[own = std::make_shared<const Plan>(plan)](Views /*none*/, Stream /*stream*/) {
    return own;
  }};
}

Maker sampling(const Options& options, std::vector<int> axes, std::vector<int> batch_axes,
               const nb::list& fills, bool relative, std::vector<int> derivative) {
  Addressing call = addressing(std::move(axes), std::move(batch_axes), fills);
  call.relative = relative;
  call.derivative = std::move(derivative);
  return {[=](Views where, Stream /*stream*/) {
    return std::make_shared<Sampling>(where[0], options, call);
  }};
}

/// With no offset, the matrix is a homography.
Maker warping(const Options& options, std::vector<int> axes, std::vector<int> batch_axes,
              const nb::list& fills, const Shape& shape, const std::vector<bool>& widens) {
  PerAxis<bool> antialias;
  antialias.assign(widens.begin(), widens.end());
  const Addressing call = addressing(std::move(axes), std::move(batch_axes), fills);
  return {[=](Views where, Stream stream) {
    Addressing own = call;
    own.stream = stream;
    if (where.size() == 1) {
      return std::make_shared<Warping>(
          Warping::perspective({.shape = shape, .matrices = where[0]}, options, own));
    }
    return std::make_shared<Warping>(
        AffineMap{
            .shape = shape, .matrices = where[0], .offsets = where[1], .antialias = antialias},
        options, own);
  }};
}

Maker remapping(const Options& options, int axis, int derivative) {
  return {[=](Views where, Stream /*stream*/) {
    return std::make_shared<Remapping>(where[0], options,
                                       Lines{.axis = axis, .derivative = derivative});
  }};
}

Maker resampling(const Resampler& plan, int axis, Index first_line) {
  return {[=](Views where, Stream /*stream*/) {
    Call call{.axis = axis, .first_line = first_line};
    if (!where.empty()) call.positions = where[0];
    return std::make_shared<Resampling>(plan, call);
  }};
}

template <class Kind>
Maker along_nodes(const Options& options, int axis, std::optional<double> period) {
  return {[=](Views where, Stream /*stream*/) {
    return std::make_shared<Kind>(where[0], where[1], options, Along{axis, period});
  }};
}

/// A job with its arrays, and with a result whose form is known.
class Ready final : public Operation {
 public:
  Ready(const Job& job, Views arrays, const View& result)
      : job_(job), arrays_(arrays), result_(result) {}

  Shape output_shape(const Shape& /*in*/) const override { return result_.shape; }
  DType output_dtype(DType /*in*/) const override { return result_.dtype; }
  void operator()(const ConstView& /*in*/, const View& out, Stream stream) const override {
    job_(arrays_, out, stream);
  }

 private:
  const Job& job_;
  Views arrays_;
  const View& result_;
};

/// `order` has the result's axes from the outermost in memory, or is empty for C's order.
nb::object produce(const Job& job, const nb::tuple& arrays, const Shape& shape,
                   std::string_view dtype, const Shape& order) {
  std::vector<Operand> operands;
  std::vector<ConstView> views;
  for (const nb::handle array : arrays)
    views.emplace_back(operands.emplace_back(array, views.empty() ? "data" : "coordinates").view);
  View result(nullptr, parse_dtype(dtype), shape);
  Index stride = size_of(result.dtype);
  for (int place = order.rank() - 1; place >= 0; --place) {
    const auto axis = static_cast<int>(order[place]);
    result.strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return operands.at(0).produce(Ready(job, views, result), nb::none(), &result);
}

/// The type of the result for an input of this `shape`. It refuses shapes that do not fit together.
std::string_view check(const Job& job, const std::vector<View>& arrays, const Shape& shape) {
  const std::vector<ConstView> views(arrays.begin(), arrays.end());
  const std::shared_ptr<const Operation> operation = job.operation(views, nullptr);
  operation->output_shape(shape);
  return name_of(operation->output_dtype(views.at(0).dtype));
}

}  // namespace

Job::Job(Maker maker, std::string_view gives, const std::vector<std::optional<View>>& held)
    : maker_(std::move(maker)),
      gives_(gives == "result"     ? Gives::result
             : gives == "adjoint"  ? Gives::adjoint
             : gives == "gradient" ? Gives::gradient
                                   : Gives::offset) {
  for (const std::optional<View>& numbers : held) {
    held_.emplace_back();
    if (numbers) held_.back() = ConstView(copy_to(Device::cpu(), *numbers));
  }
}

std::shared_ptr<const Operation> Job::operation(Views arrays, Stream stream) const {
  if (std::ssize(arrays) != std::ranges::count_if(held_, [](const auto& own) { return !own; }))
    throw ValueError("the call has the wrong number of arrays");
  const bool has_values = gives_ == Gives::gradient || gives_ == Gives::offset;
  std::vector<ConstView> where;
  for (std::size_t slot = 1, next = 1; slot + (has_values ? 1 : 0) < held_.size(); ++slot)
    where.push_back(held_[slot] ? *held_[slot] : arrays[next++]);
  return maker_.make(where, stream);
}

void Job::operator()(Views arrays, const View& out, Stream stream) const {
  const std::shared_ptr<const Operation> made = operation(arrays, stream);
  switch (gives_) {
    case Gives::result: return (*made)(arrays.front(), out, stream);
    case Gives::adjoint: return made->adjoint(arrays.front(), out, stream);
    case Gives::gradient:
      return made->coordinate_gradient(arrays.front(), arrays.back(), out, stream);
    case Gives::offset:
      return dynamic_cast<const Warping&>(*made).map_gradient(arrays.front(), arrays.back(),
                                                              std::nullopt, out, stream);
  }
}

void bind_job(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<Maker>(module, "Maker")
      .def_static("planned", planned<Resizer>)
      .def_static("planned", planned<Grid>)
      .def_static("planned", planned<Gradient>)
      .def_static("sampling", sampling)
      .def_static("warping", warping)
      .def_static("remapping", remapping)
      .def_static("resampling", resampling)
      .def_static("interpolation", along_nodes<Interpolation>, any, any, any)
      .def_static("rebinning", along_nodes<Rebinning>, any, any, any);
  nb::class_<Job>(module, "Job")
      .def(nb::init<Maker, std::string_view, const std::vector<std::optional<View>>&>())
      .def("check", check)
      .def("produce", produce);
}

}  // namespace gridlerp::python
