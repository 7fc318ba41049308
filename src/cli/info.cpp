#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/describe.hpp"
#include "gridlerp/gridlerp.hpp"
#include "gridlerp/types/message.hpp"
#include "io/census.hpp"

namespace gridlerp::cli {
namespace {

struct Arguments {
  std::string file;
  io::Reading reading;
};

void describe_file(const Arguments& given) {
  std::vector<io::Stored> arrays = io::read_arrays(io::path_of(given.file), given.reading);
  std::string text;
  std::string notes;
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    const io::Stored stored = std::move(arrays[number]);
    if (arrays.size() > 1)
      text +=
          fmt::format("{}series: {} of {}\n", number == 0 ? "" : "\n", number + 1, arrays.size());
    text += io::describe_values(stored);
    text += describe(stored.meaning, stored.view.shape);
    for (const std::string& loss : stored.losses)
      notes += fmt::format("gridlerp: {}: {}\n", stored.file->path().string(), loss);
    stored.file->check_not_shrunk();
  }
  fmt::print(stderr, "{}", notes);
  fmt::print("{}", text);
}

void describe_back_ends() {
  fmt::print("gridlerp {}\ncpu:    {} threads, {} (available: {})\n", version(), num_threads(),
             instruction_set(), fmt::join(instruction_sets(), ", "));
  const CudaStatus cuda = cuda_status();
  if (!cuda.architectures.empty()) fmt::print("cuda:   built for {}\n", cuda.architectures);
  if (!cuda.problem.empty()) fmt::print("cuda:   unavailable: {}\n", cuda.problem);
  for (const Gpu& gpu : cuda.gpus) {
    fmt::print("cuda:{}  {}, sm_{}, {}{}{}\n", gpu.index, gpu.name, gpu.compute_capability,
               describe_bytes(static_cast<double>(gpu.memory_bytes)),
               gpu.problem.empty() ? "" : "; unavailable: ", gpu.problem);
  }
}

}  // namespace

void add_info(Command& program) {
  const auto given = std::make_shared<Arguments>();
  Command command =
      program.add("info", "Show a file's shape, range and meaning; without one, the back ends",
                  "gridlerp info out.npy",
                  [given] { given->file.empty() ? describe_back_ends() : describe_file(*given); });
  command.positional("FILE", Command::Count::at_most_one,
                     "An array in any format that gridlerp reads",
                     [given](const auto& text) { given->file = text; });
  add_reading_options(command, given->reading);
}

}  // namespace gridlerp::cli
