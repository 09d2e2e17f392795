// Kernels that make the rows of maps, and turn sums over them into scores and flags. All finish with a whole vector.
// Maps hold whole numbers, so that their sums are exact and an empty window sums to 0.
#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

constexpr int kOrientationBins = 9;

// Boxes side by side, between two rows of a summed-area table: box x runs from column x to column x + width.
struct BoxRow {
  const std::uint32_t *top, *bottom;
  int width, count;
};

struct MapKernels {
  // `scale` times the 3x3 Sobel magnitude. Each of the three `rows` starts one pixel early and ends one late.
  void (*magnitudes)(const std::uint8_t* const* rows, int count, float scale, std::uint32_t* values);
  // The same in the row of its orientation bin, and 0 in the others, which are `pitch` apart.
  void (*orientations)(const std::uint8_t* const* rows, int count, float scale, std::uint32_t* values,
                       std::ptrdiff_t pitch);
  // source * scale.
  void (*rescale)(const float* source, int count, float scale, std::uint32_t* values);
  // `scale` where source > limit, and 0 elsewhere.
  void (*exceed)(const float* source, int count, float limit, float scale, std::uint32_t* values);

  // Each box's sum, times weights[x] and divided by `divisor`. With `lesser`, a lower score that is there stays.
  void (*box_means)(BoxRow boxes, const float* weights, float divisor, bool lesser, float* scores);
  // The entropy of each box's sums over the bins' tables, which are `pitch` apart.
  void (*box_entropies)(BoxRow boxes, std::ptrdiff_t pitch, float* scores);
  // 1 where score >= threshold, and 0 elsewhere. It works four vectors at a time.
  void (*flag)(const float* scores, int count, float threshold, std::uint8_t* flags);

  // A number in [0, 1) for each of `count` windows from `first`, fixed by the window and the key.
  void (*draw)(std::uint64_t key, std::uint32_t first, int count, float* scores);

  // Compares a row of a frame with the background. Where they differ by more than `limit`, `ages` counts the frames in
  // a row, and at `patience` the background takes the frame's value and keeps its own in `former`. A frame that is back
  // at the former value is taken at once. Elsewhere the background moves `rate` of the way to the frame.
  // `changed` becomes 1 where they differ now or did a frame ago. Adds it to `changes`, and the differences, capped at
  // `limit`, to `noise`.
  struct Background {
    float *values, *former, *ages, *changed, *changes, *noise;
  };
  void (*compare)(const std::uint8_t* frame, int count, Background row, float limit, float patience, float rate);
};
PEDCORE_DECLARE_KERNELS(MapKernels, map_kernels)

}  // namespace pedcore
