// From a pass to boxes: the gates, the heads and their decoding.
#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "network/pass.hpp"

namespace pedcore {

// A raw detection: what one cell of a head gives.
struct CellHit {
  int head;  // From the finest.
  Point cell;
  Box box;  // In pixels of the pass.
  float logit;
  std::int64_t anchor = -1;  // The search numbers those that it reports.

  double length() const { return std::max(box.width, box.height); }
};

// The columns and rows of a head on an image of `size`.
Size cells_of_head(const Network& network, int head, Size size);

// Computes those `cells` of each head that lie in the pass's region and whose gates reach `gate_margin`. Returns the
// ones whose logit reaches `floor`, by head, row and column. If there is a crowd gate, `crowded` may ask for its cells.
std::vector<CellHit> read_heads(const Network& network, Pass& pass, const std::vector<Flags>& cells, float floor,
                                float gate_margin, Flags* crowded, Team& team);

}  // namespace pedcore
