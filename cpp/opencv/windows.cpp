#include "opencv/windows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tuple>

namespace pedcore::opencv {
namespace {

std::string describe(const char* name, Size size) {
  return std::string(name) + " is (" + std::to_string(size.width) + ", " + std::to_string(size.height) + "); pass ";
}

bool comes_before(Point a, Point b) { return std::tie(a.y, a.x) < std::tie(b.y, b.x); }

// Whether one pass over the pixels around `corners` costs less than a pass for each window. They are in row order.
bool worth_sharing(const Hog& hog, const std::vector<Point>& corners, Size stride) {
  if (corners.size() < 2) return false;
  const Size window = hog.window(), step = hog.settings().block_stride;
  const auto [left, right] =
      std::minmax_element(corners.begin(), corners.end(), [](Point a, Point b) { return a.x < b.x; });
  const double area = (static_cast<double>(right->x) - left->x + window.width) *
                      (static_cast<double>(corners.back().y) - corners.front().y + window.height);
  // Windows share their blocks only if they are a whole number of block strides apart.
  std::vector<int> phases;
  phases.reserve(corners.size());
  for (const Point corner : corners) {
    phases.push_back((corner.y - corners.front().y) % step.height * step.width + (corner.x - left->x) % step.width);
  }
  std::sort(phases.begin(), phases.end());
  const auto grids = static_cast<double>(std::unique(phases.begin(), phases.end()) - phases.begin());
  constexpr double kGridsAFlag = 8;  // What a mask's flag costs, beside a pixel of one grid.
  return hog.sharing_pays(area, grids + kGridsAFlag / stride.width / stride.height,
                          static_cast<double>(corners.size()));
}

}  // namespace

Grid grid_of(const Hog& hog, Size stride, Size default_stride, Size padding) {
  if (stride == Size{}) stride = default_stride;
  if (std::min(stride.width, stride.height) < 1 || std::max(stride.width, stride.height) > Pyramid::kLongestSide) {
    throw std::invalid_argument(describe("winStride", stride) + "steps from 1 to " +
                                std::to_string(Pyramid::kLongestSide) + ", or (0, 0) for the default");
  }
  constexpr int kMostPadding = 1 << 15;
  if (std::max(padding.width, padding.height) > kMostPadding) {
    throw std::invalid_argument(describe("padding", padding) + "at most " + std::to_string(kMostPadding));
  }
  const Size step = hog.settings().block_stride;
  return {stride,
          {round_up(std::max(padding.width, 0), std::gcd(stride.width, step.width)),
           round_up(std::max(padding.height, 0), std::gcd(stride.height, step.height))}};
}

Size level_size(Size image, double scale) {
  return {static_cast<int>(std::rint(image.width / scale)), static_cast<int>(std::rint(image.height / scale))};
}

std::vector<double> level_scales(Size image, Size window, double scale, int most_levels) {
  if (!(scale >= 1) || std::isinf(scale)) {
    throw std::invalid_argument("scale is " + std::to_string(scale) +
                                "; pass a finite factor above 1, or exactly 1 for one level");
  }
  constexpr int kLimit = 10'000;
  std::vector<double> scales{1};
  while (scale > 1 && static_cast<int>(scales.size()) < most_levels) {
    const Size size = level_size(image, scales.back() * scale);
    if (size.width < window.width || size.height < window.height) break;
    if (scales.size() == kLimit) {
      throw std::invalid_argument("scale and nlevels pass the limit of " + std::to_string(kLimit) +
                                  " levels; pass a larger scale");
    }
    scales.push_back(scales.back() * scale);
  }
  return scales;
}

Selection select_windows(const Hog& hog, Size image, Size padding, const std::vector<Point>& corners) {
  const Size window = hog.window();
  const auto inside = [&](Point corner) {
    return corner.x >= -padding.width && corner.x <= image.width + padding.width - window.width &&
           corner.y >= -padding.height && corner.y <= image.height + padding.height - window.height;
  };
  std::vector<Point> distinct;
  distinct.reserve(corners.size());
  std::copy_if(corners.begin(), corners.end(), std::back_inserter(distinct), inside);
  std::sort(distinct.begin(), distinct.end(), comes_before);
  distinct.erase(std::unique(distinct.begin(), distinct.end(), [](Point a, Point b) { return !comes_before(a, b); }),
                 distinct.end());

  Size stride = hog.settings().block_stride;  // Of the coarsest grid that holds them all.
  for (const Point corner : distinct) {
    stride = {std::gcd(stride.width, corner.x + padding.width), std::gcd(stride.height, corner.y + padding.height)};
  }
  const bool shared = worth_sharing(hog, distinct, stride);
  Selection selection{shared ? Pyramid(window, {image}, stride, padding)
                             : Pyramid(window, std::vector<Size>(distinct.size(), image), distinct, padding),
                      {},
                      {}};
  const auto number = [&](Point corner) -> std::int64_t {
    if (!inside(corner)) return Selection::kOutside;
    if (!shared) return std::lower_bound(distinct.begin(), distinct.end(), corner, comes_before) - distinct.begin();
    return selection.pyramid.levels()[0].number((corner.x + padding.width) / stride.width,
                                                (corner.y + padding.height) / stride.height);
  };
  selection.numbers.resize(corners.size());
  std::transform(corners.begin(), corners.end(), selection.numbers.begin(), number);
  selection.wanted.resize(distinct.size());
  std::transform(distinct.begin(), distinct.end(), selection.wanted.begin(), number);
  return selection;
}

}  // namespace pedcore::opencv
