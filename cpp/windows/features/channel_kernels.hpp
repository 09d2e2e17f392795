#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

constexpr int kCellSize = 4;
constexpr int kOrientations = 6;
constexpr int kChannels = 3 + 1 + kOrientations;
constexpr int kPlanes = 3 * kChannels;
// A row of cells holds a piece of each plane, then one of zeros. With constant pitches, a feature is always at the same
// offset from its window.
constexpr std::ptrdiff_t kPlanePitch = 384;
constexpr std::ptrdiff_t kRowPitch = (kPlanes + 1) * kPlanePitch;

// All finish with a whole vector. Rows of pixels hold one plane per colour, `pitch` bytes apart.
struct ChannelKernels {
  // Blurs columns 1 to `count` of `pixels` along x into `newest`, and the three latest such rows along y into
  // `blurred`.
  void (*blur_pixels)(const std::uint8_t* pixels, const std::uint8_t* oldest, const std::uint8_t* middle,
                      std::uint8_t* newest, std::ptrdiff_t pitch, int colours, int count, std::uint8_t* blurred);
  // Sums a row of cells. `rows` are its four blurred pixel rows and one on each side, from column -1.
  // Writes the colour channels to `planes`, and the magnitude and the orientations, not yet normalised, to `sums`.
  // Planes of both are kPlanePitch values apart.
  void (*sum_cells)(const std::uint8_t* const* rows, std::ptrdiff_t pitch, int colours, int cells, std::uint8_t* planes,
                    float* sums);
  // Writes the other channels of a row to `planes`, from its sums and those of the rows above and below.
  void (*normalise_cells)(const float* above, const float* sums, const float* below, int cells, std::uint8_t* planes);
  // Blurs kChannels planes with [1 2 1] / 4 along both axes, its taps `reach` cells apart.
  void (*blur_planes)(const std::uint8_t* planes, int reach, int cells, std::uint8_t* blurred);
};
PEDCORE_DECLARE_KERNELS(ChannelKernels, channel_kernels)

}  // namespace pedcore
