#include "windows/features/gradient_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

#ifdef __AVX512VBMI__
// Square roots would keep the divider busy for longer than all else takes, so each of their bytes is looked up.
constexpr int kRootsAtOnce = kBytes;

PEDCORE_INLINE void store_roots(const std::uint8_t* source, const RootTable& table, float* target) {
  struct ForUnpacking {  // Undoes the order in which the unpacking below leaves them.
    static constexpr int source(int lane) { return lane % 4 * 4 + lane / 4; }
  };
  const I32 quads = load<I32>(source);
  const Raw pixels = Raw(shuffle<ForUnpacking>(quads, quads));
  const __mmask64 bright = _mm512_movepi8_mask(pixels);
  Raw bytes[4];  // The top byte is the same from 64 on.
  PEDCORE_UNROLL
  for (int k = 0; k < 4; ++k) {
    const auto part = [&](int quarter) { return load<Raw>(table.bytes[k] + quarter * kBytes); };
    bytes[k] = k == 3 ? _mm512_mask_permutexvar_epi8(part(1), _mm512_cmplt_epu8_mask(pixels, Raw(splat<U8>(64))),
                                                     pixels, part(0))
                      : _mm512_mask_blend_epi8(bright, _mm512_permutex2var_epi8(part(0), pixels, part(1)),
                                               _mm512_permutex2var_epi8(part(2), pixels, part(3)));
  }
  const Raw low[] = {_mm512_unpacklo_epi8(bytes[0], bytes[1]), _mm512_unpackhi_epi8(bytes[0], bytes[1])};
  const Raw high[] = {_mm512_unpacklo_epi8(bytes[2], bytes[3]), _mm512_unpackhi_epi8(bytes[2], bytes[3])};
  PEDCORE_UNROLL
  for (int half = 0; half < 2; ++half) {
    store(target + 2 * half * kLanes, _mm512_unpacklo_epi16(low[half], high[half]));
    store(target + (2 * half + 1) * kLanes, _mm512_unpackhi_epi16(low[half], high[half]));
  }
}
#else
constexpr int kRootsAtOnce = kLanes;

PEDCORE_INLINE void store_roots(const std::uint8_t* source, const RootTable&, float* target) {
  store(target, sqrt(to_float(load_bytes_as_i32(source))));
}
#endif

template <bool Gamma>
constexpr int kStep = Gamma ? kRootsAtOnce : kLanes;

// Fills kStep values of the row below, from column x.
template <bool Gamma>
PEDCORE_INLINE void fill_below(const GradientInput& row, const RootTable* roots, int x) {
  if constexpr (Gamma) {
    store_roots(row.bytes + x, *roots, row.below + x);
  } else {
    store(row.below + x, to_float(load_bytes_as_i32(row.bytes + x)));
  }
}

struct Slope {
  F32 dx, dy, ratio;  // The smaller of the two sizes over the larger.
};
PEDCORE_INLINE Slope slope_of(F32 dx, F32 dy) {
  return {dx, dy, min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + 0x1p-52f)};
}

// OpenCV's polynomial, in degrees as there. A true arctangent would move descriptors by 5e-4.
PEDCORE_INLINE F32 angle_of(const Slope& slope) {
  constexpr double kPi = 3.14159265358979323846;
  constexpr float kDegrees = 180 / kPi;
  const F32 dx = slope.dx, dy = slope.dy, t = slope.ratio, square = t * t;
  F32 sum = mul_add(square, splat<F32>(-0.04432655554792128f * kDegrees), splat<F32>(0.1555786518463281f * kDegrees));
  sum = mul_add(square, sum, splat<F32>(-0.3258083974640975f * kDegrees));
  F32 degrees = t * mul_add(square, sum, splat<F32>(0.9997878412794807f * kDegrees));
  degrees = abs(dy) > abs(dx) ? 90 - degrees : degrees;
  degrees = dx < 0 ? 180 - degrees : degrees;
  degrees = dy < 0 ? 360 - degrees : degrees;
  return degrees * static_cast<float>(kPi / 180);
}

template <bool Gamma>
void intensities_of(const GradientInput row, const RootTable* roots, int count) {
  for (int x = 0; x < count; x += kStep<Gamma>) fill_below<Gamma>(row, roots, x);
}

void intensities(const GradientInput& row, const RootTable* roots, int count) {
  (roots ? intensities_of<true> : intensities_of<false>)(row, roots, count);
}

template <int Channels, bool Gamma>
void gradients_of(const GradientInput* inputs, const RootTable* roots, int count, float* magnitude, float* angle) {
  GradientInput rows[Channels];
  for (int c = 0; c < Channels; ++c) rows[c] = inputs[c];
  Slope pending{};  // Angles trail by one vector, so that nothing waits for the division.
  for (int first = 0; first < count; first += kStep<Gamma>) {
    PEDCORE_UNROLL
    for (int c = 0; c < Channels; ++c) fill_below<Gamma>(rows[c], roots, first);
    PEDCORE_UNROLL
    for (int i = 0; i < kStep<Gamma>; i += kLanes) {
      const int x = first + i;
      if (x >= count) break;
      F32 dx{}, dy{}, energy{};
      PEDCORE_UNROLL
      for (int c = 0; c < Channels; ++c) {
        const F32 across = load<F32>(rows[c].middle + x + 1) - load<F32>(rows[c].middle + x - 1);
        const F32 down = load<F32>(rows[c].below + x) - load<F32>(rows[c].above + x);
        const F32 square = across * across + down * down;  // Not fused: that would pick other channels than OpenCV.
        dx = c == 0 ? across : (square > energy ? across : dx);
        dy = c == 0 ? down : (square > energy ? down : dy);
        energy = c == 0 ? square : max(square, energy);
      }
      store(magnitude + x, sqrt(energy));
      if (x > 0) store(angle + x - kLanes, angle_of(pending));
      pending = slope_of(dx, dy);
    }
  }
  store(angle + (count - 1) / kLanes * kLanes, angle_of(pending));
}

void gradients(const GradientInput* rows, int channels, const RootTable* roots, int count, float* magnitude,
               float* angle) {
  if (channels == 1)
    return (roots ? gradients_of<1, true> : gradients_of<1, false>)(rows, roots, count, magnitude, angle);
  (roots ? gradients_of<3, true> : gradients_of<3, false>)(rows, roots, count, magnitude, angle);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(GradientKernels, gradient_kernels){intensities, gradients};

}  // namespace pedcore::PEDCORE_TARGET
