#include "image/yuv.hpp"

#include <cmath>
#include <cstring>

#include "image/yuv_kernels.hpp"

namespace pedcore {
namespace {

constexpr int kNoColour = 128;

YuvWeights weights_of(const YuvCoding& coding) {
  constexpr int kOne = 1 << YuvWeights::kFractionBits;
  const auto gain = [](double value) { return static_cast<std::uint16_t>(std::lround(value * kOne * 256)); };
  const double luma = coding.full_range ? 1 : 255.0 / 219, chroma = coding.full_range ? 2 : 2 * 255.0 / 224;
  const double red = chroma * (1 - coding.red_share), blue = chroma * (1 - coding.blue_share);
  const double green_share = 1 - coding.red_share - coding.blue_share;

  YuvWeights weights{};
  weights.y = gain(luma);
  weights.red_v = gain(red);
  weights.green_u = gain(blue * coding.blue_share / green_share);
  weights.green_v = gain(red * coding.red_share / green_share);
  weights.blue_u = gain(blue);
  // The offsets cancel the kernel's own products exactly, so that grey stays grey. Half a level makes it round.
  const auto neutral = [](int weight) { return weight * kNoColour >> 8; };
  const int black = (coding.full_range ? 0 : weights.y * 16 >> 8) - kOne / 2;
  weights.red_offset = static_cast<std::uint16_t>(neutral(weights.red_v) + black);
  weights.green_offset = static_cast<std::uint16_t>(neutral(weights.green_u) + neutral(weights.green_v) - black);
  weights.blue_offset = static_cast<std::uint16_t>(neutral(weights.blue_u) + black);
  return weights;
}

const std::uint8_t* row_of(const PixelView& plane, int y) { return plane.data + y * plane.row_stride; }

bool is_neutral(const PixelView& plane) {
  for (int y = 0; y < plane.size.height; ++y) {
    const std::uint8_t* row = row_of(plane, y);
    if (row[0] != kNoColour || std::memcmp(row, row + 1, plane.size.width - 1) != 0) return false;
  }
  return true;
}

}  // namespace

Image from_yuv420(const PixelView& y, const PixelView& u, const PixelView& v, const YuvCoding& coding, bool halve) {
  Image image(halve ? u.size : y.size, is_neutral(u) && is_neutral(v) ? 1 : 3);
  const YuvWeights weights = weights_of(coding);
  const auto kernel = halve ? yuv_kernels().halve_rows : yuv_kernels().convert_row;
  const int last = image.channels() - 1;
  for (int row = 0; row < image.size().height; ++row) {
    const int luma = halve ? 2 * row : row;
    kernel(weights,
           {row_of(y, luma), row_of(y, luma + (halve ? 1 : 0)), row_of(u, luma / 2), row_of(v, luma / 2),
            image.row(0, row), image.row(last / 2, row), image.row(last, row)},
           image.size().width);
  }
  return image;
}

}  // namespace pedcore
