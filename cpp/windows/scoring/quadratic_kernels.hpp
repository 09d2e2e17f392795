#pragma once
#include <cstddef>

#include "simd/dispatch.hpp"

namespace pedcore {

constexpr int kTileComponents = 4, kMostTileWindows = 6;

// A window in a BlockGrid: `rows` rows of `length` values, which is whole widest vectors, `pitch` apart.
struct WindowRows {
  int rows, length;
  std::ptrdiff_t pitch;
};

struct QuadraticKernels {
  int tile_windows;
  // Writes the dot product of window i with projection k to products[i * kTileComponents + k], for tile_windows windows
  // and kTileComponents projections. Each projection is rows * length values, and follows the one before.
  void (*project_tile)(const float* const* windows, WindowRows shape, const float* projections, float* products);
};
PEDCORE_DECLARE_KERNELS(QuadraticKernels, quadratic_kernels)

}  // namespace pedcore
