#include "clustering/overlap.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "clustering/box_tree.hpp"

namespace pedcore {
namespace {

struct Cluster {
  ScoredBox merged;
  std::int64_t size;
};

// Whether a box in `ranges` may be similar to `box`. For the ranges of one box, whether it is.
bool may_be_similar(const Edges& box, const EdgeRanges& ranges, double eps) {
  const auto& [least, most] = ranges;
  const double width = std::min(box[kRight] - box[kLeft], most[kRight] - least[kLeft]);
  const double height = std::min(box[kBottom] - box[kTop], most[kBottom] - least[kTop]);
  double gap = 0;
  for (int side = 0; side < 4; ++side) gap = std::max(gap, std::max(least[side] - box[side], box[side] - most[side]));
  return gap <= eps * (width + height) * 0.5;
}

double mean(double sum, double count, Rounding rounding) {
  if (rounding == Rounding::none) return sum / count;
  // OpenCV's own sum overflows past this, so there is no answer to match and double gives the right one.
  if (rounding == Rounding::from_float && std::abs(sum) <= std::numeric_limits<int>::max()) {
    return std::rint(static_cast<float>(sum) * (1.0f / static_cast<float>(count)));
  }
  return std::rint(sum * (1 / count));
}

std::vector<Cluster> connect(const std::vector<ScoredBox>& boxes, double eps, std::int64_t min_size, Rounding rounding,
                             bool weighted) {
  std::vector<Cluster> clusters;
  std::vector<char> joined(boxes.size());
  std::vector<std::size_t> members;
  members.reserve(boxes.size());
  BoxTree tree(boxes);
  for (std::size_t first = 0; first < boxes.size(); ++first) {
    if (joined[first]) continue;
    joined[first] = 1;
    members.assign(1, first);
    ScoredBox merged{{}, boxes[first].score, 0};
    for (std::size_t next = 0; next < members.size(); ++next) {
      const ScoredBox& member = boxes[members[next]];
      merged.score = std::max(merged.score, member.score);
      merged.votes += member.votes;
      const Edges edges = edges_of(member.box);
      tree.search([&](const EdgeRanges& ranges) { return may_be_similar(edges, ranges, eps); },
                  [&](std::size_t i, const Edges& other) {
                    if (i == first) return true;
                    if (!may_be_similar(edges, {other, other}, eps)) return false;
                    if (!joined[i]) members.push_back(i);
                    joined[i] = 1;
                    return true;
                  });
    }
    const auto size = static_cast<std::int64_t>(members.size());
    if (size < min_size) continue;
    Box& box = merged.box;
    double weights = 0;
    for (const std::size_t i : members) {
      const double weight = weighted && merged.score > 0 ? std::max(boxes[i].score / merged.score, 0.0) : 1;
      box.add(boxes[i].box, weight);
      weights += weight;
    }
    for (double* value : {&box.x, &box.y, &box.width, &box.height}) {
      *value = mean(*value, weights, rounding);
    }
    clusters.push_back({merged, size});
  }
  return clusters;
}

std::vector<ScoredBox> without_nested(std::vector<ScoredBox> boxes, const std::vector<Cluster>& clusters, double eps,
                                      Rounding rounding) {
  constexpr std::int64_t kFew = 3;
  if (boxes.size() < 2) return boxes;

  // Largest first: a cluster that survives one around it then survives all later ones, and can leave the tree.
  std::vector<std::size_t> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return clusters[a].size > clusters[b].size; });
  std::vector<char> nested(boxes.size());
  BoxTree tree(boxes);
  for (const std::size_t outer : order) {
    const Box& box = boxes[outer].box;
    const auto margin = [&](double side) { return rounding == Rounding::none ? eps * side : std::rint(eps * side); };
    const double across = margin(box.width), down = margin(box.height);
    const auto may_be_inside = [&](const EdgeRanges& ranges) {
      return ranges.most[kLeft] >= box.x - across && ranges.most[kTop] >= box.y - down &&
             ranges.least[kRight] <= box.right() + across && ranges.least[kBottom] <= box.bottom() + down;
    };
    tree.search(may_be_inside, [&](std::size_t inner, const Edges& edges) {
      if (inner == outer || !may_be_inside({edges, edges})) return false;
      const std::int64_t size = clusters[inner].size;
      if (size < kFew || clusters[outer].size > size) nested[inner] = 1;
      return true;
    });
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (!nested[i]) boxes[kept++] = boxes[i];
  }
  boxes.resize(kept);
  return boxes;
}

}  // namespace

std::vector<ScoredBox> group_overlaps(const std::vector<ScoredBox>& boxes, double eps, std::int64_t min_size,
                                      Rounding rounding, OverlapRules rules) {
  const std::vector<Cluster> clusters = connect(boxes, eps, min_size, rounding, rules.weighted);
  std::vector<ScoredBox> merged(clusters.size());
  for (std::size_t i = 0; i < merged.size(); ++i) merged[i] = clusters[i].merged;
  return rules.keep_nested ? merged : without_nested(std::move(merged), clusters, eps, rounding);
}

}  // namespace pedcore
