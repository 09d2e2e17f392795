// Arithmetic on narrow lanes that neither wraps nor widens.
#pragma once
#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

#ifdef PEDCORE_X86
// Halves round up.
PEDCORE_INLINE U8 average(U8 a, U8 b) { return U8(PEDCORE_X86(avg_epu8)(Raw(a), Raw(b))); }
PEDCORE_INLINE U8 add_saturated(U8 a, U8 b) { return U8(PEDCORE_X86(adds_epu8)(Raw(a), Raw(b))); }
// By how much a exceeds b, or 0.
PEDCORE_INLINE U8 excess(U8 a, U8 b) { return U8(PEDCORE_X86(subs_epu8)(Raw(a), Raw(b))); }
PEDCORE_INLINE U16 excess(U16 a, U16 b) { return U16(PEDCORE_X86(subs_epu16)(Raw(a), Raw(b))); }
#else
PEDCORE_INLINE U8 average(U8 a, U8 b) { return U8(vrhaddq_u8(uint8x16_t(a), uint8x16_t(b))); }
PEDCORE_INLINE U8 add_saturated(U8 a, U8 b) { return U8(vqaddq_u8(uint8x16_t(a), uint8x16_t(b))); }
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

// Writes kLanes bytes, clamped to [0, 127].
PEDCORE_INLINE void store_as_7_bits(std::uint8_t* target, I32 values) {
#if PEDCORE_VECTOR_BYTES == 64
  store(target, _mm512_cvtsepi32_epi8(Raw(max(values, I32{}))));
#else
  store_as_bytes(target, min(max(values, I32{}), splat<I32>(127)));
#endif
}

}  // namespace
}  // namespace pedcore::PEDCORE_TARGET
