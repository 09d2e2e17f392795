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

// The square root of each pixel value, whole and as planes of its bytes from the lowest.
struct alignas(kWidestVectorBytes) RootTable {
  std::uint8_t bytes[4][256];
  float values[256];
};

// Both finish with a whole vector, and `below` with as many values as a vector has bytes.
// Columns -1 and `count` of `below` are left to the caller.
struct GradientKernels {
  // Fills `below`: with the pixels, or with their square roots unless `roots` is null.
  void (*intensities)(const GradientInput* rows, int channels, const RootTable* roots, int count);
  // Writes the middle row's gradient, from the channel where it is strongest; the first one wins a tie.
  void (*gradients)(const GradientInput* rows, int channels, bool is_signed, int count, float* magnitude, float* angle);
};
PEDCORE_DECLARE_KERNELS(GradientKernels, gradient_kernels)

}  // namespace pedcore
