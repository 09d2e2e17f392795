#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// A linear model in bytes: four weights to a quad, by block x, then quad, then block y.
struct ByteWeights {
  const std::uint32_t* quads;
  int blocks_across, blocks_down, quads_per_block;
};

struct LinearKernels {
  int lanes, patch_rows;
  // Scores a patch of lanes x patch_rows neighbouring windows on the bytes of a BlockGrid, from its top left block.
  void (*estimate_patch)(const std::uint32_t* bytes, std::ptrdiff_t pitch, const ByteWeights& weights,
                         std::int32_t* sums);
  // The dot product of `rows` rows of `length` values. `length` is whole widest vectors, and the weights' row pitch.
  float (*dot_rows)(const float* values, std::ptrdiff_t row_pitch, const float* weights, int rows, int length);
};
PEDCORE_DECLARE_KERNELS(LinearKernels, linear_kernels)

}  // namespace pedcore
