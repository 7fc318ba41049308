#include "api/part.hpp"
#include "base/arguments.hpp"
#include "base/float_mode.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {

Array Operation::operator()(const ConstView& in, Stream stream) const {
  const Shape shape = output_shape(in.shape);
  refuse_capture(in.device, stream, "a call that allocates its output");
  Array out(output_dtype(in.dtype), shape, in.device);
  (*this)(in, out, stream);
  return out;
}

Part Operation::part(const std::vector<Range>& /*outputs*/, DType /*in*/) const {
  fail("only a resize or a resampling can be cut into parts without the shape of its input");
}

Part Operation::part(const std::vector<Range>& outputs, DType in, const Shape& shape) const {
  return part_of_points(outputs, in, shape);
}

Part Operation::part_of_points(const std::vector<Range>& /*outputs*/, DType /*in*/,
                               const Shape& /*shape*/) const {
  fail("only a sampling or a warping is cut into parts by the shape of its input");
}

void check_part(const Options& options, const std::vector<Range>& outputs, const Shape& sizes) {
  if (options.method == Method::texture)
    fail("method 'texture' cannot be cut into parts; use method 'linear'");
  if (std::ssize(outputs) != sizes.rank())
    fail("a part needs a range for each of ", sizes.rank(), " axes, but has ", outputs.size());
  for (int number = 0; number < sizes.rank(); ++number) {
    const auto [begin, end] = outputs[number];
    if (begin >= 0 && begin < end && end <= sizes[number]) continue;
    fail("outputs ", begin, " up to ", end, " are not a part of the ", sizes[number],
         " that there are for range ", number);
  }
}

Part::State::State(Options chosen, DType data, std::vector<int> addressed,
                   const std::vector<Range>& outputs, const Shape& sizes,
                   const std::function<const Separable&(bool in_double)>& whole,
                   const std::vector<int>& filter_numbers)
    : in_type(data),
      out_type(result_dtype(data, chosen)),
      axes(std::move(addressed)),
      reads(outputs),
      writes(outputs),
      options(std::move(chosen)) {
  check_part(options, outputs, sizes);
  std::vector<Filter> filters;
  // The precision of the sums, and so a spline's reach, goes by both types.
  for (const Filter& filter : whole(types_need_double(data, out_type)).filters()) {
    const int number = filter_numbers[filters.size()];
    reads[number] = filter.reads(writes[number]);
    filters.push_back(filter.slice(writes[number], reads[number]));
  }
  filter_with(std::move(filters), filter_numbers);
}

void Part::State::filter_with(std::vector<Filter> filters, std::vector<int> filter_numbers) {
  numbers = std::move(filter_numbers);
  passes = std::make_shared<const Separable>(std::move(filters), options);
  std::vector<int> named;
  for (const int number : numbers) named.push_back(axes[number]);
  run = [named, own = passes](const ConstView& block, const View& out, Stream stream) {
    std::vector<int> along = named;
    for (int& axis : along) axis = normalize_axis(axis, block.shape.rank());
    own->apply(block, out, along, stream);
  };
}

const std::vector<Range>& Part::reads() const& {
  return state_->reads;
}

DType Part::output_dtype() const {
  return state_->out_type;
}

Shape Part::output_shape(const Shape& block) const {
  if (state_->is_of_points && block.rank() != std::ssize(reads()))
    fail("the block has ", block.rank(), " axes, but this part reads ", reads().size());
  Shape shape = block;
  for (std::size_t number = 0; number < state_->axes.size(); ++number) {
    const int axis = normalize_axis(state_->axes[number], block.rank());
    if (block[axis] != reads()[number].size()) {
      fail("the block has ", block[axis], " samples along axis ", axis, ", but this part reads ",
           reads()[number].size());
    }
    if (!state_->is_of_points) shape[axis] = state_->writes[number].size();
  }
  if (!state_->is_of_points) return shape;
  shape = {};
  for (const Range range : state_->writes) shape.push_back(range.size());
  return shape;
}

void Part::operator()(const ConstView& block, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  if (block.dtype != state_->in_type) {
    fail<TypeError>("the block is ", name_of(block.dtype), ", but this part is for ",
                    name_of(state_->in_type));
  }
  check_arrays(block, out, output_shape(block.shape), stream);
  if (out.dtype != state_->out_type)
    check_output_dtype(block.dtype, out.dtype, {.dtype = state_->out_type});
  state_->run(block, out, stream);
}

}  // namespace gridlerp
