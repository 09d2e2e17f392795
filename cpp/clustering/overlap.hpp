// Window-overlap clustering, as OpenCV does it.
#pragma once
#include <cstdint>
#include <vector>

#include "clustering/box.hpp"

namespace pedcore {

// OpenCV rounds means to whole pixels, and takes them in float32 in groupRectangles but in double in HOGDescriptor.
enum class Rounding : std::uint8_t { none, from_float, from_double };

// Departures from OpenCV, for scores that tell how well a box fits, and for people who stand in front of others.
struct OverlapRules {
  bool weighted = false;     // The mean box weighs each by its score, unless none of a cluster's is positive.
  bool keep_nested = false;  // No cluster is dropped for lying inside another.
};

// Two boxes are similar if no edge differs by more than eps * (smaller width + smaller height) / 2, and clusters are
// the connected components. Those of fewer than `min_size` boxes are dropped. So is one that lies inside another, grown
// by eps of its size a side, if it has fewer than 3 boxes or the other has more boxes than it and more than 3.
// Requires: finite boxes; eps is finite and not negative.
// Ensures:  for each cluster its mean box, best score and summed votes, in the order of their first members.
std::vector<ScoredBox> group_overlaps(const std::vector<ScoredBox>& boxes, double eps, std::int64_t min_size,
                                      Rounding rounding, OverlapRules rules = {});

}  // namespace pedcore
