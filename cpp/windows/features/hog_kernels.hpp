// HOG with neighbouring blocks in the lanes of a vector, so that no step needs a scatter or a sum across lanes.
// The spatial weight of a vote is separable: votes are summed along x for each pixel row, and those sums along y.
#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// How the pixels of a block count towards its cells, along one axis. A pixel lies between two cell centres.
struct Tap {
  float before, after;  // Its weights for those two cells.
};
struct Axis {
  int cells, cell_size;
  const Tap* taps;  // One for each pixel of the block.
};

// A pixel votes for two neighbouring bins, one even and one odd; bin `bins` stands for bin 0. With a block stride of T,
// pixel T * i + p is at place i of phase p. A phase is four arrays of `pitch` values: the bins and the weights of the
// even votes, then those of the odd votes.
struct Votes {
  float* data;
  std::ptrdiff_t pitch;
  int phases, bins;
};

// Where a row of normalised blocks goes.
struct BlockRow {
  float* values;         // Block after block, each of `length` values rounded up to four with zeros.
  std::uint32_t* bytes;  // Null, or planes of `pitch` blocks: plane k has values 4k to 4k + 3 times 255, rounded.
  std::ptrdiff_t pitch;
};

// All finish with a whole vector.
struct HogKernels {
  int lanes;
  // Turns the gradients of places * phases pixels into votes. Requires: no angle is past the last bin's end.
  void (*cast_votes)(const float* magnitude, const float* angle, int places, float bins_per_radian, const Votes& votes);
  // Sums the votes of `count` blocks along x. offsets[i] is where in `votes` pixel i of the first block is.
  // Each vector of blocks gives cells * bins vectors of sums, by cell and then bin, in planes of `pitch` values.
  void (*sum_across)(const Votes& votes, const Axis& axis, const std::ptrdiff_t* offsets, int count, float* sums,
                     std::ptrdiff_t pitch);
  // Sums those planes along y, where rows[i] has the sums of the block's pixel row i, and normalises with L2-Hys.
  // `scratch` has room for a vector of blocks.
  void (*finish_blocks)(const float* const* rows, std::ptrdiff_t pitch, int cells_across, int bins, const Axis& axis,
                        float clip, int count, float* scratch, const BlockRow& target);
};
PEDCORE_DECLARE_KERNELS(HogKernels, hog_kernels)

}  // namespace pedcore
