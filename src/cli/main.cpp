#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/system.hpp"
#include "cli/commands.hpp"
#include "io/file.hpp"

int main(int count, char** arguments) {
  namespace cli = gridlerp::cli;
  gridlerp::os::on_sudden_end(
      gridlerp::io::remove_drafts,
      "gridlerp: an input file shrank, or its disk failed, while it was being read\n");
  try {
    const std::vector<std::string> words = gridlerp::os::start_program(count, arguments);
    const int status = cli::parse_and_run(words, [](cli::Command& program) {
      cli::add_resample(program);
      cli::add_interp(program);
      cli::add_rebin(program);
      cli::add_resize(program);
      cli::add_sample(program);
      cli::add_affine(program);
      cli::add_info(program);
      cli::add_bench(program);
    });
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("gridlerp: out of memory\n", stderr);
  } catch (const std::exception& error) {
    // A message may quote a damaged file.
    std::string line = error.what();
    std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
    std::fprintf(stderr, "gridlerp: %s\n", line.c_str());
  }
  return 1;
}
