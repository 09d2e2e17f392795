// The geometry of a scan: which sizes an image is resized to, and where the windows lie. It holds no pixels.
// Windows are numbered by level, then row, then column. Masks, filter scores and hits all use these numbers.
#pragma once
#include <cstdint>
#include <vector>

#include "geometry/geometry.hpp"

namespace pedcore {

struct Level {
  Size size;               // Of the resized image.
  Size padding;            // The border on each side of it.
  Point origin;            // The top left corner of the first window, which is negative inside the border.
  Size stride;             // From one window to the next.
  Size grid;               // Columns and rows of windows.
  std::int64_t first = 0;  // The number of the first window.

  std::int64_t windows() const { return std::int64_t{grid.width} * grid.height; }
  std::int64_t number(int column, int row) const { return first + std::int64_t{row} * grid.width + column; }
  Point corner(int column, int row) const { return {origin.x + column * stride.width, origin.y + row * stride.height}; }
};

struct Place {
  int level;
  Point corner;  // In pixels of that level.
};

class Pyramid {
 public:
  // No side, stride, padding or coordinate may pass this, so that sums of a few of them fit an int.
  static constexpr int kLongestSide = 1 << 28;

  // A grid of windows on each size, from the corner of its padding. Sizes too small for a window get an empty grid.
  // All constructors throw std::invalid_argument for a value out of range.
  Pyramid(Size window, const std::vector<Size>& sizes, Size stride, Size padding);
  // One level for each window: window i has its corner at corners[i] in the image resized to sizes[i].
  Pyramid(Size window, const std::vector<Size>& sizes, const std::vector<Point>& corners, Size padding);

  // A window centred on each cell of `stride` pixels. Level i has the size sizes[i], and grids[i] columns and rows.
  Pyramid(Size window, const std::vector<Size>& sizes, const std::vector<Size>& grids, int stride);

  Size window() const { return window_; }
  const std::vector<Level>& levels() const { return levels_; }
  std::int64_t windows() const { return windows_; }
  // Throws std::out_of_range unless 0 <= number < windows().
  Place locate(std::int64_t number) const;

 private:
  void add(Level level);

  Size window_;
  std::vector<Level> levels_;
  std::int64_t windows_ = 0;
};

}  // namespace pedcore
