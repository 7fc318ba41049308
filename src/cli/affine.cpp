#include "api/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "core/message.hpp"
#include "gridlerp/sample.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments : FileArguments {
  std::string matrix;
  std::optional<double> degrees;
  Shape shape;
  std::vector<int> axes;
};

AffineMap read_matrix(const io::Path& path) {
  const io::Stored stored = io::read_table(path);
  const ConstView& table = stored.view;
  if (table.shape.rank() != 2 || table.shape[1] < 2 || table.shape[0] > max_rank) {
    throw io::FileError(path,
                        concat("holds a ", to_string(table.shape),
                               " array, but must be a matrix with the offset as its last column"));
  }
  AffineMap map{.matrix = api::read_rows(table, nullptr, "the matrix"), .rounded_to = table.dtype};
  for (std::vector<double>& row : map.matrix) {
    map.offset.push_back(row.back());
    row.pop_back();
  }
  return map;
}

void run(const Arguments& given) {
  if (given.matrix.empty() && !given.degrees) fail("give the map with --matrix or --rotate");
  const io::Stored input = io::read_array(given.in, given.raw);
  const Shape& sizes = input.view.shape;
  AffineMap map;
  if (!given.degrees) map = read_matrix(given.matrix);
  const auto count = static_cast<int>(given.degrees ? 2 : map.matrix.size());
  if (count > sizes.rank()) {
    fail("the map is for ", count, " axes, but the input has shape ", to_string(sizes),
         given.degrees ? "" : "; a matrix file has no last row of 0 ... 0 1");
  }
  const std::vector<int> axes = image_axes(input, given.axes, count);
  if (given.degrees) {
    const double sense = input.meaning.is_shown_mirrored() ? -1 : 1;
    map = rotation(sense * *given.degrees, sizes[axes[0]], sizes[axes[1]]);
  }
  map.shape = given.shape;
  if (given.shape.rank() == 0 && std::ssize(map.matrix[0]) != count) {
    throw io::FileError(
        given.matrix,
        concat("is for an output of ", map.matrix[0].size(),
               " axes, as its last column is the offset; add that column, or give --shape"));
  }
  const Options options = options_for(given, input);
  run_job(point_job(
              input, options, affine_shape(sizes, map, axes), count,
              [&](const ConstView& in, const View& out) { affine(in, map, out, options, {axes}); }),
          given);
}

}  // namespace

void add_affine(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command =
      program.add("affine", "Turn, shear or slice a grid",
                  "gridlerp affine image.npy turned.npy --rotate 30 --method cubic --fill 0",
                  [arguments] { run(*arguments); });
  command.heading("The map (one of the first two)");
  command.option("--matrix", "FILE", "input index = matrix * output index + its last column",
                 [&](const auto& text) { given.matrix = text; });
  command.option("--rotate", "DEGREES", "Anticlockwise as displayed, about the centre",
                 [&](const auto& text) {
                   given.degrees = static_cast<double>(parse_real(text, "--rotate"));
                   if (!std::isfinite(*given.degrees))
                     fail("--rotate is ", text, ", but must be finite");
                 });
  command.option("--shape", "SHAPE", "The output's sizes; by default, the input's",
                 [&](const auto& text) { given.shape = parse_shape(text, "--shape"); });
  command.exclusive({"--matrix", "--rotate"});
  command.exclusive({"--shape", "--rotate"});
  add_axes_option(command, given.axes,
                  "The axis of each row of the matrix; by default, rows and columns");
  add_file_arguments(command, given);
}

}  // namespace gridlerp::cli
