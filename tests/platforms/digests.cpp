// Prints digests of a fixed set of results, to compare between platforms.
// Usage: gridlerp_digests [INSTRUCTION_SET]
#include <cstdio>
#include <functional>

#include "gridlerp/gridlerp.hpp"
#include "gridlerp/types/message.hpp"

namespace {

using namespace gridlerp;
using enum Method;

constexpr std::array dtypes = {DType::uint8,   DType::int16,   DType::uint32,
                               DType::int64,   DType::float16, DType::bfloat16,
                               DType::float32, DType::float64, DType::complex64};
constexpr std::array boundaries = {Boundary::clamp,      Boundary::mirror, Boundary::symmetric,
                                   Boundary::periodic,   Boundary::pad,    Boundary::fill,
                                   Boundary::extrapolate};

/// From 0 to 1. The standard's distributions differ between libraries.
double draw(std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return static_cast<double>(state >> 11) * 0x1p-53;
}

Array converted(const Array& values, DType dtype) {
  if (is_complex(dtype)) {
    Array pairs(dtype, values.shape());
    std::ranges::transform(values.values<double>(), pairs.values<std::complex<float>>().begin(),
                           [](float value) { return std::complex(value, 9 - value); });
    return pairs;
  }
  return resize(values, values.shape(), {.dtype = dtype});
}

Array noise(DType dtype, const Shape& shape, double low, double high) {
  Array values(DType::float64, shape);
  std::uint64_t state = shape.elements();
  for (double& value : values.values<double>()) value = low + (high - low) * draw(state);
  return converted(values, dtype);
}

/// Every 23rd is 7, which some cases take for missing. In an int64, they need more than 32 bits.
Array samples(DType dtype, const Shape& shape) {
  Array values = noise(DType::float64, shape, 0, dtype == DType::int64 ? 0x1p45 : 250);
  for (Index at = 0; at < shape.elements(); at += 23) values.values<double>()[at] = 7;
  return converted(values, dtype);
}

/// Each line rises from about 0 to about its length.
Array nodes(const Shape& shape) {
  Array values = noise(DType::float64, shape, 0, 0.8);
  for (Index at = 0; at < shape.elements(); ++at)
    values.values<double>()[at] += static_cast<double>(at % shape[shape.rank() - 1]);
  return values;
}

/// FNV-1a.
class Digest {
 public:
  void add(const Array& result) {
    const DType part = real_part(result.dtype());
    const Index size = size_of(part);
    for (Index at = 0; at < result.bytes(); at += size) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, static_cast<const char*>(result.data()) + at, size);
      if (!is_integer(part) && is_nan(bits, part)) bits = ~std::uint64_t{0};
      for (Index byte = 0; byte < size; ++byte)
        value_ = (value_ ^ (bits >> 8 * byte & 0xFF)) * 0x100000001B3;
    }
  }
  unsigned long long value() const { return value_; }

 private:
  /// Processors differ in the NaNs that they make.
  static bool is_nan(std::uint64_t bits, DType dtype) {
    const std::uint64_t magnitude = ~std::uint64_t{0} >> (65 - 8 * size_of(dtype));
    const int fraction = significant_bits(dtype) - 1;
    return (bits & magnitude) > magnitude >> fraction << fraction;
  }

  std::uint64_t value_ = 0xCBF29CE484222325;
};

/// Prints a line for each method, over the types and boundaries that it takes.
void report(const char* name, std::initializer_list<Method> methods,
            const std::function<Array(DType, const Options&)>& run) {
  for (const Method method : methods) {
    Digest digest;
    int results = 0;
    std::string refusal;
    for (std::size_t number = 0; number < 2 * dtypes.size(); ++number) {
      Options options{.method = method, .boundary = boundaries.at(number % boundaries.size())};
      if (number >= dtypes.size() && number % 2 == 0) options.nodata = 7;
      try {
        digest.add(run(dtypes.at(number % dtypes.size()), options));
        ++results;
      } catch (const Error& error) {
        refusal = error.what();
      }
    }
    if (results == 0) fail(name, " refuses every case of ", name_of(method), ": ", refusal);
    std::printf("%s, %s: %d results, %016llx\n", name, std::string(name_of(method)).c_str(),
                results, digest.value());
  }
}

