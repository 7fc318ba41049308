#include "cli/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <utility>

#include "cli/device_choice.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "gridlerp/routes.hpp"
#include "gridlerp/types/message.hpp"
#include "io/blocks.hpp"

namespace gridlerp::cli {
namespace {

double bytes_of(const Shape& shape, DType dtype) {
  return static_cast<double>(shape.elements()) * static_cast<double>(size_of(dtype));
}

/// The work on one series.
struct Job {
  DType in_dtype;
  io::Format in_format;
  /// The first of the input's axes that run along a stored row.
  int first_in_row;
  Task task;
  io::Conversion conversion;
  Work work;

  const Shape& shape() const { return conversion.output.shape; }
  double bytes() const {
    return bytes_of(conversion.source.view.shape, in_dtype) +
           bytes_of(shape(), conversion.output.dtype);
  }

  std::optional<int> samples_axis() const { return conversion.output.meaning.axis_named('S'); }

  /// The outputs that it takes to make those of `box`: a colour needs its alpha.
  io::Box needed_for(io::Box box) const {
    if (conversion.encoding && conversion.encoding->weighting)
      box[*samples_axis()] = {0, shape()[*samples_axis()]};
    return box;
  }

  /// The bytes that working on a box takes.
  double cost_of(const io::Box& box) const {
    const io::Box needed = needed_for(box);
    const Shape reads = io::shape_of(work.piece(needed).reads);
    // Samples that are decoded are held as they are stored too, and beside them their mask.
    const double stored =
        conversion.decodes ? bytes_of(reads, in_dtype) + bytes_of(reads, DType::uint8) : 0;
    const double read = stored + bytes_of(reads, conversion.source.view.dtype);
    const double written =
        bytes_of(io::shape_of(needed), conversion.result) +
        (conversion.encoding ? bytes_of(io::shape_of(needed), conversion.output.dtype) : 0);
    // Tiles read a little at a time, and the less in all the more outputs they have to share out.
    constexpr double tiles_read = 32 << 20;
    return work.is_tiled ? std::min(read, tiles_read) + written / 2 : read + written;
  }

  std::vector<io::Box> tiles_of(const io::Box& box) const {
    if (!work.is_tiled) return {needed_for(box)};
    return io::cut_into_tiles(needed_for(box), conversion.source.view,
                              [&](const io::Box& tile) { return work.piece(tile).reads; });
  }

  /// Whether the fewest lines that make a run of the output are too many to hold.
  bool has_lines_apart() const {
    constexpr double most_bytes = 96 << 20;
    if (!work.is_in_lines || shape().elements() == 0) return false;
    io::Box box = io::whole_box(shape());
    std::fill_n(box.begin(), work.cuttable, Range{0, 1});
    return io::shape_of(box).elements() >= 64 * shape()[work.cuttable] && cost_of(box) > most_bytes;
  }

  /// Whether its tiles would decode the same rows again and again.
  bool rereads(const io::Cutter& cutter) const {
    const Shape& sizes = conversion.source.view.shape;
    if (!work.is_tiled || !conversion.source.decode) return false;
    Index left = sizes.elements() + sizes.elements() / 2;
    Index tiles = 0;
    for (Index number = 0; number < cutter.count(); ++number) {
      for (const io::Box& tile : tiles_of(cutter.box(number))) {
        Shape rows = io::shape_of(work.piece(tile).reads);
        for (int axis = first_in_row; axis < sizes.rank(); ++axis) rows[axis] = sizes[axis];
        left -= rows.elements();
        ++tiles;
        // A PNG can be decoded only from its start.
        if (left < 0 || (tiles > 1 && in_format == io::Format::png)) return true;
      }
    }
    return false;
  }
};

struct Loaded {
  Piece piece;
  io::Block block;

