#include "clustering/box_tree.hpp"

#include <limits>

namespace pedcore {
namespace {

constexpr std::size_t kLeafSize = 24;

void widen(EdgeRanges& ranges, const Edges& least, const Edges& most) {
  for (int side = 0; side < 4; ++side) {
    ranges.least[side] = std::min(ranges.least[side], least[side]);
    ranges.most[side] = std::max(ranges.most[side], most[side]);
  }
}

}  // namespace

BoxTree::BoxTree(const std::vector<ScoredBox>& boxes) : items_(boxes.size()) {
  for (std::size_t i = 0; i < boxes.size(); ++i) items_[i] = {edges_of(boxes[i].box), i};
  branches_.reserve(4 * boxes.size() / kLeafSize + 1);
  grow(0, boxes.size());
}

void BoxTree::tighten(std::size_t at) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  Branch& branch = branches_[at];
  EdgeRanges ranges{{kInf, kInf, kInf, kInf}, {-kInf, -kInf, -kInf, -kInf}};
  if (branch.sibling) {
    ranges = branches_[at + 1].ranges;
    widen(ranges, branches_[branch.sibling].ranges.least, branches_[branch.sibling].ranges.most);
  } else {
    for (std::size_t i = branch.first; i < branch.first + branch.count; ++i)
      widen(ranges, items_[i].edges, items_[i].edges);
  }
  branch.ranges = ranges;
}

void BoxTree::grow(std::size_t first, std::size_t count) {
  Item* const items = items_.data() + first;
  const std::size_t at = branches_.size();
  branches_.push_back({{}, first, count, 0});
  tighten(at);
  if (count <= kLeafSize) return;

  const EdgeRanges ranges = branches_[at].ranges;
  int widest = 0;
  for (int side = 1; side < 4; ++side) {
    if (ranges.most[side] - ranges.least[side] > ranges.most[widest] - ranges.least[widest]) widest = side;
  }
  const std::size_t half = count / 2;
  std::nth_element(items, items + half, items + count,
                   [widest](const Item& a, const Item& b) { return a.edges[widest] < b.edges[widest]; });
  grow(first, half);
  branches_[at].sibling = branches_.size();
  grow(first + half, count - half);
}

}  // namespace pedcore
