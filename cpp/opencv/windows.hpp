// Which windows OpenCV's HOGDescriptor visits, in which order.
#pragma once
#include <cstdint>
#include <vector>

#include "windows/features/hog.hpp"

namespace pedcore::opencv {

struct Grid {
  Size stride, padding;
};

// Fills in a stride of (0, 0), and rounds the padding up to a multiple of what the stride shares with the block stride.
// Throws std::invalid_argument for any other stride that is not positive.
Grid grid_of(const Hog& hog, Size stride, Size default_stride, Size padding);

// The factor of each level: 1, scale, scale * scale and so on while the window fits, `most_levels` at most.
std::vector<double> level_scales(Size image, Size window, double scale, int most_levels);
Size level_size(Size image, double scale);

// Windows at given corners, as a scan that computes each distinct one once.
struct Selection {
  static constexpr std::int64_t kOutside = -1;

  Pyramid pyramid;
  std::vector<std::int64_t> numbers;  // For each corner its window, or kOutside if that leaves the padded image.
  std::vector<std::int64_t> wanted;   // The distinct windows, in increasing order.
};
Selection select_windows(const Hog& hog, Size image, Size padding, const std::vector<Point>& corners);

}  // namespace pedcore::opencv
