#include "axis/kernel.hpp"

#include <algorithm>

#include "base/in_steps.hpp"

namespace gridlerp {
namespace {

[[gnu::flatten]] void weigh_each(const Kernel& kernel, std::span<double> distances) {
  const Parameters<double> how{kernel.a, kernel.radius};
  bases::All::visit(kernel.basis, [&](auto record) {
    for (double& distance : distances) {
      if constexpr (std::is_same_v<decltype(record), bases::Lanczos>) {
        // Its test of the radius would keep the loop from being vectorised.
        distance = kernels::lanczos(distance, how.radius);
      } else {
        distance = record.at(how, distance);
      }
    }
  });
}

#if defined(__x86_64__) && defined(__GNUC__)
// The same operations, and so the same bits, but in vectors and with no call for a multiply-add.
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,fma")]] void weigh_with_avx512(
    const Kernel& kernel, std::span<double> distances) {
  weigh_each(kernel, distances);
}

[[gnu::flatten, gnu::target("avx2,fma")]] void weigh_with_avx2(const Kernel& kernel,
                                                               std::span<double> distances) {
  weigh_each(kernel, distances);
}
#endif

auto fastest_weigh() {
#if defined(__x86_64__) && defined(__GNUC__)
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return weigh_with_avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return weigh_with_avx2;
#endif
  return weigh_each;
}

}  // namespace

Kernel::Kernel(const Options& options, bool in_double)
    : basis(options.basis()),
      a(options.a),
      radius(basis.is_prefiltered ? kernels::spline_radius(in_double, basis.order)
                                  : basis.taps / 2),
      ends(basis.is_prefiltered ? options.ends : Ends::natural) {}

void Kernel::weigh(std::span<double> distances) const {
  if (marks_reach) return std::fill(distances.begin(), distances.end(), 1);
  in_steps(std::ssize(distances), [&](Index begin, Index end) {
    fastest_weigh()(*this, distances.subspan(begin, end - begin));
  });
}

}  // namespace gridlerp