void report_axes() {
  const auto resized = [](const Shape& from, const Shape& to) {
    return [=](DType dtype, const Options& options) {
      return resize(samples(dtype, from), to, options);
    };
  };
  const auto all = {nearest, linear, cubic, spline, lanczos, area, label};
  report("enlarge", all, resized({13, 21}, {30, 47}));
  report("shrink", all, resized({41, 90, 3}, {7, 4}));
  report("resize a volume", {linear, cubic}, resized({9, 10, 11}, {5, 17, 12}));
  report("resize on threads", {linear}, [](DType dtype, const Options& options) {
    if (dtype != DType::float32) fail("one type is enough");
    return resize(samples(dtype, {64, 64}), {700, 700}, options);
  });

  const auto resampled = [](const Shape& positions) {
    return [=](DType dtype, const Options& options) {
      return resample(samples(dtype, {5, 60}), noise(DType::float64, positions, -3, 63), options);
    };
  };
  const auto along = {nearest, linear, cubic, spline, lanczos, pchip, makima, label};
  report("one map", along, resampled({70}));
  report("a map for each line", along, resampled({5, 70}));
  report("raw words", {linear, cubic}, [](DType dtype, const Options& options) {
    const Resampler plan(noise(DType::float64, {50}, 0, 59), 60, options,
                         {.raw = {.shift = 1, .mask = 63}, .subtract_mean = true});
    return plan(samples(dtype, {5, 60}));
  });
  report("interp", {nearest, linear, cubic, spline, pchip, makima},
         [](DType dtype, const Options& options) {
           return interp(samples(dtype, {5, 40}), nodes({5, 40}),
                         noise(DType::float64, {33}, -2, 42), options);
         });
  report("rebin", {linear}, [](DType dtype, const Options& options) {
    return rebin(samples(dtype, {5, 40}), nodes({5, 41}), nodes({37}), options);
  });
}

void report_points() {
  const auto all = {nearest, linear, cubic, spline, lanczos, label};
  report("sample a plane", all, [](DType dtype, const Options& options) {
    return sample(samples(dtype, {19, 20}), noise(DType::float32, {2, 150}, -2, 21), options);
  });
  report("sample a volume", all, [](DType dtype, const Options& options) {
    return sample(samples(dtype, {9, 9, 9, 3}), noise(DType::float64, {3, 40}, -1, 9), options);
  });
  report("texture", {texture}, [](DType dtype, const Options& options) {
    return sample(samples(dtype, {19, 20}), noise(DType::float32, {2, 150}, -2, 21), options);
  });
  report("affine", all, [](DType dtype, const Options& options) {
    return affine(samples(dtype, {19, 20}), {{{0.9, 0.31}, {-0.31, 0.9}}, {-1.7, 4.2}}, options);
  });
  report("antialiased affine", {linear, cubic}, [](DType dtype, const Options& options) {
    return affine(samples(dtype, {30, 30}),
                  {.matrix = {{2.6, 0.4}, {-0.4, 2.6}}, .shape = {9, 9}, .antialias = true},
                  options);
  });
  report("perspective", {linear, cubic}, [](DType dtype, const Options& options) {
    return perspective(samples(dtype, {19, 20}), {{{1, 0.1, 0}, {0.2, 1, -1}, {0.01, 0.02, 1}}},
                       options);
  });
  report("gradient of a grid", {linear, cubic, spline}, [](DType dtype, const Options& options) {
    const Array rows = nodes({19});
    const Array columns = nodes({20});
    const Grid grid(samples(dtype, {19, 20}),
                    {.nodes = {Nodes(rows.view()), Nodes(columns.view())}}, options);
    return grid.value_and_gradient(noise(DType::float64, {2, 60}, -1, 20));
  });
}

void report_adjoints() {
  const auto all = {linear, cubic, spline, lanczos};
  report("splat", all, [](DType dtype, const Options& options) {
    return splat(samples(dtype, {150}), noise(DType::float32, {2, 150}, -2, 21), {19, 20}, options);
  });
  report("adjoint of a resize", all, [](DType dtype, const Options& options) {
    const Resizer forward({13, 40}, {30, 9}, options);
    return Adjoint(forward, {13, 40})(samples(dtype, {30, 9}));
  });
  report("gradient of coordinates", all, [](DType dtype, const Options& options) {
    const Array points = noise(DType::float64, {2, 70}, -2, 21);
    Array slopes(DType::float64, {2, 70});
    Sampling(points, options)
        .coordinate_gradient(samples(dtype, {19, 20}), samples(dtype, {70}), slopes);
    return slopes;
  });
}

}  // namespace

int main(int count, char** arguments) try {
  if (count > 1) set_instruction_set(arguments[1]);
  set_num_threads(3);
  report_axes();
  report_points();
  report_adjoints();
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
