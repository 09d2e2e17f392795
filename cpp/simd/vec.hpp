// Vector types for kernel sources, and the arithmetic that GCC's vector extensions cannot express.
// Everything here has internal linkage, and a kernel takes its lane count from here alone.
#pragma once
#include <cstddef>
#include <cstdint>
#include <utility>

#ifdef __x86_64__
// GCC 12 warns about the undefined vectors inside its own AVX-512 header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#else
#include <arm_neon.h>
#endif

// Names an x86 intrinsic at this target's width.
#if PEDCORE_VECTOR_BYTES == 64
#define PEDCORE_X86(name) _mm512_##name
#elif PEDCORE_VECTOR_BYTES == 32
#define PEDCORE_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define PEDCORE_X86(name) _mm_##name
#endif

#define PEDCORE_INLINE inline __attribute__((always_inline))
// Before a loop with a small constant count, whose arrays should live in registers.
#define PEDCORE_UNROLL _Pragma("GCC unroll 32")

namespace pedcore::PEDCORE_TARGET {
namespace {

constexpr int kBytes = PEDCORE_VECTOR_BYTES;
constexpr int kLanes = kBytes / 4;       // Of 32 bits.
constexpr int kShortLanes = kBytes / 2;  // Of 16 bits.
#if PEDCORE_VECTOR_BYTES == 64 || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

using F32 = float __attribute__((vector_size(kBytes)));
using I32 = std::int32_t __attribute__((vector_size(kBytes)));
using U32 = std::uint32_t __attribute__((vector_size(kBytes)));
using I16 = std::int16_t __attribute__((vector_size(kBytes)));
using U16 = std::uint16_t __attribute__((vector_size(kBytes)));
using I8 = std::int8_t __attribute__((vector_size(kBytes)));
using U8 = std::uint8_t __attribute__((vector_size(kBytes)));
using Raw = long long __attribute__((vector_size(kBytes)));  // What x86 intrinsics call an integer vector.

template <class V>
PEDCORE_INLINE V load(const void* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}
template <class V>
PEDCORE_INLINE void store(void* target, V value) {
  __builtin_memcpy(target, &value, sizeof value);
}
template <class V, class T>
PEDCORE_INLINE V splat(T value) {
  using Lane = std::remove_reference_t<decltype(V{}[0])>;
  return static_cast<Lane>(value) - V{};  // Subtracting zero is free, whereas adding it would change -0.0.
}

// Keeps the compiler from loading a value again for each use, or from putting off its computation and spilling.
template <class V>
PEDCORE_INLINE V in_register(V value) {
#ifdef PEDCORE_X86
  __asm__("" : "+v"(value));
#endif
  return value;
}

// For scalars and vectors alike.
template <class V>
PEDCORE_INLINE V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
PEDCORE_INLINE V max(V a, V b) {
  return a > b ? a : b;
}
PEDCORE_INLINE F32 abs(F32 a) { return F32(I32(a) & 0x7fffffff); }
PEDCORE_INLINE F32 to_float(I32 a) { return __builtin_convertvector(a, F32); }
PEDCORE_INLINE I32 truncate(F32 a) { return __builtin_convertvector(a, I32); }

#ifdef PEDCORE_X86
PEDCORE_INLINE F32 min(F32 a, F32 b) { return PEDCORE_X86(min_ps)(a, b); }
PEDCORE_INLINE F32 max(F32 a, F32 b) { return PEDCORE_X86(max_ps)(a, b); }
PEDCORE_INLINE F32 sqrt(F32 a) { return PEDCORE_X86(sqrt_ps)(a); }
// To the nearest integer, halves to even.
PEDCORE_INLINE I32 round(F32 a) { return I32(PEDCORE_X86(cvtps_epi32)(a)); }
#else
PEDCORE_INLINE F32 sqrt(F32 a) { return F32(vsqrtq_f32(float32x4_t(a))); }
PEDCORE_INLINE I32 round(F32 a) { return I32(vcvtnq_s32_f32(float32x4_t(a))); }
#endif

// Requires: the result fits 32 bits.
PEDCORE_INLINE F32 floor(F32 a) {
#if PEDCORE_VECTOR_BYTES > 16
  return PEDCORE_X86(floor_ps)(a);
#else
  const F32 whole = to_float(truncate(a));
  return whole > a ? whole - 1 : whole;
#endif
}

// a * b + c, fused where the CPU can.
PEDCORE_INLINE F32 mul_add(F32 a, F32 b, F32 c) {
#if defined(__FMA__)
  return PEDCORE_X86(fmadd_ps)(a, b, c);
#elif defined(__aarch64__)
  return F32(vfmaq_f32(float32x4_t(c), float32x4_t(a), float32x4_t(b)));
#else
  return a * b + c;
#endif
}

// Lanes picked by a comparison. AVX-512 keeps them in a register of bits and applies them at no cost.
#if PEDCORE_VECTOR_BYTES == 64
using Picked = __mmask16;
PEDCORE_INLINE Picked pick_equal(I32 a, I32 b) { return _mm512_cmpeq_epi32_mask(Raw(a), Raw(b)); }
PEDCORE_INLINE F32 add_where(Picked picked, F32 a, F32 sum) { return _mm512_mask_add_ps(sum, picked, sum, a); }
PEDCORE_INLINE F32 mul_add_where(Picked picked, F32 a, F32 b, F32 sum) {
  return _mm512_mask3_fmadd_ps(a, b, sum, picked);
}
// a * b + sum in the picked lanes, for code that already keeps the multiply-add units busy.
PEDCORE_INLINE F32 mul_then_add_where(Picked picked, F32 a, F32 b, F32 sum) { return add_where(picked, a * b, sum); }
#else
using Picked = I32;
PEDCORE_INLINE Picked pick_equal(I32 a, I32 b) { return a == b; }
PEDCORE_INLINE F32 mul_add_where(Picked picked, F32 a, F32 b, F32 sum) {
  return in_register(mul_add(F32(I32(a) & picked), b, sum));
}
PEDCORE_INLINE F32 mul_then_add_where(Picked picked, F32 a, F32 b, F32 sum) { return mul_add_where(picked, a, b, sum); }
#endif

// The sum of the lanes, by halves.
template <class V>
PEDCORE_INLINE auto sum_lanes(V a) {
  using Lane = std::remove_reference_t<decltype(a[0])>;
  if constexpr (sizeof a == 4 * sizeof(Lane)) {
    const V pairs = a + V{a[2], a[3], a[0], a[1]};
    return static_cast<Lane>((pairs + V{pairs[1], pairs[0], pairs[3], pairs[2]})[0]);
  } else {
    typedef Lane Half __attribute__((vector_size(sizeof a / 2)));
    Half halves[2];
    __builtin_memcpy(halves, &a, sizeof a);
    return sum_lanes(halves[0] + halves[1]);
  }
}

// The upper 16 bits of each product.
PEDCORE_INLINE U16 mul_high(U16 a, U16 b) {
#ifdef PEDCORE_X86
  return U16(PEDCORE_X86(mulhi_epu16)(Raw(a), Raw(b)));
#else
  const uint32x4_t low = vmull_u16(vget_low_u16(uint16x8_t(a)), vget_low_u16(uint16x8_t(b)));
  return U16(vuzp2q_u16(uint16x8_t(low), uint16x8_t(vmull_high_u16(uint16x8_t(a), uint16x8_t(b)))));
#endif
}

// a[2i] * b[2i] + a[2i + 1] * b[2i + 1] in lane i, which is twice as wide.
PEDCORE_INLINE I32 dot_pairs(I16 a, I16 b) {
#ifdef PEDCORE_X86
  return I32(PEDCORE_X86(madd_epi16)(Raw(a), Raw(b)));
#else
  const int32x4_t low = vmull_s16(vget_low_s16(int16x8_t(a)), vget_low_s16(int16x8_t(b)));
  return I32(vpaddq_s32(low, vmull_high_s16(int16x8_t(a), int16x8_t(b))));
#endif
}
// Requires: the result fits 16 bits.
PEDCORE_INLINE I16 dot_pairs(U8 a, I8 b) {
#ifdef __SSSE3__
  return I16(PEDCORE_X86(maddubs_epi16)(Raw(a), Raw(b)));
#else
  // Unsigned, since lanes past the data may hold anything and a signed overflow is undefined.
  return I16((U16(a) & 0xff) * U16(I16(U16(b) << 8) >> 8) + (U16(a) >> 8) * U16(I16(b) >> 8));
#endif
}
// Adds the four products a[4i + k] * b[4i + k] to lane i. Requires: each of dot_pairs(a, b) fits 16 bits.
PEDCORE_INLINE I32 add_dot_quads(I32 sum, U8 a, I8 b) {
#ifdef __AVX512VNNI__
  return I32(_mm512_dpbusd_epi32(Raw(sum), Raw(a), Raw(b)));
#else
  return sum + dot_pairs(dot_pairs(a, b), splat<I16>(1));
#endif
}

}  // namespace
}  // namespace pedcore::PEDCORE_TARGET
