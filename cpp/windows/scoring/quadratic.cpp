#include "windows/scoring/quadratic.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "windows/scoring/quadratic_kernels.hpp"

namespace pedcore {
namespace {

template <class T>
bool all_finite(const std::vector<T>& values) {
  return std::all_of(values.begin(), values.end(), [](T value) { return std::isfinite(value); });
}

}  // namespace

QuadraticScorer::QuadraticScorer(const Hog& hog, QuadraticForm form) : HogScorer(hog, false), form_(std::move(form)) {
  const std::size_t count = form_.offsets.size(), length = hog.length();
  if (count < 1 || count > kMostComponents || form_.squares.size() != count || form_.slopes.size() != count ||
      form_.projections.size() != count * length) {
    throw std::invalid_argument("pass from 1 to " + std::to_string(kMostComponents) + " projections of " +
                                std::to_string(length) + " values, each with an offset, a square and a slope");
  }
  if (!(all_finite(form_.projections) && all_finite(form_.offsets) && all_finite(form_.squares) &&
        all_finite(form_.slopes) && std::isfinite(form_.constant))) {
    throw std::invalid_argument("pass a quadratic form of finite numbers");
  }
  const std::size_t pitch = static_cast<std::size_t>(weight_row_pitch()) * hog.blocks().height;
  float* target = projections_.reserve(round_up<std::size_t>(count, kTileComponents) * pitch);
  for (std::size_t k = 0; k < count; ++k) in_grid_order(&form_.projections[k * length], target + k * pitch);
  form_.projections = {};
}

void QuadraticScorer::score(const BlockGrid& grid, float, Scratch&, float* scores) const {
  const QuadraticKernels& kernels = quadratic_kernels();
  const Hog& hog = features();
  const WindowRows shape{hog.blocks().height, weight_row_pitch(), grid.row_pitch};
  const std::size_t pitch = static_cast<std::size_t>(shape.rows) * shape.length, components = form_.offsets.size();
  const std::size_t windows = grid.windows.size(), tile = kernels.tile_windows;
  for (std::size_t first = 0; first < windows; first += tile) {
    const float* starts[kMostTileWindows];
    double sums[kMostTileWindows];
    for (std::size_t i = 0; i < tile; ++i) {
      const GridWindow& window = grid.windows[std::min(first + i, windows - 1)];
      starts[i] = grid.values + window.y * grid.row_pitch + std::ptrdiff_t{window.x} * hog.block_pitch();
      sums[i] = form_.constant;
    }
    for (std::size_t group = 0; group < components; group += kTileComponents) {
      float products[kMostTileWindows * kTileComponents];
      kernels.project_tile(starts, shape, projections_.data() + group * pitch, products);
      for (std::size_t k = group; k < std::min(group + kTileComponents, components); ++k) {
        for (std::size_t i = 0; i < tile; ++i) {
          const double z = products[i * kTileComponents + k - group] + form_.offsets[k];
          sums[i] += (form_.squares[k] * z + form_.slopes[k]) * z;
        }
      }
    }
    for (std::size_t i = 0; i < std::min(tile, windows - first); ++i) scores[first + i] = static_cast<float>(sums[i]);
  }
}

}  // namespace pedcore
