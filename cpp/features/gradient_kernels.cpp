#include "features/gradient_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

PEDCORE_INLINE F32 intensity(const std::uint8_t* bytes, bool gamma) {
  const F32 value = to_float(load_bytes_as_i32(bytes));
  return gamma ? sqrt(value) : value;
}

// OpenCV's polynomial, in degrees as there. A true arctangent would move descriptors by 5e-4.
PEDCORE_INLINE F32 angle_of(F32 dx, F32 dy) {
  constexpr double kPi = 3.14159265358979323846;
  constexpr float kDegrees = 180 / kPi;
  const F32 across = abs(dx), down = abs(dy);
  const F32 t = min(across, down) / (max(across, down) + 0x1p-52f), square = t * t;
  F32 sum = mul_add(square, splat<F32>(-0.04432655554792128f * kDegrees), splat<F32>(0.1555786518463281f * kDegrees));
  sum = mul_add(square, sum, splat<F32>(-0.3258083974640975f * kDegrees));
  F32 degrees = t * mul_add(square, sum, splat<F32>(0.9997878412794807f * kDegrees));
  degrees = down > across ? 90 - degrees : degrees;
  degrees = dx < 0 ? 180 - degrees : degrees;
  degrees = dy < 0 ? 360 - degrees : degrees;
  return degrees * static_cast<float>(kPi / 180);
}

void intensities(const GradientInput& row, bool gamma, int count) {
  for (int x = 0; x < count; x += kLanes) store(row.below + x, intensity(row.bytes + x, gamma));
}

template <int Channels, bool Gamma>
void gradients_of(const GradientInput* inputs, int count, float* magnitude, float* angle) {
  GradientInput rows[Channels];
  for (int c = 0; c < Channels; ++c) rows[c] = inputs[c];
  for (int x = 0; x < count; x += kLanes) {
    F32 dx{}, dy{}, energy{};
    PEDCORE_UNROLL
    for (int c = 0; c < Channels; ++c) {
      const F32 below = intensity(rows[c].bytes + x, Gamma);
      store(rows[c].below + x, below);
      const F32 across = load<F32>(rows[c].middle + x + 1) - load<F32>(rows[c].middle + x - 1);
      const F32 down = below - load<F32>(rows[c].above + x);
      const F32 square = across * across + down * down;  // Not fused: that would pick other channels than OpenCV.
      dx = c == 0 ? across : (square > energy ? across : dx);
      dy = c == 0 ? down : (square > energy ? down : dy);
      energy = c == 0 ? square : max(square, energy);
    }
    store(magnitude + x, sqrt(energy));
    store(angle + x, angle_of(dx, dy));
  }
}

void gradients(const GradientInput* rows, int channels, bool gamma, int count, float* magnitude, float* angle) {
  if (channels == 1) return (gamma ? gradients_of<1, true> : gradients_of<1, false>)(rows, count, magnitude, angle);
  (gamma ? gradients_of<3, true> : gradients_of<3, false>)(rows, count, magnitude, angle);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(GradientKernels, gradient_kernels){intensities, gradients};

}  // namespace pedcore::PEDCORE_TARGET
