#pragma once
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "geometry/geometry.hpp"
#include "parallel/workers.hpp"
#include "simd/buffer.hpp"

namespace pedcore {

// Somebody else's pixels. Strides are in bytes, and may be zero or negative.
struct PixelView {
  const std::uint8_t* data;
  Size size;
  int channels;  // 1 or 3.
  std::ptrdiff_t row_stride, pixel_stride, channel_stride;
};

// A picture with one plane of bytes per channel. A kernel may read, and its maker write, one vector past any row's end
// (into the next row). Threads: const members may be called at once.
class Image {
 public:
  // The pixels are left for the caller to write. Requires: a size of at least 1x1, and 1 or 3 channels.
  Image(Size size, int channels);
  // Copies `pixels`. Three equal channels become one, which gives the same features in a third of the time.
  explicit Image(const PixelView& pixels);
  // The same; or the mean of each 2x2 pixels, made without a whole copy, if that is still no smaller than `least`.
  static Image at_least(const PixelView& pixels, Size least, const Workers& workers);

  Size size() const { return size_; }
  int channels() const { return channels_; }
  std::uint8_t* row(int channel, int y) { return pixels_.data() + offset(channel, y); }
  const std::uint8_t* row(int channel, int y) const { return pixels_.data() + offset(channel, y); }

  // The channels, sorted by their contents. Code that visits them in this order cannot tell RGB from BGR.
  // Found on first use, and kept: every tile asks, and channels that are nearly equal take long to tell apart.
  std::array<int, 3> sorted_channels() const;
  // (R + 2G + B + 2) / 4, rounded down. Made on first use, and kept.
  const Image& grey() const;
  // Resized to half the width and height, rounded up. Made on first use, and kept.
  const Image& half() const;
  // This image, halved for as long as it stays at least as large as `size`. Resizing from there does not alias.
  const Image& halved_towards(Size size) const;

 private:
  struct Derived {
    std::once_flag grey_made, half_made;
    std::unique_ptr<Image> grey, half;
    std::atomic<int> channel_order{0};  // As three digits of base 4, or 0 until it is known.
  };

  std::ptrdiff_t offset(int channel, int y) const {
    return (static_cast<std::ptrdiff_t>(channel) * (size_.height + spare_rows_) + y) * size_.width;
  }
  void merge_equal_channels();
  int compare_channels(int a, int b) const;

  Size size_;
  int channels_;
  int spare_rows_;  // Between planes, for what is written past the last row.
  Buffer<std::uint8_t> pixels_;
  std::unique_ptr<Derived> derived_ = std::make_unique<Derived>();
};

}  // namespace pedcore
