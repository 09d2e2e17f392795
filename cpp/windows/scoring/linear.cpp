#include "windows/scoring/linear.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "windows/scoring/linear_kernels.hpp"

namespace pedcore {

LinearScorer::LinearScorer(const Hog& hog, const std::vector<float>& weights, double bias)
    : HogScorer(hog, true), bias_(bias) {
  const auto finite = [](float weight) { return std::isfinite(weight); };
  if (weights.size() != static_cast<std::size_t>(hog.length()) || !std::isfinite(bias) ||
      !std::all_of(weights.begin(), weights.end(), finite)) {
    throw std::invalid_argument("pass " + std::to_string(hog.length()) + " finite weights and a finite bias");
  }
  in_grid_order(weights.data(), weights_.reserve(static_cast<std::size_t>(weight_row_pitch()) * hog.blocks().height));
  quantise(weights);
}

void LinearScorer::quantise(const std::vector<float>& weights) {
  const Hog& hog = features();
  // Two values of a block sum to at most 362 / 255, so with weights up to 90 a pair of products fits 16 bits.
  // Very long descriptors get coarser weights, so that the whole sum fits 32.
  const double steps = std::min(90.0, std::floor(0x1p31 / 256 / hog.length()));
  double largest = std::numeric_limits<float>::min();
  for (const float weight : weights) largest = std::max<double>(largest, std::abs(weight));
  const double step = largest / std::max(steps, 0.25);
  unit_ = step / 255;

  const int quads = hog.block_pitch() / 4;
  quads_.assign(static_cast<std::size_t>(hog.blocks().width) * quads * hog.blocks().height, 0);
  for (int x = 0; x < hog.blocks().width; ++x) {
    for (int y = 0; y < hog.blocks().height; ++y) {
      double shortfall = 0;
      for (int i = 0; i < hog.block_length(); ++i) {
        const double weight = weights[hog.descriptor_index(x, y) + i], rounded = std::nearbyint(weight / step);
        const auto byte = static_cast<std::uint32_t>(static_cast<int>(rounded) & 0xff);
        quads_[(static_cast<std::size_t>(x) * quads + i / 4) * hog.blocks().height + y] |= byte << 8 * (i % 4);
        shortfall += std::pow(std::max(weight - rounded * step, 0.0), 2);
        // A value is rounded by half a step at most. The rest covers the rounding of float arithmetic.
        error_ += std::abs(rounded * step) * 0.51 / 255;
      }
      // Values are not negative and a block is no longer than 1, so Cauchy-Schwarz bounds what the weights lose.
      error_ += 1.001 * std::sqrt(shortfall);
    }
  }
}

void LinearScorer::score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const {
  const LinearKernels& kernels = linear_kernels();
  const Hog& hog = features();
  const auto exact = [&](const GridWindow& window) {
    const float* values = grid.values + window.y * grid.row_pitch + window.x * hog.block_pitch();
    return static_cast<float>(
        kernels.dot_rows(values, grid.row_pitch, weights_.data(), hog.blocks().height, weight_row_pitch()) + bias_);
  };
  const std::vector<GridWindow>& windows = grid.windows;
  const int patch_size = kernels.lanes * kernels.patch_rows;
  const int patches_across = divide_up(grid.size.width - hog.blocks().width + 1, kernels.lanes);
  const double hopeful = (threshold - bias_ - error_ - 1e-6 * std::abs(threshold)) / unit_;
  // Estimates do not pay for a few scattered windows, or where every window passes.
  if (windows.size() < 16 || hopeful < -0x1p31) {
    std::transform(windows.begin(), windows.end(), scores, exact);
    return;
  }

  const ByteWeights weights{quads_.data(), hog.blocks().width, hog.blocks().height, hog.block_pitch() / 4};
  std::int32_t* sums = scratch.integers.reserve(static_cast<std::size_t>(patches_across) * patch_size);
  std::uint8_t* estimated = scratch.bytes.reserve(patches_across);
  const int lane_bits = __builtin_ctz(kernels.lanes);
  for (std::size_t i = 0; i < windows.size();) {
    const int top = windows[i].y;
    std::fill_n(estimated, patches_across, 0);
    for (; i < windows.size() && windows[i].y < top + kernels.patch_rows; ++i) {
      const GridWindow& window = windows[i];
      const int patch = window.x >> lane_bits, left = patch << lane_bits;
      std::int32_t* patch_sums = sums + patch * patch_size;
      if (!estimated[patch]) {
        kernels.estimate_patch(grid.bytes + top * grid.byte_pitch * weights.quads_per_block + left, grid.byte_pitch,
                               weights, patch_sums);
        estimated[patch] = 1;
      }
      const std::int32_t sum = patch_sums[((window.y - top) << lane_bits) + window.x - left];
      scores[i] = sum >= hopeful ? exact(window) : -std::numeric_limits<float>::infinity();
    }
  }
}

}  // namespace pedcore
