#pragma once
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// Three neighbouring rows of one channel. Intensities exist from column -1 to column `count`.
struct GradientInput {
  const float* above;
  const float* middle;
  float* below;               // Written by the kernels, from `bytes`.
  const std::uint8_t* bytes;  // The pixels of the row below.
};

// Both finish with a whole vector, and leave columns -1 and `count` of `below` to the caller.
struct GradientKernels {
  // Only fills `below`: with the pixels, or their square roots if `gamma`.
  void (*intensities)(const GradientInput& row, bool gamma, int count);
  // Also writes the middle row's gradient, from the channel where it is strongest; the first one wins a tie.
  void (*gradients)(const GradientInput* rows, int channels, bool gamma, int count, float* magnitude, float* angle);
};
PEDCORE_DECLARE_KERNELS(GradientKernels, gradient_kernels)

}  // namespace pedcore
