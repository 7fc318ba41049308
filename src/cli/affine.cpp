#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "gridlerp/sample.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments : FileArguments {
  std::string matrix;
  std::optional<double> degrees;
  Shape shape;
  bool expands = false;
  PerAxis<bool> antialias;
  std::vector<std::string> axes;
};

AffineMap read_matrix(const io::Path& path) {
  const io::Stored stored = io::Table(path).read();
  const ConstView& table = stored.view;
  if (table.shape.rank() != 2 || table.shape[1] < 2 || table.shape[0] < 1 ||
      table.shape[0] > max_rank) {
    throw io::FileError(path,
                        concat("holds a ", to_string(table.shape),
                               " array, but must be a matrix with the offset as its last column"));
  }
  AffineMap map{.matrix = read_rows(table, nullptr, "the matrix"), .rounded_to = table.dtype};
  for (std::vector<double>& row : map.matrix) {
    map.offset.push_back(row.back());
    row.pop_back();
  }
  return map;
}

/// Whether the last row is 0 ... 0 1.
bool is_affine(const AffineMap& map) {
  return map.offset.back() == 1 &&
         std::ranges::count(map.matrix.back(), 0.0) == std::ssize(map.matrix.back());
}

/// Gives a rotation the least shape that holds every pixel, about the same centre.
void expand(AffineMap& map, const Shape& sizes) {
  for (int axis = 0; axis < 2; ++axis) {
    const double extent = std::fabs(map.matrix[0][axis]) * static_cast<double>(sizes[0]) +
                          std::fabs(map.matrix[1][axis]) * static_cast<double>(sizes[1]);
    map.shape.push_back(static_cast<Index>(std::ceil(extent * (1 - 1e-14))));
  }
  for (int axis = 0; axis < 2; ++axis) {
    map.offset[axis] = (static_cast<double>(sizes[axis] - 1) -
                        map.matrix[axis][0] * static_cast<double>(map.shape[0] - 1) -
                        map.matrix[axis][1] * static_cast<double>(map.shape[1] - 1)) /
                       2;
  }
}

/// Whether the matrix's last row is a divisor's, and addresses no axis. With an output of fewer
/// axes than the input, that row could also place a slice.
bool has_divisor(const Arguments& given, const io::Stored& input, const AffineMap& map) {
  const auto rows = static_cast<int>(map.matrix.size());
  const int rank = input.view.shape.rank();
  if (rows < 2 || !given.axes.empty()) return rows >= 2 && std::ssize(given.axes) == rows - 1;
  const std::vector<io::Axis>& axes = input.meaning.axes;
  const auto spatial = axes.empty() ? rank : std::ranges::count_if(axes, &io::Axis::is_spatial);
  const bool is_for_a_list = rank == 1 || input.meaning.image_axes().size() == 1;
  const bool could_slice = given.shape.rank() != 0 && rows <= spatial && !is_for_a_list;
  if (is_affine(map) && could_slice) {
    fail("the matrix could be homogeneous, for ", rows - 1, " axes, or read ", rows,
         " axes with the last at index 1; name the ", rows - 1, " or the ", rows, " with --axes");
  }
  if (rows == 2) return is_for_a_list && (is_affine(map) || map.matrix[0].size() == 1);
  return is_affine(map) || (!could_slice && (rows > rank || std::ssize(map.matrix[0]) == rows - 1));
}

