// Mean-shift grouping in position and scale (Dalal, 2006), with OpenCV's kernel, steps and order.
// Each hit climbs the density of all hits to a mode. The time is linear in the number of groups, and quadratic in the
// number of hits that lie within a few bandwidths of each other.
#pragma once
#include <cstddef>
#include <vector>

#include "clustering/box.hpp"
#include "parallel/workers.hpp"

namespace pedcore {

struct ScalePoint {
  double x, y, log_scale;
};

struct WeightedPoint {
  ScalePoint point;
  double weight;
};

struct Mode {
  ScalePoint point;
  double density;
  std::vector<std::size_t> members;  // The hits that ended here, the earliest first.
};

// `bandwidth` is the Gaussian's deviation at scale 1; along x and y it grows with the scale.
// Requires: finite hits, and a positive bandwidth.
// Ensures:  the modes in the order of their first hits, whatever the number of threads. Every hit is in one mode.
//           A hit that nothing pulls stays where it is.
std::vector<Mode> find_modes(const std::vector<WeightedPoint>& hits, ScalePoint bandwidth, const Workers& workers);

// The same for boxes, whose scale is their height, and whose weight is their score if that is positive.
// Requires: `boxes` are finite and best first, with no negative size.
// Ensures:  best first, a box at each mode with its members' best score, mean shape and summed votes.
std::vector<ScoredBox> group_by_mean_shift(const std::vector<ScoredBox>& boxes, ScalePoint bandwidth,
                                           const Workers& workers);

}  // namespace pedcore
