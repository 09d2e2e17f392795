// The network's one operation. For each output: an integer sum of products, times a float scale, rounded to even, plus
// an added input, and clamped to [0, 127]. A layer that no other reads stops after the scale.
#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// Consecutive input bytes, four to a step, in one row of the kernel.
struct Run {
  int row, start, steps;
};

// As many outputs as fit the registers. `weights` holds, for each run and then each step, `vectors` vectors with four
// weights in each lane. Where products are summed in 16 bits, a run begins with the vectors that its sums start from.
struct OutputBlock {
  int first_output, vectors;
  const std::int8_t* weights;
  const Run *runs, *runs_end;
};

struct Convolution {
  const OutputBlock *blocks, *blocks_end;
  const std::int32_t* bias;
  const float* scale;
  int floats;  // How many a pixel gets, or 0 for bytes.
  bool adds;
};

// The pixels to compute. A source is the top left tap.
struct PixelList {
  // Every shape of tile divides the first, and none has more pixels than the second.
  static constexpr int kMost = 240, kLargestTile = 8;

  int count = 0;
  const std::uint8_t *source[kMost + kLargestTile], *added[kMost + kLargestTile];
  std::uint8_t* target[kMost + kLargestTile];
};

struct ConvolutionKernels {
  int lanes, most_vectors;
  bool sums_in_16_bits;
  // Requires: all input bytes are under 128, and the last pixel is repeated for a further tile.
  void (*convolve)(const Convolution& layer, std::ptrdiff_t source_pitch, const PixelList& pixels);
  // Writes exactly `count` pixels of the network's input: half of min(R, B), of G and of max(R, B), and a zero.
  void (*mix_input)(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, int count,
                    std::uint8_t* target);
  // For each pixel, copies its target's `depth` bytes, a multiple of 16, to kept[i] if the sum of their squared
  // differences is over `limit`; and writes to flags[i] whether it did.
  void (*keep_changed)(const PixelList& pixels, int depth, int limit, std::uint8_t* const* kept,
                       std::uint8_t* const* flags);
  // Writes the sum of each block of 4x4 pixels in four rows, and up to a vector more.
  void (*sum_blocks)(const std::uint8_t* const* rows, int blocks, std::int32_t* sums);
};
PEDCORE_DECLARE_DOT_KERNELS(ConvolutionKernels, convolution_kernels)

}  // namespace pedcore
