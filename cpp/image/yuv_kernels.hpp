#pragma once
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// Every term is kept positive, so that the sums fit unsigned 16-bit lanes.
struct YuvWeights {
  static constexpr int kFractionBits = 6;               // Of the sums and offsets. A gain has eight more.
  std::uint16_t y, red_v, green_u, green_v, blue_u;     // Green's two are subtracted.
  std::uint16_t red_offset, green_offset, blue_offset;  // Green's is added, and the others are subtracted.
};

struct YuvRow {
  const std::uint8_t *y, *y_below, *u, *v;  // Only halving reads `y_below`.
  std::uint8_t *red, *green, *blue;
};

// Both read no more than `width` pixels of output need, and finish writing with a whole vector.
struct YuvKernels {
  void (*convert_row)(const YuvWeights& weights, const YuvRow& row, int width);
  void (*halve_rows)(const YuvWeights& weights, const YuvRow& row, int width);
};
PEDCORE_DECLARE_KERNELS(YuvKernels, yuv_kernels)

}  // namespace pedcore
