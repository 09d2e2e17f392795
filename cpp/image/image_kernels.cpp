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
  // The processor's own prefetching starts afresh on each page.
  constexpr int kPiece = 256, kAhead = 4096;
  const auto split_piece = pixel_stride == 3 ? split<3> : split<4>;
  for (std::ptrdiff_t x = 0; x < count; x += kPiece) {
    const std::uint8_t* piece = source + x * pixel_stride;
    for (int at = 0; at < kPiece * pixel_stride; at += 64) __builtin_prefetch(piece + kAhead + at);
    split_piece(piece, min<int>(kPiece, count - x), first + x, second + x, third + x);
  }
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
void blend_of(const ColumnPlan plan, const RowPair rows, std::uint8_t* const* targets) {
  std::uint8_t* target[Channels];
  for (int c = 0; c < Channels; ++c) target[c] = targets[c];
  const std::int32_t* starts = plan.starts;
  const std::uint8_t* places = plan.places;
  const I8 right_minus_left = I8(splat<U16>(0x01ff));
  const U16 share = splat<U16>(rows.weight << 8);
  for (std::ptrdiff_t x = 0; x < plan.vectors * kShortLanes; x += kBytes) {
    U16 blended[Channels][2];
    PEDCORE_UNROLL
    for (int half = 0; half < 2; ++half) {
      U8 upper[Channels] = {}, lower[Channels] = {};
      for (int pass = 0; pass < (ManyPasses ? plan.passes : 1); ++pass, starts += kSegments, places += kBytes) {
        const U8 place = in_register(load<U8>(places));
        PEDCORE_UNROLL
        for (int c = 0; c < Channels; ++c) {
          upper[c] |= pick_bytes<ManyPasses>(rows.upper + c * rows.plane, starts, place);
          lower[c] |= pick_bytes<ManyPasses>(rows.lower + c * rows.plane, starts, place);
          if (half == 0 || ManyPasses) __builtin_prefetch(rows.lower + c * rows.plane + plan.ahead + *starts);
        }
      }
      const U16 weight = load<U16>(plan.weights + x + half * kShortLanes);
      const auto across = [&](U8 pairs) {
        return (U16(pairs) << 8) + weight * U16(dot_pairs(pairs, right_minus_left));
      };
      PEDCORE_UNROLL
      for (int c = 0; c < Channels; ++c) {
        // a + (b - a) * weight / 256, rounded down. A negative difference wraps round, which adds exactly `share`.
        const U16 a = across(upper[c]), b = across(lower[c]), sum = a + 128 + mul_high(b - a, share);
        blended[c][half] = b < a ? sum - share : sum;
      }
    }
    PEDCORE_UNROLL
    for (int c = 0; c < Channels; ++c) store(target[c] + x, high_bytes(blended[c][0], blended[c][1]));
  }
}

void blend(const ColumnPlan& plan, const RowPair& rows, int channels, std::uint8_t* const* targets) {
  if (channels == 1) return (plan.passes == 1 ? blend_of<1, false> : blend_of<1, true>)(plan, rows, targets);
  (plan.passes == 1 ? blend_of<3, false> : blend_of<3, true>)(plan, rows, targets);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(ImageKernels, image_kernels){kBytes,       kSegmentBytes, split_channels, join_channels,
                                                    copy_strided, halve_rows,    mix_grey,       blend};

}  // namespace pedcore::PEDCORE_TARGET
