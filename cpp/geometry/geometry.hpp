// x grows to the right and y downwards, and pixel (0, 0) is the top left one.
#pragma once

namespace pedcore {

struct Point {
  int x = 0, y = 0;
};

struct Size {
  int width = 0, height = 0;
};

struct Rect {
  int x = 0, y = 0, width = 0, height = 0;
};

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

inline bool operator==(Size a, Size b) { return a.width == b.width && a.height == b.height; }

}  // namespace pedcore
