#include "network/change.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "network/convolution_kernels.hpp"

namespace pedcore {
namespace {

constexpr int kSide = 4;
// In grey levels of a block's mean. The bounds keep a still picture from asking for exactness, and a camera that moves
// from passing for noise. The least change is less in a dim scene, where a person may differ by no more.
constexpr double kLeastChange = 3, kWellLit = 75, kMostNoise = 10;
// Gaussian noise has a quarter of its differences under 0.32 deviations, and one in a million over 4.9.
constexpr double kNoiseOverQuartile = 4.9 / 0.32;
// In limits: a block jumps by one step of this size, and has crept once smaller ones add up to that.
constexpr int kJump = 3, kCreep = 2;
constexpr int kCell = 16;           // Blocks in the side of the square that a jump brings up to date.
constexpr int kLeastCrept = 16;     // Blocks. The smallest person has about as many.
constexpr int kJumpsPerCrept = 12;  // People who move leave some crept blocks round them, as their shadows do.
constexpr int kFramesBetweenChecks = 8;

// The value that `part` of the sampled blocks are under, each summed over its planes.
template <class Sample, class Measure>
double quantile(const Sample& a, const Sample& b, double part, const Measure& measure) {
  std::array<int, std::tuple_size_v<Sample>> values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = measure(a[i][0], b[i][0]) + measure(a[i][1], b[i][1]) + measure(a[i][2], b[i][2]);
  }
  const auto place = values.begin() + static_cast<int>(part * values.size());
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace

void Change::sum_blocks(const Image& image, Size grid) {
  const auto [width, height] = image.size();
  blocks_ = static_cast<std::size_t>(grid.width) * grid.height;
  sums_.resize(kPlanes * blocks_ + kWidestVectorBytes);
  const auto sum_row = convolution_kernels().sum_blocks;
  for (int plane = 0; plane < kPlanes; ++plane) {
    for (int y = 0; y < grid.height; ++y) {
      const std::uint8_t* rows[kSide];
      for (int i = 0; i < kSide; ++i) {
        rows[i] = image.row(plane % image.channels(), std::min(kSide * y + i, height - 1));
      }
      std::int32_t* sums = &sums_[plane * blocks_ + static_cast<std::size_t>(y) * grid.width];
      sum_row(rows, grid.width, sums);
      if (width % kSide == 0) continue;
      sums[grid.width - 1] = 0;
      for (int i = 0; i < kSide * kSide; ++i) {
        sums[grid.width - 1] += rows[i / kSide][std::min(width / kSide * kSide + i % kSide, width - 1)];
      }
    }
  }
}

Change::Sample Change::sample_of(const std::vector<std::int32_t>& sums) const {
  Sample sample;
  for (int i = 0; i < kSamples; ++i) {
    for (int plane = 0; plane < kPlanes; ++plane) sample[i][plane] = sums[plane * blocks_ + blocks_ * i / kSamples];
  }
  return sample;
}

Flags Change::blocks_over(int limit, Size grid) const {
  std::vector<std::uint8_t> over(blocks_);
  std::uint8_t* __restrict flags = over.data();
  const std::int32_t *now = sums_.data(), *kept = kept_.data();
  const std::size_t blocks = blocks_;
  for (std::size_t i = 0; i < blocks; ++i) {
    const auto apart = [&](std::size_t plane) { return std::abs(now[plane * blocks + i] - kept[plane * blocks + i]); };
    flags[i] = apart(0) + apart(1) + apart(2) > limit;
  }
  Flags near(grid, false);
  near.add(Flags(grid, over.data()), Link::neighbours);
  return near;
}

Size Change::blocks() const { return {divide_up(size_.width, kSide), divide_up(size_.height, kSide)}; }

void Change::keep(const Flags& changed, int limit) {
  const int width = blocks().width;
  for (const auto [y, left, right] : changed.spans()) {
    std::uint8_t* jumped = &jumped_[static_cast<std::size_t>(y / kCell) * divide_up(width, kCell)];
    for (int x = left; x < right; ++x) {
      const std::size_t block = static_cast<std::size_t>(y) * width + x;
      int step = 0;
      for (std::size_t at = block; at < kPlanes * blocks_; at += blocks_) {
        step += sums_[at] - std::exchange(kept_[at], sums_[at]);
      }
      drifts_[block] += step;
      const bool jump = std::abs(step) > kJump * limit;
      jumped[x / kCell] |= jump;
      jumps_ += jump;
    }
  }
}

// Each layer holds back small changes, so steps that are all small die out on the way however far they go. A jump
// gets through, and brings its surroundings up to date.
bool Change::has_crept(int limit) {
  if (++frames_unchecked_ < kFramesBetweenChecks) return false;
  frames_unchecked_ = 0;
  const auto [width, height] = blocks();
  const int far = kCreep * limit;
  int crept = 0;
  for (int y = 0; y < height; ++y) {
    const std::uint8_t* jumped = &jumped_[static_cast<std::size_t>(y / kCell) * divide_up(width, kCell)];
    std::int32_t* drifts = &drifts_[static_cast<std::size_t>(y) * width];
    for (int x = 0; x < width; ++x) {
      if (jumped[x / kCell]) drifts[x] = 0;
      crept += std::abs(drifts[x]) > far;
    }
  }
  std::fill(jumped_.begin(), jumped_.end(), 0);
  return crept >= kLeastCrept + std::exchange(jumps_, 0) / kJumpsPerCrept;
}

Flags Change::next(const Image& image) {
  constexpr int kLevel = kSide * kSide * kPlanes;
  const Size grid{divide_up(image.size().width, kSide), divide_up(image.size().height, kSide)};
  sum_blocks(image, grid);
  const Sample now = sample_of(sums_), before = std::exchange(last_, now);
  if (std::exchange(size_, image.size()) == image.size()) {
    // Noise is told from the frame before. What is kept may be old, and a lasting shift would pass for noise.
    const int step = static_cast<int>(quantile(now, before, 0.5, std::minus<>())) / kPlanes;
    const double noise =
        kNoiseOverQuartile * quantile(now, before, 0.25, [=](int a, int b) { return std::abs(a - b - step); });
    const double brightness = quantile(now, now, 0.75, [](int a, int) { return a; });
    light_ = std::min(brightness / (kWellLit * kLevel), 1.0);
    const double least = kLeastChange * kLevel * light_;
    const double limit = std::clamp<double>(noise, least, kMostNoise * kLevel);
    // With a shift of the whole picture, blocks that are read again would stand out from the rest as a patchwork.
    const double shift = quantile(now, sample_of(kept_), 0.5, std::minus<>());
    const bool shifted = std::abs(shift) > std::max(least, limit / 8);
    Flags changed = shifted ? Flags(grid, true) : blocks_over(static_cast<int>(limit), grid);
    // Past a third, the changes spread over every map, and comparing costs more than it saves.
    if (3 * changed.count() <= static_cast<std::int64_t>(blocks_) && !has_crept(static_cast<int>(limit))) {
      keep(changed, static_cast<int>(limit));
      return changed;
    }
  }
  std::swap(kept_, sums_);
  drifts_.assign(blocks_, 0);
  jumped_.assign(static_cast<std::size_t>(divide_up(grid.width, kCell)) * divide_up(grid.height, kCell), 0);
  frames_unchecked_ = jumps_ = 0;
  return {grid, true};
}

Flags pixels_of(const Flags& blocks, Size image_size, Size size) {
  if (blocks.all()) return {size, true};
  const double across = 1.0 * kSide * size.width / image_size.width,
               down = 1.0 * kSide * size.height / image_size.height;
  const auto edge = [](double place, int length) { return std::min(static_cast<int>(place), length); };
  std::vector<Span> spans;
  for (const auto [y, left, right] : blocks.spans()) {
    const int from = edge(left * across, size.width), to = edge(right * across + 1, size.width);
    for (int row = edge(y * down, size.height); row < edge((y + 1) * down + 1, size.height); ++row) {
      spans.push_back({row, from, to});
    }
  }
  return {size, spans};
}

}  // namespace pedcore
