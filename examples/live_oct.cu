// Live optical coherence tomography. A simulated camera fills the pipeline's buffers, one B-scan
// each. The consumer transforms each result with cuFFT, and keeps a B-scan and an en-face picture
// up to date as the volume fills: watch bscan.pgm and enface.pgm in a viewer that reloads.
//
// With --k-clock the light is a swept laser, whose sweeps all differ. Each frame then brings a map
// for each line, and its mean line is the background.
//
// Usage: live_oct [--k-clock] [FOLDER]
#include <cufft.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <gridlerp/gridlerp.hpp>
#include <numbers>

namespace gl = gridlerp;

namespace {

constexpr int scans = 256;
constexpr int lines = 256;
constexpr int samples = 2048;
constexpr int depths = samples / 4;
constexpr double turn = 2 * std::numbers::pi;
constexpr int skipped = 77;

/// A dome, which reflects less in a checked pattern.
struct Phantom {
  static int depth(int scan, int line) {
    return 60 + ((scan - 128) * (scan - 128) + (line - 128) * (line - 128)) / 100;
  }
  static double strength(int scan, int line) {
    return (scan / 32 + line / 32) % 2 == 0 ? 900 : 150;
  }
};

class Camera {
 public:
  Camera() {
    for (int pixel = 0; pixel < samples; ++pixel)
      wavelengths.push_back(780 + 120.0 * pixel / (samples - 1));
    for (int at = 0; at < depths * samples; ++at) {
      const double wavenumber =
          (1 / wavelengths[at % samples] - 1 / 900.0) / (1 / 780.0 - 1 / 900.0);
      const int depth = at / samples;
      fringes_.push_back(static_cast<float>(std::cos(turn * depth * wavenumber)));
    }
  }

  /// 12 bits at the top of each word.
  void expose(int scan, std::uint16_t* buffer) const {
    for (int at = 0; at < lines * samples; ++at) {
      const float fringe = fringes_[Phantom::depth(scan, at / samples) * samples + at % samples];
      buffer[at] = static_cast<int>(dark + Phantom::strength(scan, at / samples) * fringe) << 4;
    }
  }

  static constexpr float dark = 2048;
  std::vector<double> wavelengths;

 private:
  std::vector<float> fringes_;
};

/// A digitiser that samples at even times, beside a clock that ticks at even wavenumbers.
struct SweptSource {
  /// The wavenumber at time t is t + bend t (1 - t), both from 0 to 1.
  static double bend(int scan, int line) {
    return 0.2 + 0.1 * std::sin(1.7 * (scan * lines + line));
  }

  static void sweep(int scan, std::uint16_t* buffer, std::vector<float>& ticks) {
    for (int line = 0; line < lines; ++line, buffer += samples) {
      const double b = bend(scan, line);
      // The phase differs from line to line, so the mean line holds none of the sample.
      const double phase = 2.4 * line;
      for (int at = 0; at < samples; ++at) {
        const double t = at / (samples - 1.0);
        const double fringe =
            std::cos(turn * Phantom::depth(scan, line) * (t + b * t * (1 - t)) + phase);
        buffer[at] = static_cast<int>(Camera::dark + Phantom::strength(scan, line) * fringe) << 4;
        const double tick = 2 * t / (1 + b + std::sqrt((1 + b) * (1 + b) - 4 * b * t));
        ticks[line * samples + at] = static_cast<float>(tick * (samples - 1));
      }
    }
  }
};

__global__ void draw(const cufftComplex* profiles, std::uint8_t* bscan, std::uint8_t* enface_row) {
  const int line = threadIdx.x;
  float brightest = 0;
  for (int depth = 0; depth < depths; ++depth) {
    const float level = 20 * log10f(cuCabsf(profiles[line * samples + depth]));
    const float grey = fminf(fmaxf(5 * (level - 65), 0), 255);
    bscan[depth * lines + line] = static_cast<std::uint8_t>(grey);
    brightest = fmaxf(brightest, grey);
  }
  enface_row[line] = static_cast<std::uint8_t>(brightest);
}

void save(const std::filesystem::path& path, const gl::Array& picture) {
  const std::filesystem::path draft = path.string() + ".part";
  std::ofstream(draft, std::ios::binary)
      << "P5 " << picture.shape()[1] << " " << picture.shape()[0] << " 255\n"
      << std::string_view(static_cast<const char*>(picture.data()), picture.bytes());
  std::filesystem::rename(draft, path);
}

void check(cufftResult result) {
  if (result != CUFFT_SUCCESS)
    throw std::runtime_error("cuFFT failed with code " + std::to_string(result));
}

bool shows_the_phantom(const gl::Array& bscan, const gl::Array& enface) {
  bool is_right = true;
  for (int line = 0; line < lines; ++line) {
    const auto column = [&](int depth) {
      return bscan.values<std::uint8_t>()[depth * lines + line];
    };
    const int depth = Phantom::depth(scans - 1, line);
    is_right &= column(depth) > column(depth - 4) + 100 && column(depth) > column(depth + 4) + 100;
    for (int scan = 0; scan < scans; ++scan) {
      is_right &= (enface.values<std::uint8_t>()[scan * lines + line] > 200) ==
                  (Phantom::strength(scan, line) > 500);
    }
  }
  return is_right;
}

}  // namespace

