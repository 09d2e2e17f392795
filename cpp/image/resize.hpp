// Bilinear resizing in integers, equal byte for byte to OpenCV's INTER_LINEAR_EXACT.
//
// Target pixel d lies at c = (d + 0.5) / (target length / source length) - 0.5. Source pixels floor(c) and the next
// one are weighted in 256ths, and the only rounding is the last one.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "image/image.hpp"
#include "image/image_kernels.hpp"

namespace pedcore {

// What lies outside an image: mirror is ... 2 1 | 0 1 2, and replicate is ... 0 0 | 0 1 2.
enum class Border { mirror, replicate };

// The index in [0, length) that stands in for `index`.
inline int inside(int index, int length, Border border) {
  if (index >= 0 && index < length) return index;
  if (border == Border::replicate || length == 1) return std::clamp(index, 0, length - 1);
  const int period = 2 * (length - 1);
  const int folded = std::abs(index) % period;
  return folded < length ? folded : period - folded;
}

// Gives a resized image row by row, so that it never has to exist whole. One object may serve many images in turn.
class RowResizer {
 public:
  // Aims at `count` columns from `left` of `image` resized to `size`. They may reach outside it.
  // Requires: `image` outlives the calls of `read`.
  void start(const Image& image, Size size, int left, int count, Border border);
  // Writes row `y`, which may lie outside too, to one target per channel, and up to a vector more.
  void read(int y, std::uint8_t* const* targets);

 private:
  void plan_columns();
  void copy_row(const std::uint8_t* source, std::uint8_t* target) const;

  const ImageKernels* kernels_ = nullptr;
  const Image* image_ = nullptr;
  Size size_;
  int left_ = 0, count_ = 0;
  double row_ratio_ = 1;
  Border border_ = Border::mirror;
  ColumnPlan plan_{};
  std::vector<std::int32_t> columns_, starts_;
  Buffer<std::uint8_t> places_;
  Buffer<std::uint16_t> weights_;
};

// `region` of `image` resized to `size`.
Image resize(const Image& image, Size size, Rect region, Border border);
inline Image resize(const Image& image, Size size) {
  return resize(image, size, {0, 0, size.width, size.height}, Border::replicate);
}

}  // namespace pedcore
