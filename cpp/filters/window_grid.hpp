// What every filter works on, and what it gives back.
#pragma once
#include <cstdint>

#include "geometry/pyramid.hpp"

namespace pedcore {

// The windows on an image, and the part of each that a filter looks at.
struct WindowGrid {
  Size image;
  const Pyramid& pyramid;
  Box box;  // In pixels of a window. Requires: it is finite, and at least 1x1.
};

// One value for each window, by its number. Exactly one of the two pointers is set.
struct Verdicts {
  float* scores = nullptr;
  std::uint8_t* mask = nullptr;  // 1 where the score would be at least `threshold`, and 0 elsewhere.
  float threshold = 0;
};

}  // namespace pedcore