int main(int count, char** arguments) try {
  const gl::Device gpu = gl::first_usable_device();
  if (!gpu.is_cuda()) {
    std::puts("skipped: cuFFT needs a GPU");
    return skipped;
  }
  const bool has_k_clock = count > 1 && std::string_view(arguments[1]) == "--k-clock";
  const std::filesystem::path folder = count > (has_k_clock ? 2 : 1) ? arguments[count - 1] : ".";
  const Camera camera;
  std::vector<std::complex<float>> window(samples);
  for (int j = 0; j < samples; ++j)
    window[j] = static_cast<float>(1 - std::cos(turn * j / samples)) / 2;
  const std::vector<float> background(samples, Camera::dark);
  const gl::Resampler plan(gl::wavelength_positions(camera.wavelengths), samples,
                           {.method = gl::Method::cubic},
                           {.raw = {.shift = 4}, .subtract = background, .multiply = window});

  gl::Array bscan(gl::DType::uint8, {depths, lines}, gpu);
  const std::vector<std::uint8_t> black(scans * lines);
  gl::Array enface = gl::copy_to(gpu, gl::ConstView(black.data(), {scans, lines}));
  cufftHandle fft = 0;
  check(cufftPlan1d(&fft, samples, CUFFT_C2C, lines));

  gl::Pipeline pipeline(plan, {.lines = lines, .device = gpu}, [&](const gl::Frame& frame) {
    auto* const spectra = static_cast<cufftComplex*>(frame.result.data);
    check(cufftSetStream(fft, frame.stream));
    check(cufftExecC2C(fft, spectra, spectra, CUFFT_FORWARD));
    draw<<<1, lines, 0, frame.stream>>>(
        spectra, static_cast<std::uint8_t*>(bscan.data()),
        static_cast<std::uint8_t*>(enface.data()) + frame.first_line);
    if (frame.number % 16 != 15) return;
    save(folder / "bscan.pgm", gl::copy_to({}, bscan, frame.stream));
    save(folder / "enface.pgm", gl::copy_to({}, enface, frame.stream));
  });
  if (has_k_clock) {
    pipeline.set_plan({gl::polynomial_positions({0, samples - 1}, samples),
                       samples,
                       {.method = gl::Method::cubic},
                       {.raw = {.shift = 4}, .multiply = window, .subtract_mean = true}});
    std::vector<float> ticks(lines * samples);
    for (int scan = 0; scan < scans; ++scan) {
      SweptSource::sweep(scan, static_cast<std::uint16_t*>(pipeline.acquire().data), ticks);
      pipeline.submit(lines, gl::ConstView(ticks.data(), {lines, samples}));
    }
  } else {
    for (int scan = 0; scan < scans; ++scan) {
      camera.expose(scan, static_cast<std::uint16_t*>(pipeline.acquire().data));
      pipeline.submit();
    }
  }
  pipeline.drain();
  cufftDestroy(fft);

  const bool is_right = shows_the_phantom(gl::copy_to({}, bscan), gl::copy_to({}, enface));
  std::printf("%d B-scans; the pictures %s the phantom\n", scans,
              is_right ? "show" : "do not show");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
