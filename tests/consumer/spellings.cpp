// What a user would write first. It is built as C++ and as CUDA, against each form of the library.
#include <array>
#include <cstdio>
#include <gridlerp/gridlerp.hpp>

namespace gl = gridlerp;

namespace {

int faults = 0;

void expect(const char* what, bool holds) {
  if (!holds) std::printf("wrong: %s\n", what);
  faults += holds ? 0 : 1;
}

void expect(const char* what, const gl::Array& result, const std::vector<float>& values) {
  expect(what, std::ranges::equal(result.values<float>(), values));
}

/// Catching it shows too that the library's exceptions reach the program.
template <class Call>
void expect_refusal(std::string_view message, Call call) try {
  call();
  expect("a refusal", false);
} catch (const gl::ValueError& error) {
  expect(error.what(), error.what() == message);
}

}  // namespace

int main() {
  std::vector<float> pixels = {10, 20, 30, 40, 50, 60};
  const std::size_t rows = 2;
  const std::size_t columns = pixels.size() / rows;
  const gl::ConstView image(pixels, {rows, columns});

  expect("a list", gl::resample(image, {0.5, 2}), {15, 30, 45, 60});
  expect("a list of one", gl::resample(image, {1}), {20, 50});
  expect("a plan of a list", gl::Resampler({0, 1.5}, columns)(image), {10, 25, 40, 55});
  expect("lists of nodes", gl::interp(image, {0, 10, 30}, {20}), {25, 55});
  expect("rows", gl::sample(image, {{0, 0.5}, {1, 2}}), {20, 45});
  expect("one point", gl::sample(image, {{0.5}, {1}}), {35});
  expect("one row", gl::sample(pixels, {{0.5, 4}}), {15, 50});
  expect("a vector with a shape", gl::resample({pixels, {rows, 3}}, {0.5}), {15, 45});
  expect("a pointer with a shape", gl::resample({pixels.data(), {3U, rows}}, {1}), {20, 40, 60});
  expect("a temporary", gl::resample({std::vector<float>{1, 3}, {1, 2}}, {0.5}), {2});
  expect("a new size", gl::resize(image, {rows - 1}), {25, 35, 45});
  expect("sizes in a vector", gl::View(pixels, std::vector{rows, columns}).shape == image.shape);
  expect("sizes in an array", gl::View(pixels, std::array{2, 3}).shape == image.shape);

  gl::Array out(gl::DType::float32, {rows, 1});
  gl::resample(image, {0.25}, out);
  expect("an output", out, {12.5, 42.5});

  expect_refusal("shape 2x4 has 8 elements, but the array has 6",
                 [&] { return gl::View(pixels, {rows, 4}); });
  expect_refusal("a row has 1 numbers, but the first has 2",
                 [&] { return gl::sample(image, {{0, 1}, {1}}); });
  return faults;
}
