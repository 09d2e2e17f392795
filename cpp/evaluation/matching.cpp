#include "evaluation/matching.hpp"

#include <algorithm>
#include <numeric>

namespace pedcore::evaluation {
namespace {

double area(const double* box) { return box[2] * box[3]; }

double intersection(const double* a, const double* b) {
  const double width = std::min(a[0] + a[2], b[0] + b[2]) - std::max(a[0], b[0]);
  const double height = std::min(a[1] + a[3], b[1] + b[3]) - std::max(a[1], b[1]);
  return std::max(width, 0.0) * std::max(height, 0.0);
}

struct Neighbour {
  std::size_t person;
  double iou;
};

// Lists the people whose IoU with `box` is at least `least`.
void find_neighbours(const double* box, BoxRows people, double least, std::vector<Neighbour>& neighbours) {
  neighbours.clear();
  for (std::size_t person = 0; person < people.count; ++person) {
    const double* other = people.xywh + (4 * person);
    const double shared = intersection(box, other);
    if (shared <= 0) continue;
    const double iou = shared / (area(box) + area(other) - shared);
    if (iou >= least) neighbours.push_back({person, iou});
  }
}

// The largest share of `box` that lies inside one region.
double coverage(const double* box, BoxRows regions) {
  double most = 0;
  for (std::size_t region = 0; region < regions.count; ++region) {
    most = std::max(most, intersection(box, regions.xywh + (4 * region)));
  }
  return most > 0 ? most / area(box) : 0;
}

// Takes and returns the best person on offer, or returns kWrong.
std::int32_t claim(const std::vector<Neighbour>& neighbours, double least, bool closest_only, std::uint8_t* taken) {
  const Neighbour* best = nullptr;
  for (const Neighbour& neighbour : neighbours) {
    if (neighbour.iou < least || (taken[neighbour.person] != 0 && !closest_only)) continue;
    best = &neighbour;
    least = neighbour.iou;
  }
  if (best == nullptr || taken[best->person] != 0) return kWrong;
  taken[best->person] = 1;
  return static_cast<std::int32_t>(best->person);
}

}  // namespace

void match_image(BoxRows detections, const double* scores, BoxRows people, BoxRows ignore, const MatchRules& rules,
                 std::int32_t* outcomes, std::size_t stride) {
  if (rules.overlaps.empty()) return;
  std::vector<std::size_t> order(detections.count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  const auto better = [scores](std::size_t a, std::size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  };
  if (!std::is_sorted(order.begin(), order.end(), better)) std::sort(order.begin(), order.end(), better);

  const double loosest = *std::min_element(rules.overlaps.begin(), rules.overlaps.end());
  std::vector<std::uint8_t> taken(rules.overlaps.size() * people.count);
  std::vector<Neighbour> neighbours;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const double* box = detections.xywh + (4 * order[rank]);
    const bool counts = rank < rules.most_detections;
    if (counts) find_neighbours(box, people, loosest, neighbours);
    const double covered = counts ? coverage(box, ignore) : 0;
    for (std::size_t t = 0; t < rules.overlaps.size(); ++t) {
      const double least = rules.overlaps[t];
      std::int32_t outcome = kIgnored;
      if (counts) outcome = claim(neighbours, least, rules.closest_only, taken.data() + (t * people.count));
      outcomes[(t * stride) + order[rank]] = outcome == kWrong && covered >= least ? kIgnored : outcome;
    }
  }
}

}  // namespace pedcore::evaluation
