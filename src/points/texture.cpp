// What the method `texture` needs beyond the point engine.
#include <algorithm>

#include "axis/pass.hpp"
#include "axis/resize_table.hpp"
#include "base/integer.hpp"
#include "gridlerp/types/message.hpp"
#include "points/field.hpp"
#include "points/texture_pass.hpp"

namespace gridlerp {
namespace {

Options clamping(Options options) {
  if (options.boundary.empty()) options.boundary = Boundary::clamp;
  return options;
}

}  // namespace

void Field::make_textures(const std::function<View(const Shape&)>& allocate, Stream stream) {
  const GpuBackend& gpu = gpu_backend(samples.device.index());
  const auto pass = [&] {
    return describe(View(nullptr, DType::float64, output_shape({})), 0).pass[0];
  };
  if (!gpu.suits_textures(pass())) {
    const std::vector<int> order = carried_first(axes, samples.shape.rank());
    const ConstView source = reordered(samples, order);
    const Index aligned = Textures::alignment / size_of(samples.dtype);
    Shape padded = source.shape;
    padded[padded.rank() - 1] = round_up(padded[padded.rank() - 1], aligned);
    void* first = allocate({padded.elements() + aligned}).data;
    auto room = std::numeric_limits<std::size_t>::max();
    View target(std::align(Textures::alignment, 1, first, room), samples.dtype, padded,
                samples.device);
    target.shape = source.shape;
    copy(source, target, stream);
    samples.data = target.data;
    samples.byte_swapped = false;
    for (int axis = 0; axis < padded.rank(); ++axis)
      samples.strides[order[axis]] = target.strides[axis];
  }
  textures = gpu.make_textures(pass(), stream);
}

void resample_by_texture(const ConstView& in, const View& out, int axis, const ConstView& positions,
                         const Options& options, Stream stream) {
  // Lines that run on from each other are the rows of one texture.
  const auto passes = describe_passes({}, in, out, axis, {});
  const Dims& lines = passes.pass[0].lines;
  ConstView from = in;
  View to = out;
  from.shape = from.strides = to.strides = {};
  for (const Dim& dim : std::span(lines.dim, lines.count)) {
    from.shape.push_back(dim.extent);
    from.strides.push_back(dim.in_stride);
    to.strides.push_back(dim.out_stride);
  }
  to.shape = from.shape;
  from.shape.push_back(in.shape[axis]);
  from.strides.push_back(in.strides[axis]);
  to.shape.push_back(out.shape[axis]);
  to.strides.push_back(out.strides[axis]);
  Field field(from, clamping(options), {-1}, 1, "positions");
  read_once(field, to, stream, [&] { field.read(rows_of(positions), to, stream); });
}

void resize_by_texture(const ConstView& in, const View& out, const Options& options,
                       const Resizing& how, Stream stream) {
  const int count = static_cast<int>(how.axes.size());
  const std::vector<int> order = carried_first(how.axes, in.shape.rank());
  const View to = reordered(out, order);
  std::vector<int> last_axes;
  AffineMap map;
  for (int number = 0; number < count; ++number) {
    const int axis = how.axes[number];
    const Steps steps(in.shape[axis], std::max<Index>(out.shape[axis], 1), how.align,
                      how.antialias.along(number, true), Method::linear);
    if (steps.stretched)
      fail("method 'texture' cannot antialias, and axis ", axis,
           " shrinks; turn antialias off, or use method 'linear'");
    last_axes.push_back(number - count);
    map.matrix.emplace_back(count)[number] =
        static_cast<double>(steps.step) / static_cast<double>(steps.unit);
    map.offset.push_back(static_cast<double>(steps.start) / static_cast<double>(steps.unit));
    map.shape.push_back(out.shape[axis]);
  }
  Field field(reordered(in, order), clamping(options), last_axes, count, "shape");
  read_once(field, to, stream, [&] {
    field.read(Matrices(map, false, field.samples.shape, last_axes, {}, stream), to, stream);
  });
}

void check_texture(const Options& options, DType dtype, int rank) {
  if ((size_of(dtype) > 2 && dtype != DType::float32) || dtype == DType::bfloat16) {
    fail<TypeError>("method 'texture' cannot filter ", name_of(dtype),
                    "; use 8- or 16-bit integers, float16 or float32, or method 'linear'");
  }
  if (rank > 3) fail("method 'texture' takes up to 3 axes, not ", rank, "; use method 'linear'");
  if (options.nodata)
    fail("method 'texture' cannot skip missing samples; leave out nodata, or use method 'linear'");
  for (const Boundary boundary : options.boundary) {
    if (boundary == Boundary::clamp || boundary == Boundary::pad || boundary == Boundary::fill)
      continue;
    fail("method 'texture' cannot honour boundary '", name_of(boundary),
         "'; use clamp, pad or fill, or method 'linear'");
  }
}

void write_modelled(const PointPass& pass, const Place& place, Index channel) {
  const auto locate =
      std::array{texture_point<1>, texture_point<2>, texture_point<3>}.at(pass.rank - 1);
  const texture::Point point = locate(pass, place);
  const Offsets at = pass.channels.offsets(channel);
  const LatticeAxis* const axes = pass.lattice.axes;
  const auto read = [&](Index z, Index y, Index x) {
    const Index offset = z * axes[0].stride + y * axes[std::max(pass.rank - 2, 0)].stride +
                         x * axes[pass.rank - 1].stride;
    return load_widened<double>(pass.in_type, pass.in + at.in + offset, pass.byte_swapped);
  };
  write_fetched(pass, point, texture::model(texture_format(pass.in_type), point, read),
                pass.out + at.out + pass.out_offset(place));
}

}  // namespace gridlerp
