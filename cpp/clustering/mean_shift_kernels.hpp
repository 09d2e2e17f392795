#pragma once
#include <cstddef>

#include "simd/dispatch.hpp"

namespace pedcore {

// A hit counts for nothing from this many bandwidths away, where its Gaussian is 2e-10.
constexpr float kMeanShiftReach = 6.7f;

// Hits, as arrays that end in a whole widest vector. A hit's bandwidth along x and y is its scale times a constant.
// x, y and z are in bandwidths at scale 1.
struct HitColumns {
  const float *x, *y, *z, *inverse_scale, *weight;
  std::size_t count;
};

// Sums over hits, where K is a hit's weight times its Gaussian at a point, and d leads from the point to the hit.
template <class T>
struct Pull {
  T density;     // K
  T per_scale;   // K / scale
  T x, y;        // d K / scale
  T z;           // d K
  T neighbours;  // The Gaussian alone.
};

struct MeanShiftKernels {
  Pull<float> (*pull)(const HitColumns& hits, float x, float y, float z);
};
PEDCORE_DECLARE_KERNELS(MeanShiftKernels, mean_shift_kernels)

}  // namespace pedcore
