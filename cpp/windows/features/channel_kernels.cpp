#include "windows/features/channel_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

PEDCORE_INLINE U8 blur(U8 before, U8 middle, U8 after) { return average(average(before, after), middle); }

void blur_pixels(const std::uint8_t* pixels, const std::uint8_t* oldest, const std::uint8_t* middle,
                 std::uint8_t* newest, std::ptrdiff_t pitch, int colours, int count, std::uint8_t* blurred) {
  for (std::ptrdiff_t start = 0; start < colours * pitch; start += pitch) {
    for (std::ptrdiff_t x = start; x < start + count; x += kBytes) {
      const U8 across = blur(load<U8>(pixels + x), load<U8>(pixels + x + 1), load<U8>(pixels + x + 2));
      store(newest + x, across);
      store(blurred + x, blur(load<U8>(oldest + x), load<U8>(middle + x), across));
    }
  }
}

struct Gradient {
  U8 across, down;  // |dx| and |dy|.
  U8 rising;        // Set if dx and dy differ in sign.
};

template <int Colours>
PEDCORE_INLINE Gradient strongest_gradient(const std::uint8_t* const* rows, std::ptrdiff_t x, std::ptrdiff_t pitch) {
  U8 best[4] = {}, strongest{};
  PEDCORE_UNROLL
  for (int c = 0; c < Colours; ++c, x += pitch) {
    const U8 left = load<U8>(rows[1] + x), right = load<U8>(rows[1] + x + 2);
    const U8 up = load<U8>(rows[0] + x + 1), down = load<U8>(rows[2] + x + 1);
    const U8 forward[] = {excess(right, left), excess(down, up)};
    const U8 parts[] = {forward[0] | excess(left, right), forward[1] | excess(up, down), forward[0], forward[1]};
    const U8 strength = add_saturated(parts[0], parts[1]);
    PEDCORE_UNROLL
    for (int i = 0; i < 4; ++i) best[i] = c == 0 ? parts[i] : (strength > strongest ? parts[i] : best[i]);
    strongest = max(strength, strongest);
  }
  return {best[0], best[1], U8((best[2] == 0) ^ (best[3] == 0))};
}

// A gradient is the sum of two parts along its nearest orientations, and their lengths are its votes. That needs no
// angle and no root: the votes are linear in |dx| and |dy|. They come out four times too large, for precision.
// The sums are for 0, 30 or 150, 60 or 120, 90, 120 and 150 degrees.
PEDCORE_INLINE void add_votes(U16 across, U16 down, U16 rising, U16 (&sums)[kOrientations]) {
  const U16 root_three = splat<U16>(1774);  // 4 * sqrt(3) * 256
  const U16 x = across >> 6, y = down >> 6, wide_x = mul_high(across, root_three), wide_y = mul_high(down, root_three);
  const U16 shallow = U16(min(I16(y + y), I16(excess(wide_x, y)))),
            steep = U16(min(I16(x + x), I16(excess(wide_y, x))));
  sums[0] += excess(x, wide_y);
  sums[1] += shallow;
  sums[2] += steep;
  sums[3] += excess(y, wide_x);
  sums[4] += steep & rising;
  sums[5] += shallow & rising;
}

PEDCORE_INLINE F32 join_pairs(U16 sums) { return to_float(dot_pairs(I16(sums), splat<I16>(1))); }

