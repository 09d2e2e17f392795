#pragma once
#include <vector>

namespace pedcore {

struct Candidate {
  int column;
  double gain;
};

// Gives each row at most one of its candidate columns, and no column twice, for the largest sum of gains.
// Returns each row's column, or -1. Requires: finite gains, and columns from 0 to `columns` - 1.
std::vector<int> assign(const std::vector<std::vector<Candidate>>& candidates, int columns);

}  // namespace pedcore
