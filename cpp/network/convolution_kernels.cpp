#include "network/convolution_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// Activations have 7 bits, so they serve as signed or unsigned. In assembly, or GCC copies the sums between registers.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
constexpr bool kSumsIn16Bits = false;
using Sum = I32;
PEDCORE_INLINE void accumulate(Sum& sum, U8 inputs, I8 weights) {
#if defined(__AVX512VNNI__)
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
#elif defined(__AVXVNNI__)
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(inputs), "x"(weights));
#else
  sum = I32(vdotq_s32(int32x4_t(sum), int8x16_t(inputs), int8x16_t(weights)));
#endif
}
#else
// Widening costs as much as multiplying, so it waits for the end of a run, which the weights keep from overflowing.
constexpr bool kSumsIn16Bits = true;
using Sum = U16;
PEDCORE_INLINE void accumulate(Sum& sum, U8 inputs, I8 weights) {
#if defined(__aarch64__)
  const int8x16_t a = int8x16_t(inputs), b = int8x16_t(weights);
  sum += U16(vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#elif defined(__AVX2__)
  __asm__("vpaddw %1, %0, %0" : "+v"(sum) : "v"(dot_pairs(inputs, weights)));
#else
  sum += U16(dot_pairs(inputs, weights));
#endif
}
#endif

constexpr int kMostVectors = kRegisters == 32 ? 4 : 2;
// Each pixel of a tile needs a register for its address too.
constexpr int pixels_for(int vectors) {
  if (kRegisters == 32) return vectors == 4 ? 6 : 8;
  return vectors == 1 ? 8 : kBytes == 16 ? 4 : kSumsIn16Bits ? 5 : 6;
}

// Calls visit(pixel, vector) for each sum of a tile, unrolled so that they all stay in registers.
template <int Pixels, int Vectors, class Visit>
PEDCORE_INLINE void for_tile(const Visit& visit) {
  PEDCORE_UNROLL
  for (int p = 0; p < Pixels; ++p) {
    PEDCORE_UNROLL
    for (int v = 0; v < Vectors; ++v) visit(p, v);
  }
}
#define PEDCORE_EACH [&](int p, int v) __attribute__((always_inline))

template <int Pixels, int Vectors>
PEDCORE_INLINE void add_run(Sum (&sums)[Pixels][Vectors], const std::uint8_t* const (&sources)[Pixels],
                            std::ptrdiff_t at, int steps, const std::int8_t*& weights) {
  for (const std::ptrdiff_t end = at + 4 * steps; at != end; at += 4, weights += Vectors * kBytes) {
    __asm__("" : "+r"(at));  // One counter, where the compiler would keep one for each pixel.
    I8 step_weights[Vectors];
    U8 inputs{};
    for_tile<1, Vectors>(PEDCORE_EACH { step_weights[p + v] = load<I8>(weights + v * kBytes); });
    for_tile<Pixels, Vectors>(PEDCORE_EACH {
      if (v == 0) inputs = U8(splat<U32>(load<std::uint32_t>(sources[p] + at)));
      accumulate(sums[p][v], inputs, step_weights[v]);
    });
  }
}

template <int Pixels, int Vectors>
PEDCORE_INLINE void finish(const I32 (&sums)[Pixels][Vectors], const Convolution& layer, int first,
                           const PixelList& pixels, int start) {
  const float* scale = layer.scale + first;
  F32 scales[Vectors];
  for_tile<1, Vectors>(PEDCORE_EACH { scales[p + v] = load<F32>(scale + v * kLanes); });
  if (layer.floats) {
    F32 values[Pixels][Vectors];
    for_tile<Pixels, Vectors>(PEDCORE_EACH { values[p][v] = to_float(sums[p][v]) * scales[v]; });
    for (int i = 0; i < min(layer.floats - first, Vectors * kLanes); ++i) {
      for (int p = 0; p < Pixels; ++p)
        store(pixels.target[start + p] + 4 * (first + i), values[p][i / kLanes][i % kLanes]);
    }
    return;
  }
  const auto write = [&](auto adds) __attribute__((always_inline)) {
    const std::uint8_t* added = nullptr;
    std::uint8_t* target = nullptr;
    for_tile<Pixels, Vectors>(PEDCORE_EACH {
      if (v == 0) target = pixels.target[start + p] + first;
      if (v == 0 && adds) added = pixels.added[start + p] + first;
      I32 values = round(to_float(sums[p][v]) * scales[v]);
      if constexpr (adds) values += load_bytes_as_i32(added + v * kLanes);
      store_as_7_bits(target + v * kLanes, values);
    });
  };
  layer.adds ? write(std::true_type()) : write(std::false_type());
}

template <int Vectors>
void convolve_block(const Convolution& layer, const OutputBlock block, std::ptrdiff_t pitch, const PixelList& pixels) {
  constexpr int kPixels = pixels_for(Vectors);
  static_assert(PixelList::kMost % kPixels == 0 && kPixels <= PixelList::kLargestTile);
  const std::int32_t* bias = layer.bias + block.first_output;
  for (int start = 0; start < pixels.count; start += kPixels) {
    const std::uint8_t* sources[kPixels];
    I32 sums[kPixels][Vectors];
    for_tile<kPixels, Vectors>(PEDCORE_EACH {
      sources[p] = pixels.source[start + p];
      sums[p][v] = load<I32>(bias + v * kLanes);
    });
    const std::int8_t* weights = block.weights;
    for (const Run* run = block.runs; run != block.runs_end; ++run) {
      Sum parts[kPixels][Vectors];
      for_tile<kPixels, Vectors>(
          PEDCORE_EACH { parts[p][v] = kSumsIn16Bits ? load<Sum>(weights + v * kBytes) : Sum(sums[p][v]); });
      if (kSumsIn16Bits) weights += Vectors * kBytes;
      add_run(parts, sources, run->row * pitch + run->start, run->steps, weights);
      for_tile<kPixels, Vectors>(PEDCORE_EACH {
        sums[p][v] = kSumsIn16Bits ? sums[p][v] + dot_pairs(I16(parts[p][v]), splat<I16>(1)) : I32(parts[p][v]);
      });
    }
    finish(sums, layer, block.first_output, pixels, start);
  }
}

template <int Vectors = kMostVectors>
PEDCORE_INLINE auto kernel_for(int vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return kernel_for<Vectors - 1>(vectors);
  }
  return &convolve_block<Vectors>;
}

