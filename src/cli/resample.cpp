#include "gridlerp/resample.hpp"

#include "cli/commands.hpp"
#include "cli/coordinates.hpp"
#include "cli/device_choice.hpp"
#include "cli/job.hpp"
#include "gridlerp/types/message.hpp"
#include "io/blocks.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments : FileArguments {
  std::string positions;
  std::string coordinates;
  std::string wavelengths;
  std::vector<double> polynomial;
  std::optional<Index> count;
  std::optional<Index> length;
  std::string axis;
  Index first_line = 0;
  std::string subtract;
  std::string multiply;
  Stages stages;
};

/// The tables that the arguments name. Each is read once, since it may come from a pipe.
struct Tables {
  std::optional<Coordinates> positions;
  Array map;
  Array background;
  Array factors;

  explicit Tables(const Arguments& given) {
    const auto read = [](const std::string& path) {
      return path.empty() ? Array() : read_map(path);
    };
    if (!given.positions.empty()) positions.emplace(given.positions);
    map = read(given.coordinates + given.wavelengths);
    background = read(given.subtract);
    factors = read(given.multiply);
  }

  /// Whether there is a map for each of so many lines, to be read along with them.
  bool has_own_maps(Index lines, Index first_line) const {
    constexpr Index fewest = 65;
    const Shape maps = positions ? positions->shape() : Shape();
    const bool has_rows = background.shape().rank() == 2 || factors.shape().rank() == 2;
    return maps.rank() > 2 || (maps.rank() == 2 && maps[0] == lines && lines >= fewest &&
                               maps[1] > 2 && first_line % lines == 0 && !has_rows);
  }
};

Array make_map(const Arguments& given, const Tables& tables, Index length) {
  if (tables.positions) return tables.positions->as_map();
  const Array& table = tables.map;
  if (!given.polynomial.empty()) {
    const std::vector<double> positions =
        polynomial_positions(given.polynomial, given.count.value_or(length));
    return copy_to({}, positions);
  }
  const std::string& path = given.coordinates.empty() ? given.wavelengths : given.coordinates;
  if (table.shape() != Shape{length}) {
    throw FileError(
        path, concat("holds ", to_string(table.shape()), " coordinates, but a line has ", length,
                     " samples and each needs one; check the file, --axes and --length"));
  }
  try {
    const std::vector<double> positions = given.coordinates.empty()
                                              ? wavelength_positions(table, given.count)
                                              : locate(table, given.count);
    return copy_to({}, positions);
  } catch (const Error& error) {
    throw FileError(path, error.what());
  }
}

/// The samples in a line of so many elements.
Index samples_in(Index elements, const RawFormat& raw) {
  const Index words = raw.packing == Packing::none ? elements : elements / 3 * 2;
  return std::max<Index>(words / raw.channels, 1);
}

/// What `Resampler` needs besides the options.
struct Recipe {
  ConstView map;
  Index length;
  Stages stages;
  /// Those for each line, if they take the place of `map`.
  const Coordinates* own_maps;

  Resampler plan(const Options& options) const { return {map, length, options, stages}; }

  /// The plan with the mean line of all of `source` as its background.
  Resampler plan_for(const io::Stored& source, int axis, const Options& options) const {
    const Resampler summing = plan(options);
    const Shape& shape = source.view.shape;
    std::vector<double> mean(length);
    for_each_run_of_lines(
        shape, axis, static_cast<double>(shape[axis] * size_of(source.view.dtype)),
        [&](const io::Box& box) {
          const Array sums = summing.sum_of_lines(io::Block(source, box).view(), {.axis = axis});
          std::ranges::transform(mean, sums.values<double>(), mean.begin(), std::plus());
        });
    for (double& sum : mean)
      sum /= static_cast<double>(std::max<Index>(shape.elements() / shape[axis], 1));
    return {map, length, options, {stages.raw, mean, stages.multiply, stages.pad_to}};
  }
};

void read_own_maps(const Resampler& plan, const Coordinates& maps, const io::Box& box,
                   const ConstView& in, const View& out, Call call) try {
  const Index lines = in.shape.elements() / in.shape[call.axis];
  call.positions =
      maps.shape().rank() > 2
          ? maps.read_lines(box, call.axis)
          : maps.read({{call.first_line, call.first_line + lines}, {0, maps.shape()[1]}});
  plan(in, out, call);
} catch (const ValueError& error) {
  throw FileError(maps.path(),
                  concat("in the maps from line ", call.first_line, " on, ", error.what()));
}

