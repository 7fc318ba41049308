#include "adjoint/reduce.hpp"
#include "api/adjoint.hpp"
#include "api/along.hpp"
#include "axis/transpose.hpp"
#include "base/float_mode.hpp"
#include "base/overlap.hpp"
#include "lines/cells.hpp"
#include "lines/tables.hpp"

namespace gridlerp {
namespace {

using namespace along;

/// With a method and a boundary that say nothing.
Options rebin_options(Options options, const Along& call) {
  if (options.method == Method::area) options.method = Method::linear;
  check_options(options, 1, "rebin");
  if (options.method != Method::linear)
    fail("rebin takes means over cells, and has no method '", name_of(options.method),
         "'; use interp to read at points");
  if (const Boundary boundary = options.boundary.along(0, Boundary::fill);
      boundary != Boundary::fill && !(call.period && boundary == Boundary::periodic)) {
    fail("rebin fills the cells that are not covered, and has no boundary '", name_of(boundary),
         "'; give a period for an axis that repeats");
  }
  return options;
}

/// New cells may go round any number of times.
lines::Placing without_period(const lines::Placing& placing) {
  return {placing.keys, placing.bias};
}

/// Whether a `rebin` tries for a table. That changes its last bits, so it goes by the edges alone.
bool is_tabled(const Coordinates& edges, const Coordinates& wanted) {
  return edges.is_shared() && wanted.is_shared() &&
         edges.view.shape[0] + wanted.view.shape[0] <= most_tabled;
}

void bring_to_host(Coordinates& edges, Coordinates& wanted, Device device, Stream stream) {
  refuse_capture(device, stream, "rebin with shared edges");
  for (Coordinates* given : {&edges, &wanted}) {
    if (given->view.device.is_cuda()) given->view = copy_to({}, given->view, stream).view();
  }
}

/// For edges on the host, which it checks. Null if the cells suit no table.
std::shared_ptr<const Separable> table_over_cells(const Coordinates& edges,
                                                  const Coordinates& wanted, Index length, DType in,
                                                  DType out, const Options& options,
                                                  const Along& call) {
  const lines::Placing placing = placing_of(edges.view.dtype, wanted.view.dtype, call.period);
  check_order(edges, placing, nullptr);
  check_order(wanted, without_period(placing), nullptr);
  if (wanted.view.shape[0] < 2 || options.min_valid != 0) return nullptr;
  const lines::LineArrays arrays =
      outline_of(edges.view, wanted.view, length, wanted.view.shape[0] - 1, in, out);
  const LinePass pass = pass_of(Task::rebin, arrays, options, placing);
  return cached_table(pass, arrays, options, [&] { return lines::filter_over_cells(pass); });
}

/// For cells that each cover very many others, so that many threads share the work.
bool needs_masses(const LinePass& pass) {
  return (pass.node_count - 1) / pass.outputs >= 256;
}

void rebin_lines(LinePass pass, Device device, Stream stream) {
  const Index cells = pass.node_count - 1;
  int levels = 0;
  for (Index each = cells / pass.outputs; needs_masses(pass) && each >= 16;
       each >>= lines::Mass::shift)
    pass.mass_count += lines::masses_at(++levels, cells);
  const View masses =
      levels == 0 ? View()
                  : scratch(DType::uint8, {pass.line_count(), pass.mass_count, sizeof(lines::Mass)},
                            device, stream);
  pass.masses = static_cast<lines::Mass*>(masses.data);
  pass.task = Task::gather_masses;
  while (pass.mass_levels < levels) {
    ++pass.mass_levels;
    backend_of(device).run(pass, stream);
  }
  pass.task = Task::rebin;
  backend_of(device).run(pass, stream);
}

}  // namespace

Shape Rebinning::output_shape(const Shape& data) const {
  const int axis = axis_of(data, call_.axis);
  const Index count = Coordinates{edges_, "edges"}.count(data, axis);
  if (count != data[axis] + 1 && !(call_.period && count == data[axis])) {
    fail("edges has ", count, " values for a line, but needs ", data[axis] + 1,
         ": one more than the cells along axis ", axis, " of data (shape ", to_string(data), ")");
  }
  Shape shape = data;
  shape[axis] = Coordinates{new_edges_, "new_edges"}.count(data, axis) - 1;
  if (shape[axis] < 0)
    fail("new_edges is empty, but needs one value more than there are new cells");
  return shape;
}

void Rebinning::operator()(const ConstView& data, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const Options options = rebin_options(options_, call_);
  const bool makes_any = check_call(data, out, output_shape(data.shape), options, stream);
  const int axis = axis_of(data.shape, call_.axis);
  Coordinates edges{edges_, "edges"};
  Coordinates wanted{new_edges_, "new_edges"};
  edges.settle(data.shape, axis, stream);
  wanted.settle(data.shape, axis, stream);
  if (is_tabled(edges, wanted)) {
    bring_to_host(edges, wanted, data.device, stream);
    if (const auto table = table_over_cells(edges, wanted, data.shape[axis], data.dtype, out.dtype,
                                            options, call_))
      return table->apply(data, out, {&axis, 1}, stream);
  }
  const lines::Placing placing = placing_of(edges_.dtype, new_edges_.dtype, call_.period);
  const lines::Placing unbounded = without_period(placing);
  const bool are_checked = check_order(edges, placing, stream);
  const bool are_wanted_checked = check_order(wanted, unbounded, stream);
  if (!makes_any) return;

  lines::LineArrays arrays{data, out, axis, {}};
  arrays = readable(arrays, edges, wanted, stream);
  const View wanted_faults =
      are_wanted_checked ? View() : faults_of(arrays.at, axis, unbounded, stream);
  LinePass pass = pass_of(Task::rebin, arrays, options, placing);
  pass.are_checked = are_checked || needs_masses(pass);
  const View faults = are_checked || !pass.are_checked
                          ? View()
                          : faults_of(arrays.nodes.value(), axis, placing, stream);
  pass.node_faults = static_cast<char*>(faults.data);
  pass.at_faults = static_cast<const char*>(wanted_faults.data);
  lines::run_parts(pass, options, out,
                   [&](const LinePass& part) { rebin_lines(part, data.device, stream); });
}

void Rebinning::adjoint(const ConstView& values, const View& out, Stream stream) const {
  const DefaultFloatMode float_mode;
  const Options options = rebin_options(options_, call_);
  check_adjoint(options, values, out, output_shape(out.shape), stream);
  if (values.shape.elements() == 0) return adjoint::fill_with_zeros(out, stream);
  const int axis = axis_of(out.shape, call_.axis);
  Coordinates edges{edges_, "edges"};
  Coordinates wanted{new_edges_, "new_edges"};
  edges.settle(out.shape, axis, stream);
  wanted.settle(out.shape, axis, stream);
  std::shared_ptr<const Separable> table;
  if (is_tabled(edges, wanted)) {
    bring_to_host(edges, wanted, out.device, stream);
    table =
        table_over_cells(edges, wanted, out.shape[axis], DType::float64, DType::float64, {}, call_);
  }
  if (!table) {
    fail("rebin has an adjoint only for edges that all lines share, up to ", most_tabled,
         " in all, and for new cells of like sizes; detach the data, or use resize with 'area'");
  }
  Transpose(table->filters(), {&axis, 1}, false).apply(values, out, stream);
}

bool Rebinning::has_parts(Index length) const {
  const DefaultFloatMode float_mode;
  const Coordinates edges{edges_, "edges"};
  const Coordinates wanted{new_edges_, "new_edges"};
  const DType any = DType::complex128;
  Options options = rebin_options(options_, call_);
  options.dtype.reset();
  return edges.is_listed() && wanted.is_listed() && is_tabled(edges, wanted) &&
         edges_.shape[0] == length + 1 &&
         table_over_cells(edges, wanted, length, any, any, options, call_) != nullptr;
}

Part Rebinning::part(const std::vector<Range>& outputs, DType data) const {
  const DefaultFloatMode float_mode;
  const Index length = edges_.shape.elements() - 1;
  if (!has_parts(length))
    fail("only a rebin with a table of flat edges can be cut along its lines");
  const Options options = rebin_options(options_, call_);
  return part_of(*table_over_cells({edges_, "edges"}, {new_edges_, "new_edges"}, length, data,
                                   output_dtype(data), options, call_),
                 options, data, call_.axis, outputs.at(0));
}

void Rebinning::prepare(Device device) const {
  backend_of(device).prepare_lines();
}

void rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
           const View& out, const Options& options, const Along& call) {
  Rebinning(edges, new_edges, options, call)(data, out, call.stream);
}

Array rebin(const ConstView& data, const ConstView& edges, const ConstView& new_edges,
            const Options& options, const Along& call) {
  return Rebinning(edges, new_edges, options, call)(data, call.stream);
}

}  // namespace gridlerp
