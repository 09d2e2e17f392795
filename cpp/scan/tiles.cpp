#include "scan/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pedcore {
namespace {

// A rectangle by its edges, empty until something is added.
struct Bounds {
  int left = std::numeric_limits<int>::max(), top = left, right = 0, bottom = 0;

  bool empty() const { return right == 0; }
  void add(const Bounds& other) {
    left = std::min(left, other.left), top = std::min(top, other.top);
    right = std::max(right, other.right), bottom = std::max(bottom, other.bottom);
  }
};

// Covers the wanted windows by cutting rectangles in two. It looks at coarse cells of windows, to be quick.
class Cover {
 public:
  Cover(const Level& level, Rect windows, Size window, const std::uint8_t* mask)
      : level_(level),
        windows_(windows),
        window_(window),
        cell_{std::max(1, kCellPixels / level.stride.width), std::max(1, kCellPixels / level.stride.height)},
        cells_{divide_up(windows.width, cell_.width), divide_up(windows.height, cell_.height)},
        wanted_(static_cast<std::size_t>(cells_.width) * cells_.height) {
    std::vector<std::uint8_t> merged(static_cast<std::size_t>(cells_.width) * cell_.width);
    for (int y = 0; y < cells_.height; ++y) {
      std::fill(merged.begin(), merged.end(), 0);
      std::uint8_t* __restrict any = merged.data();
      for (int row = y * cell_.height; row < std::min((y + 1) * cell_.height, windows.height); ++row) {
        const std::uint8_t* __restrict flags = mask + level.number(windows.x, windows.y + row);
        for (int x = 0; x < windows.width; ++x) any[x] |= flags[x];
      }
      for (int x = 0; x < cells_.width; ++x, any += cell_.width) {
        wanted_[y * cells_.width + x] = *std::max_element(any, any + cell_.width);
      }
    }
  }

  std::vector<Rect> parts() {
    cover({0, 0, cells_.width, cells_.height}, 0);
    return std::move(parts_);
  }

 private:
  static constexpr int kCellPixels = 16;

  Rect windows_in(const Bounds& cells) const {
    const int x = cells.left * cell_.width, y = cells.top * cell_.height;
    return {windows_.x + x, windows_.y + y, std::min(cells.right * cell_.width, windows_.width) - x,
            std::min(cells.bottom * cell_.height, windows_.height) - y};
  }

  // In pixels. Each row also pays for its calls and its last, partly filled vector.
  double cost(const Bounds& cells) const {
    constexpr double kRowOverhead = 64;
    if (cells.empty()) return 0;
    const Rect pixels = pixels_under(level_, windows_in(cells), window_);
    return (pixels.width + kRowOverhead) * pixels.height;
  }

  struct Cut {
    double cost = std::numeric_limits<double>::infinity();
    Bounds before, after;
  };

  // `lines` are the bounds of each row, or of each column.
  void find_cheaper_cut(const std::vector<Bounds>& lines, Cut& best) const {
    std::vector<Bounds> rest = lines;
    for (std::size_t i = rest.size() - 1; i > 0; --i) rest[i - 1].add(rest[i]);
    Bounds before;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      before.add(lines[i - 1]);
      const double total = cost(before) + cost(rest[i]);
      if (!before.empty() && !rest[i].empty() && total < best.cost) best = {total, before, rest[i]};
    }
  }

  // Adds parts that cover `area`, and returns their cost. A cut that gains nothing may open the way to one that does,
  // so `failed_cuts` counts those in a row.
  double cover(const Bounds& area, int failed_cuts) {
    std::vector<Bounds> rows(area.bottom - area.top), columns(area.right - area.left);
    Bounds whole;
    for (int y = area.top; y < area.bottom; ++y) {
      for (int x = area.left; x < area.right; ++x) {
        if (!wanted_[y * cells_.width + x]) continue;
        rows[y - area.top].add({x, y, x + 1, y + 1});
        columns[x - area.left].add({x, y, x + 1, y + 1});
      }
      whole.add(rows[y - area.top]);
    }
    if (whole.empty()) return 0;
    Cut best;
    find_cheaper_cut(rows, best);
    find_cheaper_cut(columns, best);
    const std::size_t known = parts_.size();
    failed_cuts = best.cost < cost(whole) ? 0 : failed_cuts + 1;
    if (failed_cuts < 2 && !best.before.empty()) {
      const double first = cover(best.before, failed_cuts), total = first + cover(best.after, failed_cuts);
      if (total < cost(whole)) return total;
      parts_.resize(known);
    }
    parts_.push_back(windows_in(whole));
    return cost(whole);
  }

  const Level& level_;
  Rect windows_;
  Size window_, cell_, cells_;
  std::vector<std::uint8_t> wanted_;
  std::vector<Rect> parts_;
};

}  // namespace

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

std::vector<Rect> cover_wanted(const Level& level, Rect windows, Size window, const std::uint8_t* mask) {
  return Cover(level, windows, window, mask).parts();
}

}  // namespace pedcore
