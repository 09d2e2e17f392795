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

inline bool operator==(Size a, Size b) { return a.width == b.width && a.height == b.height; }

}  // namespace pedcore
