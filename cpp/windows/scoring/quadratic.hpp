#pragma once
#include <vector>

#include "windows/scoring/hog_scorer.hpp"

namespace pedcore {

// A quadratic form on a few projections of the descriptor, along its own axes so that it has no cross terms:
// z[k] = projections[k] . descriptor + offsets[k], and score = constant + the sum of (squares[k] * z[k] + slopes[k]) *
// z[k].
struct QuadraticForm {
  std::vector<float> projections;  // One after another, each in the order of a descriptor.
  std::vector<double> offsets, squares, slopes;
  double constant = 0;
};

class QuadraticScorer final : public HogScorer {
 public:
  static constexpr std::size_t kMostComponents = 256;

  // Throws std::invalid_argument unless the form is finite, and its sizes agree with each other and with `hog`.
  QuadraticScorer(const Hog& hog, QuadraticForm form);

  void score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const override;

 private:
  QuadraticForm form_;  // Without its projections.
  Buffer<float> projections_;
};

}  // namespace pedcore
