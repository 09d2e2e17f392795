#pragma once
#include <vector>

#include "clustering/box.hpp"

namespace pedcore {

struct NmsSettings {
  double overlap;    // A box is suppressed if it shares more than this with a winner,
  bool over_union;   // as a part of their union, or else of the smaller of the two.
  bool voting;       // Moves a winner to the score-weighted mean of itself and the boxes that it suppresses,
  double agreement;  // of those whose intersection over union with it is at least this.
};

// Greedy non-maximum suppression.
// Requires: `boxes` are finite and best first, with no negative size; `overlap` is not negative.
// Ensures:  the winners in that order, each with its own score and the votes of all that it suppressed.
//           A score of 0 or less carries no weight in voting.
std::vector<ScoredBox> suppress_non_maxima(const std::vector<ScoredBox>& boxes, const NmsSettings& settings);

}  // namespace pedcore
