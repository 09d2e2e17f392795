#pragma once
#include "image/image.hpp"

namespace pedcore {

// How a video codes its colours.
struct YuvCoding {
  double red_share, blue_share;  // Of luma: Kr and Kb in the standards.
  bool full_range;               // Otherwise luma runs from 16 to 235, and chroma from 16 to 240.
};

// Converts a 4:2:0 frame to RGB, or to one channel if it has no colour. Each chroma sample serves its four pixels; with
// `halve`, those are averaged into one. Requires: the pixels of a row are adjacent, `u` and `v` have half of `y`'s
// size, rounded up, each share is from 0.05 to 0.35, and a frame to halve has even sides.
Image from_yuv420(const PixelView& y, const PixelView& u, const PixelView& v, const YuvCoding& coding, bool halve);

}  // namespace pedcore
