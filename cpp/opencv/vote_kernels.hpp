#pragma once
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

struct VoteKernels {
  // For each of `count` pixels, writes its votes for the bins below and above its angle, and those two bins.
  // It reads whole vectors, but writes only those pixels.
  void (*split_votes)(const float* magnitude, const float* angle, int count, int bin_count, float bins_per_radian,
                      float* votes, std::uint8_t* bins);
};
PEDCORE_DECLARE_KERNELS(VoteKernels, vote_kernels)

}  // namespace pedcore
