#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"
#include "io/file.hpp"

namespace {

/// Reading a mapped page that its file no longer has raises SIGBUS.
void end_on_lost_input(int /*signal*/) {
  constexpr std::string_view message =
      "gridlerp: an input file shrank, or its disk failed, while it was being read\n";
  // Several threads may meet it at once, and only the first reports.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  gridlerp::io::remove_drafts();
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void end_on_signal(int signal) {
  gridlerp::io::remove_drafts();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit then fails the write, with a message.
  std::signal(SIGBUS, end_on_lost_input);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, end_on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

int main(int count, char** arguments) {
  namespace cli = gridlerp::cli;
  handle_signals();
  try {
    const int status = cli::parse_and_run(count, arguments, [](cli::Command& program) {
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
