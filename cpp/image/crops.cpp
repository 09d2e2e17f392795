#include "image/crops.hpp"

#include <algorithm>

#include "image/resize.hpp"

namespace pedcore {

void interleave(const Image& image, int channels, std::uint8_t* target) {
  const std::ptrdiff_t count = std::ptrdiff_t{image.size().width} * image.size().height;
  if (channels == 1) {
    std::copy_n(image.row(0, 0), count, target);
    return;
  }
  const auto plane = [&](int channel) { return image.row(channel % image.channels(), 0); };
  image_kernels().join_channels(plane(0), plane(1), plane(2), count, target);
}

void cut_crops(const Image& image, const Pyramid& pyramid, const std::vector<std::int64_t>& numbers, int channels,
               std::uint8_t* target) {
  constexpr int kWidestRun = 1024;
  const Size window = pyramid.window();
  const std::ptrdiff_t line = std::ptrdiff_t{channels} * window.width;
  Buffer<std::uint8_t> strip;
  std::vector<int> shifts;
  for (std::size_t next = 0; next < numbers.size();) {
    // A run of windows that overlap along a row is resized once.
    const Place first = pyramid.locate(numbers[next++]);
    for (shifts.assign(1, 0); next < numbers.size() && shifts.back() < kWidestRun; ++next) {
      const Place place = pyramid.locate(numbers[next]);
      const int shift = place.corner.x - first.corner.x;
      if (place.level != first.level || place.corner.y != first.corner.y) break;
      if (shift < shifts.back() || shift > shifts.back() + window.width) break;
      shifts.push_back(shift);
    }
    const Rect region{first.corner.x, first.corner.y, shifts.back() + window.width, window.height};
    const std::ptrdiff_t pitch = std::ptrdiff_t{channels} * region.width;
    std::uint8_t* pixels = strip.reserve_uninitialised(pitch * window.height);
    interleave(resize(image, pyramid.levels()[first.level].size, region, Border::mirror), channels, pixels);
    for (const std::ptrdiff_t shift : shifts) {
      for (int y = 0; y < window.height; ++y) target = std::copy_n(pixels + y * pitch + shift * channels, line, target);
    }
  }
}

}  // namespace pedcore
