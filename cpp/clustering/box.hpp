#pragma once
#include <cstdint>

namespace pedcore {

struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  double area() const { return width * height; }

  void add(const Box& other, double weight = 1) {
    x += weight * other.x;
    y += weight * other.y;
    width += weight * other.width;
    height += weight * other.height;
  }
};

// What every clustering method takes and returns: a box that stands for `votes` windows.
struct ScoredBox {
  Box box;
  double score = 0;
  std::int64_t votes = 1;
};

}  // namespace pedcore
