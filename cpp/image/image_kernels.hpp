#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// Where each pixel of a resized row finds its two neighbouring source pixels. Every vector of 16-bit results is put
// together from `passes` calls of pick_bytes (simd/shuffle.hpp), and the tables hold their arguments in that order.
struct ColumnPlan {
  int vectors, passes;
  const std::int32_t* starts;
  const std::uint8_t* places;
  const std::uint16_t* weights;  // Of the right-hand pixel, out of 256.
  std::ptrdiff_t ahead;          // From a source pixel to one that a later row will need.
};

// The two source rows of a resized row, in the first channel.
struct RowPair {
  const std::uint8_t *upper, *lower;
  std::ptrdiff_t plane;  // From one channel to the next.
  int weight;            // Of `lower`, out of 256.
};

struct ImageKernels {
  int vector_bytes, segment_bytes;
  // These three touch exactly `count` pixels. `pixel_stride` is 3 or 4.
  void (*split_channels)(const std::uint8_t* source, int pixel_stride, int count, std::uint8_t* first,
                         std::uint8_t* second, std::uint8_t* third);
  void (*join_channels)(const std::uint8_t* first, const std::uint8_t* second, const std::uint8_t* third,
                        std::ptrdiff_t count, std::uint8_t* target);
  void (*copy_strided)(const std::uint8_t* source, std::ptrdiff_t stride, int count, std::uint8_t* target);
  // Writes the rounded mean of each 2x2 of `count` columns, and nothing after them. An odd last column counts twice.
  void (*halve_rows)(const std::uint8_t* upper, const std::uint8_t* lower, int count, std::uint8_t* target);
  // The rest finish with a whole vector.
  void (*mix_grey)(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, std::ptrdiff_t count,
                   std::uint8_t* grey);
  // Writes a resized row of each channel.
  void (*blend)(const ColumnPlan& plan, const RowPair& rows, int channels, std::uint8_t* const* targets);
};
PEDCORE_DECLARE_KERNELS(ImageKernels, image_kernels)

}  // namespace pedcore
