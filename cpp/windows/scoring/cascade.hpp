// A soft cascade of boosted trees on channel features, and a small network for the windows that survive it.
//
// The leaves of a window are added up, and after every kTreesPerStage trees it is rejected if the sum is under that
// stage's floor. The sum never rises past kLargestSum. A rejected window is never a hit, and a survivor scores
//   leaf_unit * sum + the network's output + size_bonus * log(min(image height / level height, 4)).
// Small windows far outnumber large ones, so each is less likely to hold a person. The bonus also lets a whole person
// win over a window on the legs.
#pragma once
#include <cstdint>
#include <vector>

#include "windows/features/channels.hpp"
#include "windows/scoring/cascade_kernels.hpp"

namespace pedcore {

// Complete trees of depth kTreeDepth, tree after tree, with their nodes in breadth-first order. A window goes right if
// descriptor[plus] - descriptor[minus] > limit, where index -1 stands for zero.
struct BoostedTrees {
  std::vector<std::int32_t> plus, minus, limits;
  std::vector<std::int8_t> leaves;
  std::vector<std::int32_t> floors;  // One for each stage.
  float leaf_unit;
};

// output = offset + the sum over units u of outputs[u] * max(0, weights[u] . inputs + biases[u]). It may have no units.
struct Perceptron {
  std::vector<std::int32_t> planes;  // Those of the descriptor that are its inputs.
  std::vector<std::int8_t> weights;  // Unit after unit, from -64 to 64.
  std::vector<float> biases, outputs;
  float offset;
};

class CascadeScorer final : public Scorer {
 public:
  // Throws std::invalid_argument if a size, an index or a value does not fit.
  CascadeScorer(const Channels& channels, const BoostedTrees& trees, const Perceptron& network, float size_bonus);

  const Channels& features() const override { return channels_; }
  std::unique_ptr<Scanner> scanner() const override;

 private:
  class CascadeScanner;

  void lay_out_trees(const BoostedTrees& trees);
  void lay_out_network();

  Channels channels_;
  std::vector<Stage> stages_;
  float leaf_unit_, size_bonus_;
  Perceptron network_;
  int quads_ = 0, padded_units_ = 0;
  Buffer<std::int8_t> weights_;
};

}  // namespace pedcore
