#include "benchmarks/cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace gridlerp::bench {
namespace {

using enum DType;
using enum Kind;
using enum Method;

/// The cases around the standard ones, for images of about `side` pixels a side.
void add_sweep(std::vector<Case>& all, const char* id, Index side) {
  const auto add = [&](Kind kind, DType dtype, const Shape& shape, Method method,
                       double scale = 0) {
    Case& made = all.emplace_back(Case{id, kind, dtype, shape, method});
    for (const Index size : scale == 0 ? Shape{} : shape)
      made.to.push_back(size > 4 ? std::llround(static_cast<double>(size) * scale) : size);
  };
  const Index edge = std::llround(std::pow(side, 2.0 / 3));
  const Shape grey{side, side};
  const Shape rgb{side, side, 3};
  const Shape volume{edge, edge, edge};
  for (const Method method : {nearest, lanczos, spline}) add(resize, float32, grey, method, 1.5);
  add(resize, float64, grey, linear, 1.5);
  add(resize, float32, grey, cubic, 0.73);
  add(resize, float32, grey, area, 0.125);
  add(resize, float32, {64, 64}, linear, 2);
  add(resize, uint16, grey, linear, 1.9);
  add(resize, uint8, grey, linear, 1.9);
  add(resize, uint8, rgb, linear, 1.9);
  add(resize, uint8, {side, side, 4}, cubic, 1.9);
  add(resize, uint8, rgb, linear, 0.25);
  add(resize, uint8, rgb, area, 0.25);
  add(resize, uint8, rgb, area, 0.37);
  add(resize, uint16, volume, linear, 0.39);
  for (const Method method : {nearest, cubic, lanczos}) add(waves, float32, grey, method);
  add(waves, uint8, rgb, linear);
  add(turned, float32, grey, linear);
  add(turned, float32, grey, cubic);
  add(turned, uint8, grey, linear);
  add(turned, uint8, rgb, linear);
  add(turned, uint8, rgb, cubic);
  add(turned, uint16, volume, linear);
}

}  // namespace

std::string Case::work() const {
  const std::array<std::string, 7> doing = {
      "to float32",  "to complex64 with stages", "to " + to_string(to),
      "along waves", "at random points",         "at random physical points",
      "turned"};
  return fmt::format("{} {} {}, {}{}", name_of(dtype), to_string(shape),
                     doing.at(static_cast<int>(kind)),
                     method == lanczos ? fmt::format("Lanczos {}", options().radius)
                                       : std::string(name_of(method)),
                     boundary == Boundary::fill ? "" : fmt::format(", {}", name_of(boundary)));
}

std::string Case::json() const {
  const std::array kinds = {"lines", "fused", "resize", "waves", "random", "physical", "turned"};
  return fmt::format(
      R"({{"id": "{}", "work": "{}", "kind": "{}", "dtype": "{}", "shape": [{}], "method": "{}", )"
      R"("radius": {}, "rank": {}, "target": "{}", "to": [{}], "boundary": "{}"}})",
      id, work(), kinds.at(static_cast<int>(kind)), name_of(dtype), fmt::join(shape, ", "),
      name_of(method), options().radius, rank(), target, fmt::join(to, ", "), name_of(boundary));
}