Work work_of(const Recipe& recipe, const Resampler& made, const Shape& data, DType dtype, int axis,
             Index first_of_all) {
  const auto plan = std::make_shared<Resampler>(made);
  const Shape shape = made.output_shape(data, axis);
  const auto piece = [=, own_maps = recipe.own_maps](io::Box box) {
    if (box[axis].size() != shape[axis])
      return piece_of(plan->part(box[axis], dtype, axis), {axis}, box);
    Index first_line = 0;
    for (int other = 0; other < shape.rank(); ++other)
      first_line = other == axis ? first_line : first_line * shape[other] + box[other].begin;
    box[axis] = {0, data[axis]};
    return Piece{box, [=](const ConstView& in, const View& out, Device device) {
                   if (own_maps != nullptr)
                     return read_own_maps(*plan, *own_maps, box, in, out,
                                          {axis, nullptr, first_line, device});
                   (*plan)(in, out, {axis, nullptr, first_of_all + first_line, device});
                 }};
  };
  Work work = made.has_parts() && recipe.own_maps == nullptr ? Work{shape.rank(), piece}
                                                             : in_whole_lines(axis, piece);
  if (recipe.stages.subtract_mean)
    work.survey = [=](const io::Stored& source) {
      *plan = recipe.plan_for(source, axis, made.options());
    };
  return work;
}

Task task_for(const Arguments& given, const Tables& tables, io::Stored& input) {
  if (input.format == io::Format::raw && !given.reading.raw.shape && !given.length) {
    throw FileError(input.file->path(),
                    "a raw file does not say where its lines end; add --raw-shape or --length");
  }
  ConstView& data = input.view;
  int axis = line_axis(input, given.axis);
  const RawFormat& raw = given.stages.raw;
  const Index length = given.length.value_or(samples_in(data.shape[axis], raw));
  Recipe recipe{{}, length, given.stages, nullptr};
  if (!given.subtract.empty()) recipe.stages.subtract = tables.background.view();
  if (!given.multiply.empty()) recipe.stages.multiply = tables.factors.view();
  const Index line_elements = Resampler(std::vector{0.0}, length, {}, {raw}).line_elements();
  if (tables.has_own_maps(data.shape.elements() / line_elements, given.first_line)) {
    recipe.own_maps = &tables.positions.value();
    const Shape& maps = recipe.own_maps->shape();
    const Index outputs = maps.rank() == 2
                              ? maps[1]
                              : Remapping(ConstView(nullptr, DType::float32, maps), {}, {axis})
                                    .output_shape(data.shape)[axis];
    recipe.map = std::vector<double>(outputs);
  } else {
    recipe.map = make_map(given, tables, length).view();
  }
  const Resampler plan = recipe.plan(given.options);
  const bool is_flat = plan.output_shape(data.shape, axis).rank() == 1;
  if (is_flat) {
    // Flat lines are cut as rows.
    data.shape = {data.shape[0] / plan.line_elements(), plan.line_elements()};
    data.strides = {data.strides[0] * plan.line_elements(), data.strides[0]};
    axis = 1;
  }
  const Shape shape = plan.output_shape(data.shape, axis);
  const bool regroups = raw.packing != Packing::none || raw.channels > 1;
  const bool alters = regroups || raw.shift != 0 || raw.mask || raw.is_signed ||
                      recipe.stages.subtract || recipe.stages.subtract_mean ||
                      recipe.stages.multiply;
  const auto prepare = [plan, axis, &given, kept = std::make_shared<const Recipe>(recipe),
                        sizes = data.shape](const Options& options, DType dtype) {
    const bool is_as_given =
        options.nodata == given.options.nodata && options.dtype == given.options.dtype;
    return work_of(*kept, is_as_given ? plan : kept->plan(options), sizes, dtype, axis,
                   given.first_line);
  };
  return {
      {.map = {{axis},
               shape,
               regroups || recipe.own_maps != nullptr ? std::nullopt : line_through(recipe.map)},
       .names_axes = !given.axis.empty(),
       .altered_dtype = alters ? std::optional(plan.output_dtype(data.dtype)) : std::nullopt},
      static_cast<double>(shape.elements()) * taps_in_table(given.options),
      prepare,
      is_flat};
}

