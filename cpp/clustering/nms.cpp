#include "clustering/nms.hpp"

#include "clustering/box_tree.hpp"

namespace pedcore {
namespace {

double area_between(double left, double top, double right, double bottom) {
  return std::max(right - left, 0.0) * std::max(bottom - top, 0.0);
}

// Areas come from edges alone, so that rounding cannot make an intersection larger than a box.
double area_of(const Edges& box) { return area_between(box[kLeft], box[kTop], box[kRight], box[kBottom]); }

double intersection(const Edges& a, const Edges& b) {
  return area_between(std::max(a[kLeft], b[kLeft]), std::max(a[kTop], b[kTop]), std::min(a[kRight], b[kRight]),
                      std::min(a[kBottom], b[kBottom]));
}

}  // namespace

std::vector<ScoredBox> suppress_non_maxima(const std::vector<ScoredBox>& boxes, const NmsSettings& settings) {
  std::vector<ScoredBox> winners;
  std::vector<char> settled(boxes.size());
  BoxTree tree(boxes);
  for (std::size_t best = 0; best < boxes.size(); ++best) {
    if (settled[best]) continue;
    ScoredBox winner = boxes[best];
    const Edges edges = edges_of(winner.box);
    const double area = area_of(edges);
    Box shift;  // Summing differences leaves a winner with no voters exactly where it is.
    double weight = std::max(winner.score, 0.0);

    const auto may_overlap = [&](const EdgeRanges& ranges) {
      const auto& [least, most] = ranges;
      const double shared = intersection(edges, {least[kLeft], least[kTop], most[kRight], most[kBottom]});
      const double smallest = area_between(most[kLeft], most[kTop], least[kRight], least[kBottom]);
      return shared > settings.overlap * (settings.over_union ? std::max(area, smallest) : std::min(area, smallest));
    };
    tree.search(may_overlap, [&](std::size_t i, const Edges& other) {
      if (i <= best) return true;
      const double shared = intersection(edges, other);
      const double smaller = std::min(area, area_of(other));
      const double united = std::max(area, area_of(other)) + (smaller - shared);
      if (!(shared > settings.overlap * (settings.over_union ? united : smaller))) return false;
      settled[i] = 1;
      winner.votes += boxes[i].votes;
      if (settings.voting && boxes[i].score > 0 && shared >= settings.agreement * united) {
        Box difference = boxes[i].box;
        difference.add(winner.box, -1);
        shift.add(difference, boxes[i].score);
        weight += boxes[i].score;
      }
      return true;
    });
    if (weight > 0) {
      winner.box.add({shift.x / weight, shift.y / weight, shift.width / weight, shift.height / weight});
    }
    winners.push_back(winner);
  }
  return winners;
}

}  // namespace pedcore
