#include "base/float_mode.hpp"

#include <cfenv>

#if defined(_MSC_VER) && defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace gridlerp {
namespace {

#if defined(_MSC_VER) && defined(_M_X64)

// MXCSR without its flags. MSVC leaves the x87 unused.
constexpr std::uint64_t default_mode = 0x1F80;
constexpr unsigned flag_bits = 0x3F;

std::uint64_t read_mode() {
  return _mm_getcsr() & ~flag_bits;
}

void write_mode(std::uint64_t mode) {
  _mm_setcsr((_mm_getcsr() & flag_bits) | static_cast<unsigned>(mode));
}

#elif defined(__x86_64__)

// MXCSR without its flags, below the x87 control word, which `long double` follows.
constexpr std::uint64_t default_mode = 0x033F'0000'1F80;
constexpr std::uint32_t flag_bits = 0x3F;

std::uint64_t read_mode() {
  std::uint32_t sse = 0;
  std::uint16_t x87 = 0;
  asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
  return (x87 & std::uint64_t{0x0F3F}) << 32 | (sse & ~flag_bits);
}

void write_mode(std::uint64_t mode) {
  std::uint32_t sse = 0;
  asm volatile("stmxcsr %0" : "=m"(sse));
  sse = (sse & flag_bits) | static_cast<std::uint32_t>(mode);
  const auto x87 = static_cast<std::uint16_t>(mode >> 32);
  // An x87 flag that is left set would trap as soon as the caller's mask is back.
  asm volatile("ldmxcsr %0\n\tfnclex\n\tfldcw %1" : : "m"(sse), "m"(x87) : "memory");
}

#elif defined(__aarch64__)

constexpr std::uint64_t default_mode = 0;

std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void write_mode(std::uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

// Standard C++ reaches only the rounding.
constexpr std::uint64_t default_mode = FE_TONEAREST;

std::uint64_t read_mode() {
  return std::fegetround();
}

void write_mode(std::uint64_t mode) {
  std::fesetround(static_cast<int>(mode));
}

#endif

}  // namespace

DefaultFloatMode::DefaultFloatMode() : callers_(read_mode()) {
  if (callers_ != default_mode) write_mode(default_mode);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (callers_ != default_mode) write_mode(callers_);
}

}  // namespace gridlerp
