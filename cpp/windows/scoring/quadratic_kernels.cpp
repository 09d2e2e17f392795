#include "windows/scoring/quadratic_kernels.hpp"

#include "simd/vec.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// As many as leave registers for the operands, so that every load feeds several multiplications.
constexpr int kTileWindows = kRegisters == 32 ? kMostTileWindows : 3;

void project_tile(const float* const* windows, const WindowRows shape, const float* projections, float* products) {
  const std::ptrdiff_t next_projection = std::ptrdiff_t{shape.rows} * shape.length;
  F32 totals[kTileWindows][kTileComponents];
  PEDCORE_UNROLL
  for (int i = 0; i < kTileWindows * kTileComponents; ++i) totals[i / kTileComponents][i % kTileComponents] = F32{};
  for (int row = 0; row < shape.rows; ++row) {
    const std::ptrdiff_t start = row * shape.pitch;
    for (std::ptrdiff_t x = start; x < start + shape.length; x += kLanes, projections += kLanes) {
      F32 values[kTileWindows];
      PEDCORE_UNROLL
      for (int i = 0; i < kTileWindows; ++i) values[i] = load<F32>(windows[i] + x);
      PEDCORE_UNROLL
      for (int k = 0; k < kTileComponents; ++k) {
        const F32 weights = load<F32>(projections + k * next_projection);
        PEDCORE_UNROLL
        for (int i = 0; i < kTileWindows; ++i) totals[i][k] = mul_add(values[i], weights, totals[i][k]);
      }
    }
  }
  // Summing the totals themselves would make GCC keep them in memory throughout.
  F32 copies[kTileWindows * kTileComponents];
  PEDCORE_UNROLL
  for (int i = 0; i < kTileWindows * kTileComponents; ++i) copies[i] = totals[i / kTileComponents][i % kTileComponents];
#pragma GCC unroll 1
  for (const F32& copy : copies) *products++ = sum_lanes(copy);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(QuadraticKernels, quadratic_kernels){kTileWindows, project_tile};

}  // namespace pedcore::PEDCORE_TARGET
