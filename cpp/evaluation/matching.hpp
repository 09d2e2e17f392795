// Greedy matching of one image's detections to its labelled people.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace pedcore::evaluation {

// `count` rows of x, y, width, height.
struct BoxRows {
  const double* xywh = nullptr;
  std::size_t count = 0;
};

struct MatchRules {
  // The least IoU with a person, and the least share of a detection inside an ignore region. One matching is made
  // for each.
  std::vector<double> overlaps;
  // Detections beyond this many, by score, are ignored.
  std::size_t most_detections = SIZE_MAX;
  // PASCAL's rule: a detection whose closest person is taken does not try the next closest.
  bool closest_only = false;
};

constexpr std::int32_t kWrong = -1;
constexpr std::int32_t kIgnored = -2;

// Lets each detection, best score first and ties in the order given, claim the free person with the highest IoU (the
// later one on a tie). One that claims nobody is kIgnored if an ignore region covers it, and otherwise kWrong.
// Requires: no score is NaN; `scores` has a value for each detection; every overlap is above 0.
// Ensures:  outcomes[t * stride + d] is the row in `people` that detection d claims at overlaps[t], or kWrong or
//           kIgnored. Boxes without area match nothing.
// Threads:  keeps no state.
void match_image(BoxRows detections, const double* scores, BoxRows people, BoxRows ignore, const MatchRules& rules,
                 std::int32_t* outcomes, std::size_t stride);

}  // namespace pedcore::evaluation
