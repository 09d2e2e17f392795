#include "windows/features/channels.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace pedcore {
namespace {

constexpr int kMargin = 4;  // Cells round a window that its planes depend on: 1 to normalise, then blurs of 1 and 2.
constexpr int kLongestSide = 512;

class ChannelDescriber final : public Features::Describer {
 public:
  explicit ChannelDescriber(const Channels& channels) : cells_(channels.cells()), tiles_(channels) {}

  void describe(const Tile& tile, const std::function<float*(std::int64_t)>& target) override {
    tiles_.for_each_grid(tile, [&](const CellGrid& grid) {
      for (int row = 0; row < grid.windows.height; ++row) {
        for (int column = 0; column < grid.windows.width; ++column) {
          if (tile.wants(grid.number(column, row))) copy(grid.window(column, row), target(grid.number(column, row)));
        }
      }
    });
  }

 private:
  void copy(const std::uint8_t* window, float* descriptor) const {
    for (int plane = 0; plane < kPlanes; ++plane) {
      for (int y = 0; y < cells_.height; ++y) {
        descriptor = std::copy_n(window + y * kRowPitch + plane * kPlanePitch, cells_.width, descriptor);
      }
    }
  }

  Size cells_;
  ChannelTiles tiles_;
};

}  // namespace

Channels::Channels(Size window) : cells_{window.width / kCellSize, window.height / kCellSize} {
  for (const int side : {window.width, window.height}) {
    if (side < kCellSize || side > kLongestSide || side % kCellSize != 0) {
      throw std::invalid_argument("pass a window whose sides are multiples of 4, up to 512");
    }
  }
}

std::unique_ptr<Features::Describer> Channels::describer() const { return std::make_unique<ChannelDescriber>(*this); }

std::ptrdiff_t Channels::offset(int index) const {
  if (index < 0) return kPlanes * kPlanePitch;
  const int line = index / cells_.width;
  return line % cells_.height * kRowPitch + line / cells_.height * kPlanePitch + index % cells_.width;
}

void ChannelTiles::for_each_grid(const Tile& tile, const std::function<void(const CellGrid&)>& visit) {
  const Level& level = tile.level;
  const Rect windows = tile.windows;
  const Size cells = channels_.cells();
  // With a stride that is no multiple of the cell, only every second or fourth window shares the same cells.
  const Size every{kCellSize / std::gcd(level.stride.width, kCellSize),
                   kCellSize / std::gcd(level.stride.height, kCellSize)};
  const Size step{every.width * level.stride.width / kCellSize, every.height * level.stride.height / kCellSize};
  const int most_columns = (static_cast<int>(kPlanePitch) - 2 * kMargin - cells.width) / step.width + 1;
  for (int row = 0; row < std::min(every.height, windows.height); ++row) {
    for (int shift = 0; shift < every.width; ++shift) {
      for (int column = shift; column < windows.width; column += most_columns * every.width) {
        const Size count{std::min(divide_up(windows.width - column, every.width), most_columns),
                         divide_up(windows.height - row, every.height)};
        const Point first{windows.x + column, windows.y + row};
        const Size area{(count.width - 1) * step.width + cells.width, (count.height - 1) * step.height + cells.height};
        visit({compute(tile.image, level.size, level.corner(first.x, first.y), area), count, step,
               level.number(first.x, first.y), every, level.grid.width});
      }
    }
  }
}

const std::uint8_t* ChannelTiles::compute(const Image& image, Size level, Point corner, Size cells) {
  const ChannelKernels& kernels = channel_kernels();
  const int columns = cells.width + 2 * kMargin, rows = cells.height + 2 * kMargin, colours = image.channels();
  const int width = columns * kCellSize + 2;  // Of the blurred pixels; gradients need one more on each side.
  resizer_.start(image.halved_towards(level), level, corner.x - kMargin * kCellSize - 2, width + 2, Border::replicate);

  // One row of resized pixels, a ring of three that are blurred along x, and a ring of six that are blurred both ways.
  constexpr int kBand = kCellSize + 2;
  const std::ptrdiff_t pitch = round_up(width + 2, kWidestVectorBytes), line = 3 * pitch;
  std::uint8_t* resized = pixels_.reserve((1 + 3 + kBand) * line);
  const auto half_blurred = [&](int y) { return resized + (1 + y % 3) * line; };
  const auto blurred = [&](int y) { return resized + (4 + y % kBand) * line; };
  // The strongest colour is the first one on a tie, so red and blue go in an order that is not their index.
  const std::array<int, 3> order = image.sorted_channels();
  const bool swapped = std::find(order.begin(), order.end(), 2) < std::find(order.begin(), order.end(), 0);
  std::uint8_t* const targets[] = {resized + (swapped ? 2 * pitch : 0), resized + pitch,
                                   resized + (swapped ? 0 : 2 * pitch)};

  constexpr std::ptrdiff_t kSumsPitch = (1 + kOrientations) * kPlanePitch;
  float* ring = sums_.reserve(3 * kSumsPitch);
  const auto sums = [&](int row) { return ring + row % 3 * kSumsPitch; };
  std::uint8_t* planes = planes_.reserve_uninitialised(rows * kRowPitch);
  const auto plane = [&](int row, int index) { return planes + row * kRowPitch + index * kPlanePitch; };

  const int top = corner.y - kMargin * kCellSize - 2;  // The level's row for y = 0.
  // Each step lags behind the one before by as many rows as it looks ahead.
  for (int row = 0, y = 0; row < rows; ++row) {
    const int end = (row + 1) * kCellSize + 4;
    if (row > 0 && (top + end <= 1 || top + end - 3 * kCellSize >= level.height - 1)) {
      // This row of cells and the last see nothing but one repeated row of pixels.
      for (std::ptrdiff_t k = 0; k < kSumsPitch; k += kPlanePitch)
        std::copy_n(sums(row - 1) + k, columns, sums(row) + k);
      for (int colour = 0; colour < 3; ++colour) std::copy_n(plane(row - 1, colour), columns, plane(row, colour));
      y = end;
    } else {
      for (; y < end; ++y) {
        if (y == 0 || (top + y > 0 && top + y < level.height)) resizer_.read(top + y, targets);  // The others repeat.
        kernels.blur_pixels(resized, half_blurred(y + 1), half_blurred(y + 2), half_blurred(y), pitch, colours, width,
                            blurred(y));
      }
      const std::uint8_t* band[kBand];
      for (int i = 0; i < kBand; ++i) band[i] = blurred(y + i);
      kernels.sum_cells(band, pitch, colours, columns, plane(row, 0), sums(row));
    }
    if (row < 2) continue;
    kernels.normalise_cells(sums(row - 2), sums(row - 1), sums(row), columns, plane(row - 1, 0));
    if (row < 4) continue;
    kernels.blur_planes(plane(row - 2, 0), 1, columns, plane(row - 2, kChannels));
    if (row < 8) continue;
    kernels.blur_planes(plane(row - 4, kChannels), 2, columns, plane(row - 4, 2 * kChannels));
    std::memset(plane(row - 4, kPlanes), 0, columns);
  }
  return plane(kMargin, 0) + kMargin;
}

}  // namespace pedcore
