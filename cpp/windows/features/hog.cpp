#include "windows/features/hog.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>

namespace pedcore {
namespace {

constexpr int kWidestLanes = kWidestVectorBytes / 4, kUsualBlockLength = 36;

int blocks_along(int window, int block, int stride, int cell) {
  constexpr int kLongestSide = 8192;
  if (std::min({block, stride, cell}) < 1 || std::max(window, stride) > kLongestSide || block > window ||
      block % cell != 0 || (window - block) % stride != 0) {
    throw std::invalid_argument(
        "pass HOG sizes from 1 to 8192, where the cell divides the block, the block fits the window, and the block "
        "stride divides their difference");
  }
  return (window - block) / stride + 1;
}

std::vector<Tap> make_taps(int block, int cell, double sigma) {
  std::vector<Tap> taps(block);
  for (int pixel = 0; pixel < block; ++pixel) {
    // The Gaussian has no half-pixel shift in OpenCV, so it is slightly off centre.
    const double distance = (pixel - block / 2.0) / sigma, gaussian = std::exp(-distance * distance / 2);
    const int cell_after = (pixel + cell - cell / 2) / cell;
    const double share_after = (pixel + 0.5) / cell + 0.5 - cell_after;
    taps[pixel] = {static_cast<float>(gaussian * (1 - share_after)), static_cast<float>(gaussian * share_after)};
  }
  return taps;
}

// Along one axis, how many distinct values (window corner mod block stride) has.
int count_shifts(int windows, int window_stride, int block_stride) {
  return std::min(windows, block_stride / std::gcd(window_stride, block_stride));
}

// Those values; window i has number i mod their count.
void list_shifts(int windows, int window_stride, int block_stride, std::vector<int>& shifts) {
  shifts.resize(count_shifts(windows, window_stride, block_stride));
  for (std::size_t i = 0; i < shifts.size(); ++i) shifts[i] = static_cast<int>(i * window_stride % block_stride);
}

// How many rows fill whole vectors best when they are laid end to end, of those that stay in the first cache.
int rows_in_batch(int places, int row_pixels, int lanes) {
  constexpr int kMostPixels = 1536, kCallPlaces = 4;  // The second is what the calls for a batch cost.
  const auto cost = [&](int rows) { return static_cast<double>(round_up(rows * places, lanes) + kCallPlaces) / rows; };
  int best = 1;
  for (int rows = 2; rows * row_pixels <= kMostPixels; ++rows) {
    if (cost(rows) < cost(best)) best = rows;
  }
  return best;
}

class HogDescriber final : public Features::Describer {
 public:
  explicit HogDescriber(const Hog& hog) : hog_(hog), tiles_(hog, false) {}

  void describe(const Tile& tile, const std::function<float*(std::int64_t)>& target) override {
    const std::ptrdiff_t pitch = hog_.block_pitch(), length = hog_.block_length();
    const Size blocks = hog_.blocks();
    tiles_.for_each_grid(tile, [&](const BlockGrid& grid) {
      for (const GridWindow& window : grid.windows) {
        float* descriptor = target(window.number);
        for (int x = 0; x < blocks.width; ++x) {
          const float* block = grid.values + window.y * grid.row_pitch + (window.x + x) * pitch;
          for (int y = 0; y < blocks.height; ++y, block += grid.row_pitch, descriptor += length) {
            if (length == kUsualBlockLength) {
              std::memcpy(descriptor, block, kUsualBlockLength * sizeof(float));  // Of a constant size, it is no call.
            } else {
              std::memcpy(descriptor, block, length * sizeof(float));
            }
          }
        }
      }
    });
  }

