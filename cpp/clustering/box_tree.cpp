#include "clustering/box_tree.hpp"

namespace pedcore {
namespace {

constexpr std::size_t kLeafSize = 24;

}  // namespace

BoxTree::BoxTree(const std::vector<ScoredBox>& boxes) : items_(boxes.size()) {
  for (std::size_t i = 0; i < boxes.size(); ++i) items_[i] = {edges_of(boxes[i].box), i};
  branches_.reserve(4 * boxes.size() / kLeafSize + 1);
  grow(0, boxes.size());
}

void BoxTree::grow(std::size_t first, std::size_t count) {
  Item* const items = items_.data() + first;
  EdgeRanges ranges = count ? EdgeRanges{items->edges, items->edges} : EdgeRanges{};
  for (std::size_t i = 1; i < count; ++i) {
    for (int side = 0; side < 4; ++side) {
      ranges.least[side] = std::min(ranges.least[side], items[i].edges[side]);
      ranges.most[side] = std::max(ranges.most[side], items[i].edges[side]);
    }
  }
  const std::size_t at = branches_.size();
  branches_.push_back({ranges, first, count, 0});
  if (count <= kLeafSize) return;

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
