// Moving values between lanes, and between lane widths.
#pragma once
#include "simd/vec.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// Lane i of the result is lane Rule::source(i) of a and b laid end to end.
template <class Rule, class V, int... Lane>
PEDCORE_INLINE V shuffle(V a, V b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Rule::source(Lane)...);
#else
  return __builtin_shuffle(a, b, decltype(a == b){Rule::source(Lane)...});
#endif
}
template <class Rule, class V>
PEDCORE_INLINE V shuffle(V a, V b) {
  return shuffle<Rule>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

template <int First>
struct EverySecond {
  static constexpr int source(int lane) { return 2 * lane + First; }
};
template <class V>
PEDCORE_INLINE V even_lanes(V a, V b) {
  return shuffle<EverySecond<0>>(a, b);
}
template <class V>
PEDCORE_INLINE V odd_lanes(V a, V b) {
  return shuffle<EverySecond<1>>(a, b);
}

// Within each group of four lanes, alternates runs of Run lanes from one half of a's group and of b's.
template <int Run, int Half>
struct Weave {
  static constexpr int source(int lane) {
    return lane / 4 * 4 + 2 * Half + (Run == 1 ? lane % 4 / 2 : lane % 2) + lane / Run % 2 * kLanes;
  }
};
// Transposes each group of four lanes among four vectors, which costs less than moving lanes between groups.
PEDCORE_INLINE void transpose_quads(F32 (&v)[4]) {
  const F32 low[] = {shuffle<Weave<1, 0>>(v[0], v[1]), shuffle<Weave<1, 0>>(v[2], v[3])};
  const F32 high[] = {shuffle<Weave<1, 1>>(v[0], v[1]), shuffle<Weave<1, 1>>(v[2], v[3])};
  v[0] = shuffle<Weave<2, 0>>(low[0], low[1]), v[1] = shuffle<Weave<2, 1>>(low[0], low[1]);
  v[2] = shuffle<Weave<2, 0>>(high[0], high[1]), v[3] = shuffle<Weave<2, 1>>(high[0], high[1]);
}

// After transpose_quads, gathers from `Count` / 4 vectors the values that were in every (Count / 4)th group of four.
template <int Count, int First>
struct Dealt {
  static constexpr int source(int lane) {
    const int quad = lane * Count / 4 + First, vector = quad / (kLanes / 4);
    return vector / 4 * kLanes + quad % (kLanes / 4) * 4 + vector % 4;
  }
};
// Deals 4 or 8 vectors out like cards: afterwards v[p][i] is values[i * Count + p].
template <int Count>
PEDCORE_INLINE void deal(const float* values, F32 (&v)[Count]) {
  F32 fours[Count / 4][4];
  PEDCORE_UNROLL
  for (int i = 0; i < Count; ++i) fours[i / 4][i % 4] = load<F32>(values + i * kLanes);
  PEDCORE_UNROLL
  for (auto& four : fours) transpose_quads(four);
  PEDCORE_UNROLL
  for (int p = 0; p < 4; ++p) {
    v[p] = shuffle<Dealt<Count, 0>>(fours[0][p], fours[Count / 4 - 1][p]);
    if constexpr (Count == 8) v[p + 4] = shuffle<Dealt<Count, 1>>(fours[0][p], fours[1][p]);
  }
}

// Writes v[0][i] to v[3][i] at target + i * stride, for every lane i.
PEDCORE_INLINE void store_transposed(const F32 (&v)[4], float* target, std::ptrdiff_t stride) {
  F32 quads[] = {v[0], v[1], v[2], v[3]};
  transpose_quads(quads);
  using Quad = float __attribute__((vector_size(16)));
  PEDCORE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    store(target + lane * stride, load<Quad>(reinterpret_cast<const Quad*>(&quads[lane % 4]) + lane / 4));
  }
}

