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

// Writes the pixels `start`, `start + Step` and so on.
template <int Step, int Pixels, int Vectors>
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
        store(pixels.target[start + Step * p] + 4 * (first + i), values[p][i / kLanes][i % kLanes]);
    }
    return;
  }
  const auto write = [&](auto adds) __attribute__((always_inline)) {
    const std::uint8_t* added = nullptr;
    std::uint8_t* target = nullptr;
    for_tile<Pixels, Vectors>(PEDCORE_EACH {
      if (v == 0) target = pixels.target[start + Step * p] + first;
      if (v == 0 && adds) added = pixels.added[start + Step * p] + first;
      I32 values = round(to_float(sums[p][v]) * scales[v]);
      if constexpr (adds) values += load_bytes_as_i32(added + v * kLanes);
      store_as_7_bits(target + v * kLanes, values);
    });
  };
  layer.adds ? write(std::true_type()) : write(std::false_type());
}

template <int Vectors>
__attribute__((noinline)) void convolve_block(const Convolution& layer, const OutputBlock block, std::ptrdiff_t pitch,
                                              const PixelList& pixels) {
  constexpr int kPixels = pixels_for(Vectors);
  static_assert(PixelList::kMost % kPixels == 0 && 2 * kPixels <= PixelList::kLargestTile);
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
    finish<1>(sums, layer, block.first_output, pixels, start);
  }
}

#ifdef __aarch64__
constexpr int kTermOffsets[] = {-128, 0, 0, 0};
#else
constexpr int kTermOffsets[] = {0, 128, 128, 128};
#endif

template <int Bytes>
struct BytesOf {
  typedef std::uint8_t Vector __attribute__((vector_size(Bytes)));
};

// Writes the inputs of a pair's terms for `Bytes` channels of one row, and goes on with narrower vectors.
template <int Bytes = kBytes>
PEDCORE_INLINE void make_terms(const std::uint8_t* source, int depth, int at, std::uint8_t* terms) {
  using V = typename BytesOf<Bytes>::Vector;
  for (; at + Bytes <= depth; at += Bytes) {
    const auto tap = [&](int x) { return load<V>(source + x * depth + at); };
    const V inputs[] = {tap(1) + tap(2), tap(2) - tap(1), tap(0) - tap(2), tap(3) - tap(1)};
    PEDCORE_UNROLL
    for (int term = 0; term < 4; ++term)
      store(terms + 3 * term * depth + at, inputs[term] + splat<V>(kTermOffsets[term]));
  }
  if constexpr (Bytes > kNarrow) make_terms<Bytes / 2>(source, depth, at, terms);
}

template <int Vectors>
__attribute__((noinline)) void convolve_pairs(const Convolution& layer, const OutputBlock block,
                                              const std::uint8_t* terms, const PixelList& pixels, int begin, int end) {
  constexpr int kPairs = pixels_for(Vectors);
  const int depth = layer.paired_depth, pair_bytes = PixelList::kTermBytes * depth;
  for (int start = begin; start < end; start += 2 * kPairs, terms += kPairs * pair_bytes) {
    const std::uint8_t* sources[kPairs];
    for_tile<kPairs, 1>(PEDCORE_EACH { sources[p + v] = terms + p * pair_bytes; });
    const std::int8_t* weights = block.weights;
    I32 halves[2][kPairs][Vectors];
    _Pragma("GCC unroll 1") for (int term = 0; term < 4; ++term) {
      Sum sums[kPairs][Vectors];
      for_tile<kPairs, Vectors>(PEDCORE_EACH { sums[p][v] = load<Sum>(weights + v * kBytes); });
      weights += Vectors * kBytes;
      add_run(sums, sources, 3 * term * depth, 3 * depth / 4, weights);
      if (term == 0) {
        for_tile<kPairs, Vectors>(PEDCORE_EACH { halves[0][p][v] = I32(sums[p][v]); });
      } else if (term == 1) {
        for_tile<kPairs, Vectors>(PEDCORE_EACH {
          halves[0][p][v] = (halves[0][p][v] + I32(sums[p][v])) >> 1;
          halves[1][p][v] = halves[0][p][v] - I32(sums[p][v]);
        });
      } else {
        I32 whole[kPairs][Vectors];
        for_tile<kPairs, Vectors>(PEDCORE_EACH { whole[p][v] = I32(sums[p][v]) + halves[term - 2][p][v]; });
        finish<2>(whole, layer, block.first_output, pixels, start + term - 2);
      }
    }
  }
}

