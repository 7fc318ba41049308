#include "cli/job.hpp"

#include <fmt/core.h>

#include <future>

#include "cli/device_choice.hpp"
#include "cli/progress.hpp"
#include "gridlerp/window.hpp"
#include "io/blocks.hpp"
#include "plan/values.hpp"

namespace gridlerp::cli {
namespace {

double bytes_of(const Shape& shape, DType dtype) {
  return static_cast<double>(shape.elements()) * static_cast<double>(size_of(dtype));
}

/// What the output keeps of the input's meaning.
io::Meaning meaning_of(const Job& job) {
  io::Meaning meaning =
      job.out_shape.rank() == job.input.view.shape.rank() ? job.input.meaning : io::Meaning{};
  meaning.nodata = job.options.nodata;
  // A last axis that the job has given its size holds no colours, however short it is.
  const Shape& from = job.input.view.shape;
  if (!meaning.channels && job.out_shape.rank() > 0 && job.out_shape.end()[-1] != from.end()[-1])
    meaning.channels = io::Channels::none;
  return meaning;
}

/// OUT and any preview, which appear together once both are whole.
class Outputs {
 public:
  Outputs(const Job& job, const FileArguments& given) : file_(given.out) {
    writers_.push_back(io::start_array(file_, job.out_dtype, job.stored_shape, meaning_of(job)));
    if (given.preview.empty()) return;
    writers_.push_back(
        io::start_preview(preview_.emplace(given.preview), job.out_shape, meaning_of(job)));
  }

  void append(const ConstView& run) {
    for (const auto& writer : writers_) writer->append(run);
  }

  void commit() {
    for (const auto& writer : writers_) writer->finish();
    writers_.clear();
    if (preview_) preview_->commit();
    file_.commit();
  }

 private:
  io::OutputFile file_;
  std::optional<io::OutputFile> preview_;
  std::vector<std::unique_ptr<io::Writer>> writers_;
};

struct Loaded {
  Piece piece;
  io::Block block;

  Loaded(const Job& job, const io::Box& outputs)
      : piece(job.piece(outputs)), block(job.input, piece.reads) {}
};

/// Reads the next block and writes the last one while this one is worked on.
Device stream(const Job& job, Device device, bool may_fall_back, Outputs& outputs) {
  const DType in_dtype = job.input.view.dtype;
  const io::Cutter cutter(job.out_shape, job.cuttable, [&](const io::Box& box) {
    return bytes_of(io::shape_of(job.piece(box).reads), in_dtype) +
           bytes_of(io::shape_of(box), job.out_dtype);
  });
  const auto load = [&](Index number) {
    return std::async(std::launch::async, [&, number] {
      return std::make_unique<const Loaded>(job, cutter.box(number));
    });
  };
  Progress progress(bytes_of(job.input.view.shape, in_dtype) +
                    bytes_of(job.out_shape, job.out_dtype));
  // Declared before the futures, whose threads use them until they end.
  std::array<Array, 2> results;
  std::future<void> writing;
  std::future<std::unique_ptr<const Loaded>> loading;
  for (Index number = 0; number < cutter.count(); ++number) {
    const Shape shape = io::shape_of(cutter.box(number));
    Array& result = results.at(number % 2);
    if (result.shape() != shape) result = Array(job.out_dtype, shape);
    if (number == 0) loading = load(0);
    const auto loaded = loading.get();
    if (number + 1 < cutter.count()) loading = load(number + 1);
    try {
      loaded->piece.run(loaded->block.view(), result, device);
    } catch (const MemoryError&) {
      if (!may_fall_back || !device.is_cuda()) throw;
      device = Device::cpu();
      loaded->piece.run(loaded->block.view(), result, device);
    }
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, [&] { outputs.append(result); });
    progress.show(static_cast<double>(number + 1) / static_cast<double>(cutter.count()));
  }
  if (writing.valid()) writing.get();
  return device;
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

Piece piece_of(const Part& part, const std::vector<int>& axes, io::Box outputs) {
  for (std::size_t number = 0; number < axes.size(); ++number)
    outputs[axes[number]] = part.reads()[number];
  return {outputs, on_device([part](const ConstView& in, const View& out) { part(in, out); })};
}

Job point_job(const io::Stored& input, const Options& options, const Shape& out_shape, int rank,
              std::function<void(const ConstView& in, const View& out)> work) {
  // A tap at a point takes about this many times as long as one of a table.
  constexpr double slowness = 8;
  const double taps = std::pow(points::taps_of(options.method, options.radius), rank);
  Piece whole{io::whole_box(input.view.shape), on_device(std::move(work))};
  return {input,
          options,
          plan::output_dtype(input.view.dtype, options),
          out_shape,
          slowness * taps * static_cast<double>(out_shape.elements()),
          0,
          [whole = std::move(whole)](const io::Box& /*outputs*/) { return whole; }};
}

void run_job(const Job& job, const FileArguments& given) {
  const auto start = std::chrono::steady_clock::now();
  const ConstView& in = job.input.view;
  io::format_of(given.out);  // Refuses an unknown extension before any file is made.
  if (given.device) require(*given.device);
  Outputs outputs(job, given);
  const double bytes = bytes_of(in.shape, in.dtype) + bytes_of(job.out_shape, job.out_dtype);
  const Device used = stream(
      job, given.device ? *given.device : faster_device(in.dtype, job.out_dtype, job.taps, bytes),
      !given.device, outputs);
  outputs.commit();
  for (const std::string& note : job.input.notes)
    fmt::print(stderr, "gridlerp: {}: {}\n", given.in, note);
  if (given.verbose) {
    fmt::print(stderr, "{} {} to {} {} on {} in {:.3f} s\n", to_string(in.shape), name_of(in.dtype),
               to_string(job.out_shape), name_of(job.out_dtype), name_of(used),
               seconds_since(start));
  }
}

}  // namespace gridlerp::cli