// Reads kLanes bytes.
PEDCORE_INLINE I32 load_bytes_as_i32(const std::uint8_t* source) {
#if PEDCORE_VECTOR_BYTES == 64
  return I32(_mm512_cvtepu8_epi32(load<__m128i>(source)));
#elif PEDCORE_VECTOR_BYTES == 32
  return I32(_mm256_cvtepu8_epi32(__m128i{load<long long>(source), 0}));
#elif defined(PEDCORE_X86)
  return I32(_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(load<int>(source)), Raw{}), Raw{}));
#else
  return I32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(load<std::uint32_t>(source))))));
#endif
}

// The low byte of each lane of a, then of b. Requires: the high bytes are zero.
PEDCORE_INLINE U8 narrow(U16 a, U16 b) {
#if defined(PEDCORE_X86) && !defined(__AVX512VBMI__)
  // The instruction works within 16 bytes, so the halves are put in order afterwards.
  struct InOrder {
    static constexpr int source(int lane) { return 2 * lane % (kBytes / 8) + 2 * lane / (kBytes / 8); }
  };
  const Raw packed = PEDCORE_X86(packus_epi16)(Raw(a), Raw(b));
  return U8(shuffle<InOrder>(packed, packed));
#else
  return even_lanes(U8(a), U8(b));
#endif
}

// The high byte of each lane of a, then of b.
PEDCORE_INLINE U8 high_bytes(U16 a, U16 b) {
#if defined(PEDCORE_X86) && !defined(__AVX512VBMI__)
  return narrow(a >> 8, b >> 8);
#else
  return odd_lanes(U8(a), U8(b));
#endif
}

// A vector is made of segments of this many bytes, and pick_bytes moves bytes freely within one.
#if defined(__AVX512VBMI__)
constexpr int kSegmentBytes = 64;
#elif defined(__SSSE3__) || defined(__aarch64__)
constexpr int kSegmentBytes = 16;
#else
constexpr int kSegmentBytes = 2;  // SSE2 cannot move bytes, so each pair is loaded into place.
#endif
constexpr int kSegments = kBytes / kSegmentBytes;

// Byte i, in segment s, is source[starts[s] + places[i]]; or 0 if places[i] is 128, which only `Sparse` allows.
// Requires: with segments of 2 bytes, places is 0, 1, 0, 1 and so on.
template <bool Sparse>
PEDCORE_INLINE U8 pick_bytes(const std::uint8_t* source, const std::int32_t* starts, [[maybe_unused]] U8 places) {
#if defined(__AVX512VBMI__)
  const Raw bytes = load<Raw>(source + starts[0]);
  if constexpr (!Sparse) return U8(_mm512_permutexvar_epi8(Raw(places), bytes));
  return U8(_mm512_maskz_permutexvar_epi8(_mm512_cmpge_epi8_mask(Raw(places), Raw{}), Raw(places), bytes));
#elif defined(__AVX2__)
  const auto two_segments = [&](int first) {
    return _mm256_set_m128i(load<__m128i>(source + starts[first + 1]), load<__m128i>(source + starts[first]));
  };
#if PEDCORE_VECTOR_BYTES == 64
  const Raw bytes = _mm512_inserti64x4(_mm512_castsi256_si512(two_segments(0)), two_segments(2), 1);
#else
  const Raw bytes = two_segments(0);
#endif
  return U8(PEDCORE_X86(shuffle_epi8)(bytes, Raw(places)));
#elif defined(__SSSE3__)
  return U8(_mm_shuffle_epi8(load<Raw>(source + starts[0]), Raw(places)));
#elif defined(__aarch64__)
  return U8(vqtbl1q_u8(load<uint8x16_t>(source + starts[0]), uint8x16_t(places)));
#else
  U16 pairs{};
  PEDCORE_UNROLL
  for (int i = 0; i < kSegments; ++i) pairs[i] = load<std::uint16_t>(source + starts[i]);
  return U8(pairs);
#endif
}

}  // namespace
}  // namespace pedcore::PEDCORE_TARGET