  Loaded(const Job& job, const io::Box& outputs, Array& room)
      : piece(job.work.piece(outputs)), block(job.conversion.source, piece.reads, &room) {}
};

void reshape(Array& array, DType dtype, const Shape& shape) {
  if (array.shape() == shape && array.dtype() == dtype) return;
  array = {};  // The old memory goes first.
  array = Array(dtype, shape);
}

/// The outputs of `tile` in an array that holds those of `box`.
View within(const View& array, const io::Box& box, io::Box tile) {
  for (std::size_t axis = 0; axis < box.size(); ++axis)
    tile[axis] = {tile[axis].begin - box[axis].begin, tile[axis].end - box[axis].begin};
  return io::part_of(array, tile);
}

/// A box of the output, ready to be written.
struct Result {
  Array values;
  Array voids{DType::uint8, {0}};

  /// Returns whether any value is missing.
  bool encode_from(const Job& job, const io::Box& box, Array& floats) {
    reshape(values, job.conversion.output.dtype, floats.shape());
    reshape(voids, DType::uint8, floats.shape());
    const bool has_voids = encode(*job.conversion.encoding, floats, job.samples_axis(), values,
                                  voids.values<std::uint8_t>());
    if (job.needed_for(box) == box) return has_voids;
    const int axis = *job.samples_axis();
    for (Array* const array : {&values, &voids})
      *array = copy_to({}, array->view().slice(axis, box[axis].begin, box[axis].end));
    return has_voids;
  }
};

/// Lines along an outer axis cannot be made in the output's order, but for all at once. So they go
/// to their places in a scratch file, and the job becomes a copy of that.
void make_lines_apart(Job& job, Device device, io::Descriptor scratch, const io::Path& path) {
  const int axis = job.work.cuttable;
  const Shape shape = job.shape();
  const DType dtype = job.conversion.result;
  const Strides strides = dense_strides(shape, size_of(dtype));
  const double line_bytes = job.cost_of(io::whole_box(shape)) * static_cast<double>(shape[axis]) /
                            static_cast<double>(shape.elements());
  Progress progress(job.bytes());
  Array room;
  Array made;
  Index done = 0;
  for_each_run_of_lines(shape, axis, line_bytes, [&](const io::Box& box) {
    const Loaded loaded(job, box, room);
    reshape(made, dtype, io::shape_of(box));
    loaded.piece.run(loaded.block.view(), made, device);
    Index start = 0;
    for (int other = 0; other < shape.rank(); ++other) start += box[other].begin * strides[other];
    const Index row_bytes = made.bytes() / shape[axis];
    for (Index row = 0; row < shape[axis]; ++row) {
      io::write_all(scratch.get(),
                    {static_cast<const char*>(made.data()) + row * row_bytes,
                     static_cast<std::size_t>(row_bytes)},
                    path, start + row * strides[axis]);
    }
    progress.show(static_cast<double>(done += made.shape().elements()) /
                  static_cast<double>(shape.elements()));
  });
  const auto file = std::make_shared<const io::MappedFile>(path, std::move(scratch));
  job.conversion.source = {.view = {static_cast<const void*>(file->bytes().data()), dtype, shape},
                           .file = file};
  job.conversion.decodes = false;
  job.work = {shape.rank(), [](const io::Box& box) {
                return Piece{box, [](const ConstView& in, const View& out, Device /*device*/) {
                               copy(in, out);
                             }};
              }};
}

/// Reads the next block and writes the last one while this one is worked on. `before_writing` is
/// called once the first is ready, by when most mistakes have shown.
Device stream(Job& job, const FileArguments& given, Outputs& outputs,
              const std::function<void()>& before_writing) {
  const io::Conversion& conversion = job.conversion;
  Device device = given.device ? *given.device
                               : faster_device(conversion.source.view.dtype, conversion.result,
                                               job.task.taps, job.bytes());
  if (job.work.survey) job.work.survey(conversion.source);
  if (job.has_lines_apart()) {
    if (conversion.source.decode)
      job.conversion.source =
          io::unpacked(conversion.source, [&] { return outputs.scratch(); }, given.out);
    make_lines_apart(job, device, outputs.scratch(), given.out);
  }
  const io::Cutter cutter(job.shape(), job.work.cuttable,
                          [&](const io::Box& box) { return job.cost_of(box); });
  if (job.rereads(cutter)) {
    job.conversion.source =
        io::unpacked(conversion.source, [&] { return outputs.scratch(); }, given.out);
  }
  std::array<Array, 2> rooms;
  auto load = [&, count = 0](const io::Box& tile) mutable {
    // A thread takes longer to start than a few points take to read.
    constexpr Index fewest_for_a_thread = 1 << 12;
    const bool is_brief = io::shape_of(tile).elements() < fewest_for_a_thread && job.work.is_tiled;
    return std::async(is_brief ? std::launch::deferred : std::launch::async,
                      [&job, tile, &room = rooms.at(count ^= 1)] {
                        return std::make_unique<const Loaded>(job, tile, room);
                      });
  };
  Progress progress(job.bytes());
  // Declared before the futures, whose threads use them until they end.
  std::array<Result, 2> results;
  Array floats;
  std::future<void> writing;
  std::future<std::unique_ptr<const Loaded>> loading;
  std::vector<io::Box> next_tiles;
  for (Index number = 0; number < cutter.count(); ++number) {
    const io::Box box = cutter.box(number);
    Result& result = results.at(number % 2);
    Array& made = conversion.encoding ? floats : result.values;
    reshape(made, conversion.result, io::shape_of(job.needed_for(box)));
    if (number == 0) loading = load((next_tiles = job.tiles_of(box))[0]);
    const std::vector<io::Box> tiles = std::exchange(next_tiles, {});
    if (number + 1 < cutter.count()) next_tiles = job.tiles_of(cutter.box(number + 1));
    for (auto tile = tiles.begin(); tile != tiles.end(); ++tile) {
      const auto loaded = loading.get();
      if (tile + 1 != tiles.end() || !next_tiles.empty())
        loading = load(tile + 1 != tiles.end() ? tile[1] : next_tiles[0]);
      const View out = within(made, job.needed_for(box), *tile);
      try {
        loaded->piece.run(loaded->block.view(), out, device);
      } catch (const MemoryError&) {
        if (given.device || !device.is_cuda()) throw;
        device = Device::cpu();
        loaded->piece.run(loaded->block.view(), out, device);
      }
    }
    if (job.work.finish) job.work.finish(made);
    if (conversion.encoding && result.encode_from(job, box, floats) && !conversion.refusal.empty())
      throw FileError(given.out == "-" ? "standard output" : given.out, conversion.refusal);
    if (number == 0) before_writing();
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, [&] {
      outputs.append(result.values, result.voids.values<std::uint8_t>());
    });
    progress.show(static_cast<double>(number + 1) / static_cast<double>(cutter.count()));
  }
  if (writing.valid()) writing.get();
  return device;
}

void add_new(std::vector<std::string>& all, const std::vector<std::string>& more) {
  for (const std::string& sentence : more) {
    if (std::ranges::count(all, sentence) == 0) all.push_back(sentence);
  }
}

/// What the user is to be told. Nothing may be lost of the only copy.
std::vector<std::string> notes_on(const std::vector<Job>& jobs, const FileArguments& given,
                                  const io::Stored& input) {
  std::vector<std::string> notes;
  for (const Job& job : jobs) add_new(notes, job.conversion.losses);
  if (replaces_input(given, input) && (input.is_excerpt || !notes.empty())) {
    throw FileError(
        input.file->path(),
        concat("OUT is IN, and ", notes.empty() ? "only a part of it is read" : notes[0],
               "; write to another file"));
  }
  for (const Job& job : jobs) add_new(notes, job.conversion.remarks);
  return notes;
}

}  // namespace

