#pragma once
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// One row of a summed-area table: sums[x] = above[x] + values[0] + ... + values[x], modulo 2^32.
// Both finish with a whole vector.
struct IntegralKernels {
  void (*add_bytes)(const std::uint32_t* above, const std::uint8_t* values, int count, std::uint32_t* sums);
  void (*add_words)(const std::uint32_t* above, const std::uint32_t* values, int count, std::uint32_t* sums);
};
PEDCORE_DECLARE_KERNELS(IntegralKernels, integral_kernels)

}  // namespace pedcore
