#include "gridlerp/resize.hpp"

#include <cmath>

#include "cli/commands.hpp"
#include "cli/device_choice.hpp"
#include "cli/job.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments : FileArguments {
  Shape shape;
  std::vector<long double> scales;
  Shape refinements;
  std::vector<std::string> axes;
  std::optional<Align> align;
  PerAxis<bool> antialias;
  bool no_antialias = false;

  /// The numbers that --shape, --scale or --refine was given.
  int count() const { return shape.rank() + static_cast<int>(scales.size()) + refinements.rank(); }
};

Index new_size(const Arguments& given, int number, int axis, Index size) {
  if (given.shape.rank() != 0) return given.shape[number];
  const int at = given.count() == 1 ? 0 : number;
  const auto from = static_cast<long double>(size);
  // The nudge makes up for a decimal scale's rounding, so that 0.1 of 5 is the half it looks like.
  constexpr long double nudge = std::max(1e-18L, 4 * std::numeric_limits<long double>::epsilon());
  const long double to = given.scales.empty()
                             ? (from - 1) * static_cast<long double>(given.refinements[at]) + 1
                             : std::floor(from * given.scales[at] * (1 + nudge) + 0.5L);
  if (to < 1 || to > 0x1p52L) {
    fail(given.scales.empty() ? "--refine" : "--scale", " turns the ", size, " samples along axis ",
         axis, " into ", to, to < 1 ? "; use a larger one" : ", which is too many");
  }
  return static_cast<Index>(to);
}

/// Where the outputs are read, as `Align` defines it.
AffineMap positions_of(const Shape& data, const Shape& shape, const Resizing& how) {
  std::vector<double> steps;
  std::vector<double> firsts;
  for (int number = 0; number < shape.rank(); ++number) {
    const auto from = static_cast<double>(data[how.axes[number]]);
    const auto to = static_cast<double>(shape[number]);
    // A single sample has no step, so under `corners` the outputs share its cell or take all.
    const bool joins_ends = how.align == Align::corners && from > 1;
    const double step =
        steps.emplace_back(joins_ends && to > 1 ? (from - 1) / (to - 1) : from / to);
    firsts.push_back(joins_ends || how.align == Align::origin ? 0 : (step - 1) / 2);
  }
  return io::IndexMap::diagonal(steps, firsts);
}

Work prepare(const Shape& data, const Shape& shape, const Resizing& how, const Options& options,
             DType dtype) {
  const Resizer plan(data, shape, options, how);
  const bool has_parts = options.method != Method::texture;
  const auto piece = [=](io::Box box) {
    std::vector<Range> outputs;
    for (const int axis : how.axes) outputs.push_back(box[axis]);
    if (has_parts) return piece_of(plan.part(outputs, dtype), how.axes, box);
    for (const int axis : how.axes) box[axis] = {0, data[axis]};
    return Piece{box, on_device([plan](const ConstView& in, const View& out) { plan(in, out); })};
  };
  return {has_parts ? data.rank() : std::ranges::min(how.axes), piece};
}

Task task_for(const Arguments& given, const io::Stored& input) {
  const Shape& data = input.view.shape;
  const bool is_one_for_all = given.count() == 1 && given.shape.rank() == 0;
  const Resizing how{
      image_axes(input, given.axes, is_one_for_all ? std::nullopt : std::optional(given.count())),
      given.align.value_or(given.refinements.rank() != 0 ? Align::corners : Align::centers),
      given.no_antialias ? false : given.antialias};
  Shape shape;
  Shape result = data;
  for (const int axis : how.axes) {
    result[axis] = new_size(given, shape.rank(), axis, data[axis]);
    shape.push_back(result[axis]);
  }
  const auto larger = static_cast<double>(std::max(result.elements(), data.elements()));
  return {{{how.axes, result, positions_of(data, shape, how)}, !given.axes.empty()},
          2 * larger * taps_in_table(given.options),
          [=](const Options& options, DType dtype) {
            return prepare(data, shape, how, options, dtype);
          }};
}

void run(const Arguments& given) {
  if (given.count() == 0) fail("give the new size with --shape, --scale or --refine");
  if (given.refinements.rank() != 0 && given.align.value_or(Align::corners) != Align::corners) {
    fail("--refine keeps every sample, which needs --align corners; leave --align out");
  }
  run_job(given, [&](const io::Stored& input) { return task_for(given, input); });
}

}  // namespace

void add_resize(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command = program.add("resize", "Give a grid a new shape",
                                "gridlerp resize Map.txt Fine.txt --refine 10 --method spline",
                                [arguments] { run(*arguments); });

  command.heading("The size (one of the first three)");
  command.option("--shape", "SHAPE", "The new sizes, rows first, such as 401x401",
                 [&](const auto& text) { given.shape = parse_shape(text, "--shape"); });
  command.option("--scale", "FACTOR", "Such as 2.5, or 2x0.5 for one an axis; sizes round half up",
                 [&](const auto& text) {
                   for (const std::string_view piece : split(text, "xX")) {
                     const long double scale = given.scales.emplace_back(
                         parse_real(piece.empty() ? text : piece, "--scale"));
                     if (!(scale > 0)) fail("--scale is ", piece, ", but must be more than 0");
                   }
                 });
  command.option("--refine", "K", "Keep every sample and put K-1 between neighbours",
                 [&](const auto& text) { given.refinements = parse_shape(text, "--refine"); });
  command.exclusive({"--shape", "--scale", "--refine"});
  add_axes_option(command, given.axes, "The axes to resize; by default, rows and columns");
  command.option("--align", "NAME", "centers (the default), corners or origin",
                 [&](const auto& text) { given.align = parse_align(text); });
  add_antialias_option(command, given.antialias, "on");
  command.flag("--no-antialias", "The same as --antialias off", given.no_antialias);
  command.exclusive({"--antialias", "--no-antialias"});
  command.option("--min-valid", "SHARE",
                 "When shrinking, an output is missing if less than this, 0 to 1, is valid",
                 [&](const auto& text) {
                   given.options.min_valid = static_cast<double>(parse_real(text, "--min-valid"));
                 });
  add_file_arguments(command, given);
}

}  // namespace gridlerp::cli