Task task_for(const Arguments& given, AffineMap map, const io::Stored& input) {
  const Shape& sizes = input.view.shape;
  ProjectiveMap projective{.shape = given.shape, .rounded_to = map.rounded_to};
  if (!given.degrees && has_divisor(given, input, map)) {
    for (std::size_t row = 0; row < map.matrix.size() && !is_affine(map); ++row)
      projective.matrix.emplace_back(map.matrix[row]).push_back(map.offset[row]);
    map.matrix.pop_back();
    map.offset.pop_back();
  }
  const auto count = static_cast<int>(given.degrees ? 2 : map.matrix.size());
  if (count > sizes.rank()) {
    fail("the map is for ", count, " axes, but the input has shape ", to_string(sizes));
  }
  const std::vector<int> axes = image_axes(input, given.axes, count);
  if (given.degrees) {
    const double sense = input.meaning.is_shown_mirrored() ? -1 : 1;
    map = rotation(sense * *given.degrees, sizes[axes[0]], sizes[axes[1]]);
  }
  map.shape = given.shape;
  if (given.expands) expand(map, {sizes[axes[0]], sizes[axes[1]]});
  if (given.shape.rank() == 0 && std::ssize(map.matrix[0]) != count) {
    throw io::FileError(
        given.matrix,
        concat("is for an output of ", map.matrix[0].size(),
               " axes, as its last column is the offset; add that column, or give --shape"));
  }
  if (given.shape.rank() != 0 && std::ssize(map.matrix[0]) != given.shape.rank()) {
    throw io::FileError(
        given.matrix,
        concat("is for an output of ", map.matrix[0].size(),
               " axes, as its last column is the offset, but --shape has ", given.shape.rank()));
  }
  const bool is_even = projective.matrix.empty();
  if (!is_even && std::ranges::count(given.antialias, true) != 0)
    fail("--antialias is for affine maps, but the matrix has a perspective; resize first");
  map.antialias = given.antialias;
  if (is_even) map = affine_map(map, sizes, axes);
  const auto warping = [=](const Options& options) {
    return is_even ? Warping(map, options, {axes})
                   : Warping::perspective(projective, options, {axes});
  };
  const Shape shape = warping({}).output_shape(sizes);
  const auto prepare = [=](const Options& options, DType data) {
    if (options.method != Method::texture)
      return in_tiles(sizes, data, shape.rank(), std::make_shared<Warping>(warping(options)));
    return all_at_once(sizes,
                       [=](const ConstView& in, const View& out) { warping(options)(in, out); });
  };
  return at_points({axes, shape, is_even ? std::optional(map) : std::nullopt}, !given.axes.empty(),
                   given.options, prepare);
}

void run(const Arguments& given) {
  if (given.matrix.empty() && !given.degrees) fail("give the map with --matrix or --rotate");
  if (given.expands && !given.degrees)
    fail("--expand is for --rotate; size a matrix's output with --shape");
  const AffineMap map = given.degrees ? AffineMap{} : read_matrix(io::path_of(given.matrix));
  run_job(given, [&](const io::Stored& input) { return task_for(given, map, input); });
}

}  // namespace

void add_affine(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command =
      program.add("affine", "Turn, shear or slice a grid, or change its perspective",
                  "gridlerp affine image.npy turned.npy --rotate 30 --method cubic --fill 0",
                  [arguments] { run(*arguments); });
  command.heading("The map (one of the first two)");
  command.option(
      "--matrix", "FILE",
      "input index = matrix * output index + its last column; a last row to divide by may follow",
      [&](const auto& text) { given.matrix = text; });
  command.option("--rotate", "DEGREES", "Anticlockwise as displayed, about the centre",
                 [&](const auto& text) {
                   given.degrees = static_cast<double>(parse_real(text, "--rotate"));
                   if (!std::isfinite(*given.degrees))
                     fail("--rotate is ", text, ", but must be finite");
                 });
  command.option("--shape", "SHAPE", "The output's sizes; by default, the input's",
                 [&](const auto& text) { given.shape = parse_shape(text, "--shape"); });
  command.flag("--expand", "With --rotate: make the output large enough for all of the input",
               given.expands);
  add_antialias_option(command, given.antialias, "off");
  command.exclusive({"--matrix", "--rotate"});
  command.exclusive({"--shape", "--rotate"});
  add_axes_option(command, given.axes,
                  "The axis of each row of the matrix; by default, rows and columns");
  add_file_arguments(command, given);
}

}  // namespace gridlerp::cli
