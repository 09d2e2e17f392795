// Channel features (after Dollar et al., 2014), in bytes, and blind to the order of red and blue.
//
// The image is blurred with [1 2 1] / 4 and cut into cells of 4x4 pixels. With r, g and b the square roots of a cell's
// colour sums, its ten channels are
//   0     brightness, r + 2g + b
//   1     green against the others, 128 + 8 (2g - r - b)
//   2     red against blue without its sign, 8 |r - b|
//   3     gradient magnitude, 96 m / n
//   4-9   the parts of m at 0, 30, ... 150 degrees, times 128 / n; 0 is towards +x and 90 towards +y
// where a pixel's gradient is that of its strongest colour, and n is m blurred over 3x3 cells, plus a constant.
// Planes 0-9 are these channels. Planes 10-19 blur them with [1 2 1] / 4, and planes 20-29 blur those again with
// [1 0 2 0 1] / 4. A descriptor runs, slowest first: plane, cell y, cell x.
// Outside the image its border pixels repeat, and levels are resized from the nearest larger octave.
#pragma once
#include <functional>
#include <vector>

#include "image/resize.hpp"
#include "windows/features/channel_kernels.hpp"
#include "windows/scan/scan.hpp"

namespace pedcore {

class Channels final : public Features {
 public:
  // Throws std::invalid_argument unless both sides are multiples of the cell size, up to 512.
  explicit Channels(Size window);

  Size window() const override { return {cells_.width * kCellSize, cells_.height * kCellSize}; }
  int length() const override { return kPlanes * cells_.width * cells_.height; }
  std::unique_ptr<Describer> describer() const override;

  Size cells() const { return cells_; }
  // How far from a window's first byte a CellGrid has value `index` of its descriptor. Index -1 is always zero.
  std::ptrdiff_t offset(int index) const;

 private:
  Size cells_;
};

// The planes under those windows of a tile that lie on one grid of cells.
struct CellGrid {
  const std::uint8_t* planes;  // At the first window. Rows may be read for a vector past their end.
  Size windows;                // Columns and rows.
  Size step;                   // From window to window, in cells.
  std::int64_t first;          // The number of the first window,
  Size number_step;            // and how far apart the columns and rows are in the level's grid.
  int level_columns;

  const std::uint8_t* window(int column, int row) const {
    return planes + std::ptrdiff_t{row} * step.height * kRowPitch + std::ptrdiff_t{column} * step.width;
  }
  std::int64_t number(int column, int row) const {
    return first + std::int64_t{row} * number_step.height * level_columns + std::int64_t{column} * number_step.width;
  }
};

// One thread's means to compute the planes of one tile after another.
class ChannelTiles {
 public:
  explicit ChannelTiles(const Channels& channels) : channels_(channels) {}

  // Calls `visit` on grids that together hold each window of `tile` once.
  void for_each_grid(const Tile& tile, const std::function<void(const CellGrid&)>& visit);

 private:
  const std::uint8_t* compute(const Image& image, Size level, Point corner, Size cells);

  const Channels& channels_;
  RowResizer resizer_;
  Buffer<std::uint8_t> pixels_, planes_;
  Buffer<float> sums_;
};

}  // namespace pedcore
