#pragma once
#include <vector>

#include "windows/scoring/hog_scorer.hpp"

namespace pedcore {

// score = weights . descriptor + bias.
//
// Every window is first scored in bytes, which is several times faster. The error of that estimate has a strict bound,
// and only windows within it of the threshold are scored again in floats, so no hit is lost or changed.
class LinearScorer final : public HogScorer {
 public:
  // Throws std::invalid_argument unless there is one finite weight for each value of a descriptor.
  LinearScorer(const Hog& hog, const std::vector<float>& weights, double bias);

  void score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const override;

 private:
  void quantise(const std::vector<float>& weights);

  Buffer<float> weights_;
  double bias_;
  std::vector<std::uint32_t> quads_;
  double unit_ = 0;   // The worth of 1 in a sum of byte products.
  double error_ = 0;  // The most by which a score can exceed its estimate.
};

}  // namespace pedcore
