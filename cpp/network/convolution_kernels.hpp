// The network's one operation. For each output: an integer sum of products, times a float scale, rounded to even, plus
// an added input, and clamped to [0, 127]. A layer that no other reads stops after the scale.
//
// Where the processor multiplies whole bytes, a 3x3 layer with stride 1 takes its pixels in pairs, for two thirds of
// the products (Winograd's F(2, 3)). With inputs d0 to d3 along a row and weights g0 to g2, four terms are summed over
// the rows and channels:
//   a = (g0 + g1 + g2)(d1 + d2)    b = (g0 - g1 + g2)(d2 - d1)    c = g0 (d0 - d2)    d = g2 (d3 - d1)
// The pair's sums are then exactly (a + b) / 2 + c and (a - b) / 2 + d. It needs those sums of weights to fit a byte.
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
// For pairs there are no runs, but the steps of each term. Those of a and b follow the vectors that they start from;
// c and d go on from (a + b) / 2 and (a - b) / 2.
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
  int paired_depth;  // The bytes of a source pixel if the layer takes pairs, and else 0.
};

// The pixels to compute. A source is the top left tap. In pairs, each odd pixel is right of the one before.
struct PixelList {
  // Every shape of tile divides the first, and none has more pixels than the second.
  static constexpr int kMost = 480, kLargestTile = 16, kRoom = kMost + kLargestTile;
  // The pairs whose terms are held at a time, and their bytes for each byte of a source pixel.
  static constexpr int kBatch = 24, kTermBytes = 12;

  int count = 0;
  const std::uint8_t *source[kRoom], *added[kRoom];
  std::uint8_t* target[kRoom];
};

struct ConvolutionKernels {
  int lanes, most_vectors;
  bool sums_in_16_bits;
  int term_offsets[4];  // What is added to the inputs of each term, to bring them into the range that is multiplied.
  // Requires: all input bytes are under 128, and the list goes on for a further tile, and a vector may be
  // read at any source or added byte.
  // For pairs, `terms` is scratch for a batch.
  void (*convolve)(const Convolution& layer, std::ptrdiff_t source_pitch, const PixelList& pixels, std::uint8_t* terms);
  // Writes `count` addresses that lie `step` bytes apart, and up to a vector more.
  void (*count_up)(const std::uint8_t* first, std::ptrdiff_t step, int count, void* addresses);
  // Writes exactly `count` pixels of the network's input: half of min(R, B), of G and of max(R, B), and a zero.
  void (*mix_input)(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, int count,
                    std::uint8_t* target);
  // For each pixel, copies its target's `depth` bytes, a multiple of 16, to kept[i] if the sum of their squared
  // differences is over `limit`. Writes those i to `changed`, and returns their number. It reads whole vectors.
  int (*keep_changed)(const PixelList& pixels, int depth, int limit, std::uint8_t* const* kept, int* changed);
  // Writes the sum of each block of 4x4 pixels in four rows, and up to a vector more.
  void (*sum_blocks)(const std::uint8_t* const* rows, int blocks, std::int32_t* sums);
};
PEDCORE_DECLARE_DOT_KERNELS(ConvolutionKernels, convolution_kernels)

}  // namespace pedcore
