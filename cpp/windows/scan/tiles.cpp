#include "windows/scan/tiles.hpp"

#include <algorithm>

namespace pedcore {

Rect pixels_under(const Level& level, Rect windows, Size window) {
  const Point corner = level.corner(windows.x, windows.y);
  return {corner.x, corner.y, (windows.width - 1) * level.stride.width + window.width,
          (windows.height - 1) * level.stride.height + window.height};
}

std::vector<Rect> split_level(const Level& level, Size window, double most_pixels) {
  constexpr int kWidestTile = 2048, kTallestTile = 1280, kMostWindowsASide = 320;
  if (level.windows() == 0) return {};
  const int across = divide_up(level.grid.width, std::clamp(kWidestTile / level.stride.width, 1, kMostWindowsASide));
  const double width = static_cast<double>(level.grid.width) / across * level.stride.width + window.width;
  // Neighbouring tiles both compute the window height that they share, so thin bands would waste more than they gain.
  const double height = std::min<double>(std::max(most_pixels / width, 2.0 * window.height), kTallestTile);
  const int down =
      divide_up(level.grid.height, std::clamp(static_cast<int>(height) / level.stride.height, 1, kMostWindowsASide));
  const auto edge = [](int length, int part, int parts) {
    return static_cast<int>(std::int64_t{length} * part / parts);
  };
  std::vector<Rect> tiles;
  for (int j = 0; j < down; ++j) {
    for (int i = 0; i < across; ++i) {
      const int x = edge(level.grid.width, i, across), y = edge(level.grid.height, j, down);
      tiles.push_back({x, y, edge(level.grid.width, i + 1, across) - x, edge(level.grid.height, j + 1, down) - y});
    }
  }
  return tiles;
}

}  // namespace pedcore
