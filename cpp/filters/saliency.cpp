#include "filters/saliency.hpp"

#include <algorithm>
#include <cmath>

#include "filters/map_kernels.hpp"
#include "image/resize.hpp"

namespace pedcore {
namespace {

constexpr double kSigma = 2.5, kLevelShrink = 4;
constexpr double kStudyBoxHeight = 96;  // What the two above were chosen for.

enum class Form { exact, fast, upright };

Size fourier_size(double width, double height) {
  return {nearest_fourier_length(width), nearest_fourier_length(height)};
}

// The transform takes opposite borders for neighbours, and the step between them would be the most salient thing in
// many pictures. This spreads it over a few pixels. Lines of `length` values, `step` apart, start `line_step` apart.
void join_ends(float* values, int lines, std::ptrdiff_t line_step, int length, std::ptrdiff_t step) {
  const int depth = std::min(3, length / 2);
  for (int line = 0; line < lines; ++line) {
    float *first = values + line * line_step, *last = first + (length - 1) * step;
    const float half_gap = (*first - *last) / 2;
    for (int i = 0; i < depth; ++i) {
      const float shift = half_gap * (depth - i) / depth;
      first[i * step] -= shift, last[-i * step] += shift;
    }
  }
}

// A lamp in a dim scene would fill the spectrum. This leaves nothing much brighter or darker than most of the picture.
// Returns the gap between the picture's quartiles.
float dim_lamps(const Plane& grey) {
  constexpr float kLeastMargin = 8;  // A lone figure on a plain ground must still stand out.
  Sample sample(grey);
  const float low = sample.quantile(0.25), high = sample.quantile(0.75);
  const float margin = std::max(1.25f * (high - low), kLeastMargin);
  plane_kernels().clip(grey.view(), low - margin, high + margin);
  return high - low;
}

// Lowers the peaks that tower over the map's median, as everything else would be nothing beside them. Returns the top.
float cut_peaks(const Plane& saliency, const Summary& summary) {
  constexpr float kMedians = 32, kLeastShare = 0.01f;
  const float range = summary.highest - summary.lowest, median = Sample(saliency).quantile(0.5) - summary.lowest;
  if (kMedians * median >= range) return summary.highest;
  const float top = summary.lowest + std::max(kMedians * median, kLeastShare * range);
  plane_kernels().clip(saliency.view(), summary.lowest, top);
  return top;
}

// The fast form also tames lamps, joins the borders, and ignores troughs of the spectrum that lie under the noise of
// rounding to bytes. Drawings have such troughs, which would fill the whole map with ripples.
Plane spectral_residual(const Image& grey, Size size, double sigma, Form form) {
  const bool exact = form == Form::exact;
  constexpr float kRoundingError = 1e-3f, kFlatness = 1e-5f, kPlainGround = 1;
  constexpr double kLeastPower = 1e-18, kByteNoisePower = 1.0 / 12;
  Fourier::Complex planes{average_areas(grey, size), Plane(size)};
  if (const Summary picture = summarise(planes[0]); picture.highest - picture.lowest < kRoundingError) {
    return Plane(size);
  }
  const double pixels = static_cast<double>(size.width) * size.height;
  const PlaneView views[] = {planes[0].view(), planes[1].view()};
  bool cut = false;
  if (!exact) {
    cut = dim_lamps(planes[0]) > kPlainGround;  // On a plain ground, the map's median is only noise.
    join_ends(views[0].values, size.width, 1, size.height, views[0].pitch);
    join_ends(views[0].values, size.height, views[0].pitch, size.width, 1);
  }
  Fourier fourier(size);
  Buffer<float> line(size.width);
  fourier.forward(planes);
  plane_kernels().flatten_spectrum(views, static_cast<float>(exact ? kLeastPower : kByteNoisePower * pixels),
                                   static_cast<float>(1 / pixels), Plane(size).view(), line.data());
  fourier.inverse(planes);
  if (form == Form::upright) {
    plane_kernels().square_upright_edges(views[0], line.data(),
                                         views[1]);  // The imaginary part is only rounding error.
    std::swap(planes[0], planes[1]);
  } else {
    plane_kernels().square(views);
  }
  Plane values = blur(planes[0], sigma);
  const Summary summary = summarise(values);
  const float top = cut ? cut_peaks(values, summary) : summary.highest, range = top - summary.lowest;
  if (!(range > kFlatness * top)) return Plane(size);
  plane_kernels().normalise(values.view(), summary.lowest, range);
  return values;
}

Interpolated at_full_size(const Image& grey, double working_width, double working_height) {
  return {spectral_residual(grey, fourier_size(working_width, working_height), kSigma, Form::exact), grey.size()};
}

// row(y) gives a row of S, whose pixels each count as `pixel_area` in a sum.
template <class Row>
Map map_for(SaliencyRule rule, Size size, float mean, float pixel_area, Row row) {
  constexpr float kObjectFactor = 3;
  if (rule == SaliencyRule::sum) {
    return {size, Statistic::sum, 1, pixel_area, [=](int y, float scale, std::uint32_t* values, std::ptrdiff_t) {
              map_kernels().exceed(row(y), size.width, kObjectFactor * mean, scale, values);
            }};
  }
  const float unit = rule == SaliencyRule::mean && mean > 0 ? 1 / mean : 1;
  const Statistic statistic = rule == SaliencyRule::upright ? Statistic::lesser_half : Statistic::mean;
  return {size, statistic, 1, unit, [=](int y, float scale, std::uint32_t* values, std::ptrdiff_t) {
            map_kernels().rescale(row(y), size.width, scale, values);
          }};
}

}  // namespace

void saliency_map(const Image& image, double working_width, double working_height, float* target) {
  const auto [width, height] = image.size();
  Interpolated saliency = at_full_size(image.grey(), working_width, working_height);
  for (int y = 0; y < height; ++y) {
    const float* row = saliency.row(y);
    target = std::transform(row, row + width, target, [](float value) { return value < 1 ? value : 1; });
  }
}

void judge_saliency(const Image& image, const WindowGrid& grid, SaliencyRule rule, double resolution, Verdicts verdicts,
                    const Workers& workers) {
  constexpr int kFewestPixels = 200;
  for_each_map(grid, resolution, kFewestPixels, workers, [&](Size size, const Levels& levels) {
    if (resolution == kExact) {
      Interpolated saliency =
          at_full_size(resize(image.grey(), size), size.width / kLevelShrink, size.height / kLevelShrink);
      const Map map = map_for(rule, size, saliency.mean(), 1, [&](int y) { return saliency.row(y); });
      return judge_windows(map, levels, grid.box, verdicts);
    }
    const double shrink = kStudyBoxHeight / resolution;
    const Plane saliency =
        spectral_residual(image.grey().halved_towards(size), fourier_size(size.width, size.height),
                          kSigma * kLevelShrink / shrink, rule == SaliencyRule::upright ? Form::upright : Form::fast);
    const Map map = map_for(rule, saliency.size(), summarise(saliency).mean, static_cast<float>(shrink * shrink),
                            [&](int y) { return saliency.row(y); });
    judge_windows(map, levels, grid.box, verdicts);
  });
}

}  // namespace pedcore