decltype(Piece::run) on_device(std::function<void(const ConstView& in, const View& out)> work) {
  return [work = std::move(work)](const ConstView& in, const View& out, Device device) {
    if (!device.is_cuda()) return work(in, out);
    Array result(out.dtype, out.shape, device);
    work(copy_to(device, in), result);
    copy(result, out);
  };
}

void for_each_run_of_lines(const Shape& shape, int axis, double line_bytes,
                           const std::function<void(const io::Box&)>& use) {
  Shape lines = shape;
  lines[axis] = 1;
  const io::Cutter cutter(lines, lines.rank(), [&](const io::Box& box) {
    return line_bytes * static_cast<double>(io::shape_of(box).elements());
  });
  for (Index number = 0; number < cutter.count(); ++number) {
    io::Box box = cutter.box(number);
    box[axis] = {0, shape[axis]};
    use(box);
  }
}

Piece piece_of(const Part& part, const std::vector<int>& axes, io::Box outputs) {
  for (std::size_t number = 0; number < axes.size(); ++number)
    outputs[axes[number]] = part.reads()[number];
  return {outputs, on_device([part](const ConstView& in, const View& out) { part(in, out); })};
}

Work all_at_once(const Shape& shape,
                 std::function<void(const ConstView& in, const View& out)> work) {
  return {0, [whole = Piece{io::whole_box(shape), on_device(std::move(work))}](
                 const io::Box& /*outputs*/) { return whole; }};
}

