// The subcommands that work along one axis in physical units.
#include "gridlerp/interp.hpp"

#include "cli/commands.hpp"
#include "cli/coordinates.hpp"
#include "cli/device_choice.hpp"
#include "cli/job.hpp"
#include "gridlerp/maps.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

/// For `rebin`, the nodes and the points are edges.
struct Arguments : FileArguments {
  std::string nodes;
  std::string at;
  std::optional<Index> count;
  std::string axis;
  std::optional<double> period;
};

/// So many even steps from the first node of each line to its last.
Array even_points(const ConstView& nodes, int axis, Index count) {
  const Index length = nodes.shape[axis];
  ConstView ends = nodes;
  ends.shape[axis] = 2;
  ends.strides[axis] *= length - 1;
  std::vector<double> shares = polynomial_positions({0, 1}, count);
  return interp(ends, std::vector{0.0, 1.0}, shares, {.dtype = DType::float64}, {.axis = axis});
}

/// Where the outputs lie among the samples, which tells the output's format what its axis means.
template <class Kind>
std::optional<AffineMap> placement_of(const ConstView& nodes, const ConstView& points) {
  if (nodes.shape.rank() != 1 || points.shape.rank() != 1 || nodes.shape[0] < 2)
    return std::nullopt;
  std::vector<double> positions = locate(nodes, points);
  if constexpr (std::is_same_v<Kind, Rebinning>) {
    for (std::size_t cell = 0; cell + 1 < positions.size(); ++cell)
      positions[cell] = (positions[cell] + positions[cell + 1]) / 2 - 0.5;
    positions.pop_back();
  }
  return line_through(positions);
}

/// With no `points`, they are `given.count` even steps.
template <class Kind>
Task task_for(const Arguments& given, const Coordinates& nodes, const Coordinates* points,
              io::Stored& input) {
  const int axis = line_axis(input, given.axis);
  const Shape data = input.view.shape;
  const Along along{axis, given.period};
  const ConstView all_nodes = nodes.for_lines_of(data, axis);
  const bool are_shared = all_nodes.shape.rank() == 1;
  ConstView all_points = all_nodes;
  if (points != nullptr) {
    all_points = points->for_lines_of(data, axis);
    if (all_points.shape.rank() == 0)
      all_points = ConstView(all_points.data, all_points.dtype, {1});
  } else {
    Kind(all_nodes, all_nodes, given.options, along).output_shape(data);
    all_points.shape[are_shared ? 0 : axis] = given.count.value();
    if (are_shared) all_points = even_points(all_nodes, 0, given.count.value()).view();
  }
  const Shape shape = Kind(all_nodes, all_points, given.options, along).output_shape(data);
  // With no lines, this checks just what they share.
  if (are_shared && all_points.shape.rank() == 1) {
    Kind(all_nodes, all_points, {},
         {1, given.period})(ConstView(nullptr, DType::float32, {0, data[axis]}));
  }

  const auto prepare = [=, &nodes, count = given.count](const Options& options, DType dtype) {
    const Kind whole(all_nodes, all_points, options, along);
    const bool has_parts = whole.has_parts(data[axis]);
    const auto piece = [=, &nodes](io::Box box) {
      if (box[axis].size() != shape[axis])
        return piece_of(whole.part({box[axis]}, dtype), {axis}, box);
      box[axis] = {0, data[axis]};
      const auto run = [=, &nodes](const ConstView& in, const View& out) {
        ConstView own_nodes = are_shared ? all_nodes : nodes.read_lines(box, axis);
        ConstView own_points = all_points;
        if (all_points.shape.rank() != 1)
          own_points = points != nullptr ? points->read_lines(box, axis)
                                         : even_points(own_nodes, axis, count.value()).view();
        // A block must not make nodes shared that in the whole are each line's own.
        const bool are_own = all_nodes.shape.elements() != all_nodes.shape[are_shared ? 0 : axis];
        for (int other = 0; other < data.rank() && are_own; ++other) {
          if (other == axis || own_nodes.shape[other] != 1) continue;
          own_nodes.shape[other] = in.shape[other];
          own_nodes.strides[other] = 0;
        }
        Kind(own_nodes, own_points, options, along)(in, out);
      };
      return Piece{box, on_device(run)};
    };
    return has_parts ? Work{shape.rank(), piece} : in_whole_lines(axis, piece);
  };
  const double search = are_shared && all_points.shape.rank() == 1 ? 0 : 16;
  return {{.map = {{axis}, shape, placement_of<Kind>(all_nodes, all_points)},
           .names_axes = !given.axis.empty(),
           .fills_by_default = true},
          static_cast<double>(std::max(shape.elements(), data.elements())) *
              (taps_in_table(given.options) + search),
          prepare};
}

template <class Kind>
void run(const Arguments& given) {
  const Coordinates nodes(given.nodes);
  const auto points = given.at.empty() ? nullptr : std::make_unique<const Coordinates>(given.at);
  run_job(given,
          [&](io::Stored& input) { return task_for<Kind>(given, nodes, points.get(), input); });
}

void add_line_options(Command& command, Arguments& given) {
  command.option("--axes,--axis", "AXIS", "The axis that lines run along; by default, along a row",
                 [&](const auto& text) { given.axis = text; });
  command.option(
      "--period", "NUMBER", "After which the coordinates repeat, such as 360",
      [&](const auto& text) { given.period = static_cast<double>(parse_real(text, "--period")); });
}

}  // namespace

void add_interp(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command = program.add(
      "interp", "Read along one axis at points in physical units",
      "gridlerp interp temperature.npy out.npy --axis 0 --nodes pressure.npy --at levels.txt",
      [arguments] {
        if (arguments->nodes.empty()) fail("say where the samples lie with --nodes");
        if (arguments->at.empty() && !arguments->count)
          fail("give the points with --at, or their number with --count");
        run<Interpolation>(*arguments);
      });
  command.heading("The coordinates: one list, or a .npy array with the input's axes");
  command.option("--nodes", "FILE", "Where each sample lies, rising or falling",
                 [&](const auto& text) { given.nodes = text; });
  command.option("--at", "FILE", "Where to read", [&](const auto& text) { given.at = text; });
  command.option("--count", "N", "Or so many even steps from each line's first node to its last",
                 [&](const auto& text) { given.count = parse_whole(text, "--count"); });
  command.exclusive({"--at", "--count"});
  add_line_options(command, given);
  add_file_arguments(command, given);
}

void add_rebin(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command = program.add(
      "rebin", "Take means over cells to means over other cells",
      "gridlerp rebin spectra.npy out.npy --edges pixels.txt --new-edges bands.txt", [arguments] {
        if (arguments->nodes.empty() || arguments->at.empty())
          fail("give the input's cells with --edges, and the output's with --new-edges");
        run<Rebinning>(*arguments);
      });
  command.heading("The edges: one list, or a .npy array with the input's axes");
  command.option("--edges", "FILE",
                 "Of the input's cells, rising or falling: one more than there are cells",
                 [&](const auto& text) { given.nodes = text; });
  command.option("--new-edges", "FILE", "Of the output's cells",
                 [&](const auto& text) { given.at = text; });
  command.option("--min-valid", "SHARE",
                 "With missing samples: how much of a new cell must be valid, from 0 to 1",
                 [&](const auto& text) {
                   given.options.min_valid = static_cast<double>(parse_real(text, "--min-valid"));
                 });
  add_line_options(command, given);
  add_file_arguments(command, given);
}

}  // namespace gridlerp::cli
