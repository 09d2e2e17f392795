// A forest of oblique trees on HOG. A window's score is the mean of the leaves that it reaches.
//
// Trees see each value as the byte round(255 * value), so that they branch alike on every instruction set. A window is
// then one row of bytes for each row of its blocks, and a node weighs a few runs of kRunBytes within those rows.
#pragma once
#include <cstdint>
#include <vector>

#include "windows/scoring/forest_kernels.hpp"
#include "windows/scoring/hog_scorer.hpp"

namespace pedcore {

// A link, in `roots` or `children`, is the index of a node, or -1 - the index of a leaf.
struct Forest {
  std::vector<std::int32_t> roots;
  std::vector<std::int32_t> children;    // For each node: the link for a sum under its threshold, then the other.
  std::vector<std::int32_t> thresholds;  // For each node.
  std::vector<std::int32_t> runs;        // For each run of each node: its row, and its first byte there.
  std::vector<std::int8_t> weights;      // kRunBytes for each run.
  std::vector<float> leaves;
};

class ForestScorer final : public HogScorer {
 public:
  static constexpr int kMostRuns = 64, kMostDepth = 32, kMostTrees = 10000;
  // Two values of a block sum to at most 362, so a pair of products fits 16 bits.
  static constexpr int kLargestWeight = 90;

  // Throws std::invalid_argument unless the sizes agree, all is within the limits above, leaves are finite, each link
  // leads to a later node or a leaf, and each run starts at a multiple of 4 and lies within a window's row.
  ForestScorer(const Hog& hog, Forest forest);

  void score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const override;

 private:
  struct Walk;

  void check_nodes() const;
  void measure_trees();

  Forest forest_;
  Buffer<std::int8_t> weights_;  // Those of forest_, aligned.
  int runs_per_node_ = 0, depth_ = 0;
  std::vector<double> most_from_;  // The most that the trees from each one on can add.
};

}  // namespace pedcore
