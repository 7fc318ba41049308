#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"

int main(int count, char** arguments) {
  namespace cli = gridlerp::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit then fails the write, with a message.
  try {
    const int status = cli::parse_and_run(count, arguments, [](cli::Command& program) {
      cli::add_resample(program);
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
    std::fprintf(stderr, "gridlerp: %s\n", error.what());
  }
  return 1;
}
