#include "windows/features/gradient_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// For numbers that are not negative. As integers, which more of the processor's units take.
PEDCORE_INLINE F32 larger(F32 a, F32 b) { return kBytes > 16 ? F32(max(I32(a), I32(b))) : max(a, b); }
PEDCORE_INLINE F32 smaller(F32 a, F32 b) { return kBytes > 16 ? F32(min(I32(a), I32(b))) : min(a, b); }

#ifdef __AVX512VBMI__
// Square roots would keep the divider busy for longer than all else takes, so each of their bytes is looked up.
PEDCORE_INLINE void fill_with_roots(const GradientInput* rows, int channels, const RootTable& table, int count) {
  struct ForUnpacking {  // Undoes the order in which the unpacking below leaves them.
    static constexpr int source(int lane) { return lane % 4 * 4 + lane / 4; }
  };
  Raw parts[4][4];
  PEDCORE_UNROLL
  for (int i = 0; i < 14; ++i) parts[i / 4][i % 4] = load<Raw>(table.bytes[i / 4] + i % 4 * kBytes);
  for (const GradientInput* row = rows; row != rows + channels; ++row) {
    const std::uint8_t* source = row->bytes;
    for (float *target = row->below, *end = target + count; target < end; target += kBytes, source += kBytes) {
      const I32 quads = load<I32>(source);
      const Raw pixels = Raw(shuffle<ForUnpacking>(quads, quads));
      const __mmask64 bright = _mm512_movepi8_mask(pixels);
      Raw bytes[4];
      PEDCORE_UNROLL
      for (int k = 0; k < 3; ++k) {
        bytes[k] = _mm512_mask_blend_epi8(bright, _mm512_permutex2var_epi8(parts[k][0], pixels, parts[k][1]),
                                          _mm512_permutex2var_epi8(parts[k][2], pixels, parts[k][3]));
      }
      // The top byte is the same from 64 on.
      bytes[3] = _mm512_permutex2var_epi8(parts[3][0], Raw(min(U8(pixels), splat<U8>(64))), parts[3][1]);
      const Raw low[] = {_mm512_unpacklo_epi8(bytes[0], bytes[1]), _mm512_unpackhi_epi8(bytes[0], bytes[1])};
      const Raw high[] = {_mm512_unpacklo_epi8(bytes[2], bytes[3]), _mm512_unpackhi_epi8(bytes[2], bytes[3])};
      PEDCORE_UNROLL
      for (int half = 0; half < 2; ++half) {
        store(target + 2 * half * kLanes, _mm512_unpacklo_epi16(low[half], high[half]));
        store(target + (2 * half + 1) * kLanes, _mm512_unpackhi_epi16(low[half], high[half]));
      }
    }
  }
}
#endif

// The square root of a pixel, rounded as sqrt rounds it, in less time than a wide sqrt takes. From any estimate that
// meets the instruction's bound, two of Newton's steps come within 2^-33, and no such root is that near to a tie.
PEDCORE_INLINE F32 root_of(F32 pixel) {
#ifdef __AVX2__
#ifdef __AVX512F__
  const F32 inverse = _mm512_rsqrt14_ps(larger(pixel, splat<F32>(1)));
#else
  const F32 inverse = _mm256_rsqrt_ps(larger(pixel, splat<F32>(1)));
#endif
  const auto step = [&](F32 root) { return mul_add(mul_add(-root, root, pixel), 0.5f * inverse, root); };
  return step(step(pixel * inverse));
#else
  return sqrt(pixel);
#endif
}

void intensities(const GradientInput* rows, int channels, const RootTable* roots, int count) {
#ifdef __AVX512VBMI__
  if (roots) return fill_with_roots(rows, channels, *roots, count);
#endif
  for (int c = 0; c < channels; ++c) {
    const GradientInput row = rows[c];
    for (int x = 0; x < count; x += kLanes) {
      const F32 pixels = to_float(load_bytes_as_i32(row.bytes + x));
      store(row.below + x, roots ? root_of(pixels) : pixels);
    }
  }
}