void convolve(const Convolution& layer, std::ptrdiff_t source_pitch, const PixelList& pixels) {
  for (const OutputBlock* block = layer.blocks; block != layer.blocks_end; ++block) {
    kernel_for(block->vectors)(layer, *block, source_pitch, pixels);
  }
}

void mix_input(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, int count,
               std::uint8_t* __restrict target) {
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    const std::uint32_t mixed = min(red[x], blue[x]) | green[x] << 8 | max(red[x], blue[x]) << 16;
    store(target + 4 * x, mixed >> 1 & 0x7f7f7f);
  }
}

void keep_changed(const PixelList& pixels, int depth, int limit, std::uint8_t* const* kept,
                  std::uint8_t* const* flags) {
  for (int i = 0, count = pixels.count; i < count; ++i) {
    const std::uint8_t* fresh = pixels.target[i];
    std::uint8_t* old = kept[i];
    I32 squares{};
    for (int at = 0; at < depth; at += kLanes) {
      const I16 differences = I16(load_bytes_as_i32(fresh + at)) - I16(load_bytes_as_i32(old + at));
      squares += dot_pairs(differences, differences);
    }
    // Which way this goes is close to chance, so it takes no branch.
    const bool changed = sum_lanes(squares) > limit;
    const std::uint8_t* const sources[] = {old, fresh};
    for (int at = 0; at < depth; at += kNarrow) store(old + at, load<NarrowU8>(sources[changed] + at));
    *flags[i] = changed;
  }
}

void sum_blocks(const std::uint8_t* const* rows, int blocks, std::int32_t* sums) {
  for (int x = 0; x < blocks; x += kLanes) {
    I32 sum{};
    PEDCORE_UNROLL
    for (int y = 0; y < 4; ++y) sum = add_dot_quads(sum, load<U8>(rows[y] + 4 * x), splat<I8>(1));
    store(sums + x, sum);
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(ConvolutionKernels, convolution_kernels){kLanes,    kMostVectors, kSumsIn16Bits, convolve,
                                                                mix_input, keep_changed, sum_blocks};

}  // namespace pedcore::PEDCORE_TARGET
