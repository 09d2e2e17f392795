// The calls of OpenCV's HOGDescriptor, on the one scan loop. Results are in the order of OpenCV on one thread.
#pragma once
#include <cstdint>
#include <vector>

#include "clustering/box.hpp"
#include "opencv/windows.hpp"

namespace pedcore::opencv {

// Writes a descriptor for each corner that `selection` was made from, and zeros for those outside.
void describe_selection(const Image& image, const Hog& hog, const Selection& selection, float* rows,
                        const Workers& workers);

struct ScoredCorner {
  Point corner;
  double score;
};

// The windows that score at least `threshold`: those at `corners`, or if there are none, those of the grid.
std::vector<ScoredCorner> detect(const Image& image, const Hog& hog, const Scorer& scorer, double threshold, Grid grid,
                                 const std::vector<Point>& corners, const Workers& workers);

struct Grouping {
  double threshold;
  bool mean_shift;
};

// Scans a level for each of `scales`, groups the hits, and clips them to the image.
std::vector<ScoredBox> detect_multi_scale(const Image& image, const Scorer& scorer, double threshold, Grid grid,
                                          const std::vector<double>& scales, Grouping grouping, const Workers& workers);

// For each pixel of `region`, which may leave the image, writes its two votes and the bins that they go to.
// Requires: at most 256 bins.
void vote(const Image& image, const Hog& hog, Rect region, float* votes, std::uint8_t* bins);

}  // namespace pedcore::opencv
