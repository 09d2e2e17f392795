#pragma once
#include <array>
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
  // of frame, when the exposure has drifted, when something has come too slowly to pass the network's tolerance, and
  // where so many changed that telling them apart would not pay.
  Flags next(const Image& image);
  // The columns and rows of the last frame's blocks.
  Size blocks() const;
  // From 0 to 1: how much smaller than usual the changes in the last frame are, for want of light.
  double light() const { return light_; }

 private:
  static constexpr int kPlanes = 3, kSamples = 251;
  using Sample = std::array<std::array<std::int32_t, kPlanes>, kSamples>;

  void sum_blocks(const Image& image, Size grid);
  Sample sample_of(const std::vector<std::int32_t>& sums) const;
  Flags blocks_over(int limit, Size grid) const;
  void keep(const Flags& changed, int limit);
  bool has_crept(int limit);

  Size size_;
  double light_ = 1;
  std::size_t blocks_ = 0;
  std::vector<std::int32_t> kept_, sums_;  // By plane, row and column.
  Sample last_{};                          // Of the frame before.
  std::vector<std::int32_t> drifts_;       // Of each block's brightness, since the last whole frame or jump near it.
  std::vector<std::uint8_t> jumped_;       // For each cell of blocks, since the last check.
  int frames_unchecked_ = 0, jumps_ = 0;
};

// The pixels, in an image of `size`, of the `blocks` of the same image at `image_size`.
Flags pixels_of(const Flags& blocks, Size image_size, Size size);

}  // namespace pedcore
