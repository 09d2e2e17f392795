#include "geometry/pyramid.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace pedcore {
namespace {

Size checked(const char* name, Size size, int least) {
  if (std::min(size.width, size.height) < least || std::max(size.width, size.height) > Pyramid::kLongestSide) {
    throw std::invalid_argument(std::string(name) + " is (" + std::to_string(size.width) + ", " +
                                std::to_string(size.height) + "); pass values from " + std::to_string(least) + " to " +
                                std::to_string(Pyramid::kLongestSide));
  }
  return size;
}

int windows_along(int length, int padding, int window, int stride) {
  const int room = length + 2 * padding - window;
  return room < 0 ? 0 : room / stride + 1;
}

}  // namespace

Pyramid::Pyramid(Size window, const std::vector<Size>& sizes, Size stride, Size padding)
    : window_(checked("window", window, 1)) {
  checked("stride", stride, 1);
  checked("padding", padding, 0);
  for (const Size size : sizes) {
    checked("level size", size, 1);
    Size grid{windows_along(size.width, padding.width, window.width, stride.width),
              windows_along(size.height, padding.height, window.height, stride.height)};
    if (grid.width == 0 || grid.height == 0) grid = {};
    add({size, padding, {-padding.width, -padding.height}, stride, grid});
  }
}

Pyramid::Pyramid(Size window, const std::vector<Size>& sizes, const std::vector<Point>& corners, Size padding)
    : window_(checked("window", window, 1)) {
  checked("padding", padding, 0);
  if (sizes.size() != corners.size()) throw std::invalid_argument("pass one level size for each window corner");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    checked("window corner", {corners[i].x, corners[i].y}, -kLongestSide);
    add({checked("level size", sizes[i], 1), padding, corners[i], window, {1, 1}});
  }
}

Pyramid::Pyramid(Size window, const std::vector<Size>& sizes, const std::vector<Size>& grids, int stride)
    : window_(checked("window", window, 1)) {
  const Size step = checked("stride", {stride, stride}, 1);
  if (sizes.size() != grids.size()) throw std::invalid_argument("pass one level size for each grid");
  const Point origin{(stride - window.width) / 2, (stride - window.height) / 2};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Size size = checked("level size", sizes[i], 1), grid = checked("grid", grids[i], 1);
    if (grid.width > size.width / stride + 1 || grid.height > size.height / stride + 1) {
      throw std::invalid_argument("pass grids whose cells begin inside their levels");
    }
    add({size, {window.width / 2, window.height / 2}, origin, step, grid});
  }
}

void Pyramid::add(Level level) {
  constexpr std::int64_t kMostWindows = std::int64_t{1} << 33;
  level.first = windows_;
  windows_ += level.windows();
  if (windows_ > kMostWindows) {
    throw std::invalid_argument("the scan would pass the limit of " + std::to_string(kMostWindows) +
                                " windows; pass a larger stride or scale, less padding or a smaller image");
  }
  levels_.push_back(level);
}

Place Pyramid::locate(std::int64_t number) const {
  if (number < 0 || number >= windows_) throw std::out_of_range("no window has the number " + std::to_string(number));
  const auto after = std::upper_bound(levels_.begin(), levels_.end(), number,
                                      [](std::int64_t value, const Level& level) { return value < level.first; });
  const Level& level = after[-1];
  const std::int64_t within = number - level.first;
  return {static_cast<int>(after - levels_.begin()) - 1,
          level.corner(static_cast<int>(within % level.grid.width), static_cast<int>(within / level.grid.width))};
}

}  // namespace pedcore
