#include "python/bindings/bindings.hpp"

namespace gridlerp::python {
namespace {

void translate_errors(nb::module_& module) {
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      return;  // A signal's handler has set the exception.
    } catch (const ValueError& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    } catch (const FileError& error) {
      PyErr_SetString(PyExc_OSError, error.what());
    } catch (const MemoryError& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    }
  });
}

/// A log that ends when Python says so.
class Routes {
 public:
  explicit Routes(std::vector<std::string> avoided) : log_(std::in_place, std::move(avoided)) {}

  std::vector<std::string> close() {
    std::vector<std::string> taken = log_.value().taken();
    log_.reset();
    return taken;
  }

 private:
  std::optional<RouteLog> log_;
};

void bind_settings(nb::module_& module) {
  module.def("version", version);
  module.def("num_threads", num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("instruction_set", instruction_set);
  nb::class_<Routes>(module, "RouteLog")
      .def(nb::init<std::vector<std::string>>())
      .def("close", &Routes::close);
  module.def("clear_plan_cache", clear_plan_cache, WithoutGil());
  module.def("plan_cache_info", [] {
    const PlanCacheInfo info = plan_cache_info();
    return std::vector{info.plans, info.bytes, info.hits, info.misses};
  });
  module.def(
      "gpus",
      [] {
        std::vector<std::string> usable;
        for (const Gpu& gpu : cuda_status().gpus) {
          if (gpu.problem.empty()) usable.push_back(name_of(Device::cuda(gpu.index)));
        }
        return usable;
      },
      WithoutGil());
}

}  // namespace
}  // namespace gridlerp::python

NB_MODULE(_core, module) {
  namespace python = gridlerp::python;
  // Plans that other modules still hold at exit are no leak of ours.
  nanobind::set_leak_warnings(false);
  python::watch_interpreter();
  python::translate_errors(module);
  python::bind_settings(module);
  python::bind_common(module);
  python::bind_shortcuts(module);
  python::bind_memo(module);
  python::bind_operation(module);
  python::bind_operand(module);
  python::bind_interp(module);
  python::bind_resize(module);
  python::bind_resample(module);
  python::bind_points(module);
  python::bind_pipeline(module);
  python::bind_job(module);
  python::bind_xla(module);
  python::bind_dlpack(module);
}