template <int Colours>
void sum_cells_of(const std::uint8_t* const* pixel_rows, std::ptrdiff_t pitch, int cells, std::uint8_t* planes,
                  float* sums) {
  const std::uint8_t* rows[kCellSize + 2];
  for (int y = 0; y < kCellSize + 2; ++y) rows[y] = pixel_rows[y];
  for (std::ptrdiff_t cell = 0; cell < cells; cell += kLanes) {
    const std::ptrdiff_t x = cell * kCellSize;
    U16 votes[kOrientations] = {}, colour[Colours] = {};
    PEDCORE_UNROLL
    for (int y = 0; y < kCellSize; ++y) {
      const Gradient gradient = strongest_gradient<Colours>(rows + y, x, pitch);
      const U16 across = U16(gradient.across), down = U16(gradient.down), rising = U16(gradient.rising);
      add_votes(across << 8, down << 8, U16(I16(rising << 8) >> 8), votes);
      add_votes(across & 0xff00, down & 0xff00, U16(I16(rising) >> 8), votes);
      PEDCORE_UNROLL
      for (int c = 0; c < Colours; ++c)
        colour[c] += U16(dot_pairs(load<U8>(rows[y + 1] + c * pitch + x + 1), splat<I8>(1)));
    }
    store(sums + cell, join_pairs(votes[0] + votes[1] + votes[2] + votes[3]));
    votes[1] -= votes[5];
    votes[2] -= votes[4];
    PEDCORE_UNROLL
    for (int k = 0; k < kOrientations; ++k) store(sums + (k + 1) * kPlanePitch + cell, join_pairs(votes[k]));

    // A cell's sum is at most 4080, so these roots are under 64.
    const F32 first = sqrt(join_pairs(colour[0])), green = sqrt(join_pairs(colour[Colours / 2]));
    const F32 last = sqrt(join_pairs(colour[Colours - 1])), outer = first + last;
    store_as_bytes(planes + cell, round(outer + 2 * green));
    store_as_bytes(planes + kPlanePitch + cell, round(max(128 + 8 * (2 * green - outer), F32{})));
    store_as_bytes(planes + 2 * kPlanePitch + cell, round(8 * abs(first - last)));
  }
}

void sum_cells(const std::uint8_t* const* rows, std::ptrdiff_t pitch, int colours, int cells, std::uint8_t* planes,
               float* sums) {
  (colours == 1 ? sum_cells_of<1> : sum_cells_of<3>)(rows, pitch, cells, planes, sums);
}

void normalise_cells(const float* above, const float* sums, const float* below, int cells, std::uint8_t* planes) {
  // Gradients of 4 grey levels, in the unit of `nearby`. Weaker ones fade out instead of being amplified.
  constexpr float kNoise = 4 * 4 * 16 * 16;
  for (std::ptrdiff_t x = 0; x < cells; x += kLanes) {
    const auto column = [&](std::ptrdiff_t i) {
      return load<F32>(above + i) + load<F32>(below + i) + 2 * load<F32>(sums + i);
    };
    const F32 nearby = column(x - 1) + column(x + 1) + 2 * column(x);
    const F32 scale = 16.0f * 128 / (nearby + kNoise);
    store_as_bytes(planes + 3 * kPlanePitch + x, round(load<F32>(sums + x) * scale * 0.75f));
    PEDCORE_UNROLL
    for (int k = 1; k <= kOrientations; ++k) {
      store_as_bytes(planes + (3 + k) * kPlanePitch + x, round(load<F32>(sums + k * kPlanePitch + x) * scale));
    }
  }
}

void blur_planes(const std::uint8_t* planes, int reach, int cells, std::uint8_t* blurred) {
  // Down the columns first, for all planes, so that those stores have landed before they are loaded askew.
  alignas(kBytes) std::uint8_t scratch[kChannels * kPlanePitch + 2 * kBytes];
  std::uint8_t* columns = scratch + kBytes;
  const std::ptrdiff_t rows = reach * kRowPitch;
  for (std::ptrdiff_t start = 0; start < kChannels * kPlanePitch; start += kPlanePitch) {
    for (std::ptrdiff_t x = start; x < start + cells; x += kBytes) {
      store(columns + x, blur(load<U8>(planes + x - rows), load<U8>(planes + x), load<U8>(planes + x + rows)));
    }
  }
  for (std::ptrdiff_t start = 0; start < kChannels * kPlanePitch; start += kPlanePitch) {
    for (std::ptrdiff_t x = start; x < start + cells; x += kBytes) {
      store(blurred + x, blur(load<U8>(columns + x - reach), load<U8>(columns + x), load<U8>(columns + x + reach)));
    }
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(ChannelKernels, channel_kernels){blur_pixels, sum_cells, normalise_cells, blur_planes};

}  // namespace pedcore::PEDCORE_TARGET
