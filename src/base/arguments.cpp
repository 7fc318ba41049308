#include "base/arguments.hpp"

#include <utility>

#include "backend.hpp"
#include "base/element.hpp"
#include "base/float_mode.hpp"
#include "base/in_steps.hpp"
#include "base/layout.hpp"
#include "gridlerp/known_devices.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp {
namespace {

constexpr int smallest_radius = 2;
constexpr int largest_radius = 8;

thread_local bool are_devices_known = false;

void check_layout(const ConstView& view, std::string_view name) {
  if (view.strides.rank() != view.shape.rank()) {
    fail(name, " has ", view.shape.rank(), " axes but ", view.strides.rank(), " strides");
  }
  if (view.shape.elements() == 0) return;
  if (view.data == nullptr) fail(name, " is a null pointer");
  if (!view.device.is_cuda()) return;
  auto address_bits = reinterpret_cast<std::uintptr_t>(view.data);
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] > 1) address_bits |= view.strides[axis];
  }
  if (const Index size = size_of(real_part(view.dtype)); address_bits % size != 0) {
    fail(name, " is ", name_of(view.dtype), " on a GPU, so its address and strides must be ",
         "multiples of ", size, " bytes");
  }
}

void check_writable_layout(const View& view, std::string_view name) {
  check_layout(view, name);
  if (view.byte_swapped) fail<TypeError>(name, " must be in this machine's byte order");
  if (view.shape.elements() == 0) return;
  Dims dims;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    dims.add({view.shape[axis], view.strides[axis], view.strides[axis]});
  }
  dims.simplify();
  Index covered = size_of(view.dtype);
  for (int axis = dims.count - 1; axis >= 0 && dims.dim[axis].extent > 1; --axis) {
    const Index stride = std::abs(dims.dim[axis].out_stride);
    if (stride < covered) {
      fail(name, " has elements that share memory (shape ", to_string(view.shape), ", strides ",
           to_string(view.strides), " bytes); give each element a place of its own");
    }
    covered += (dims.dim[axis].extent - 1) * stride;
  }
}

void check_place(const ConstView& view, Stream stream, std::string_view name) {
  const Backend& backend = backend_of(view.device);
  if (!are_devices_known && view.shape.elements() != 0)
    backend.check_reachable(view.data, stream, name);
}

void check_methods(const Options& options, int axes, std::string_view operation) {
  check_per_axis(options.method.size(), "method", axes, operation);
  if (options.order < 2 || options.order > 5) {
    fail("order is ", options.order, ", but a spline's must be from 2 to 5",
         options.order == 0 || options.order == 1 ? "; use method 'nearest' or 'linear'" : "");
  }
  for (int axis = 0; axis < options.method.size(); ++axis) {
    const Basis basis = options.basis(axis);
    const Method method = options.method.along(axis);
    if (basis.taps == 0) fail("method is ", static_cast<int>(method), ", which is no Method");
    if (options.method.differ() && (basis.is_hermite || basis.votes || method == Method::texture)) {
      fail("method '", name_of(method),
           "' cannot be mixed with others; make a call for each axis, ",
           "or choose among nearest, linear, cubic, spline, lanczos and area");
    }
    if (basis.is_hermite && axes != 1) {
      fail("method '", name_of(method), "' reads along one axis, but ", operation, " addresses ",
           axes, " here; make a call for each axis, or use method 'cubic' or 'spline'");
    }
    if (options.ends == Ends::natural || !basis.is_prefiltered) continue;
    if (options.order != 3) fail("ends 'not-a-knot' is for order 3, but order is ", options.order);
    const auto repeats = [](Boundary own) { return boundaries::period(own, 2) != 0; };
    if (!options.boundary.empty() && std::ranges::all_of(options.boundary, repeats)) {
      fail("ends is 'not-a-knot', but under boundary '", name_of(options.boundary[0]),
           "' a spline has no ends; leave one of them out");
    }
  }
  if (!options.basis().is_prefiltered && (options.order != 3 || options.ends != Ends::natural))
    fail(options.order != 3 ? "order" : "ends", " is for splines; give method 'spline' too");
}

}  // namespace

KnownDevices::KnownDevices() : were_known_(std::exchange(are_devices_known, true)) {}

KnownDevices::~KnownDevices() {
  are_devices_known = were_known_;
}

void check_input(const ConstView& view, Stream stream, std::string_view name) {
  check_layout(view, name);
  check_place(view, stream, name);
}

void check_output(const View& view, Stream stream, std::string_view name) {
  check_writable_layout(view, name);
  check_place(view, stream, name);
}

void check_arrays(const ConstView& data, const View& out, const Shape& expected, Stream stream,
                  std::string_view name) {
  if (out.shape != expected) {
    fail("out has shape ", to_string(out.shape), ", but the result for ", name, " of shape ",
         to_string(data.shape), " has shape ", to_string(expected));
  }
  if (out.device != data.device) {
    fail(name, " is on ", name_of(data.device), " but out is on ", name_of(out.device),
         "; put both on one device");
  }
  check_layout(data, name);
  check_writable_layout(out, "out");
  if (!data.device.is_cuda() && !may_have_gpu_memory()) return;
  check_place(data, stream, name);
  check_place(out, stream, "out");
}

