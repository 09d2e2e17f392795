// A tile is a rectangle of a level's window grid whose features are computed together.
#pragma once
#include <cstdint>
#include <vector>

#include "geometry/pyramid.hpp"
#include "image/image.hpp"

namespace pedcore {

struct Tile {
  const Image& image;
  const Level& level;
  Rect windows;              // Columns and rows of the level's grid.
  const std::uint8_t* mask;  // By window number, non-zero for those that are wanted. Null if all are.

  bool wants(std::int64_t number) const { return !mask || mask[number]; }
};

// The pixels of `level` under a rectangle of its windows.
Rect pixels_under(const Level& level, Rect windows, Size window);

// Cuts the level's grid into nearly equal tiles that are small enough for the cache, of about `most_pixels` at most.
std::vector<Rect> split_level(const Level& level, Size window, double most_pixels);

// Disjoint parts of `windows` that hold all of its wanted windows, chosen to have few pixels under them.
std::vector<Rect> cover_wanted(const Level& level, Rect windows, Size window, const std::uint8_t* mask);

}  // namespace pedcore
