// Keeps windows by where the centre of their box lies in the image. Masks have one flag for each window.
#pragma once
#include <array>
#include <vector>

#include "filters/window_grid.hpp"
#include "image/image.hpp"

namespace pedcore {

// Flags the centres inside a polygon of finite (x, y) corners, by the even-odd rule, and clears the rest.
// Its left and top edges are inside, and its right and bottom ones are not.
void keep_in_polygon(const WindowGrid& grid, const std::vector<std::array<double, 2>>& corners, std::uint8_t* mask);

// Flags the centres whose nearest pixel of `allowed` is not zero, and clears the rest. Requires: it has the image's
// size.
void keep_in_pixels(const WindowGrid& grid, const PixelView& allowed, std::uint8_t* mask);

// Also flags the boxes that are within a factor `ratio` of the height of `object`, and whose centres are within `reach`
// of its own along each axis. The nearest level and the nearest windows always count.
void keep_near(const WindowGrid& grid, Box object, double ratio, double reach, std::uint8_t* mask);

}  // namespace pedcore
