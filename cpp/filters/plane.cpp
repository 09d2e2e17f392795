#include "filters/plane.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "image/resize.hpp"

namespace pedcore {
namespace {

constexpr int kWidestLanes = kWidestVectorBytes / sizeof(float);

// The weights of one axis. tap(i, k) gives the k-th source index of result i, and its weight.
class Taps {
 public:
  template <class Tap>
  Taps(int results, int count, const Tap& tap)
      : results_(results),
        count_(count),
        rows_(static_cast<std::size_t>(round_up(results, 4)) * count),
        weights_(rows_.size()) {
    for (std::size_t i = 0, entry = 0; i < static_cast<std::size_t>(results); ++i) {
      for (int k = 0; k < count; ++k, ++entry) std::tie(rows_[entry], weights_[entry]) = tap(static_cast<int>(i), k);
    }
  }

  int results() const { return results_; }
  RowMix mix() const { return {count_, rows_.data(), weights_.data()}; }

 private:
  int results_, count_;
  std::vector<int> rows_;
  std::vector<float> weights_;
};

Taps area_taps(int from, int to) {
  const double ratio = static_cast<double>(from) / to, share = 1 / ratio;
  return {to, divide_up(from, to) + (from % to != 0), [=](int i, int k) {
            const double begin = i * ratio;
            const int pixel = static_cast<int>(begin) + k;
            const double overlap = std::min<double>(pixel + 1, begin + ratio) - std::max<double>(pixel, begin);
            return std::pair(std::min(pixel, from - 1), static_cast<float>(std::max(overlap, 0.0) * share));
          }};
}

std::pair<int, float> linear_tap(int from, int to, int i, int k) {
  const double position = std::clamp((i + 0.5) * from / to - 0.5, 0.0, from - 1.0);
  const int pixel = static_cast<int>(position) + k;
  return {std::min(pixel, from - 1), static_cast<float>(1 - std::abs(position - pixel))};
}

Taps linear_taps(int from, int to) {
  return {to, 2, [=](int i, int k) { return linear_tap(from, to, i, k); }};
}

// One result: the mean of those of linear_taps.
Taps mean_of_linear_taps(int from, int to) {
  std::vector<double> weights(from);
  for (int tap = 0; tap < 2 * to; ++tap) {
    const auto [pixel, weight] = linear_tap(from, to, tap / 2, tap % 2);
    weights[pixel] += weight;
  }
  return {1, from, [&](int, int k) { return std::pair(k, static_cast<float>(weights[k] / to)); }};
}

Taps centred_taps(int length, const std::vector<float>& weights) {
  const int count = static_cast<int>(weights.size());
  return {length, count, [&](int i, int k) {
            const int pixel = i + k - count / 2;
            return std::pair(pixel >= 0 && pixel < length ? pixel : inside(pixel, length, Border::mirror), weights[k]);
          }};
}

Plane mix_and_transpose(const Plane& plane, const Taps& taps) {
  Plane result({taps.results(), plane.size().width});
  plane_kernels().mix_floats(plane.row(0), plane.view().pitch, taps.mix(), result.view());
  return result;
}

bool is_fourier_length(int length) {
  if (length < 1) return false;
  for (const int factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

Buffer<float> roots_of_unity(int length) {
  if (!is_fourier_length(length)) throw std::invalid_argument("pass sides that are products of 2, 3 and 5");
  Buffer<float> roots(std::size_t{2} * length);
  const std::complex<double> step = std::polar(1.0, -2 * std::acos(-1.0) / length);
  std::complex<double> root = 1;
  for (int k = 0; k < length; ++k, root *= step) {
    roots.data()[2 * k] = static_cast<float>(root.real());
    roots.data()[2 * k + 1] = static_cast<float>(root.imag());
  }
  return roots;
}

}  // namespace

Plane::Plane(Size size) : view_{nullptr, size.width, size.height, round_up(size.width, kWidestLanes)} {
  view_.values = storage_.reserve(view_.pitch * round_up(size.height, kWidestLanes));
}

Summary summarise(const Plane& plane) {
  const auto [width, height] = plane.size();
  Buffer<float> columns(3 * plane.view().pitch);
  float *lowest = columns.data(), *highest = lowest + plane.view().pitch, *sums = highest + plane.view().pitch;
  plane_kernels().summarise_columns(plane.view(), lowest, highest, sums);
  return {*std::min_element(lowest, lowest + width), *std::max_element(highest, highest + width),
          static_cast<float>(std::accumulate(sums, sums + width, 0.0) / width / height)};
}

Sample::Sample(const Plane& plane) {
  constexpr int kSide = 16;
  const auto [width, height] = plane.size();
  const int across = divide_up(width, kSide), down = divide_up(height, kSide);
  values_.reserve(std::size_t{kSide} * kSide);
  for (int y = down / 2; y < height; y += down) {
    for (int x = across / 2; x < width; x += across) values_.push_back(plane.row(y)[x]);
  }
}

float Sample::quantile(double share) {
  const auto place = values_.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values_.size()));
  std::nth_element(values_.begin(), place, values_.end());
  return *place;
}

Plane average_areas(const Image& grey, Size size) {
  const auto [width, height] = grey.size();
  Plane columns({size.height, width});
  plane_kernels().mix_bytes(grey.row(0, 0), width, area_taps(height, size.height).mix(), columns.view());
  return mix_and_transpose(columns, area_taps(width, size.width));
}

Interpolated::Interpolated(const Plane& plane, Size size)
    : stretched_(mix_and_transpose(mix_and_transpose(plane, centred_taps(plane.size().height, {1})),
                                   linear_taps(plane.size().width, size.width))),
      height_(size.height),
      row_(size.width) {
  const Plane columns = mix_and_transpose(plane, mean_of_linear_taps(plane.size().height, size.height));
  mean_ = *mix_and_transpose(columns, mean_of_linear_taps(plane.size().width, size.width)).row(0);
}

const float* Interpolated::row(int y) {
  const auto [width, height] = stretched_.size();
  const auto [lower, weight] = linear_tap(height, height_, y, 1);
  plane_kernels().blend(stretched_.row(linear_tap(height, height_, y, 0).first), stretched_.row(lower), weight, width,
                        row_.data());
  return row_.data();
}

Plane blur(const Plane& plane, double sigma) {
  const int radius = static_cast<int>(std::ceil(3 * sigma));
  std::vector<float> weights;
  for (int d = -radius; d <= radius; ++d) weights.push_back(static_cast<float>(std::exp(-d * d / (2 * sigma * sigma))));
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0f);
  for (float& weight : weights) weight /= total;
  return mix_and_transpose(mix_and_transpose(plane, centred_taps(plane.size().height, weights)),
                           centred_taps(plane.size().width, weights));
}

int nearest_fourier_length(double length) {
  int below = std::max(static_cast<int>(length), 1), above = below + 1;
  while (!is_fourier_length(below)) --below;
  while (!is_fourier_length(above)) ++above;
  return length - below <= above - length ? below : above;
}

Fourier::Fourier(Size size)
    : transposed_{Plane({size.height, size.width}), Plane({size.height, size.width})},
      roots_across_(roots_of_unity(size.width)),
      roots_down_(roots_of_unity(size.height)),
      scratch_(std::size_t{4} * kWidestLanes * (std::max(size.width, size.height) + 3)) {}

void Fourier::transform(Plane& real, Plane& imaginary) {
  const PlaneView upright[] = {real.view(), imaginary.view()},
                  turned[] = {transposed_[0].view(), transposed_[1].view()};
  plane_kernels().transform(upright, roots_down_.data(), scratch_.data(), turned);
  plane_kernels().transform(turned, roots_across_.data(), scratch_.data(), upright);
}

}  // namespace pedcore
