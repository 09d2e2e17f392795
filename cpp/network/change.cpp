#include "network/change.hpp"

#include <algorithm>
#include <cstdlib>

#include "network/convolution_kernels.hpp"

namespace pedcore {
namespace {

constexpr int kSide = 4, kPlanes = 3;
// In grey levels of a block's mean. The bounds keep a still picture from asking for exactness, and a camera that moves
// from passing for noise.
constexpr double kLeastChange = 3, kMostNoise = 10;
// Gaussian noise has a quarter of its differences under 0.32 deviations, and one in a million over 4.9.
constexpr double kNoiseOverQuartile = 4.9 / 0.32;

int limit_for(const std::vector<std::int32_t>& differences) {
  constexpr int kUnit = kSide * kSide * kPlanes, kSamples = 251;
  std::int32_t sample[kSamples];
  for (int i = 0; i < kSamples; ++i) sample[i] = differences[differences.size() * i / kSamples];
  std::nth_element(sample, sample + kSamples / 4, sample + kSamples);
  return static_cast<int>(
      std::clamp(sample[kSamples / 4] * kNoiseOverQuartile, kLeastChange * kUnit, kMostNoise * kUnit));
}

}  // namespace

Flags Change::next(const Image& image) {
  const auto [width, height] = image.size();
  const Size grid{divide_up(width, kSide), divide_up(height, kSide)};
  const std::size_t blocks = static_cast<std::size_t>(grid.width) * grid.height;
  sums_.resize(kPlanes * blocks + kWidestVectorBytes);
  const auto sum_blocks = convolution_kernels().sum_blocks;
  for (int plane = 0; plane < kPlanes; ++plane) {
    for (int y = 0; y < grid.height; ++y) {
      const std::uint8_t* rows[kSide];
      for (int i = 0; i < kSide; ++i)
        rows[i] = image.row(plane % image.channels(), std::min(kSide * y + i, height - 1));
      std::int32_t* sums = &sums_[plane * blocks + static_cast<std::size_t>(y) * grid.width];
      sum_blocks(rows, grid.width, sums);
      if (width % kSide == 0) continue;
      sums[grid.width - 1] = 0;
      for (int i = 0; i < kSide * kSide; ++i) {
        sums[grid.width - 1] += rows[i / kSide][std::min(width / kSide * kSide + i % kSide, width - 1)];
      }
    }
  }

  Flags changed(grid, !(size_ == image.size()));
  size_ = image.size();
  if (!changed.all()) {
    differences_.resize(blocks);
    const std::int32_t *now = sums_.data(), *kept = kept_.data();
    std::int32_t* __restrict differences = differences_.data();
    for (std::size_t i = 0; i < blocks; ++i) {
      const auto apart = [&](std::size_t plane) {
        return std::abs(now[plane * blocks + i] - kept[plane * blocks + i]);
      };
      differences[i] = apart(0) + apart(1) + apart(2);
    }
    Flags over(grid, false);
    std::transform(differences, differences + blocks, over.open(),
                   [limit = limit_for(differences_)](std::int32_t difference) { return difference > limit; });
    over.settle();
    changed.add(over, Link::neighbours);
    if (2 * changed.count() > static_cast<std::int64_t>(blocks)) changed = Flags(grid, true);
  }
  if (changed.all()) std::swap(kept_, sums_);
  for (std::size_t i = 0; changed.bytes() && i < blocks; ++i) {
    for (int plane = 0; changed.has(i) && plane < kPlanes; ++plane)
      kept_[plane * blocks + i] = sums_[plane * blocks + i];
  }
  return changed;
}

Flags pixels_of(const Flags& blocks, Size image_size, Size size) {
  Flags pixels(size, blocks.all());
  if (!blocks.bytes()) return pixels;
  std::uint8_t* bytes = pixels.open();
  const double across = 1.0 * kSide * size.width / image_size.width,
               down = 1.0 * kSide * size.height / image_size.height;
  const auto edge = [](double place, int length) { return std::min(static_cast<int>(place), length); };
  for_each_run(blocks, 0, std::int64_t{blocks.size().width} * blocks.size().height, [&](int y, int left, int right) {
    const int from = edge(left * across, size.width), to = edge(right * across + 1, size.width);
    for (int row = edge(y * down, size.height); row < edge((y + 1) * down + 1, size.height); ++row) {
      std::fill(bytes + std::ptrdiff_t{row} * size.width + from, bytes + std::ptrdiff_t{row} * size.width + to, 1);
    }
  });
  pixels.settle();
  return pixels;
}

}  // namespace pedcore
