#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/system.hpp"

namespace gridlerp::os {
namespace {

void (*last_duty)() = nullptr;
std::string_view lost_page_message;

/// Reading a mapped page that its file no longer has raises SIGBUS.
void end_on_lost_page(int /*signal*/) {
  // Several threads may meet it at once, and only the first reports.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  last_duty();
  write_some(standard_error, lost_page_message);
  _exit(1);
}

void end_on_signal(int signal) {
  last_duty();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

std::vector<std::string> start_program(int count, char** arguments) {
  return {arguments, arguments + count};
}

void on_sudden_end(void (*clean_up)(), const char* lost_page) {
  last_duty = clean_up;
  lost_page_message = lost_page;
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit then fails the write, with a message.
  std::signal(SIGBUS, end_on_lost_page);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, end_on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace gridlerp::os
