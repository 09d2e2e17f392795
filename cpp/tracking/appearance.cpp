#include "tracking/appearance.hpp"

#include <algorithm>
#include <cmath>

namespace pedcore {
namespace {

constexpr int kRows = 3, kColumns = 6;   // Of samples, in a band.
constexpr double kSampledWidth = 0.4;    // The sides of a box are mostly background.
constexpr double kMemorySeconds = 2.0;   // For an appearance to be mostly replaced.
constexpr double kMostViews = 30;        // That a remembered appearance stands for.
constexpr double kLeastKept = 0.8;       // Of it, after any gap.
constexpr double kBandWeight = 0.8;      // Bands are not independent.
constexpr double kBandMismatch = 0.1;    // The chance that a band shows something else.
constexpr double kSpreadMargin = 1.5;    // Looks differ more across a gap than from frame to frame.
constexpr double kLearningRate = 0.002;  // For each band.
constexpr double kLeastVariance = 3;

bool holds(const Box& box, double x, double y) {
  return x >= box.x && x < box.right() && y >= box.y && y < box.bottom();
}

Appearance appearance_of(const Box& box, const std::vector<Box>& in_front, const PixelView& pixels, Size size) {
  const double across = static_cast<double>(pixels.size.width) / size.width;
  const double down = static_cast<double>(pixels.size.height) / size.height;
  const Box picture{0, 0, static_cast<double>(pixels.size.width), static_cast<double>(pixels.size.height)};
  const std::ptrdiff_t next = pixels.channels == 3 ? pixels.channel_stride : 0;
  Appearance appearance;
  for (int band = 0; band < kBands; ++band) {
    int first = 0, green = 0, last = 0, count = 0;
    for (int row = band * kRows; row < (band + 1) * kRows; ++row) {
      const double y = box.y + box.height * (row + 1.5) / (kBands * kRows + 2);
      for (int column = 0; column < kColumns; ++column) {
        const double x = box.x + box.width * (0.5 + kSampledWidth * ((column + 0.5) / kColumns - 0.5));
        const auto hides = [&](const Box& other) { return holds(other, x, y); };
        if (!holds(picture, x * across, y * down) || std::any_of(in_front.begin(), in_front.end(), hides)) continue;
        const std::uint8_t* pixel = pixels.data + static_cast<int>(y * down) * pixels.row_stride +
                                    static_cast<int>(x * across) * pixels.pixel_stride;
        first += pixel[0], green += pixel[next], last += pixel[2 * next], ++count;
      }
    }
    if (count == 0) continue;
    // Swapping red and blue changes only a sign, and so no distance.
    appearance[band] = {{(first + 2 * green + last) / (4.0 * count), (first - last) / (2.0 * count),
                         (2 * green - first - last) / (4.0 * count)},
                        static_cast<double>(count) / (kRows * kColumns)};
  }
  return appearance;
}

double shared_weight(const Band& remembered, const Band& seen) {
  return std::min(remembered.weight, 1.0) * seen.weight;
}

}  // namespace

std::vector<Appearance> appearances_of(const std::vector<Box>& boxes, int solid, const PixelView& pixels, Size size) {
  std::vector<Appearance> appearances;
  std::vector<Box> in_front;
  appearances.reserve(boxes.size());
  for (const Box& box : boxes) {
    in_front.clear();
    for (int i = 0; i < solid; ++i) {
      const Box& other = boxes[i];  // Lower feet are nearer to the camera.
      if (other.bottom() > box.bottom() && other.y < box.bottom() && other.x < box.right() && other.right() > box.x) {
        in_front.push_back(other);
      }
    }
    appearances.push_back(appearance_of(box, in_front, pixels, size));
  }
  return appearances;
}

void blend(Appearance& remembered, const Appearance& seen, double seconds) {
  const double kept = std::exp(-seconds / kMemorySeconds);
  for (int i = 0; i < kBands; ++i) {
    if (seen[i].weight == 0) continue;
    Band& band = remembered[i];
    const double weight = seen[i].weight * seen[i].weight;
    band.weight = std::min(band.weight * std::max(kept, kLeastKept), kMostViews) + weight;
    for (int c = 0; c < 3; ++c) band.colour[c] += (seen[i].colour[c] - band.colour[c]) * weight / band.weight;
  }
}

AppearanceSpread::AppearanceSpread() : within_{200, 15, 8}, between_{3000, 200, 50} { refresh(); }

double AppearanceSpread::evidence(const Appearance& remembered, const Appearance& seen) const {
  double sum = 0;
  for (int i = 0; i < kBands; ++i) {
    const double weight = shared_weight(remembered[i], seen[i]);
    if (weight == 0) continue;
    double log_ratio = peak_;
    for (int c = 0; c < 3; ++c) {
      const double difference = seen[i].colour[c] - remembered[i].colour[c];
      log_ratio -= sharpness_[c] * difference * difference;
    }
    sum += weight * std::log(kBandMismatch + (1 - kBandMismatch) * std::exp(log_ratio));
  }
  return kBandWeight * sum;
}

void AppearanceSpread::learn(const Appearance& remembered, const Appearance& seen, bool same_person) {
  std::array<double, 3>& variance = same_person ? within_ : between_;
  for (int i = 0; i < kBands; ++i) {
    const double rate = kLearningRate * shared_weight(remembered[i], seen[i]);
    for (int c = 0; c < 3; ++c) {
      const double difference = seen[i].colour[c] - remembered[i].colour[c];
      variance[c] += rate * (std::min(difference * difference, 9 * (variance[c] + kLeastVariance)) - variance[c]);
    }
  }
}

void AppearanceSpread::refresh() {
  peak_ = 0;
  for (int c = 0; c < 3; ++c) {
    const double within = kSpreadMargin * within_[c] + kLeastVariance, between = within + between_[c];
    sharpness_[c] = (1 / within - 1 / between) / 2;
    peak_ += std::log(between / within) / 2;
  }
}

}  // namespace pedcore