void run(const Arguments& given) {
  if (given.positions.empty() && given.coordinates.empty() && given.wavelengths.empty() &&
      given.polynomial.empty()) {
    fail("give the map with --positions, --coordinates, --wavelengths or --polynomial");
  }
  const Tables tables(given);
  run_job(given, [&](io::Stored& input) { return task_for(given, tables, input); });
}

void add_stage_options(Command& command, Arguments& given) {
  RawFormat& raw = given.stages.raw;
  command.heading("Samples as an instrument delivers them");
  command.option("--shift", "BITS", "Each sample is (word >> shift) & mask",
                 [&](const auto& text) { raw.shift = parse_int(text, "--shift"); });
  command.option("--mask", "MASK", "Such as 4095 or 0xFFF",
                 [&](const auto& text) { raw.mask = parse_mask(text, "--mask"); });
  command.option("--sign", "NAME", "signed or unsigned; by default, as the data's type",
                 [&](const auto& text) {
                   if (text != "signed" && text != "unsigned")
                     fail("--sign is '", text, "'; use signed or unsigned");
                   raw.is_signed = text == "signed";
                 });
  command.option("--packing", "NAME", "mono12p or mono12packed, in uint8 data",
                 [&](const auto& text) { raw.packing = parse_packing(text); });
  command.option("--channel", "K/N", "Channel K, from 0, of N that are interleaved",
                 [&](const auto& text) {
                   const auto numbers = split(text, "/");
                   if (numbers.size() != 2)
                     fail("--channel is '", text, "'; write 0/2 for the first of two channels");
                   raw.channel = parse_int(numbers[0], "--channel");
                   raw.channels = std::max(parse_int(numbers[1], "--channel"), 1);
                 });

  command.heading("Before and after");
  command.option("--subtract", "FILE",
                 "A background with a value for each sample, or mean for the mean line",
                 [&](const auto& text) {
                   given.stages.subtract_mean = text == "mean";
                   given.subtract = text == "mean" ? "" : text;
                 });
  command.option("--multiply", "FILE",
                 "A factor for each output; in a .npy file they may be complex",
                 [&](const auto& text) { given.multiply = text; });
  command.option("--pad-to", "N", "Add zeros to each line up to this length",
                 [&](const auto& text) { given.stages.pad_to = parse_whole(text, "--pad-to"); });
}

}  // namespace

void add_resample(Command& program) {
  const auto arguments = std::make_shared<Arguments>();
  Arguments& given = *arguments;
  Command command =
      program.add("resample", "Read every line at the positions of a map",
                  "gridlerp resample scan.raw out.npy --raw-dtype uint16 --raw-shape 1024x1024 \\\n"
                  "      --coordinates chirp.npy --method cubic",
                  [arguments] { run(*arguments); });

  command.heading("The map (one of the first four)");
  command.option(
      "--positions", "FILE",
      "Where to read, with sample i at i; P rows are P maps in turn, or one for each line",
      [&](const auto& text) { given.positions = text; });
  command.option("--coordinates", "FILE",
                 "Where each sample lies; outputs take even steps between the ends",
                 [&](const auto& text) { given.coordinates = text; });
  command.option("--wavelengths", "FILE",
                 "Each sample's wavelength; outputs take even steps in its inverse",
                 [&](const auto& text) { given.wavelengths = text; });
  command.option(
      "--polynomial", "C0,C1,...", "Positions C0 + C1 t + ..., with t = j/(N-1)",
      [&](const auto& text) {
        for (const std::string_view term : split(text, ",")) {
          given.polynomial.push_back(static_cast<double>(parse_real(term, "--polynomial")));
        }
      });
  command.option("--count", "N", "The outputs a line, if not as many as its samples",
                 [&](const auto& text) { given.count = parse_whole(text, "--count"); });
  command.exclusive({"--positions", "--coordinates", "--wavelengths", "--polynomial"});
  command.exclusive({"--positions", "--count"});

  command.heading("The lines");
  command.option("--axes,--axis", "AXIS", "The axis that they run along; by default, along a row",
                 [&](const auto& text) { given.axis = text; });
  command.option("--length", "N", "Samples a line, when flat data holds lines end to end",
                 [&](const auto& text) { given.length = parse_whole(text, "--length"); });
  command.option(
      "--first-line", "N", "The first line's number, which picks its map",
      [&](const auto& text) { given.first_line = parse_whole(text, "--first-line", 0); });
  add_stage_options(command, given);
  add_file_arguments(command, given);
}

}  // namespace gridlerp::cli
