// Leaving the interpreter and coming back, in step with Ctrl-C and with its exit.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <chrono>
#include <optional>
#include <span>

#include "gridlerp/interrupt.hpp"

namespace gridlerp::python {

/// Lets go of the GIL for a call. The call is interrupted if a signal's handler raises, and that
/// exception is then Python's current one.
class ReleasedGil final : Interrupter {
 public:
  ReleasedGil();
  ~ReleasedGil();

 private:
  void poll() override;

  PyThreadState* state_;
  std::optional<std::chrono::nanoseconds> last_look_;
};

/// Takes the GIL on a thread of the library's.
class HeldGil {
 public:
  HeldGil();
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil();

 private:
  PyGILState_STATE state_;
};

[[noreturn]] void sleep_for_ever();

/// Calls a function of Python's C interface that may take the GIL. While the interpreter exits,
/// that ends any other thread by unwinding it, which C++ would abort on. So the thread sleeps.
template <class Call>
auto or_sleep_at_exit(Call call) noexcept {
  try {
    return call();
  } catch (...) {
    sleep_for_ever();
  }
}

/// `callable(*arguments)`, in the same way.
nanobind::object call_with(nanobind::handle callable, std::span<PyObject* const> arguments);

template <class... Arguments>
nanobind::object call(nanobind::handle callable, const Arguments&... arguments) {
  return [&](const auto&... objects) {
    return call_with(callable, std::array<PyObject*, sizeof...(objects)>{objects.ptr()...});
  }(nanobind::cast(arguments)...);
}

/// Once, as the module is imported.
void watch_interpreter();

}  // namespace gridlerp::python
