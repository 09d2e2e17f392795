#pragma once
#include <vector>

namespace pedcore {

struct Offer {
  int column;
  double gain;
};

// Gives each row at most one of the columns that it is offered, and no column twice, for the largest sum of gains.
// Returns each row's column, or -1. Requires: finite gains, and columns from 0 to `columns` - 1.
std::vector<int> assign(const std::vector<std::vector<Offer>>& offers, int columns);

}  // namespace pedcore