void check_per_axis(std::size_t count, std::string_view name, int axes,
                    std::string_view operation) {
  if (count <= 1 || std::cmp_equal(count, axes)) return;
  fail(name, " has ", count, " values, but ", operation, " addresses ", axes,
       axes == 1 ? " axis" : " axes", " here; give one, or one for each");
}

void check_options(const Options& options, int axes, std::string_view operation) {
  check_methods(options, axes, operation);
  if (options.basis().covers_cells && operation != "resize") {
    fail("method 'area' needs the cells of a resize; use another method for ", operation);
  }
  check_per_axis(options.boundary.size(), "boundary", axes, operation);
  // Keys' kernel is of use between -3 and 0; far outside, its lobes swamp the error bound.
  if (!(options.a >= -3 && options.a <= 0)) {
    fail("a is ", options.a, ", but must be from -3 to 0; -0.5 and -0.75 are the usual values");
  }
  if (options.radius < smallest_radius || options.radius > largest_radius) {
    fail("radius is ", options.radius, ", but must be from ", smallest_radius, " to ",
         largest_radius);
  }
  if (!(options.min_valid >= 0 && options.min_valid <= 1))
    fail("min_valid is ", options.min_valid, ", but must be a share from 0 to 1");
  if (options.min_valid != 0 && operation != "resize" && operation != "rebin")
    fail("min_valid is for the means of resize and rebin, and ", operation, " takes none");
  if (options.min_valid != 0 && !options.nodata)
    fail("min_valid needs nodata, to tell which samples are missing; it may be NaN");
}

void check_output_dtype(DType input, DType output, const Options& options) {
  if (options.dtype && *options.dtype != output) {
    fail<TypeError>("out is ", name_of(output), " but dtype is ", name_of(*options.dtype),
                    "; make them agree or leave dtype out");
  }
  if (is_complex(input) && options.basis().votes)
    fail<TypeError>("data is ", name_of(input), ", but labels must be real; use method 'nearest'");
  if (is_complex(input) != is_complex(output)) {
    fail<TypeError>("data is ", name_of(input), " but the output is ", name_of(output), "; use a ",
                    is_complex(input) ? "complex" : "real", " dtype");
  }
  if (output != DType::boolean) return;
  if (input != output || !(options.basis().picks || options.basis().votes)) {
    fail<TypeError>(
        "only methods 'nearest' and 'label' give bool, and only from bool data; choose ",
        "another dtype, and compare the result with a threshold");
  }
  if (options.basis().picks && std::ranges::count(options.boundary, Boundary::extrapolate) != 0)
    fail("boundary 'extrapolate' leads past 0 and 1; use 'clamp', or another dtype than bool");
}

void refuse_capture(Device device, Stream stream, std::string_view what) {
  if (backend_of(device).is_capturing(stream)) {
    fail<DeviceError>(what, " cannot be captured in a CUDA graph; make a plan before the capture, ",
                      "call that, and keep it for as long as the graph");
  }
}

Rows read_table(const ConstView& view, Stream stream, std::string_view name, bool may_be_complex) {
  if (is_complex(view.dtype) && !may_be_complex)
    fail<TypeError>(name, " is complex, but must be real");
  const int rank = view.shape.rank();
  if ((rank != 1 && rank != 2) || (rank == 2 && view.shape[0] == 0)) {
    fail(name, " has shape ", to_string(view.shape),
         ", but must have one axis, or one or more rows");
  }
  check_input(view, stream, name);
  refuse_capture(view.device, stream, "reading a table from the GPU");
  const bool is_ready = !view.device.is_cuda() && !view.byte_swapped && is_dense(view) &&
                        reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.dtype) == 0;
  const Array dense = is_ready ? Array() : copy_to(Device::cpu(), view, stream);
  Rows table{rank == 1 ? 1 : view.shape[0], view.shape[rank - 1], is_complex(view.dtype) ? 2 : 1};
  resize_in_steps(table.values, table.rows * table.columns * table.parts);
  const DefaultFloatMode float_mode;
  visit_real(real_part(view.dtype), [&]<class T>(T /*element*/) {
    const auto* const first = static_cast<const T*>(is_ready ? view.data : dense.data());
    in_steps(std::ssize(table.values), [&](Index begin, Index end) {
      std::transform(first + begin, first + end, &table.values[begin], widen<double, T>);
    });
  });
  return table;
}

void check_numbers(const ConstView& view, std::string_view name) {
  if (view.shape.rank() != 1)
    fail(name, " has shape ", to_string(view.shape), ", but must have one axis");
  if (is_complex(view.dtype)) fail<TypeError>(name, " is complex, but must be real");
}

std::vector<double> read_numbers(const ConstView& view, Stream stream, std::string_view name) {
  check_numbers(view, name);
  return read_table(view, stream, name).values;
}

std::vector<std::vector<double>> read_rows(const ConstView& view, Stream stream,
                                           std::string_view name) {
  if (view.shape.rank() != 2)
    fail(name, " has shape ", to_string(view.shape), ", but must have two axes");
  const Rows table = read_table(view, stream, name);
  std::vector<std::vector<double>> rows;
  rows.reserve(table.rows);
  for (auto row = table.values.begin(); std::ssize(rows) < table.rows; row += table.columns)
    rows.emplace_back(row, row + table.columns);
  return rows;
}

}  // namespace gridlerp
