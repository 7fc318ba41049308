#include "gridlerp/sample.hpp"

#include <cstring>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "cli/points.hpp"
#include "gridlerp/grid.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments : FileArguments, Placing {
  std::string points;
};

/// Sorting many points takes longer than reading them, and is only worth it to save much memory.
constexpr Index largest_whole_input = 64 << 20;
constexpr Index largest_whole_input_for_many = 384 << 20;
constexpr Index many_points = 1 << 16;
/// Along each axis.
constexpr Index cell_size = 128;

/// Copies the element at each index of `order` along an axis to the next place, or `backwards`.
void permute(const ConstView& from, const View& to, int axis, const std::vector<Index>& order,
             bool backwards) {
  const Index run = dense_strides(to.shape, size_of(to.dtype))[axis];
  const Index line = run * std::ssize(order);
  for (Index first = 0; first < to.shape.elements() * size_of(to.dtype); first += line) {
    for (Index place = 0; place < std::ssize(order); ++place) {
      std::memcpy(
          static_cast<char*>(to.data) + first + run * (backwards ? order[place] : place),
          static_cast<const char*>(from.data) + first + run * (backwards ? place : order[place]),
          run);
    }
  }
}

/// Takes the points in an order that keeps neighbours together, so that a tile of them reads
/// little.
Work cell_by_cell(const Points& points, const Shape& data, DType dtype, const Options& options) {
  Shape cell;
  while (cell.rank() < data.rank()) cell.push_back(cell_size);
  const auto order = std::make_shared<std::vector<Index>>();
  for (const auto& group : Sampling(points.coordinates, options, {points.axes}).groups(data, cell))
    order->insert(order->end(), group.begin(), group.end());
  const auto sorted = std::make_shared<Array>(points.coordinates.dtype, points.coordinates.shape);
  permute(copy_to({}, points.coordinates), *sorted, 1, *order, false);
  ConstView coordinates = *sorted;
  coordinates.owner = sorted;
  const int axis = std::ranges::min(points.axes);
  Work work = in_tiles(data, dtype, axis,
                       std::make_shared<Sampling>(coordinates, options, Addressing{points.axes}));
  work.finish = [=](const View& made) { permute(copy_to({}, made), made, axis, *order, true); };
  return work;
}

Task task_for(const Arguments& given, const io::Table& table, const io::Stored& input) {
  const Points points = read_points(table, input, given, !given.options.boundary.empty());
  const std::vector<int>& axes = points.axes;
  if (!given.extent.empty() && given.extent.size() != axes.size()) {
    fail("--extent is for ", given.extent.size(), " axes, but the points have ", axes.size());
  }
  const Placement placement{
      .extent = given.extent, .axes = axes, .max_extra_bytes = 0, .period = points.period};
  const Shape& data = input.view.shape;
  const Shape shape = sample_shape(data, points.coordinates.shape, axes);
  const auto prepare = [=](const Options& options, DType dtype) {
    const bool is_placed = !placement.extent.empty() || !placement.period.empty();
    const Index most = points.coordinates.shape[1] < many_points ? largest_whole_input
                                                                 : largest_whole_input_for_many;
    if (!is_placed && options.method != Method::texture && shape.elements() != 0 &&
        data.elements() > most / size_of(dtype))
      return cell_by_cell(points, data, dtype, options);
    return all_at_once(data, [=](const ConstView& in, const View& out) {
      const Array there = out.device.is_cuda() ? copy_to(out.device, points.coordinates) : Array();
      const ConstView at = out.device.is_cuda() ? there.view() : points.coordinates;
      is_placed ? Grid(in, placement, options)(at, out)
                : sample(in, at, out, options, {points.axes});
    });
  };
  return at_points({.axes = axes, .shape = shape, .is_of_points = true}, !given.axes.empty(),
                   given.options, prepare);
}

void run(const Arguments& given) {
  if (given.in == "-" && given.points == "-")
    fail("only one of IN and POINTS can be standard input");
  const io::Table table(io::path_of(given.points));
  run_job(given, [&](const io::Stored& input) { return task_for(given, table, input); });
}

}  // namespace

void add_sample(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command = program.add("sample", "Read a grid at any points",
                                "gridlerp sample table.txt points.csv - --extent 0:20,0:10",
                                [arguments] { run(*arguments); });
  command.heading("The points");
  command.option(
      "--extent", "A:B,C:D,...", "The coordinates of each axis's end samples; by default, indices",
      [&](const auto& text) {
        for (const std::string_view pair : split(text, ",")) {
          const auto ends = split(pair, ":");
          if (ends.size() != 2)
            fail("--extent has '", pair, "'; write first:last for each axis, such as 0:20,0:10");
          given.extent.push_back({static_cast<double>(parse_real(ends[0], "--extent")),
                                  static_cast<double>(parse_real(ends[1], "--extent"))});
        }
      });
  command.option("--period", "P,Q,...",
                 "The length after which an axis repeats, in the points' units: one for all, or a "
                 "number or none for each",
                 [&](const auto& text) {
                   for (const std::string_view period : split(text, ",")) {
                     given.period.push_back(
                         period == "none" ? std::nullopt
                                          : std::optional<double>(parse_real(period, "--period")));
                   }
                 });
  add_axes_option(command, given.axes, "The axis of each column of POINTS");
  add_file_arguments(command, given, [&] {
    command.positional("POINTS", Command::Count::one,
                       "A .npy or text table with one point a row: in array order, or x and y on "
                       "the map of a georeferenced input",
                       [&](const auto& text) { given.points = text; });
  });
}

}  // namespace gridlerp::cli
