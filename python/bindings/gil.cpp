#include "python/bindings/gil.hpp"

#include <atomic>
#include <thread>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace gridlerp::python {
namespace {

using namespace std::chrono_literals;

/// Looking for signals takes the GIL, for which another thread may make this one wait 5 ms.
constexpr auto between_looks = 60ms;

std::atomic<unsigned long> main_thread = 0;
std::atomic<int> calls_running = 0;
std::atomic<bool> has_exited = false;

/// Daemon threads must be out of the library before its statics, and CUDA's, are destroyed.
void stop_calls() {
  has_exited = true;
  for (auto waited = 0ms; calls_running > 0 && waited < 1s; ++waited)
    std::this_thread::sleep_for(1ms);
}

void take_gil(PyThreadState* state) {
  if (has_exited) sleep_for_ever();
  or_sleep_at_exit([&] { PyEval_RestoreThread(state); });
}

PyThreadState* release_gil() {
  ++calls_running;
  return PyEval_SaveThread();
}

PyGILState_STATE enter_interpreter() {
  if (Py_IsInitialized() == 0) sleep_for_ever();
  return or_sleep_at_exit(PyGILState_Ensure);
}

}  // namespace

ReleasedGil::ReleasedGil() : state_(release_gil()) {}

ReleasedGil::~ReleasedGil() {
  --calls_running;
  take_gil(state_);
}

void ReleasedGil::poll() {
  if (has_exited) throw Interrupted();
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  if (!last_look_) last_look_ = now;
  if (now - *last_look_ < between_looks) return;
  last_look_ = now;
  if (PyThread_get_thread_ident() != main_thread) return;  // No other runs a handler.
  take_gil(state_);
  const bool has_raised = PyErr_CheckSignals() != 0;
  state_ = PyEval_SaveThread();
  if (has_raised) throw Interrupted();
}

HeldGil::HeldGil() : state_(enter_interpreter()) {}

HeldGil::~HeldGil() {
  or_sleep_at_exit([&] { PyGILState_Release(state_); });
}

void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(24h);
}

nanobind::object call_with(nanobind::handle callable, std::span<PyObject* const> arguments) {
  PyObject* const result = or_sleep_at_exit([&] {
    return PyObject_Vectorcall(callable.ptr(), arguments.data(), arguments.size(), nullptr);
  });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

void watch_interpreter() {
  const nanobind::object main = nanobind::module_::import_("threading").attr("main_thread")();
  main_thread = nanobind::cast<unsigned long>(main.attr("ident"));
  has_exited = false;
  Py_AtExit(stop_calls);
#if !defined(_WIN32)
  pthread_atfork(nullptr, nullptr, [] {
    main_thread = PyThread_get_thread_ident();
    calls_running = 0;
  });
#endif
}

}  // namespace gridlerp::python
