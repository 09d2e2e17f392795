#include "windows/scoring/linear_kernels.hpp"

#include "simd/vec.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

constexpr int kPatchRows = kRegisters == 32 ? 8 : 6;

// A column of blocks slides through registers, so each one is loaded once for all the rows of windows that it is in.
// BlocksDown is 0 where it is only known at run time.
template <int BlocksDown>
void estimate_patch_of(const std::uint32_t* bytes, std::ptrdiff_t pitch, const ByteWeights weights,
                       std::int32_t* sums) {
  const int blocks_down = BlocksDown ? BlocksDown : weights.blocks_down;
  const std::ptrdiff_t row_pitch = pitch * weights.quads_per_block;
  const std::uint32_t* weight = weights.quads;
  I32 totals[kPatchRows] = {};
  for (int x = 0; x < weights.blocks_across; ++x) {
    for (int quad = 0; quad < weights.quads_per_block; ++quad) {
      const std::uint32_t* source = bytes + quad * pitch + x;
      U8 column[kPatchRows] = {};
      PEDCORE_UNROLL
      for (int row = 1; row < kPatchRows; ++row, source += row_pitch) column[row] = load<U8>(source);
      const auto step = [&]() __attribute__((always_inline)) {
        PEDCORE_UNROLL
        for (int row = 0; row + 1 < kPatchRows; ++row) column[row] = column[row + 1];
        column[kPatchRows - 1] = load<U8>(source);
        source += row_pitch;
        const I8 factors = I8(splat<U32>(*weight++));
        PEDCORE_UNROLL
        for (int row = 0; row < kPatchRows; ++row) totals[row] = add_dot_quads(totals[row], column[row], factors);
      };
      if constexpr (BlocksDown) {
        PEDCORE_UNROLL
        for (int y = 0; y < BlocksDown; ++y) step();
      } else {
        for (int y = 0; y < blocks_down; ++y) step();
      }
    }
  }
  PEDCORE_UNROLL
  for (int row = 0; row < kPatchRows; ++row) store(sums + row * kLanes, totals[row]);
}

void estimate_patch(const std::uint32_t* bytes, std::ptrdiff_t pitch, const ByteWeights& weights, std::int32_t* sums) {
  (weights.blocks_down == 15 ? estimate_patch_of<15> : estimate_patch_of<0>)(bytes, pitch, weights, sums);
}

float dot_rows(const float* values, std::ptrdiff_t row_pitch, const float* weights, int rows, int length) {
  F32 totals[4] = {};
  for (int row = 0; row < rows; ++row, values += row_pitch, weights += length) {
    int x = 0;
    for (; x + 4 * kLanes <= length; x += 4 * kLanes) {
      PEDCORE_UNROLL
      for (int k = 0; k < 4; ++k) {
        totals[k] = mul_add(load<F32>(values + x + k * kLanes), load<F32>(weights + x + k * kLanes), totals[k]);
      }
    }
    for (; x < length; x += kLanes) totals[0] = mul_add(load<F32>(values + x), load<F32>(weights + x), totals[0]);
  }
  return sum_lanes((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

}  // namespace

PEDCORE_DEFINE_KERNELS(LinearKernels, linear_kernels){kLanes, kPatchRows, estimate_patch, dot_rows};

}  // namespace pedcore::PEDCORE_TARGET
