// Pixels for callers outside the core, with the channels of each pixel side by side.
#pragma once
#include <cstdint>
#include <vector>

#include "geometry/pyramid.hpp"
#include "image/image.hpp"

namespace pedcore {

// Writes (H, W, channels) pixels. `channels` is 1 for the first alone, or 3, which repeats a grey image's one.
void interleave(const Image& image, int channels, std::uint8_t* target);

// Does that for each of the windows `numbers` in turn. Outside its level, the image is mirrored.
void cut_crops(const Image& image, const Pyramid& pyramid, const std::vector<std::int64_t>& numbers, int channels,
               std::uint8_t* target);

}  // namespace pedcore
