#pragma once
#include <cstdint>

#include "image/image.hpp"

namespace pedcore {

// Fills `table` with the summed-area table of the first channel of `image`.
// Requires: `table` has one more row and one more column than `image`, with no gaps between its rows.
// Ensures:  entry (y, x) is the sum of the pixels in rows [0, y) and columns [0, x), modulo 2^32. The wrap cancels in a
//           four-corner difference, which is exact for any box of up to 2^24 pixels.
void integral_image(const Image& image, std::uint32_t* table);

}  // namespace pedcore
