#include "image/image.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "image/image_kernels.hpp"
#include "image/resize.hpp"

namespace pedcore {

Image::Image(Size size, int channels)
    : size_(size), channels_(channels), spare_rows_(divide_up(kWidestVectorBytes, size.width)) {
  pixels_.reserve_uninitialised(offset(channels, 0));
}

Image::Image(const PixelView& pixels) : Image(pixels.size, pixels.channels) {
  const ImageKernels& kernels = image_kernels();
  const bool packed =
      channels_ == 3 && std::abs(pixels.channel_stride) == 1 && (pixels.pixel_stride == 3 || pixels.pixel_stride == 4);
  const int first = pixels.channel_stride > 0 ? 0 : 2;  // The channel at the lowest address.
  // Rows that follow each other are one long row, as they are in the planes.
  const bool joined = pixels.row_stride == pixels.pixel_stride * size_.width && offset(0, size_.height) <= INT_MAX;
  const int rows = joined ? 1 : size_.height, count = joined ? size_.width * size_.height : size_.width;
  if (packed) {
    for (int y = 0; y < rows; ++y) {
      kernels.split_channels(pixels.data + y * pixels.row_stride - first, static_cast<int>(pixels.pixel_stride), count,
                             row(first, y), row(1, y), row(2 - first, y));
    }
  } else {
    // In a turned or transposed view, each pixel of a row is in a cache line of its own. A strip keeps those few.
    const int strip = std::abs(pixels.pixel_stride) > kWidestVectorBytes ? 256 : count;
    for (int x = 0; x < count; x += strip) {
      for (int y = 0; y < rows; ++y) {
        const std::uint8_t* source = pixels.data + y * pixels.row_stride + x * pixels.pixel_stride;
        for (int channel = 0; channel < channels_; ++channel) {
          kernels.copy_strided(source + channel * pixels.channel_stride, pixels.pixel_stride,
                               std::min(strip, count - x), row(channel, y) + x);
        }
      }
    }
  }
  merge_equal_channels();
}

Image Image::at_least(const PixelView& pixels, Size least, const Workers& workers) {
  constexpr int kStripPixels = 1 << 13;  // Of the result. What they are made from stays in the cache.
  const auto [width, height] = pixels.size;
  const Size size{divide_up(width, 2), divide_up(height, 2)};
  if (size.width < least.width || size.height < least.height) return Image(pixels);
  Image half(size, pixels.channels);
  const int rows = divide_up(kStripPixels, size.width);
  const auto halve_rows = image_kernels().halve_rows;
  workers.for_pixels(0.5 * size.width * size.height).run(divide_up(size.height, rows), [&](std::size_t task, int) {
    const int top = static_cast<int>(task) * rows;
    PixelView view = pixels;
    view.data += 2 * top * view.row_stride;
    view.size.height = std::min(2 * rows, pixels.size.height - 2 * top);
    const Image strip(view);
    for (int channel = 0; channel < half.channels(); ++channel) {
      const int plane = std::min(channel, strip.channels() - 1);
      for (int y = 0; y < view.size.height; y += 2) {
        const std::uint8_t* lower = strip.row(plane, std::min(y + 1, view.size.height - 1));
        halve_rows(strip.row(plane, y), lower, view.size.width, half.row(channel, top + y / 2));
      }
    }
  });
  half.merge_equal_channels();
  return half;
}

void Image::merge_equal_channels() {
  if (channels_ == 3 && compare_channels(0, 1) == 0 && compare_channels(1, 2) == 0) channels_ = 1;
}

int Image::compare_channels(int a, int b) const { return std::memcmp(row(a, 0), row(b, 0), offset(0, size_.height)); }

std::array<int, 3> Image::sorted_channels() const {
  std::array<int, 3> order{0, 1, 2};
  if (channels_ == 1) return order;
  if (const int known = derived_->channel_order.load(std::memory_order_relaxed)) {
    return {known / 16, known / 4 % 4, known % 4};
  }
  for (const int i : {0, 1, 0}) {
    if (compare_channels(order[i], order[i + 1]) > 0) std::swap(order[i], order[i + 1]);
  }
  derived_->channel_order.store(16 * order[0] + 4 * order[1] + order[2], std::memory_order_relaxed);
  return order;
}

const Image& Image::grey() const {
  if (channels_ == 1) return *this;
  std::call_once(derived_->grey_made, [this] {
    derived_->grey = std::make_unique<Image>(size_, 1);
    image_kernels().mix_grey(row(0, 0), row(1, 0), row(2, 0), offset(0, size_.height), derived_->grey->row(0, 0));
  });
  return *derived_->grey;
}

const Image& Image::half() const {
  std::call_once(derived_->half_made, [this] {
    derived_->half = std::make_unique<Image>(resize(*this, {divide_up(size_.width, 2), divide_up(size_.height, 2)}));
  });
  return *derived_->half;
}

const Image& Image::halved_towards(Size size) const {
  const bool fits = size_.width >= 2 * size.width && size_.height >= 2 * size.height;
  return fits ? half().halved_towards(size) : *this;
}

}  // namespace pedcore
