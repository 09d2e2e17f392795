#include "image/yuv_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

using HalfU8 = std::uint8_t __attribute__((vector_size(kShortLanes)));

// A decoder's rows need have no room after them.
template <class V>
PEDCORE_INLINE V load_at_most(const std::uint8_t* source, int count) {
  if (count >= static_cast<int>(sizeof(V))) return load<V>(source);
  std::uint8_t bytes[sizeof(V)] = {};
  for (int i = 0; i < count; ++i) bytes[i] = source[i];
  return load<V>(bytes);
}

struct Colours {
  U16 red, green, blue;
};

// Each sample is in the upper byte of its lane.
PEDCORE_INLINE Colours convert(const YuvWeights& weights, U16 y, U16 u, U16 v) {
  const auto times = [](U16 samples, std::uint16_t gain) { return mul_high(samples, splat<U16>(gain)); };
  const auto clipped = [](U16 plus, U16 minus) {
    const U16 value = excess(plus, minus) >> YuvWeights::kFractionBits;
    return value - excess(value, splat<U16>(255));
  };
  const U16 luma = times(y, weights.y);
  return {clipped(luma + times(v, weights.red_v), splat<U16>(weights.red_offset)),
          clipped(luma + weights.green_offset, times(u, weights.green_u) + times(v, weights.green_v)),
          clipped(luma + times(u, weights.blue_u), splat<U16>(weights.blue_offset))};
}

PEDCORE_INLINE void store_pixels(const YuvRow& row, int x, const Colours& even, const Colours& odd) {
  store(row.red + x, even.red | odd.red << 8);
  store(row.green + x, even.green | odd.green << 8);
  store(row.blue + x, even.blue | odd.blue << 8);
}

void convert_row(const YuvWeights& shared_weights, const YuvRow& shared_row, int width) {
  const YuvWeights weights = shared_weights;  // Copies, which no store can change.
  const YuvRow row = shared_row;
  for (int x = 0; x < width; x += kBytes) {
    const auto chroma = [&](const std::uint8_t* samples) {
      return __builtin_convertvector(load_at_most<HalfU8>(samples + x / 2, (width - x + 1) / 2), U16) << 8;
    };
    const U16 y = load_at_most<U16>(row.y + x, width - x), u = chroma(row.u), v = chroma(row.v);
    store_pixels(row, x, convert(weights, y << 8, u, v), convert(weights, y & 0xff00, u, v));
  }
}

void halve_rows(const YuvWeights& shared_weights, const YuvRow& shared_row, int width) {
  const YuvWeights weights = shared_weights;
  const YuvRow row = shared_row;
  const auto means = [&](int x) {
    if (x >= 2 * width) return U16{};
    const auto pairs = [&](const std::uint8_t* samples) {
      return U16(dot_pairs(load_at_most<U8>(samples + x, 2 * width - x), splat<I8>(1)));
    };
    return (pairs(row.y) + pairs(row.y_below) + 2) >> 2;
  };
  for (int x = 0; x < width; x += kBytes) {
    const U16 y = U16(narrow(means(2 * x), means(2 * x + kBytes)));
    const U16 u = load_at_most<U16>(row.u + x, width - x), v = load_at_most<U16>(row.v + x, width - x);
    store_pixels(row, x, convert(weights, y << 8, u << 8, v << 8),
                 convert(weights, y & 0xff00, u & 0xff00, v & 0xff00));
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(YuvKernels, yuv_kernels){convert_row, halve_rows};

}  // namespace pedcore::PEDCORE_TARGET
