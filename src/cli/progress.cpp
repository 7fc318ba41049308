#include "cli/progress.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "cli/device_choice.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {

Progress::Progress(double total_bytes)
    : total_bytes_(total_bytes), is_terminal_(os::is_terminal(os::standard_error)) {}

Progress::~Progress() {
  if (shown_at_ != 0) std::fputs("\r\x1b[K", stderr);
}

void Progress::show(double share_done) {
  constexpr double interval = 0.1;
  constexpr int width = 30;
  const double seconds = seconds_since(start_);
  if (!is_terminal_ || seconds < shown_at_ + interval || share_done == 1) return;
  shown_at_ = seconds;
  const auto left = static_cast<Index>(seconds / share_done - seconds + 1);
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}/s  {}:{:02} left\x1b[K",
             std::string(static_cast<int>(width * share_done), '#'), width, 100 * share_done,
             describe_bytes(total_bytes_ * share_done / seconds), left / 60, left % 60);
}

}  // namespace gridlerp::cli