Work in_tiles(const Shape& shape, DType data, int cuttable,
              std::shared_ptr<const Operation> operation) {
  const auto piece = [=, operation = std::move(operation)](const io::Box& outputs) {
    const Part part = operation->part(outputs, data, shape);
    return Piece{part.reads(),
                 on_device([part](const ConstView& in, const View& out) { part(in, out); })};
  };
  return {cuttable, piece, true};
}

Task at_points(io::IndexMap map, bool names_axes, const Options& given,
               decltype(Task::prepare) prepare) {
  // A tap at a point takes about this many times as long as one of a table.
  constexpr double slowness = 8;
  const double taps = slowness * static_cast<double>(map.shape.elements()) *
                      std::pow(given.basis().taps, map.axes.size());
  return {{std::move(map), names_axes, true}, taps, std::move(prepare)};
}

void run_job(const FileArguments& given, const std::function<Task(io::Stored&)>& task_for) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<io::Stored> inputs = io::read_arrays(given.in, given.reading);
  const io::Source file = inputs[0].file;
  const io::Format format = output_format(given, inputs[0]);
  if (given.compression && format != io::Format::tiff)
    fail("--compress is for a TIFF output, and this one is ", io::name_of(format));
  std::vector<Job> jobs;
  std::vector<io::Outline> stored;
  for (io::Stored& input : inputs) {
    if (given.options.nodata && io::is_text(input.format))
      io::match_marks(input, static_cast<double>(given.options.nodata->real()));
    Task task = task_for(input);
    if (inputs.size() > 1 && (format != io::Format::tiff || task.effect.map.is_of_points)) {
      throw FileError(file->path(),
                      concat("holds ", inputs.size(),
                             " series, which this output cannot; choose one with --page"));
    }
    io::Conversion conversion = plan_conversion(input, task.effect, given, format);
    stored.push_back(conversion.output);
    if (task.is_flat && !io::is_image(format))
      stored.back() = {conversion.output.dtype, {conversion.output.shape.elements()}};
    Work work = task.prepare(conversion.options, conversion.source.view.dtype);
    const int last = input.view.shape.rank() - 1;
    jobs.push_back({input.view.dtype, input.format,
                    last - (input.meaning.axis_named('S') == last ? 1 : 0), std::move(task),
                    std::move(conversion), std::move(work)});
  }
  std::vector<std::string> notes = notes_on(jobs, given, inputs[0]);
  const auto tell = [&] {
    for (const std::string& note : std::exchange(notes, {}))
      fmt::print(stderr, "gridlerp: {}: {}\n", file->path().string(), note);
  };
  inputs.clear();
  if (given.device) require(*given.device);

  Outputs outputs(given, format, stored, jobs[0].conversion.output);
  const RouteLog routes;
  std::vector<std::string> reports;
  for (Job& job : jobs) {
    const Device used = stream(job, given, outputs, tell);
    reports.push_back(fmt::format(
        "{} {} to {} {} on {}", to_string(job.conversion.source.view.shape), name_of(job.in_dtype),
        to_string(job.shape()), name_of(job.conversion.output.dtype), name_of(used)));
    job.conversion.source = {};  // Its decoded chunks go with it.
  }
  tell();
  file->check_not_shrunk();
  outputs.commit();
  if (!given.verbose) return;
  fmt::print(stderr, "{} in {:.3f} s\nroute: {}\n", fmt::join(reports, ", "), seconds_since(start),
             fmt::join(routes.taken(), ", "));
}

}  // namespace gridlerp::cli
