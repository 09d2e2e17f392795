#include "filters/region.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace pedcore {
namespace {

// The centres of a level's boxes along one axis of the image.
struct Centres {
  double first, step;
  int count;

  double at(int index) const { return first + index * step; }
  // How many lie before `position`.
  int before(double position) const {
    const double steps = std::ceil((position - first) / step);
    return steps > 0 ? static_cast<int>(std::min<double>(steps, count)) : 0;
  }
  int pixel(int index, int length) const { return static_cast<int>(std::clamp(at(index), 0.0, length - 1.0)); }
};

Centres across(const WindowGrid& grid, const Level& level) {
  const double ratio = static_cast<double>(grid.image.width) / level.size.width;
  return {(level.origin.x + grid.box.x + grid.box.width / 2) * ratio, level.stride.width * ratio, level.grid.width};
}

Centres down(const WindowGrid& grid, const Level& level) {
  const double ratio = static_cast<double>(grid.image.height) / level.size.height;
  return {(level.origin.y + grid.box.y + grid.box.height / 2) * ratio, level.stride.height * ratio, level.grid.height};
}

}  // namespace

void keep_in_polygon(const WindowGrid& grid, const std::vector<std::array<double, 2>>& corners, std::uint8_t* mask) {
  std::fill_n(mask, grid.pyramid.windows(), 0);
  if (corners.empty()) return;
  std::vector<int> crossings;
  for (const Level& level : grid.pyramid.levels()) {
    const Centres columns = across(grid, level), rows = down(grid, level);
    for (int row = 0; row < rows.count; ++row) {
      const double y = rows.at(row);
      crossings.clear();
      const std::array<double, 2>* from = &corners.back();
      for (const auto& to : corners) {
        const auto [x0, y0] = *from;
        if ((y0 <= y) != (to[1] <= y)) crossings.push_back(columns.before(x0 + (y - y0) / (to[1] - y0) * (to[0] - x0)));
        from = &to;
      }
      std::sort(crossings.begin(), crossings.end());
      for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) {
        std::memset(mask + level.number(crossings[i], row), 1, crossings[i + 1] - crossings[i]);
      }
    }
  }
}

void keep_in_pixels(const WindowGrid& grid, const PixelView& allowed, std::uint8_t* mask) {
  std::vector<std::ptrdiff_t> offsets;
  for (const Level& level : grid.pyramid.levels()) {
    const Centres columns = across(grid, level), rows = down(grid, level);
    offsets.resize(columns.count);
    for (int x = 0; x < columns.count; ++x) offsets[x] = columns.pixel(x, grid.image.width) * allowed.pixel_stride;
    for (int row = 0; row < rows.count; ++row) {
      const std::uint8_t* pixels = allowed.data + rows.pixel(row, grid.image.height) * allowed.row_stride;
      std::transform(offsets.begin(), offsets.end(), mask + level.number(0, row),
                     [pixels](std::ptrdiff_t offset) { return pixels[offset] != 0; });
    }
  }
}

void keep_near(const WindowGrid& grid, Box object, double ratio, double reach, std::uint8_t* mask) {
  const auto mismatch = [&](const Level& level) {
    const double relative = grid.box.height * grid.image.height / level.size.height / object.height;
    return std::max(relative, 1 / relative);
  };
  double nearest = std::numeric_limits<double>::infinity();
  for (const Level& level : grid.pyramid.levels()) nearest = std::min(nearest, mismatch(level));
  const auto near = [&](const Centres& centres, double centre) {
    const double distance = std::max(reach, centres.step);
    return std::pair(centres.before(centre - distance), centres.before(centre + distance));
  };
  for (const Level& level : grid.pyramid.levels()) {
    if (mismatch(level) > std::max(ratio, nearest)) continue;
    const auto [left, right] = near(across(grid, level), object.x + object.width / 2);
    const auto [top, bottom] = near(down(grid, level), object.y + object.height / 2);
    for (int row = top; row < bottom; ++row) std::fill_n(mask + level.number(left, row), right - left, 1);
  }
}

}  // namespace pedcore
