#pragma once
#include <cstdint>
#include <vector>

#include "image/image.hpp"
#include "network/flags.hpp"

namespace pedcore {

// Finds where the frames of a fixed camera change, by the means of blocks of 4x4 pixels, in which noise mostly cancels.
// A block is compared with what it held when it last counted as changed, so a slow drift is noticed too.
class Change {
 public:
  // The blocks that changed by more than noise, with their neighbours. All of them for a first frame, for another size
  // of frame, and where so many changed that telling them apart would not pay.
  Flags next(const Image& image);

 private:
  Size size_;
  std::vector<std::int32_t> kept_, sums_, differences_;
};

// The pixels, in an image of `size`, of the `blocks` of the same image at `image_size`.
Flags pixels_of(const Flags& blocks, Size image_size, Size size);

}  // namespace pedcore
