// The sampler needs C++17 and no library.
#include <cstddef>
#include <gridlerp/sampler.hpp>

int main() {
  const float pixels[] = {10, 20, 30, 40, 50, 60};
  const std::size_t rows = 2;
  const gridlerp::Index shape[] = {2, 3};
  const gridlerp::Sampler<float, 2> by_index(pixels, {rows, 3});
  const gridlerp::Sampler<float, 2> by_extent(pixels, shape, {{0, 2}, {0, 4}});
  const bool is_right = by_index(0.5, 1.5) == 40 && by_extent(1, 3) == 40;
  return is_right && __cplusplus == 201703L ? 0 : 1;
}