// Calls run(n) with `vectors` as a constant.
template <int Vectors = kMostVectors, class Run>
PEDCORE_INLINE void with_constant(int vectors, const Run& run) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return with_constant<Vectors - 1>(vectors, run);
  }
  run(std::integral_constant<int, Vectors>());
}

void convolve(const Convolution& layer, std::ptrdiff_t source_pitch, const PixelList& pixels,
              [[maybe_unused]] std::uint8_t* terms) {
  const int depth = layer.paired_depth;
  if (!depth) {
    for (const OutputBlock* block = layer.blocks; block != layer.blocks_end; ++block) {
      with_constant(block->vectors,
                    [&](auto n) { convolve_block<decltype(n)::value>(layer, *block, source_pitch, pixels); });
    }
  } else if constexpr (!kSumsIn16Bits) {
    for (int begin = 0; begin < pixels.count; begin += 2 * PixelList::kBatch) {
      const int end = min(begin + 2 * PixelList::kBatch, pixels.count);
      std::uint8_t* pair = terms;
      for (int pixel = begin; pixel < end; pixel += 2, pair += PixelList::kTermBytes * depth) {
        PEDCORE_UNROLL
        for (int row = 0; row < 3; ++row)
          make_terms(pixels.source[pixel] + row * source_pitch, depth, 0, pair + row * depth);
      }
      for (const OutputBlock* block = layer.blocks; block != layer.blocks_end; ++block) {
        with_constant(block->vectors,
                      [&](auto n) { convolve_pairs<decltype(n)::value>(layer, *block, terms, pixels, begin, end); });
      }
    }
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
  const int count = pixels.count, last = (depth - 1) / kBytes * kBytes;
  U8 within;  // The bytes of the last vector that belong to the pixel.
  for (int i = 0; i < kBytes; ++i) within[i] = last + i < depth ? 255 : 0;
  // Whether a pixel has changed is close to chance, so those that have are listed without a branch.
  int changed[PixelList::kMost], found = 0;
  for (int i = 0; i < count; ++i) {
    __builtin_prefetch(kept[min(i + 8, count - 1)]);
    I32 squares{};
    for (int at = 0; at <= last; at += kBytes) {
      const U8 fresh = load<U8>(pixels.target[i] + at), old = load<U8>(kept[i] + at);
      const U8 apart = (excess(fresh, old) | excess(old, fresh)) & (at == last ? within : ~U8{});
      squares = add_dot_quads(squares, apart, I8(apart));
    }
    changed[found] = i;
    found += sum_lanes(squares) > limit;
  }
  for (const int* i = changed; i != changed + found; ++i) {
    const std::uint8_t* fresh = pixels.target[*i];
    std::uint8_t* old = kept[*i];
    for (int at = 0; at < depth; at += kNarrow) {
      store(old + at, load<NarrowU8>(fresh + at));
      __asm__("");  // Or the compiler calls memcpy for a few bytes.
    }
    *flags[*i] = 1;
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

PEDCORE_DEFINE_KERNELS(ConvolutionKernels, convolution_kernels){
    kLanes,   kMostVectors, kSumsIn16Bits, {kTermOffsets[0], kTermOffsets[1], kTermOffsets[2], kTermOffsets[3]},
    convolve, mix_input,    keep_changed,  sum_blocks};

}  // namespace pedcore::PEDCORE_TARGET