#define PEDCORE_EACH PEDCORE_UNROLL for (int i = 0; i < Count; ++i)

// OpenCV's polynomial, in degrees as there. A true arctangent would move descriptors by 5e-4.
template <bool Signed, int Count>
PEDCORE_INLINE void store_angles(const F32 (&dx)[Count], const F32 (&dy)[Count], float* angle) {
  constexpr double kPi = 3.14159265358979323846;
  constexpr float kDegrees = 180 / kPi;
  constexpr float kFactors[] = {0.1555786518463281f, -0.3258083974640975f, 0.9997878412794807f};
  F32 t[Count], degrees[Count];
  PEDCORE_EACH t[i] = smaller(abs(dx[i]), abs(dy[i])) / (larger(abs(dx[i]), abs(dy[i])) + 0x1p-52f);
  PEDCORE_EACH degrees[i] = splat<F32>(-0.04432655554792128f * kDegrees);
  PEDCORE_UNROLL
  for (const float factor : kFactors) {
    PEDCORE_EACH degrees[i] = in_register(mul_add(t[i] * t[i], degrees[i], splat<F32>(factor * kDegrees)));
  }
  PEDCORE_EACH degrees[i] *= t[i];
  PEDCORE_EACH degrees[i] = I32(abs(dy[i])) > I32(abs(dx[i])) ? 90 - degrees[i] : degrees[i];
  // No difference is a negative zero.
  PEDCORE_EACH degrees[i] = (Signed ? I32(dx[i]) : I32(dx[i]) ^ I32(dy[i])) < 0 ? 180 - degrees[i] : degrees[i];
  if constexpr (Signed) {
    PEDCORE_EACH degrees[i] = I32(dy[i]) < 0 ? 360 - degrees[i] : degrees[i];
  }
  PEDCORE_EACH store(angle + i * kLanes, degrees[i] * static_cast<float>(kPi / 180));
}

template <int Channels, bool Signed, int Count = 1>
void gradients_of(const GradientInput* __restrict rows, int count, float* magnitude, float* angle) {
  // Each step of an angle waits for the one before. A crop's row is too short to hide that, unless its vectors take
  // turns.
  if constexpr (Count == 1 && kBytes == 64) {
    if (count == 4 * kLanes) return gradients_of<Channels, Signed, 4>(rows, count, magnitude, angle);
  }
  for (std::ptrdiff_t first = 0; first < count; first += Count * kLanes) {
    F32 dx[Count], dy[Count];
    PEDCORE_EACH {
      const std::ptrdiff_t x = first + i * kLanes;
      F32 energy{};
      PEDCORE_UNROLL
      for (int c = 0; c < Channels; ++c) {
        const F32 across = load<F32>(rows[c].middle + x + 1) - load<F32>(rows[c].middle + x - 1);
        const F32 down = load<F32>(rows[c].below + x) - load<F32>(rows[c].above + x);
        const F32 square = across * across + down * down;  // Not fused: that would pick other channels than OpenCV.
        dx[i] = c == 0 ? across : (I32(square) > I32(energy) ? across : dx[i]);
        dy[i] = c == 0 ? down : (I32(square) > I32(energy) ? down : dy[i]);
        energy = c == 0 ? square : larger(square, energy);
      }
      store(magnitude + x, sqrt(energy));
    }
    store_angles<Signed>(dx, dy, angle + first);
  }
}

void gradients(const GradientInput* rows, int channels, bool is_signed, int count, float* magnitude, float* angle) {
  if (channels == 1) return (is_signed ? gradients_of<1, true> : gradients_of<1, false>)(rows, count, magnitude, angle);
  (is_signed ? gradients_of<3, true> : gradients_of<3, false>)(rows, count, magnitude, angle);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(GradientKernels, gradient_kernels){intensities, gradients};

}  // namespace pedcore::PEDCORE_TARGET
