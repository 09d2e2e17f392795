#pragma once
#include <cstdint>

#include "geometry/geometry.hpp"

namespace pedcore {

// What every clustering method takes and returns: a box that stands for `votes` windows.
struct ScoredBox {
  Box box;
  double score = 0;
  std::int64_t votes = 1;
};

}  // namespace pedcore
