// Histograms of oriented gradients (Dalal and Triggs, 2005), with OpenCV's arithmetic.
//
// A window has (window - block) / block_stride + 1 blocks along each axis. Each pixel of a block shares its gradient
// magnitude between the two nearest bins and the four nearest cells, under a Gaussian centred on the block. Bin k is
// centred on the angle (k + 0.5) * pi / bins, or twice that if gradients are signed. Blocks are normalised with L2-Hys,
// so no block is longer than 1 and no value is negative.
// A descriptor runs, slowest first: block x, block y, cell x, cell y, bin.
#pragma once
#include <cstdint>
#include <vector>

#include "windows/features/gradient.hpp"
#include "windows/features/hog_kernels.hpp"
#include "windows/scan/scan.hpp"

namespace pedcore {

struct HogSettings {
  Size window{64, 128}, block{16, 16}, block_stride{8, 8}, cell{8, 8};
  int bins = 9;
  double sigma = 4;   // Of the Gaussian.
  double clip = 0.2;  // L2-Hys's limit.
  bool signed_gradient = false;
  GradientSettings gradient;
};

class Hog final : public Features {
 public:
  // Throws std::invalid_argument for settings that do not fit together.
  explicit Hog(const HogSettings& settings);

  Size window() const override { return settings_.window; }
  int length() const override { return blocks_.width * blocks_.height * block_length_; }
  std::unique_ptr<Describer> describer() const override;

  const HogSettings& settings() const { return settings_; }
  Size blocks() const { return blocks_; }  // In a window.
  int block_length() const { return block_length_; }
  int block_pitch() const { return round_up(block_length_, 4); }  // From block to block in a BlockGrid.
  // Where a descriptor has the first value of block (x, y).
  int descriptor_index(int x, int y) const { return (x * blocks_.height + y) * block_length_; }
  float bins_per_radian() const;
  // Whether a pass over `pixels` that fills `grids` grids of blocks costs less than a pass for each of `windows`.
  bool sharing_pays(double pixels, double grids, double windows) const;
  Axis across() const { return {settings_.block.width / settings_.cell.width, settings_.cell.width, across_.data()}; }
  Axis down() const { return {settings_.block.height / settings_.cell.height, settings_.cell.height, down_.data()}; }

 private:
  HogSettings settings_;
  Size blocks_;
  int block_length_;
  std::vector<Tap> across_, down_;
};

struct GridWindow {
  int x, y;             // Its top left block.
  std::int64_t number;  // In the pyramid.
};

// The blocks of a tile, one block stride apart, and the wanted windows that are made of them.
struct BlockGrid {
  Size size;  // In blocks.
  // Block (x, y) starts at values + y * row_pitch + x * Hog::block_pitch(), and its padding is zero. Each row may be
  // read, as finite numbers, for one widest vector past its last block.
  const float* values;
  std::ptrdiff_t row_pitch;
  // Null unless asked for. Quad k of block (x, y), as in BlockRow, is bytes[(y * quads + k) * byte_pitch + x].
  // A vector past the end of a row may be read, and so may kSpareByteRows rows past the last.
  const std::uint32_t* bytes;
  std::ptrdiff_t byte_pitch;
  std::vector<GridWindow> windows;  // Row by row.

  static constexpr int kSpareByteRows = 8;
};

// One thread's means to compute the blocks of one tile after another.
class HogTiles {
 public:
  HogTiles(const Hog& hog, bool with_bytes) : hog_(hog), with_bytes_(with_bytes) {}

  // Windows whose corners differ by a multiple of the block stride share a grid: a stride of 4 gives four grids.
  // Calls visit(grid) on grids that together hold each wanted window once. A grid lasts only as long as its call, and
  // they take at most 16 MB at a time whatever the stride, unless one window needs more.
  void for_each_grid(const Tile& tile, const std::function<void(const BlockGrid&)>& visit);

 private:
  // Computes and visits the grids of every `column_step`th column of the tile's windows.
  void visit_columns(const Tile& tile, int column_step, const std::function<void(const BlockGrid&)>& visit);
  void lay_out_grids(const Tile& tile, int column_step, Rect region);
  // Makes the scratch memory for the votes and blocks of `places` block strides of pixels.
  Votes reserve_batch(std::ptrdiff_t places);
  void fill_grids(Rect region);
  void fill_narrow_grid(Rect region);

  const Hog& hog_;
  bool with_bytes_;
  std::vector<int> shifts_x_, shifts_y_;  // The pixel at which each column or row of grids starts.
  std::vector<BlockGrid> grids_;
  GradientRows gradients_;
  Buffer<float> magnitude_, angle_, votes_, sums_, block_, values_;
  Buffer<std::uint32_t> bytes_;
  std::vector<std::ptrdiff_t> offsets_;
  std::vector<const float*> rows_;
};

}  // namespace pedcore
