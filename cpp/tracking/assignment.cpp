// Shortest augmenting paths (Jonker and Volgenant, 1987) over the candidates alone, so that a crowd costs little more
// for each person than a pair does. Each row has a column of its own, with no gain, that stands for taking none.
#include "tracking/assignment.hpp"

#include <algorithm>
#include <limits>

namespace pedcore {

std::vector<int> assign(const std::vector<std::vector<Candidate>>& candidates, int columns) {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  struct Column {
    double price = 0, distance = kFar, gain_on_path = 0;
    int owner = -1, reached_from = -1;
    bool settled = false;
  };
  const int rows = static_cast<int>(candidates.size());
  std::vector<Column> state(columns + rows);
  std::vector<Candidate> taken(rows, {-1, 0});
  std::vector<int> open, settled;

  const auto reach_from = [&](int row, double distance) {
    const auto reach = [&](const Candidate& candidate) {
      Column& column = state[candidate.column];
      const double further = distance + column.price - candidate.gain;
      if (column.settled || further >= column.distance) return;
      if (column.distance == kFar) open.push_back(candidate.column);
      column.distance = further;
      column.reached_from = row;
      column.gain_on_path = candidate.gain;
    };
    for (const Candidate& candidate : candidates[row]) reach(candidate);
    reach({columns + row, 0});
  };
  const auto settle_nearest = [&] {
    const auto nearest = std::min_element(open.begin(), open.end(), [&](int a, int b) {
      return state[a].distance != state[b].distance ? state[a].distance < state[b].distance
                                                    : state[a].owner < state[b].owner;
    });
    settled.push_back(*nearest);
    open.erase(nearest);
    state[settled.back()].settled = true;
    return settled.back();
  };

  for (int row = 0; row < rows; ++row) {
    reach_from(row, 0);
    int end = settle_nearest();
    for (; state[end].owner >= 0; end = settle_nearest()) {
      const Column& column = state[end];
      reach_from(column.owner, column.distance - column.price + taken[column.owner].gain);
    }
    for (const int column : settled) state[column].price += state[end].distance - state[column].distance;
    while (end >= 0) {
      const int owner = state[end].owner = state[end].reached_from;
      const int given_up = taken[owner].column;
      taken[owner] = {end, state[end].gain_on_path};
      end = given_up;
    }
    for (std::vector<int>* touched : {&open, &settled}) {
      for (const int column : *touched) state[column].distance = kFar, state[column].settled = false;
      touched->clear();
    }
  }
  std::vector<int> result(rows);
  for (int row = 0; row < rows; ++row) result[row] = taken[row].column < columns ? taken[row].column : -1;
  return result;
}

}  // namespace pedcore
