#include "filters/saliency.hpp"

#include <algorithm>
#include <cmath>

#include "filters/map_kernels.hpp"
#include "image/resize.hpp"

namespace pedcore {
namespace {

constexpr double kSigma = 2.5, kLevelShrink = 4;
constexpr double kStudyBoxHeight = 96;  // What the two above were chosen for.

// S before its scaling: S = (values - lowest) * gain.
struct Saliency {
  Plane values;
  float lowest, gain, mean;  // The mean is that of `values`.
};

Size fourier_size(double width, double height) {
  return {nearest_fourier_length(width), nearest_fourier_length(height)};
}

// `noise` is a number of grey levels. Amplitudes under those of such noise do not count as peaks and troughs.
Saliency spectral_residual(const Image& grey, Size size, double sigma, double noise) {
  constexpr float kRoundingError = 1e-3f;
  constexpr double kLeastPower = 1e-18;
  Fourier::Complex planes{average_areas(grey, size), Plane(size)};
  if (const Summary picture = summarise(planes[0]); picture.highest - picture.lowest < kRoundingError) {
    return {Plane(size), 0, 0, 0};
  }
  const double pixels = static_cast<double>(size.width) * size.height;
  const PlaneView views[] = {planes[0].view(), planes[1].view()};
  Fourier fourier(size);
  fourier.forward(planes);
  plane_kernels().flatten_spectrum(views, static_cast<float>(kLeastPower + noise * noise * pixels),
                                   static_cast<float>(1 / pixels), Plane(size).view(),
                                   Buffer<float>(size.width).data());
  fourier.inverse(planes);
  plane_kernels().square(views);
  Plane values = blur(planes[0], sigma);
  const auto [lowest, highest, mean] = summarise(values);
  return {std::move(values), lowest, highest - lowest > 1e-6f * highest ? 1 / (highest - lowest) : 0, mean};
}

Saliency at_full_size(const Image& grey, double working_width, double working_height) {
  Saliency saliency = spectral_residual(grey, fourier_size(working_width, working_height), kSigma, 0);
  saliency.values = interpolate(saliency.values, grey.size());
  saliency.mean = summarise(saliency.values).mean;
  return saliency;
}

}  // namespace

Plane saliency_map(const Image& image, double working_width, double working_height) {
  const Size size = image.size();
  Saliency saliency = at_full_size(image.grey(), working_width, working_height);
  for (int y = 0; y < size.height; ++y) {
    float* row = saliency.values.row(y);
    for (int x = 0; x < size.width; ++x) row[x] = std::clamp((row[x] - saliency.lowest) * saliency.gain, 0.0f, 1.0f);
  }
  return std::move(saliency.values);
}

void judge_saliency(const Image& image, const WindowGrid& grid, SaliencyRule rule, double resolution, Verdicts verdicts,
                    const Workers& workers) {
  constexpr int kFewestPixels = 1000;
  constexpr double kNoise = 0.3;
  constexpr float kObjectFactor = 3;
  const bool exact = resolution == kExact;
  const double coarseness = exact ? 1 : kStudyBoxHeight / resolution;
  for_each_map(grid, resolution, kFewestPixels, workers, [&](Size size, const Levels& levels) {
    const Saliency saliency =
        exact ? at_full_size(resize(image.grey(), size), size.width / kLevelShrink, size.height / kLevelShrink)
              : spectral_residual(image.grey().halved_towards(size), fourier_size(size.width, size.height),
                                  kSigma * kLevelShrink / coarseness, kNoise);
    const int width = saliency.values.size().width;
    const float mean = saliency.mean - saliency.lowest;
    Map map{saliency.values.size(), Statistic::mean, 1, 1, [&](int y, float scale, std::uint32_t* values, auto) {
              map_kernels().rescale(saliency.values.row(y), width, saliency.lowest, saliency.gain * scale, values);
            }};
    if (rule == SaliencyRule::mean) map.unit = mean * saliency.gain > 0 ? 1 / (mean * saliency.gain) : 0;
    if (rule == SaliencyRule::sum) {
      map.statistic = Statistic::sum;
      map.unit = static_cast<float>(coarseness * coarseness);
      map.write_row = [&](int y, float scale, std::uint32_t* values, auto) {
        map_kernels().exceed(saliency.values.row(y), width, saliency.lowest + kObjectFactor * mean, scale, values);
      };
    }
    judge_windows(map, levels, grid.box, verdicts);
  });
}

}  // namespace pedcore
