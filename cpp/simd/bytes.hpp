// Arithmetic on narrow lanes that neither wraps nor widens.
#pragma once
#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

#ifdef PEDCORE_X86
// Halves round up.
PEDCORE_INLINE U8 average(U8 a, U8 b) { return U8(PEDCORE_X86(avg_epu8)(Raw(a), Raw(b))); }
PEDCORE_INLINE U8 add_saturated(U8 a, U8 b) { return U8(PEDCORE_X86(adds_epu8)(Raw(a), Raw(b))); }
PEDCORE_INLINE I8 add_saturated(I8 a, I8 b) { return I8(PEDCORE_X86(adds_epi8)(Raw(a), Raw(b))); }
// By how much a exceeds b, or 0.
PEDCORE_INLINE U8 excess(U8 a, U8 b) { return U8(PEDCORE_X86(subs_epu8)(Raw(a), Raw(b))); }
PEDCORE_INLINE U16 excess(U16 a, U16 b) { return U16(PEDCORE_X86(subs_epu16)(Raw(a), Raw(b))); }
#else
PEDCORE_INLINE U8 average(U8 a, U8 b) { return U8(vrhaddq_u8(uint8x16_t(a), uint8x16_t(b))); }
PEDCORE_INLINE U8 add_saturated(U8 a, U8 b) { return U8(vqaddq_u8(uint8x16_t(a), uint8x16_t(b))); }
PEDCORE_INLINE I8 add_saturated(I8 a, I8 b) { return I8(vqaddq_s8(int8x16_t(a), int8x16_t(b))); }
PEDCORE_INLINE U8 excess(U8 a, U8 b) { return U8(vqsubq_u8(uint8x16_t(a), uint8x16_t(b))); }
PEDCORE_INLINE U16 excess(U16 a, U16 b) { return U16(vqsubq_u16(uint16x8_t(a), uint16x8_t(b))); }
#endif

// Sixteen bytes on every target, for work on a few lanes.
constexpr int kNarrow = 16;
using NarrowU8 = std::uint8_t __attribute__((vector_size(kNarrow)));

#if PEDCORE_VECTOR_BYTES > 16
PEDCORE_INLINE NarrowU8 excess(NarrowU8 a, NarrowU8 b) { return NarrowU8(_mm_subs_epu8(__m128i(a), __m128i(b))); }
#endif

// table[places[i]] in each lane of a whole or narrow vector. The table has 16 bytes.
// Requires: every place is one of the Count from First on.
template <int First, int Count, class Bytes>
PEDCORE_INLINE Bytes look_up(const std::uint8_t* table, Bytes places) {
#if defined(__AVX2__)
  if constexpr (sizeof places == kNarrow) {
    return Bytes(_mm_shuffle_epi8(load<__m128i>(table), __m128i(places)));
  } else {
#if PEDCORE_VECTOR_BYTES == 64
    return Bytes(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(load<__m128i>(table)), Raw(places)));
#else
    return Bytes(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)), Raw(places)));
#endif
  }
#elif defined(__aarch64__)
  return Bytes(vqtbl1q_u8(load<uint8x16_t>(table), uint8x16_t(places)));
#else
  Bytes values{};
  PEDCORE_UNROLL
  for (int place = First; place < First + Count; ++place) {
    values |= Bytes(splat<U32>(table[place] * 0x01010101u)) & Bytes(places == splat<Bytes>(place));
  }
  return values;
#endif
}

// Bit i is set if byte i is, for a whole vector or one of 16 bytes. Requires: every byte is 0 or 255.
template <class Bytes>
PEDCORE_INLINE std::uint64_t bits_of(Bytes flags) {
#ifdef PEDCORE_X86
  if constexpr (sizeof flags == 16) {
    return _mm_movemask_epi8(__m128i(flags));
  } else {
#if PEDCORE_VECTOR_BYTES == 64
    return _mm512_movepi8_mask(Raw(flags));
#else
    return static_cast<std::uint32_t>(PEDCORE_X86(movemask_epi8)(Raw(flags)));
#endif
  }
#else
  const uint8x16_t bits = uint8x16_t(flags & U8{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

// Writes kLanes bytes, with values over 255 as 255. Requires: no value is negative.
PEDCORE_INLINE void store_as_bytes(std::uint8_t* target, I32 values) {
#if PEDCORE_VECTOR_BYTES == 64
  store(target, _mm512_cvtusepi32_epi8(Raw(values)));
#elif PEDCORE_VECTOR_BYTES == 32
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(Raw(values)), _mm256_extracti128_si256(Raw(values), 1));
  store(target, _mm_cvtsi128_si64(_mm_packus_epi16(shorts, shorts)));
#elif defined(PEDCORE_X86)
  const __m128i shorts = _mm_packs_epi32(Raw(values), Raw(values));
  store(target, _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts)));
#else
  const uint16x4_t shorts = vqmovun_s32(int32x4_t(values));
  store(target, vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(shorts, shorts))), 0));
#endif
}

// The lanes of the four vectors in turn, clamped to [-128, 127].
PEDCORE_INLINE I8 narrow_saturated(const I32 (&v)[4]) {
#ifdef PEDCORE_X86
  // The instructions work within 16 bytes, so the groups of four are put in order afterwards.
  struct InOrder {
    static constexpr int source(int lane) { return 4 * lane % kLanes + 4 * lane / kLanes; }
  };
  const I32 packed = I32(PEDCORE_X86(packs_epi16)(PEDCORE_X86(packs_epi32)(Raw(v[0]), Raw(v[1])),
                                                  PEDCORE_X86(packs_epi32)(Raw(v[2]), Raw(v[3]))));
  return I8(shuffle<InOrder>(packed, packed));
#else
  const auto shorts = [&](int i) { return vqmovn_high_s32(vqmovn_s32(int32x4_t(v[i])), int32x4_t(v[i + 1])); };
  return I8(vqmovn_high_s16(vqmovn_s16(shorts(0)), shorts(2)));
#endif
}

// Writes the `Bytes` bytes of a vector that begin at `first`, a constant multiple of the power of two that holds them.
template <int Bytes, class V>
PEDCORE_INLINE void store_part(std::uint8_t* target, V v, int first) {
  constexpr int kHalf = sizeof v / 2;
  if constexpr (Bytes == sizeof v) {
    store(target, v);
  } else if constexpr (Bytes > kHalf) {
    store_part<kHalf>(target, v, 0);
    store_part<Bytes - kHalf>(target + kHalf, v, kHalf);
#ifdef __AVX512F__
  } else if constexpr (kHalf == 32 && Bytes == 16) {
    const Raw r = Raw(v);
    store(target, first == 0    ? _mm512_castsi512_si128(r)
                  : first == 16 ? _mm512_extracti32x4_epi32(r, 1)
                  : first == 32 ? _mm512_extracti32x4_epi32(r, 2)
                                : _mm512_extracti32x4_epi32(r, 3));
  } else if constexpr (kHalf == 32) {
    store(target, first ? _mm512_extracti64x4_epi64(Raw(v), 1) : _mm512_castsi512_si256(Raw(v)));
#elif defined(__AVX2__)
  } else if constexpr (kHalf == 16) {
    const __m128i half = first < 16 ? _mm256_castsi256_si128(Raw(v)) : _mm256_extracti128_si256(Raw(v), 1);
    store_part<Bytes>(target, half, first % 16);
#endif
  } else {
    typedef std::conditional_t<Bytes == 8, double, float> Parts __attribute__((vector_size(16)));
    store(target, Parts(v)[first / Bytes]);
  }
}

}  // namespace
}  // namespace pedcore::PEDCORE_TARGET
