// MinGW's own `fma` and `fmaf` round more than once. These take their place at link time.
#if defined(__MINGW32__)

#include <cstdlib>

#include "base/system.hpp"

namespace {

template <class Real>
auto* of_universal_runtime(const char* name) {
  Real (*function)(Real, Real, Real) = nullptr;
  void* const library = gridlerp::os::load_library("ucrtbase.dll");
  // It is a part of Windows 10.
  if (library == nullptr || !gridlerp::os::find_function(library, name, function)) std::abort();
  return function;
}

}  // namespace

extern "C" double fma(double a, double b, double c) {
  static auto* const exact = of_universal_runtime<double>("fma");
  return exact(a, b, c);
}

extern "C" float fmaf(float a, float b, float c) {
  static auto* const exact = of_universal_runtime<float>("fmaf");
  return exact(a, b, c);
}

#endif
