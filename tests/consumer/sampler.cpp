// The sampler needs C++17 and no library.
#include <cstddef>
#include <gridlerp/sampler.hpp>

static_assert(__cplusplus == 201703L, "gridlerp::sampler should ask for C++17 and no more");

int main() {
  const float pixels[] = {10, 20, 30, 40, 50, 60};
  const std::size_t rows = 2;
  const gridlerp::Index shape[] = {2, 3};
  const gridlerp::Sampler<float, 2> by_index(pixels, {rows, 3});
  const gridlerp::Sampler<float, 2> by_extent(pixels, shape, {{0, 2}, {0, 4}});
  return by_index(0.5, 1.5) == 40 && by_extent(1, 3) == 40 ? 0 : 1;
}