 private:
  const Hog& hog_;
  HogTiles tiles_;
};

}  // namespace

Hog::Hog(const HogSettings& settings)
    : settings_(settings),
      blocks_{
          blocks_along(settings.window.width, settings.block.width, settings.block_stride.width, settings.cell.width),
          blocks_along(settings.window.height, settings.block.height, settings.block_stride.height,
                       settings.cell.height)},
      across_(make_taps(settings.block.width, settings.cell.width, settings.sigma)),
      down_(make_taps(settings.block.height, settings.cell.height, settings.sigma)) {
  constexpr double kLongestDescriptor = 1 << 26;
  constexpr int kMostBins = 1024;  // Every pixel costs time and scratch memory for each bin.
  const double block_length = static_cast<double>(across().cells) * down().cells * settings.bins;
  if (settings.bins < 1 || settings.bins > kMostBins) {
    throw std::invalid_argument("HOG has " + std::to_string(settings.bins) + " bins; pass from 1 to " +
                                std::to_string(kMostBins));
  }
  if (block_length * blocks_.width * blocks_.height > kLongestDescriptor) {
    throw std::invalid_argument("pass HOG sizes and bins that give at most 67108864 values a window");
  }
  if (!(settings.sigma > 0) || !(settings.clip >= 0)) {
    throw std::invalid_argument("pass a positive HOG sigma, and an L2-Hys threshold that is not negative");
  }
  block_length_ = static_cast<int>(block_length);
}

std::unique_ptr<Features::Describer> Hog::describer() const { return std::make_unique<HogDescriber>(*this); }

float Hog::bins_per_radian() const {
  constexpr double kPi = 3.14159265358979323846;
  return static_cast<float>(settings_.bins / (settings_.signed_gradient ? 2 * kPi : kPi));
}

bool Hog::sharing_pays(double pixels, double grids, double windows) const {
  constexpr double kGradientShare = 0.4, kGridShare = 0.25;  // Of the cost of a lone window's pixel.
  return pixels * (kGradientShare + kGridShare * grids) < windows * window().width * window().height;
}

void HogTiles::for_each_grid(const Tile& tile, const std::function<void(const BlockGrid&)>& visit) {
  const auto [x, y, columns, rows] = tile.windows;
  if (columns == 1 && rows == 1) return visit_columns(tile, 1, visit);
  const Size step = hog_.settings().block_stride, stride = tile.level.stride, window = hog_.window();
  const Rect region = pixels_under(tile.level, tile.windows, window);
  const int across = count_shifts(columns, stride.width, step.width),
            down = count_shifts(rows, stride.height, step.height);

  constexpr double kMostBytes = 16 << 20;
  const double grid_bytes = static_cast<double>(round_up(region.width / step.width + 1, kWidestLanes)) *
                            (divide_up(region.height, step.height)) * hog_.block_pitch() * (sizeof(float) + 1);
  const bool worth_sharing = hog_.sharing_pays(static_cast<double>(region.width) * region.height,
                                               static_cast<double>(across) * down, static_cast<double>(columns) * rows);
  if (worth_sharing && grid_bytes * across * down <= kMostBytes) return visit_columns(tile, 1, visit);
  if (worth_sharing && grid_bytes * down <= kMostBytes && across > 2) {
    // One shift along x at a time repeats only the gradients, whereas small tiles would repeat whole blocks.
    for (int first = 0; first < across; ++first) {
      visit_columns({tile.image, tile.level, {x + first, y, columns - first, rows}, tile.mask}, across, visit);
    }
    return;
  }
  const bool cut_columns = rows == 1 || (columns > 1 && std::int64_t{region.width} * window.height >
                                                            std::int64_t{region.height} * window.width);
  const int left = cut_columns ? columns / 2 : 0, top = cut_columns ? 0 : rows / 2;
  for (const Rect half :
       {Rect{x, y, left ? left : columns, top ? top : rows}, Rect{x + left, y + top, columns - left, rows - top}}) {
    for_each_grid({tile.image, tile.level, half, tile.mask}, visit);
  }
}

void HogTiles::visit_columns(const Tile& tile, int column_step, const std::function<void(const BlockGrid&)>& visit) {
  const Rect region = pixels_under(tile.level, tile.windows, hog_.window());
  lay_out_grids(tile, column_step, region);
  const auto wanted = [](const BlockGrid& grid) { return !grid.windows.empty(); };
  if (std::none_of(grids_.begin(), grids_.end(), wanted)) return;
  const Level& level = tile.level;
  gradients_.start(tile.image, level.size, region, hog_.settings().gradient,
                   {-level.padding.width, level.size.width + level.padding.width});
  const int lanes = hog_kernels().lanes, step = hog_.settings().block_stride.width;
  const bool narrow = region.width % step == 0 && 2 * region.width <= lanes * step;
  if (narrow && grids_.size() == 1 && !with_bytes_ && gradients_.writes_whole_vectors(lanes)) {
    fill_narrow_grid(region);
  } else {
    fill_grids(region);
  }
  for (const BlockGrid& grid : grids_) {
    if (wanted(grid)) visit(grid);
  }
}

void HogTiles::lay_out_grids(const Tile& tile, int column_step, Rect region) {
  const Size step = hog_.settings().block_stride, block = hog_.settings().block, stride = tile.level.stride;
  list_shifts(column_step > 1 ? 1 : tile.windows.width, stride.width, step.width, shifts_x_);
  list_shifts(tile.windows.height, stride.height, step.height, shifts_y_);
  const int across = static_cast<int>(shifts_x_.size()), down = static_cast<int>(shifts_y_.size());
  const int period = across * column_step;  // In columns of windows.
  grids_.resize(shifts_x_.size() * shifts_y_.size());

  const std::ptrdiff_t columns = round_up((region.width - block.width) / step.width + 1, kWidestLanes);
  const std::ptrdiff_t rows = (region.height - block.height) / step.height + 1;
  const std::ptrdiff_t row_pitch = columns * hog_.block_pitch() + kWidestLanes;
  const std::ptrdiff_t byte_row = columns * hog_.block_pitch() / 4;
  float* values = values_.reserve_uninitialised(grids_.size() * rows * row_pitch);
  std::uint32_t* bytes =
      with_bytes_ ? bytes_.reserve_uninitialised((grids_.size() * rows + BlockGrid::kSpareByteRows) * byte_row)
                  : nullptr;

  for (int j = 0; j < down; ++j) {
    for (int i = 0; i < across; ++i) {
      const int index = j * across + i;
      BlockGrid& grid = grids_[index];
      grid.size = {(region.width - shifts_x_[i] - block.width) / step.width + 1,
                   (region.height - shifts_y_[j] - block.height) / step.height + 1};
      grid.values = values + index * rows * row_pitch;
      grid.row_pitch = row_pitch;
      grid.bytes = bytes ? bytes + index * rows * byte_row : nullptr;
      grid.byte_pitch = columns;
      grid.windows.resize(static_cast<std::size_t>(divide_up(tile.windows.width, period)) *
                          divide_up(tile.windows.height, down));
      GridWindow* next = grid.windows.data();
      const int first_x = i * stride.width / step.width, step_x = period * stride.width / step.width;
      for (int row = j; row < tile.windows.height; row += down) {
        const int y = row * stride.height / step.height;
        const std::int64_t first = tile.level.number(tile.windows.x, tile.windows.y + row);
        for (int column = i, x = first_x; column < tile.windows.width; column += period, x += step_x) {
          *next = {x, y, first + column};
          next += tile.wants(first + column);
        }
      }
      grid.windows.resize(next - grid.windows.data());
    }
  }
}

Votes HogTiles::reserve_batch(std::ptrdiff_t places) {
  const int step = hog_.settings().block_stride.width, block = hog_.settings().block.width;
  block_.reserve(static_cast<std::size_t>(hog_.block_pitch()) * kWidestLanes);
  // An odd count of vectors keeps the arrays apart in the cache.
  const std::ptrdiff_t pitch = (places + round_up(block / step + 1, kWidestLanes)) | kWidestLanes;
  offsets_.resize(step + block);
  for (int pixel = 0; pixel < step + block; ++pixel) offsets_[pixel] = 4 * pitch * (pixel % step) + pixel / step;
  return {votes_.reserve(4 * pitch * step), pitch, step, hog_.settings().bins};
}

// A row of blocks would leave half of a vector empty, or more. So pixel rows that are a block stride apart are laid end
// to end, which makes the whole grid one long row of blocks.
void HogTiles::fill_narrow_grid(Rect region) {
  const HogKernels& kernels = hog_kernels();
  const HogSettings& settings = hog_.settings();
  const Axis across = hog_.across();
  const int step = settings.block_stride.height, places = region.width / settings.block_stride.width;
  const int layers = divide_up(region.height, step), long_row = round_up(layers * places, kWidestLanes);
  const Votes votes = reserve_batch(long_row);
  const std::ptrdiff_t pitch = (long_row + kWidestLanes) | kWidestLanes;
  const std::ptrdiff_t phase_size = pitch * across.cells * settings.bins;
  const std::ptrdiff_t phase_pixels = std::ptrdiff_t{long_row} * settings.block_stride.width + kWidestLanes;
  float *magnitude = magnitude_.reserve(phase_pixels * step), *angle = angle_.reserve(phase_pixels * step);
  float* sums = sums_.reserve(phase_size * step);

  for (std::ptrdiff_t row = 0, layer = 0; row < region.height; ++layer) {
    for (int phase = 0; phase < step && row < region.height; ++phase, ++row) {
      const std::ptrdiff_t at = phase * phase_pixels + layer * region.width;
      gradients_.next(magnitude + at, angle + at, settings.signed_gradient);
    }
  }
  for (int phase = 0; phase < step; ++phase) {
    kernels.cast_votes(magnitude + phase * phase_pixels, angle + phase * phase_pixels, layers * places,
                       hog_.bins_per_radian(), votes);
    kernels.sum_across(votes, across, offsets_.data(), (layers - 1) * places + grids_[0].size.width,
                       sums + phase * phase_size, pitch);
  }
  rows_.resize(settings.block.height);
  for (int y = 0; y < settings.block.height; ++y) rows_[y] = sums + y % step * phase_size + y / step * places;
  BlockGrid& grid = grids_[0];
  grid.row_pitch = std::ptrdiff_t{places} * hog_.block_pitch();
  const int count = (grid.size.height - 1) * places + grid.size.width;
  auto* values = const_cast<float*>(grid.values);
  kernels.finish_blocks(rows_.data(), pitch, across.cells, settings.bins, hog_.down(),
                        static_cast<float>(settings.clip), count, block_.data(), {values, nullptr, 0});
  std::fill_n(values + std::ptrdiff_t{count} * hog_.block_pitch(), kWidestLanes, 0.0f);
}

void HogTiles::fill_grids(Rect region) {
  const HogKernels& kernels = hog_kernels();
  const HogSettings& settings = hog_.settings();
  const Size step = settings.block_stride, block = settings.block;
  const Axis across = hog_.across(), down = hog_.down();

  // A batch of pixel rows is laid end to end and treated as one row, so that narrow tiles fill their vectors too.
  const int places = divide_up(region.width, step.width), row_pixels = places * step.width;
  const int batch = std::min(rows_in_batch(places, row_pixels, kernels.lanes), region.height);
  const std::ptrdiff_t pitch = round_up(batch * places, kWidestLanes);
  const Votes votes = reserve_batch(pitch);
  float *magnitude = magnitude_.reserve(pitch * step.width), *angle = angle_.reserve(pitch * step.width);
  float* scratch = block_.data();

  // The sums along x stay in a ring of batches for as long as a block may need them.
  const int slots = divide_up(block.height - 1, batch) + 1, shifts = static_cast<int>(shifts_x_.size());
  const std::ptrdiff_t sum_pitch = pitch | kWidestLanes, batch_size = sum_pitch * across.cells * settings.bins;
  float* sums = sums_.reserve(batch_size * slots * shifts);
  rows_.resize(static_cast<std::size_t>(region.height) * shifts);
  const float bins_per_radian = hog_.bins_per_radian();

  std::vector<int> next_rows(shifts_y_.size());
  for (int top = 0, slot = 0; top < region.height; top += batch, slot = slot + 1 < slots ? slot + 1 : 0) {
    const int count = std::min(batch, region.height - top);
    for (std::ptrdiff_t row = 0; row < count; ++row)
      gradients_.next(magnitude + row * row_pixels, angle + row * row_pixels, settings.signed_gradient);
    kernels.cast_votes(magnitude, angle, count * places, bins_per_radian, votes);
    for (int i = 0; i < shifts; ++i) {
      float* target = sums + (i * slots + slot) * batch_size;
      kernels.sum_across(votes, across, &offsets_[shifts_x_[i]], (count - 1) * places + grids_[i].size.width, target,
                         sum_pitch);
      for (int row = 0; row < count; ++row) rows_[i * region.height + top + row] = target + row * places;
    }
    for (std::size_t j = 0; j < shifts_y_.size(); ++j) {
      for (int& y = next_rows[j]; shifts_y_[j] + y * step.height + block.height <= top + count; ++y) {
        for (int i = 0; i < shifts; ++i) {
          const BlockGrid& grid = grids_[j * shifts + i];
          if (grid.windows.empty()) continue;
          float* values = const_cast<float*>(grid.values) + y * grid.row_pitch;
          auto* bytes = const_cast<std::uint32_t*>(grid.bytes);
          if (bytes) bytes += y * grid.byte_pitch * (hog_.block_pitch() / 4);
          kernels.finish_blocks(&rows_[i * region.height + shifts_y_[j] + y * step.height], sum_pitch, across.cells,
                                settings.bins, down, static_cast<float>(settings.clip), grid.size.width, scratch,
                                {values, bytes, grid.byte_pitch});
          std::fill_n(values + grid.size.width * hog_.block_pitch(), kWidestLanes, 0.0f);
        }
      }
    }
  }
}

}  // namespace pedcore
