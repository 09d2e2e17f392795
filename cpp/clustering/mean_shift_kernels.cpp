#include "clustering/mean_shift_kernels.hpp"

#include "simd/vec.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// exp(-squared / 2), or 0 out of reach: a whole power of two, times the Taylor series of the rest.
PEDCORE_INLINE F32 gaussian(F32 squared) {
  constexpr float kLog2 = 0.69314718f;
  const I32 near = squared < kMeanShiftReach * kMeanShiftReach;
  const F32 exponent = F32(I32(squared) & near) * -0.5f;
  const I32 whole = round(exponent * (1 / kLog2));
  const F32 rest = mul_add(to_float(whole), splat<F32>(-kLog2), exponent);
  constexpr float kSeries[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  F32 sum = splat<F32>(1.0f / 5040);
  PEDCORE_UNROLL
  for (const float term : kSeries) sum = mul_add(sum, rest, splat<F32>(term));
  return F32((U32(sum) + (U32(whole) << 23)) & U32(near));
}

Pull<float> pull(const HitColumns& hits, float x, float y, float z) {
  Pull<F32> sums{};
  for (std::size_t i = 0; i < hits.count; i += kLanes) {
    const F32 inverse_scale = load<F32>(hits.inverse_scale + i);
    const F32 dx = (load<F32>(hits.x + i) - x) * inverse_scale, dy = (load<F32>(hits.y + i) - y) * inverse_scale;
    const F32 dz = load<F32>(hits.z + i) - z;
    const F32 bell = gaussian(mul_add(dx, dx, mul_add(dy, dy, dz * dz)));
    const F32 kernel = bell * load<F32>(hits.weight + i);
    sums.density += kernel;
    sums.per_scale = mul_add(kernel, inverse_scale, sums.per_scale);
    sums.x = mul_add(kernel, dx, sums.x);
    sums.y = mul_add(kernel, dy, sums.y);
    sums.z = mul_add(kernel, dz, sums.z);
    sums.neighbours += bell;
  }
  return {sum_lanes(sums.density), sum_lanes(sums.per_scale), sum_lanes(sums.x),
          sum_lanes(sums.y),       sum_lanes(sums.z),         sum_lanes(sums.neighbours)};
}

}  // namespace

PEDCORE_DEFINE_KERNELS(MeanShiftKernels, mean_shift_kernels){pull};

}  // namespace pedcore::PEDCORE_TARGET
