// A k-d tree on the four edges of boxes. It keeps every clustering method near-linear, whatever the sizes of the boxes
// and however densely they lie, because a search skips the branches that earlier searches have emptied.
#pragma once
#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "clustering/box.hpp"

namespace pedcore {

enum Side : std::uint8_t { kLeft, kTop, kRight, kBottom };
using Edges = std::array<double, 4>;

inline Edges edges_of(const Box& box) { return {box.x, box.y, box.right(), box.bottom()}; }

// The range of each edge over some boxes.
struct EdgeRanges {
  Edges least, most;
};

class BoxTree {
 public:
  // Requires: no edge is NaN.
  explicit BoxTree(const std::vector<ScoredBox>& boxes);

  // Calls take(i, its edges) for the boxes still in the tree, and removes those for which it returns true. It skips a
  // branch if may_hold(the branch's ranges) is false, so `take` also sees boxes that are of no interest. The order is
  // fixed.
  template <class MayHold, class Take>
  void search(const MayHold& may_hold, const Take& take) {
    search_branch(0, may_hold, take);
  }
  // The same without removing any. Threads may call it at once.
  template <class MayHold, class Look>
  void visit(const MayHold& may_hold, const Look& look, std::size_t at = 0) const {
    const Branch& branch = branches_[at];
    if (!may_hold(branch.ranges)) return;
    if (branch.sibling) {
      visit(may_hold, look, at + 1);
      visit(may_hold, look, branch.sibling);
      return;
    }
    for (std::size_t i = branch.first; i < branch.first + branch.count; ++i) look(items_[i].index, items_[i].edges);
  }

 private:
  struct Item {
    Edges edges;
    std::size_t index;
  };
  struct Branch {
    EdgeRanges ranges;
    std::size_t first;    // In `items_`.
    std::size_t count;    // Of the boxes left.
    std::size_t sibling;  // The second child; the first is the next branch. 0 in a leaf.
  };

  void grow(std::size_t first, std::size_t count);
  // Fits a branch's ranges to the boxes that are left in it.
  void tighten(std::size_t at);

  template <class MayHold, class Take>
  void search_branch(std::size_t at, const MayHold& may_hold, const Take& take) {
    Branch& branch = branches_[at];
    if (branch.count == 0 || !may_hold(branch.ranges)) return;
    const std::size_t before = branch.count;
    if (branch.sibling) {
      search_branch(at + 1, may_hold, take);
      search_branch(branch.sibling, may_hold, take);
      branch.count = branches_[at + 1].count + branches_[branch.sibling].count;
    } else {
      Item* const leaf = &items_[branch.first];
      for (std::size_t i = branch.count; i-- > 0;) {
        if (take(leaf[i].index, leaf[i].edges)) leaf[i] = leaf[--branch.count];
      }
    }
    if (branch.count != before) tighten(at);
  }

  std::vector<Item> items_;
  std::vector<Branch> branches_;
};

}  // namespace pedcore
