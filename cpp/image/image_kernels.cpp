#include "image/image_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// With a constant stride, the compiler finds the shuffles that suit the target.
template <int Stride>
void split(const std::uint8_t* __restrict source, int count, std::uint8_t* __restrict first,
           std::uint8_t* __restrict second, std::uint8_t* __restrict third) {
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    first[x] = source[Stride * x];
    second[x] = source[Stride * x + 1];
    third[x] = source[Stride * x + 2];
  }
}

void split_channels(const std::uint8_t* source, int pixel_stride, int count, std::uint8_t* first, std::uint8_t* second,
                    std::uint8_t* third) {
  (pixel_stride == 3 ? split<3> : split<4>)(source, count, first, second, third);
}

void join_channels(const std::uint8_t* first, const std::uint8_t* second, const std::uint8_t* third,
                   std::ptrdiff_t count, std::uint8_t* __restrict target) {
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    target[3 * x] = first[x];
    target[3 * x + 1] = second[x];
    target[3 * x + 2] = third[x];
  }
}

void copy_strided(const std::uint8_t* __restrict source, std::ptrdiff_t stride, int count,
                  std::uint8_t* __restrict target) {
  if (stride == 1) {
    __builtin_memcpy(target, source, count);
    return;
  }
  for (int x = 0; x < count; ++x) target[x] = source[x * stride];
}

void halve_rows(const std::uint8_t* upper, const std::uint8_t* lower, int count, std::uint8_t* target) {
  const auto means = [&](int x) {
    const I8 ones = splat<I8>(1);
    return U16(dot_pairs(load<U8>(upper + x), ones) + dot_pairs(load<U8>(lower + x), ones) + 2) >> 2;
  };
  const int pairs = count / 2;
  int x = 0;
  for (; pairs >= kBytes && x < pairs; x += kBytes) {
    x = min(x, pairs - kBytes);  // The last vector overlaps the one before.
    store(target + x, narrow(means(2 * x), means(2 * x + kBytes)));
  }
  for (; 2 * x < count; ++x) {
    const int left = 2 * x, right = min(left + 1, count - 1);
    target[x] = (upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2;
  }
}

void mix_grey(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, std::ptrdiff_t count,
              std::uint8_t* grey) {
  for (std::ptrdiff_t x = 0; x < count; x += kBytes) {
    const U16 r = load<U16>(red + x), g = load<U16>(green + x), b = load<U16>(blue + x);
    const U16 even = ((r & 0xff) + 2 * (g & 0xff) + (b & 0xff) + 2) >> 2;
    const U16 odd = ((r >> 8) + 2 * (g >> 8) + (b >> 8) + 2) >> 2;
    store(grey + x, even | odd << 8);
  }
}

template <int Channels, bool ManyPasses>
void blend_columns_of(const ColumnPlan plan, const std::uint8_t* const* sources, std::uint16_t* const* targets) {
  const std::uint8_t* source[Channels];
  std::uint16_t* target[Channels];
  for (int c = 0; c < Channels; ++c) source[c] = sources[c], target[c] = targets[c];
  const std::int32_t* starts = plan.starts;
  const std::uint8_t* places = plan.places;
  const I8 right_minus_left = I8(splat<U16>(0x01ff));
  for (int x = 0; x < plan.vectors * kShortLanes; x += kShortLanes) {
    U8 pairs[Channels] = {};
    for (int pass = 0; pass < (ManyPasses ? plan.passes : 1); ++pass, starts += kSegments, places += kBytes) {
      PEDCORE_UNROLL
      for (int c = 0; c < Channels; ++c) {
        pairs[c] |= pick_bytes<ManyPasses>(source[c], starts, load<U8>(places));
        __builtin_prefetch(source[c] + plan.ahead + *starts);
      }
    }
    const U16 weight = load<U16>(plan.weights + x);
    PEDCORE_UNROLL
    for (int c = 0; c < Channels; ++c) {
      store(target[c] + x, (U16(pairs[c]) << 8) + weight * U16(dot_pairs(pairs[c], right_minus_left)));
    }
  }
}

void blend_columns(const ColumnPlan& plan, int channels, const std::uint8_t* const* source,
                   std::uint16_t* const* target) {
  if (channels == 1)
    return (plan.passes == 1 ? blend_columns_of<1, false> : blend_columns_of<1, true>)(plan, source, target);
  (plan.passes == 1 ? blend_columns_of<3, false> : blend_columns_of<3, true>)(plan, source, target);
}

void blend_rows(const std::uint16_t* upper, const std::uint16_t* lower, int pitch, int channels, int weight,
                std::uint8_t* const* targets) {
  const U16 share = splat<U16>(weight << 8);
  // a + (b - a) * weight / 256, rounded down. A negative difference wraps round, which adds exactly `share`.
  const auto blend = [&](int x) {
    const U16 a = in_register(load<U16>(upper + x)), b = in_register(load<U16>(lower + x));
    const U16 sum = a + 128 + mul_high(b - a, share);
    return b < a ? sum - share : sum;
  };
  for (int c = 0; c < channels; ++c, upper += pitch, lower += pitch) {
    std::uint8_t* target = targets[c];
    for (int x = 0; x < pitch; x += kBytes) store(target + x, high_bytes(blend(x), blend(x + kShortLanes)));
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(ImageKernels, image_kernels){kBytes,        kSegmentBytes, split_channels,
                                                    join_channels, copy_strided,  halve_rows,
                                                    mix_grey,      blend_columns, blend_rows};

}  // namespace pedcore::PEDCORE_TARGET
