#include "lines/run.hpp"

#include "backend.hpp"
#include "base/integer.hpp"
#include "base/interrupt.hpp"
#include "base/overlap.hpp"
#include "gridlerp/types/message.hpp"
#include "lines/votes.hpp"

namespace gridlerp::lines {
namespace {

/// CUDA takes so much from ordinary memory without waiting for the stream.
constexpr Index small_upload_bytes = 1 << 20;

ConstView moved_to(Device device, const ConstView& view, Stream stream, std::string_view name) {
  refuse_capture(device, stream, concat("a call with ", name, " on ", name_of(view.device)));
  const View there = scratch(view.dtype, view.shape, device, stream);
  const Index bytes = view.shape.elements() * size_of(view.dtype);
  if (view.device.is_cuda()) {
    // The stream is the data's, and means nothing on another GPU.
    copy(copy_to({}, view, device.is_cuda() ? nullptr : stream), there, stream);
  } else if (bytes > small_upload_bytes) {
    copy(view, there, stream);
  } else {
    // The caller's own memory might be pinned, and then be read after the call has returned.
    gpu_backend(device.index()).transfer(copy_to({}, view).data(), there.data, bytes, stream);
  }
  return there;
}

[[noreturn]] void refuse_reach(const ConstView& positions, Index length) {
  const Array dense = copy_to({}, positions);
  const Elements elements{dense.dtype(), false, size_of(dense.dtype())};
  const auto at = [&](Index j) {
    return elements.key<double>(static_cast<const char*>(dense.data()), j);
  };
  const auto excess_at = [&](Index j) {
    return std::max(-at(j), at(j) - static_cast<double>(length - 1));
  };
  Index worst = 0;
  bool counts_from_one = true;
  for (Index j = 0; j < dense.shape().elements(); ++j) {
    counts_from_one = counts_from_one && !(at(j) < 1 || excess_at(j) > 1);
    if (excess_at(j) > excess_at(worst) || std::isnan(at(worst))) worst = j;
  }
  std::string index;
  for (Index axis = positions.shape.rank() - 1, rest = worst; axis >= 0; --axis) {
    const Index size = positions.shape[static_cast<int>(axis)];
    index = concat(rest % size, index.empty() ? "" : ", ", index);
    rest /= size;
  }
  fail("positions[", index, "] is ", at(worst), ", outside a line of ", length, " samples (0 to ",
       length - 1, "); ",
       counts_from_one ? "positions count from 0, so subtract 1 from a map that counts from 1. "
                       : "the map may be for another length. ",
       "Name a boundary to read outside the line on purpose");
}

template <class T>
bool strays(const char* first, Index count, Index stride, bool byte_swapped, Index length) {
  using Real = std::conditional_t<suffices_for<float, T>, float, double>;
  auto end = static_cast<Real>(length);
  if (end < static_cast<double>(length))
    end = std::nextafter(end, std::numeric_limits<Real>::max());
  const auto any = [&](Index step, bool swapped) {
    Real found = 0;
    for (Index at = 0; at < count; ++at) {
      const auto position = widen<Real>(load<T>(first + at * step, swapped));
      found = ((position <= -1) | (position >= end)) ? 1 : found;
    }
    return found != 0;
  };
  return stride == sizeof(T) && !byte_swapped ? any(sizeof(T), false) : any(stride, byte_swapped);
}

}  // namespace

ConstView readable(const ConstView& view, const View& out, Stream stream, std::string_view name) {
  const bool is_there = view.device == out.device;
  if (is_there && !overlap(view, out) && !(view.byte_swapped && out.device.is_cuda())) return view;
  // What is broadcast is copied once.
  ConstView once = view;
  for (int axis = 0; axis < view.shape.rank(); ++axis)
    once.shape[axis] = view.strides[axis] == 0 ? 1 : view.shape[axis];
  ConstView kept = is_there ? scratch_copy(once, stream) : moved_to(out.device, once, stream, name);
  for (int axis = 0; axis < view.shape.rank(); ++axis)
    kept.strides[axis] = view.strides[axis] == 0 ? 0 : kept.strides[axis];
  kept.shape = view.shape;
  return kept;
}

void run_parts(const LinePass& pass, const Options& options, const View& out,
               const std::function<void(const LinePass&)>& run) {
  run(pass);
  if (const std::optional<LinePass> second = pass.imaginary(options, out.dtype)) run(*second);
}

void check_broadcast(const Shape& shape, const Shape& data, int axis, std::string_view name,
                     std::string_view others) {
  if (shape.rank() != data.rank()) {
    fail(name, " has shape ", to_string(shape), ", but must be ", others, " or have the ",
         data.rank(), " axes of data (shape ", to_string(data), ")");
  }
  for (int other = 0; other < data.rank(); ++other) {
    if (other == axis || shape[other] == 1 || shape[other] == data[other]) continue;
    fail(name, " has shape ", to_string(shape), ", which does not go with data of shape ",
         to_string(data), " along axis ", other, "; each axis but ", axis,
         " must have the data's size, or 1");
  }
}

void check_reach(const ConstView& positions, Index length) {
  if (positions.device.is_cuda() || positions.shape.elements() == 0) return;
  Dims rows;
  for (int axis = 0; axis < positions.shape.rank(); ++axis) {
    if (positions.strides[axis] != 0) rows.add({positions.shape[axis], positions.strides[axis], 0});
  }
  rows.simplify();
  const Dim run = rows.innermost();
  for (Index next = 0, count = 0; next < rows.elements(); next += count) {
    count = std::min(run.extent - next % run.extent, Interrupter::interval);
    check_interrupt(count);
    const char* const first = static_cast<const char*>(positions.data) + rows.offsets(next).in;
    const bool any = visit_real(positions.dtype, [&]<class T>(T /*position*/) {
      return strays<T>(first, count, run.in_stride, positions.byte_swapped, length);
    });
    if (any) refuse_reach(positions, length);
  }
}

void add_up_lines(const ConstView& data, int axis, const RawFormat& raw, const View& out,
                  double divisor, Stream stream) {
  SumPass pass;
  pass.in = static_cast<const char*>(data.data);
  pass.samples = Samples(data, axis, raw, pass.in);
  for (int other = 0; other < data.shape.rank(); ++other) {
    if (other != axis) pass.axes.add({data.shape[other], data.strides[other], 0});
  }
  pass.axes.merge();
  pass.line_count = pass.axes.elements();
  pass.length = out.shape[0];
  const Index blocks = divide_up(pass.line_count, SumPass::block);
  const View sums =
      blocks == 1 ? out : scratch(DType::float64, {blocks, pass.length}, out.device, stream);
  pass.out = static_cast<char*>(sums.data);
  pass.out_in_double = sums.dtype == DType::float64;
  pass.divisor = blocks == 1 ? divisor : 1;
  backend_of(out.device).run(pass, stream);
  if (blocks != 1) add_up_lines(sums, 1, {}, out, divisor, stream);
}

void read_maps(LineArrays arrays, const Options& options, const CallSteps* steps, Stream stream) {
  const ConstView given = arrays.at;
  const View& out = arrays.out;
  const int axis = arrays.axis;
  const Index length = steps != nullptr ? steps->tables.length : arrays.in.shape[axis];
  // Reading large maps twice would show, so the CPU notes any that stray as it uses them.
  const bool checks_later = !out.device.is_cuda() && !options.basis().votes &&
                            !overlap(arrays.in, out) && !overlap(given, out) &&
                            given.shape.elements() > Interrupter::interval;
  const bool checks_now = options.boundary.empty() && !checks_later && !arrays.is_checked;
  if (checks_now) check_reach(given, length);
  arrays.in = readable(arrays.in, out, stream, "data");
  arrays.at = readable(given, out, stream, "positions");
  if (checks_now && given.device.is_cuda()) check_reach(arrays.at, length);
  if (options.basis().votes) return vote_on_maps(arrays, options, stream);

  LinePass pass(Task::read_maps, arrays, options, steps != nullptr ? &steps->tables : nullptr);
  bool has_strayed = false;
  if (checks_later && pass.rule.is_strict) pass.has_strayed = &has_strayed;
  View mean;
  if (steps != nullptr && (steps->tables.changes_values() || steps->subtracts_mean)) {
    const StepTables& tables = steps->tables;
    const auto [background, factors] = steps->values(pass.sums_in_double);
    pass.background = {background, tables.subtract.rows > 1 ? length : 0};
    pass.factors = {factors, tables.multiply.rows > 1 ? tables.outputs * tables.multiply.parts : 0};
    pass.moves_bits = false;
    if (steps->subtracts_mean) {
      mean = scratch(pass.sums_in_double ? DType::float64 : DType::float32, {length}, out.device,
                     stream);
      add_up_lines(arrays.in, axis, tables.raw, mean, static_cast<double>(pass.line_count()),
                   stream);
      pass.background = {mean.data};
    }
  }
  run_parts(pass, options, out,
            [&](const LinePass& part) { backend_of(out.device).run(part, stream); });
  if (has_strayed) refuse_reach(arrays.at, length);
}

}  // namespace gridlerp::lines