std::vector<Case> cases() {
  const Shape scan{65536, 2048};
  const Shape short_scan{16384, 2048};
  const Shape image{8192, 8192};
  const Shape large{16384, 16384};
  const Shape rgb{4320, 7680, 3};
  const Shape cube{512, 512, 512};
  std::vector<Case> all = {
      {"L1", lines, uint16, scan, linear, "90%"},
      {"L2", lines, uint16, scan, cubic, "88%"},
      {"L3", lines, uint16, scan, lanczos, "80%"},
      {"L4", fused, uint16, scan, cubic, "85%"},
      {"R1", resize, float32, {1640, 1640}, linear, "85%", {16391, 16391}},
      {"R1", resize, float32, {1640, 1640}, cubic, "80%", {16391, 16391}},
      {"R2", resize, float32, image, linear, "80%", {12288, 12288}},
      {"R2", resize, float32, image, cubic, "70%", {12288, 12288}},
      {"R3", resize, float32, large, linear, "80%", {2048, 2048}},
      {"R3", resize, float32, large, cubic, "70%", {2048, 2048}},
      {"R3", resize, float32, large, area, "92%", {2048, 2048}},
      {"R4", resize, uint8, rgb, linear, "fastest", {8191, 14563, 3}},
      {"R4", resize, uint8, rgb, cubic, "fastest", {8191, 14563, 3}},
      {"R5", resize, uint16, {384, 384, 384}, linear, "fastest", {640, 640, 640}},
      {"P1", waves, float32, image, linear, "85%"},
      {"P1", waves, float32, image, cubic, "55%"},
      {"P2", Kind::random, float32, {64, 64, 64}, linear, "1.4x texture unit"},
      {"P2", Kind::random, float32, {256, 256, 256}, linear, "1.4x texture unit"},
      {"P2", Kind::random, float32, cube, linear, "1.4x texture unit"},
      {"A1", turned, float32, image, linear, "65%"},
      {"A1", turned, float32, image, cubic, "35%"},
      {"A2", turned, float32, cube, linear, "50%"},
      {"A2", turned, float32, cube, spline, "5x CuPy"},
      {"A2", turned, float32, cube, linear, "1x texture unit", {}, Boundary::clamp},
      {"C1", lines, uint16, short_scan, linear, "70%"},
      {"C2", lines, uint16, short_scan, cubic, "45%"},
      {"C2", lines, uint16, short_scan, lanczos, "15%"},
      {"C3", resize, float32, {820, 820}, linear, "1.3x OpenCV", {8191, 8191}},
      {"C3", resize, float32, {820, 820}, cubic, "1.3x OpenCV", {8191, 8191}},
      {"C4", waves, float32, {4096, 4096}, linear, "1.5x OpenCV"},
      {"C5", Kind::random, float32, {256, 256, 256}, linear, "20x SciPy"},
      {"C6", fused, uint16, short_scan, cubic},
      {"RV", resize, float64, {6000, 6000}, cubic, "fastest", {9001, 9001}},
      {"RV", resize, float32, large, linear, "fastest", image},
      {"RV", resize, float32, {16383, 16383}, lanczos, "fastest", {3001, 3001}},
      {"RV", resize, float32, large, linear, "fastest", {100, 100}},
      {"RV", resize, float32, {16384, 4096}, linear, "fastest", {4096, 16384}},
      {"RV", resize, float32, {4096, 16384}, linear, "fastest", {16384, 4096}},
      {"RV", resize, float32, {768, 224, 224}, linear, "fastest", {768, 448, 448}},
      {"RV", resize, float32, {768, 500, 375}, linear, "fastest", {768, 224, 224}},
      {"RV", resize, float32, {32768, 32, 32}, linear, "fastest", {32768, 64, 64}},
      {"PV", physical, float32, {128, 32}, linear},
      {"PV", physical, float32, {128, 32}, cubic},
      {"PV", Kind::random, float32, {4096}, linear},
      {"PV", waves, uint16, image, linear},
      {"PV", waves, float64, image, linear},
      {"PV", turned, float32, {8191, 8191}, cubic},
      {"PV", turned, float32, image, linear, "fastest", {}, Boundary::clamp},
      {"PV", turned, float32, cube, cubic},
  };
  add_sweep(all, "GV", 8192);
  for (const Shape& shape :
       {Shape{1'000'000, 64}, {4096, 2048}, {64, 2048}, {1, 2048}, {1, 1'000'000}})
    all.push_back({"GV", lines, uint16, shape, cubic});
  add_sweep(all, "CV", 3000);
  for (const Shape& shape : {Shape{262144, 64}, {16, 1'000'000}, {1, 2048}})
    all.push_back({"CV", lines, uint16, shape, cubic});
  return all;
}

}  // namespace gridlerp::bench
