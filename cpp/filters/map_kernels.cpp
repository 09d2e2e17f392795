#include "filters/map_kernels.hpp"

#include "filters/vector_math.hpp"
#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

struct Sobel {
  F32 dx, dy;

  PEDCORE_INLINE Sobel(const std::uint8_t* const* rows, int x) {
    const auto pixel = [&](int column, int row) { return load_bytes_as_i32(rows[row] + x + column); };
    const I32 falling = pixel(2, 2) - pixel(0, 0), rising = pixel(2, 0) - pixel(0, 2);
    dx = to_float(falling + rising + 2 * (pixel(2, 1) - pixel(0, 1)));
    dy = to_float(falling - rising + 2 * (pixel(1, 2) - pixel(1, 0)));
  }
  PEDCORE_INLINE I32 magnitude(float scale) const { return round(sqrt(dx * dx + dy * dy) * scale); }
};

void magnitudes(const std::uint8_t* const* rows, int count, float scale, std::uint32_t* values) {
  for (int x = 0; x < count; x += kLanes) store(values + x, Sobel(rows, x).magnitude(scale));
}

void orientations(const std::uint8_t* const* rows, int count, float scale, std::uint32_t* values,
                  std::ptrdiff_t pitch) {
  // Of 20, 40, ... 160 degrees. In the upper half plane, the angle passes one of them where dx < dy * cotangent.
  constexpr float kCotangents[] = {2.74747742f,  1.19175359f,  0.57735027f,  0.17632698f,
                                   -0.17632698f, -0.57735027f, -1.19175359f, -2.74747742f};
  for (int x = 0; x < count; x += kLanes) {
    const Sobel sobel(rows, x);
    const F32 dy = abs(sobel.dy), dx = sobel.dy == 0 ? abs(sobel.dx) : sobel.dy < 0 ? -sobel.dx : sobel.dx;
    I32 unplaced = sobel.magnitude(scale);
    PEDCORE_UNROLL
    for (int bin = 0; bin + 1 < kOrientationBins; ++bin) {
      const I32 later = dx < dy * kCotangents[bin] ? unplaced : I32{};
      store(values + bin * pitch + x, unplaced - later);
      unplaced = later;
    }
    store(values + (kOrientationBins - 1) * pitch + x, unplaced);
  }
}

void rescale(const float* source, int count, float scale, std::uint32_t* values) {
  for (int x = 0; x < count; x += kLanes) store(values + x, round(load<F32>(source + x) * scale));
}

void exceed(const float* source, int count, float limit, float scale, std::uint32_t* values) {
  const I32 one = round(splat<F32>(scale));
  for (int x = 0; x < count; x += kLanes) store(values + x, load<F32>(source + x) > limit ? one : I32{});
}

PEDCORE_INLINE F32 box_sums(const BoxRow& boxes, std::ptrdiff_t x) {
  const U32 right = load<U32>(boxes.bottom + x + boxes.width) - load<U32>(boxes.top + x + boxes.width);
  return to_float(I32(right - load<U32>(boxes.bottom + x) + load<U32>(boxes.top + x)));
}

void box_means(BoxRow boxes, const float* weights, float divisor, bool lesser, float* scores) {
  for (int x = 0; x < boxes.count; x += kLanes) {
    const F32 mean = box_sums(boxes, x) * load<F32>(weights + x) / divisor;
    store(scores + x, lesser ? min(mean, load<F32>(scores + x)) : mean);
  }
}

void box_entropies(BoxRow boxes, std::ptrdiff_t pitch, float* scores) {
  for (int x = 0; x < boxes.count; x += kLanes) {
    F32 sums[kOrientationBins], total{}, entropy{};
    PEDCORE_UNROLL
    for (int bin = 0; bin < kOrientationBins; ++bin) total += sums[bin] = box_sums(boxes, bin * pitch + x);
    const F32 inverse = 1.0f / max(total, splat<F32>(1));
    PEDCORE_UNROLL
    for (const F32 sum : sums) {
      const F32 share = sum * inverse;
      entropy -= share * natural_log(share + 1e-30f);
    }
    store(scores + x, max(entropy, F32{}));
  }
}

void flag(const float* scores, int count, float threshold, std::uint8_t* flags) {
  const auto words = [&](int x) { return U16(load<F32>(scores + x) >= threshold ? splat<I32>(1) : I32{}); };
  const auto shorts = [&](int x) { return U16(narrow(words(x), words(x + kLanes))); };
  for (int x = 0; x < count; x += kBytes) store(flags + x, narrow(shorts(x), shorts(x + kShortLanes)));
}

void draw(std::uint64_t key, std::uint32_t first, int count, float* scores) {
  U32 numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = first + lane;
  for (int x = 0; x < count; x += kLanes, numbers += kLanes) {
    // Multiplying by an odd number carries low bits upwards, and the shifts bring the high ones back down.
    U32 bits = numbers * 0x9e3779b1U + static_cast<std::uint32_t>(key);
    bits = (bits ^ bits >> 16) * 0x85ebca6bU + static_cast<std::uint32_t>(key >> 32);
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    store(scores + x, to_float(I32(bits >> 8)) * 0x1p-24f);
  }
}

void compare(const std::uint8_t* frame, int count, MapKernels::Background row, float limit, float patience,
             float rate) {
  const F32 zero{}, one = splat<F32>(1);
  for (int x = 0; x < count; x += kLanes) {
    // The 1 keeps a black background from fading into denormal numbers.
    const F32 value = to_float(load_bytes_as_i32(frame + x)) + 1.0f;
    const F32 known = load<F32>(row.values + x), former = load<F32>(row.former + x), before = load<F32>(row.ages + x);
    const F32 distance = abs(value - known), wait = abs(value - former) > limit ? splat<F32>(patience) : one;
    const F32 age = distance > limit ? before + 1.0f : zero, changed = age + before > 0 ? one : zero;
    store(row.values + x, known + (value - known) * (age >= wait ? one : age > 0 ? zero : splat<F32>(rate)));
    store(row.former + x, age >= wait ? known : former);
    store(row.ages + x, age >= wait ? zero : age);
    store(row.changed + x, changed);
    store(row.changes + x, load<F32>(row.changes + x) + changed);
    store(row.noise + x, load<F32>(row.noise + x) + min(distance, splat<F32>(limit)));
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(MapKernels, map_kernels){magnitudes,    orientations, rescale, exceed, box_means,
                                                box_entropies, flag,         draw,    compare};

}  // namespace pedcore::PEDCORE_TARGET
