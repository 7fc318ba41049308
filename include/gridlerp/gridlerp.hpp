// The whole host API.
#pragma once

#if __cplusplus <= 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG > 201703L)
#error "gridlerp needs C++20: give the compiler, and nvcc too, -std=c++20"
#else

#include "gridlerp/adjoint.hpp"
#include "gridlerp/cache.hpp"
#include "gridlerp/cpu.hpp"
#include "gridlerp/grid.hpp"
#include "gridlerp/interp.hpp"
#include "gridlerp/pipeline.hpp"
#include "gridlerp/resample.hpp"
#include "gridlerp/resize.hpp"
#include "gridlerp/routes.hpp"
#include "gridlerp/sample.hpp"
#include "gridlerp/types/array.hpp"
#include "gridlerp/types/device.hpp"
#include "gridlerp/types/error.hpp"
#include "gridlerp/types/options.hpp"

namespace gridlerp {

/// The library's version, such as "0.2.0".
std::string_view version();

}  // namespace gridlerp

#endif
