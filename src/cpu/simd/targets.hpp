// The instruction sets that kernels are compiled for.
#pragma once

#include <bit>

#include "base/compiler.hpp"

// Equal bits need a fused multiply-add, so the sets without one share the portable code.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

// Before a loop whose turns do not depend on each other. Only GCC has to be told.
#if defined(__clang__) || defined(_MSC_VER)
#define GRIDLERP_INDEPENDENT
#else
#define GRIDLERP_INDEPENDENT _Pragma("GCC ivdep")
#endif
