// Scores windows by what a map of the image holds under them.
//
// A map covers the whole image at a resolution of its own, and may serve several levels. A window's box is rounded to
// whole pixels of the map and clipped to it. Where the map is the level itself and the box is the window, nothing is
// rounded, and that is the exact form of a filter.
#pragma once
#include <cstddef>
#include <functional>

#include "filters/window_grid.hpp"
#include "parallel/workers.hpp"

namespace pedcore {

// lesser_half is the lower of the means over the upper and the lower half of the box.
enum class Statistic { mean, lesser_half, sum, entropy };

struct Map {
  Size size;
  Statistic statistic;  // An entropy is taken over kOrientationBins planes, and the others have one.
  float largest;        // No value is greater, and none is negative.
  float unit;           // What a mean or a sum is multiplied by.
  // Writes row y of each plane, `pitch` apart, times `scale` and rounded; and up to a vector more. Called in order.
  std::function<void(int y, float scale, std::uint32_t* values, std::ptrdiff_t pitch)> write_row;
};

// Neighbouring levels of a pyramid, none of them empty.
using Levels = std::vector<const Level*>;

// Gives the verdicts of all windows of `levels`. It holds one box's height of the summed-area table at a time.
void judge_windows(const Map& map, const Levels& levels, Box box, Verdicts verdicts);

// The resolution at which each level has a map of its own size.
constexpr double kExact = 0;

// Calls work(size, levels), on threads, for the size of each map and the levels that it serves. Unless it is kExact,
// `resolution` is the height of the box in pixels of a map, to within half an octave. A map that would have fewer than
// `fewest_pixels` is not made, and its levels go to the one before.
void for_each_map(const WindowGrid& grid, double resolution, int fewest_pixels, const Workers& workers,
                  const std::function<void(Size, const Levels&)>& work);

}  // namespace pedcore
