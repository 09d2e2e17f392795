// Logarithms and exponentials for kernel sources, to a few units in the last place and the same on every target.
#pragma once
#include "simd/vec.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

constexpr float kLn2 = 0.69314718f;

// Only positive, normal lanes give a meaningful result. Those past the end of a row may hold anything.
PEDCORE_INLINE F32 natural_log(F32 x) {
  constexpr unsigned kRootHalfBits = 0x3f3504f3;
  const I32 exponent = I32(U32(x) - kRootHalfBits) >> 23;
  const F32 mantissa = F32(U32(x) - (U32(exponent) << 23));  // From the root of 1/2 to that of 2.
  const F32 s = (mantissa - 1.0f) / (mantissa + 1.0f), s2 = s * s;
  return to_float(exponent) * kLn2 + s * (2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

// Requires: |x| < 80.
PEDCORE_INLINE F32 exponential(F32 x) {
  const I32 exponent = round(x * (1 / kLn2));
  const F32 r = x - to_float(exponent) * kLn2;
  const F32 tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
  return F32(U32(1.0f + r * (1.0f + r * (0.5f + r * tail))) + (U32(exponent) << 23));
}

}  // namespace
}  // namespace pedcore::PEDCORE_TARGET
