#pragma once
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

constexpr int kTreesPerStage = 4;
constexpr int kTreeDepth = 3;
constexpr int kTreeLeaves = 1 << kTreeDepth;
constexpr int kLeafShift = 128;
constexpr int kLargestSum = 30000;  // Running sums stop here, to fit 16 bits. Trained models stay far below.
constexpr int kNetworkBatch = 4;
constexpr int kUnitGroup = 64;

struct Tree {
  // Go right if window[plus] - window[minus] > the node's limit. Node i has the children 2i + 1 and 2i + 2.
  struct Node {
    std::int32_t plus, minus;
  } nodes[kTreeLeaves - 1];
  // Value i + 1 is the limit of node i or, past the nodes, a leaf plus kLeafShift. So value j leads to 2j and 2j + 1.
  std::uint8_t values[2 * kTreeLeaves];
};

struct Stage {
  Tree trees[kTreesPerStage];
  std::int32_t floor;  // A window is rejected if the sum of its leaves so far is lower. At most kLargestSum either way.
};

struct Survivor {
  int x;
  std::int32_t sum;
};

struct CascadeKernels {
  // Runs the stages on the windows at row + x for which wanted[x] is 255, x < count, and returns how many pass them
  // all. Requires: `wanted` is 0 elsewhere, up to a whole vector.
  int (*run_stages)(const std::uint8_t* row, const std::uint8_t* wanted, int count, const Stage* stages,
                    int stage_count, Survivor* survivors);
  // For each of kNetworkBatch windows, whose inputs and sums lie end to end: the dot product with each unit's weights.
  // Weights run by group of kUnitGroup units, quad of inputs, unit, and input in the quad.
  // Requires: `units` is whole groups, and no weight is beyond 64 either way.
  void (*hidden_layer)(const std::uint8_t* inputs, int quads, const std::int8_t* weights, int units,
                       std::int32_t* sums);
};
PEDCORE_DECLARE_KERNELS(CascadeKernels, cascade_kernels)

}  // namespace pedcore
