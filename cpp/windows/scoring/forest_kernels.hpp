#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

constexpr int kRunBytes = 64;

// A grid of blocks as bytes, with no gap between rows: block i starts at bytes + i * block_bytes.
struct ByteBlocks {
  const std::uint8_t* bytes;
  std::ptrdiff_t block_bytes, row_bytes;
};

// One node of a Forest.
struct ObliqueNode {
  int run_count;
  const std::int32_t* runs;
  const std::int8_t* weights;
  std::int32_t threshold;
};

struct ForestKernels {
  // Writes round(255 * value) for `count` values from 0 to 1. It reads and writes up to a vector more.
  void (*to_bytes)(const float* values, std::ptrdiff_t count, std::uint8_t* bytes);
  // `list` names `count` windows by their top left blocks. Those with a sum under the node's threshold stay in it, and
  // are counted by the result; the others go to `high`, which has a vector of slack. Both keep their order.
  int (*split)(const ByteBlocks& blocks, const ObliqueNode& node, std::int32_t* list, int count, std::int32_t* high);
};
PEDCORE_DECLARE_KERNELS(ForestKernels, forest_kernels)

}  // namespace pedcore
