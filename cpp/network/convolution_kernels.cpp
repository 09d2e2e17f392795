#include "network/convolution_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// Activations have 7 bits, so they serve as signed or unsigned. In assembly, or GCC copies the sums between registers.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
constexpr bool kSumsIn16Bits = false;
using Sum = I32;
#if defined(__AVX512VNNI__)
PEDCORE_INLINE void accumulate(Sum& sum, U8 inputs, I8 weights) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
}
#elif defined(__AVXVNNI__)
PEDCORE_INLINE void accumulate(Sum& sum, U8 inputs, I8 weights) {
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(inputs), "x"(weights));
}
#endif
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

#ifdef __ARM_FEATURE_DOTPROD
// sdot takes its four inputs from any lane, so one load serves a pixel for four steps.
constexpr int kStepsAtOnce = 4;
#else
constexpr int kStepsAtOnce = 1;
#endif

template <int Value>
using Constant = std::integral_constant<int, Value>;

constexpr int kMostVectors = kRegisters == 32 ? 4 : 2;
constexpr int kLeastByteVectors = kNarrow / kLanes;  // A map of bytes has a multiple of 16 channels.
// Each pixel of a tile needs a register for its address too.
constexpr int pixels_for(int vectors) {
  if (kStepsAtOnce > 1) return 6;  // And there one for its inputs.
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

#ifdef __ARM_FEATURE_DOTPROD
// In volatile assembly, or the compiler loads weights early, and spills sums to make room for them.
template <int Step, int Pixels, int Vectors>
PEDCORE_INLINE void add_lanes(Sum (&sums)[Pixels][Vectors], const U8 (&inputs)[Pixels], const std::int8_t* weights) {
  if constexpr (Step > 0) add_lanes<Step - 1>(sums, inputs, weights);
  PEDCORE_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const I8 own = load<I8>(weights + (Step * Vectors + v) * kBytes);
    PEDCORE_UNROLL
    for (int p = 0; p < Pixels; ++p)
      __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums[p][v]) : "w"(own), "w"(inputs[p]), "i"(Step));
  }
}
#endif

template <int Steps, int Pixels, int Vectors>
PEDCORE_INLINE void add_steps(Sum (&sums)[Pixels][Vectors], const std::uint8_t* const (&sources)[Pixels],
                              std::ptrdiff_t at, const std::int8_t*& weights) {
#ifdef __ARM_FEATURE_DOTPROD
  U8 inputs[Pixels];
  for_tile<Pixels, 1>(PEDCORE_EACH { inputs[p + v] = load<U8>(sources[p] + at); });
  add_lanes<Steps - 1>(sums, inputs, weights);
  weights += Steps * Vectors * kBytes;
#else
  PEDCORE_UNROLL
  for (int step = 0; step < Steps; ++step, weights += Vectors * kBytes) {
    I8 step_weights[Vectors];
    U8 inputs{};
    for_tile<1, Vectors>(PEDCORE_EACH { step_weights[p + v] = load<I8>(weights + v * kBytes); });
    for_tile<Pixels, Vectors>(PEDCORE_EACH {
      if (v == 0) inputs = U8(splat<U32>(load<std::uint32_t>(sources[p] + at + 4 * step)));
      accumulate(sums[p][v], inputs, step_weights[v]);
    });
  }
#endif
}

template <int Steps = kStepsAtOnce, int Pixels, int Vectors>
PEDCORE_INLINE void add_run(Sum (&sums)[Pixels][Vectors], const std::uint8_t* const (&sources)[Pixels],
                            std::ptrdiff_t at, int steps, const std::int8_t*& weights) {
  for (const std::ptrdiff_t end = at + 4 * (steps & -Steps); at != end; at += 4 * Steps) {
    __asm__("" : "+r"(at));  // One counter, where the compiler would keep one for each pixel.
    add_steps<Steps>(sums, sources, at, weights);
  }
  if constexpr (Steps > 1) add_run<1>(sums, sources, at, steps & (Steps - 1), weights);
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
  // Four sums are narrowed together, so narrow tiles take several pixels at a time.
  constexpr int kGroup = 4 / Vectors;
  const auto write = [&](auto adds) __attribute__((always_inline)) {
    PEDCORE_UNROLL
    for (int group = 0; group < Pixels; group += kGroup) {
      const int count = min(kGroup, Pixels - group);
      const auto added = [&](int p) { return pixels.added[start + Step * p] + first; };
      I32 values[4];
      PEDCORE_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int p = group + min(i / Vectors, count - 1), v = i % Vectors;
        values[i] = round(to_float(sums[p][v]) * scales[v]);
        if constexpr (adds && kGroup > 1) values[i] += load_bytes_as_i32(added(p) + v * kLanes);
      }
      I8 bytes = narrow_saturated(values);
      if constexpr (adds && kGroup == 1) bytes = add_saturated(bytes, load<I8>(added(group)));
      bytes = max(bytes, I8{});
      PEDCORE_UNROLL
      for (int p = 0; p < count; ++p)
        store_part<Vectors * kLanes>(pixels.target[start + Step * (group + p)] + first, bytes, p * Vectors * kLanes);
    }
  };
  layer.adds ? write(std::true_type()) : write(std::false_type());
}

// `OnImage` says that there are three runs of three steps. Those are too short for loops.
template <int Vectors, bool OnImage = false>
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
    if constexpr (OnImage) {
      PEDCORE_UNROLL
      for (int row = 0; row < 3; ++row) add_steps<3>(sums, sources, row * pitch, weights);
    }
    for (const Run* run = block.runs; !OnImage && run != block.runs_end; ++run) {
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

// Writes one term's inputs for some pairs, from channel `at` on: `Bytes` at a time, and then in narrower vectors.
template <int Term, int Pairs, int Bytes = kBytes>
PEDCORE_INLINE void make_term(const std::uint8_t* const* sources, std::ptrdiff_t pitch, std::ptrdiff_t depth,
                              std::uint8_t* terms, std::ptrdiff_t at = 0) {
  using V = typename BytesOf<Bytes>::Vector;
  constexpr int kTaps[4][2] = {{1, 2}, {2, 1}, {0, 2}, {3, 1}};
  for (; at + Bytes <= depth; at += Bytes) {
    std::uint8_t* target = terms + 3 * Term * depth + at;
    _Pragma("GCC unroll 1") for (int pair = 0; pair < Pairs; ++pair, target += PixelList::kTermBytes * depth) {
      const std::uint8_t* source = sources[2 * pair] + at;
      PEDCORE_UNROLL
      for (int row = 0; row < 3; ++row, source += pitch) {
        const V a = load<V>(source + kTaps[Term][0] * depth), b = load<V>(source + kTaps[Term][1] * depth);
        store(target + row * depth, (Term == 0 ? a + b : a - b) + splat<V>(kTermOffsets[Term]));
      }
    }
  }
  if constexpr (Bytes > kNarrow) make_term<Term, Pairs, Bytes / 2>(sources, pitch, depth, terms, at);
}

// Computes one batch of pairs from `begin` on. The last block replaces each term that it has used by the next batch's,
// which costs next to nothing while the processor is still busy with the products.
template <int Vectors, int Pairs = pixels_for(Vectors)>
__attribute__((noinline)) void convolve_pairs(const Convolution& layer, const OutputBlock& block, std::ptrdiff_t pitch,
                                              std::uint8_t* terms, const PixelList& pixels, int begin) {
  constexpr bool kWholeTile = Pairs == pixels_for(Vectors);
  constexpr int kBatchPixels = 2 * PixelList::kBatch;
  static_assert(PixelList::kBatch % Pairs == 0);
  const int depth = layer.paired_depth, pair_bytes = PixelList::kTermBytes * depth;
  const int end = min(begin + kBatchPixels, pixels.count);
  for (int start = begin; start < end; start += 2 * Pairs, terms += Pairs * pair_bytes) {
    if constexpr (kWholeTile) {
      // Lists are often short, so their last few pairs get a tile of half the size.
      if (end - start <= Pairs) return convolve_pairs<Vectors, Pairs / 2>(layer, block, pitch, terms, pixels, start);
    }
    const bool refills = kWholeTile && &block + 1 == layer.blocks_end && start + kBatchPixels < pixels.count;
    const std::uint8_t* sources[Pairs];
    for_tile<Pairs, 1>(PEDCORE_EACH { sources[p + v] = terms + p * pair_bytes; });
    const std::int8_t* weights = block.weights;
    I32 sums[Pairs][Vectors], aside[Pairs][Vectors];
    const auto add_term = [&](auto term) __attribute__((always_inline)) {
      if (term < 2) {
        for_tile<Pairs, Vectors>(PEDCORE_EACH { sums[p][v] = load<I32>(weights + v * kBytes); });
        weights += Vectors * kBytes;
      }
      add_run(sums, sources, 3 * term * depth, 3 * kNarrow / 4 * (depth / kNarrow), weights);
      if (refills) make_term<term, Pairs>(pixels.source + start + kBatchPixels, pitch, depth, terms);
    };
    add_term(Constant<0>());
    for_tile<Pairs, Vectors>(PEDCORE_EACH { aside[p][v] = sums[p][v]; });
    __asm__("" : "+m"(aside));  // In memory, or the compiler spills sums that are in use.
    add_term(Constant<1>());
    for_tile<Pairs, Vectors>(PEDCORE_EACH {
      const I32 left = (aside[p][v] + sums[p][v]) >> 1;
      aside[p][v] = left - sums[p][v];
      sums[p][v] = left;
    });
    __asm__("" : "+m"(aside));
    add_term(Constant<2>());
    finish<2>(sums, layer, block.first_output, pixels, start);
    for_tile<Pairs, Vectors>(PEDCORE_EACH { sums[p][v] = aside[p][v]; });
    add_term(Constant<3>());
    finish<2>(sums, layer, block.first_output, pixels, start + 1);
  }
}

// Calls run(n) with `vectors` as a constant. Requires: it is at least `Least`.
template <int Least, int Vectors = kMostVectors, class Run>
PEDCORE_INLINE void with_constant(int vectors, const Run& run) {
  if constexpr (Vectors > Least) {
    if (vectors < Vectors) return with_constant<Least, Vectors - 1>(vectors, run);
  }
  run(Constant<Vectors>());
}

void convolve(const Convolution& layer, std::ptrdiff_t source_pitch, const PixelList& pixels,
              [[maybe_unused]] std::uint8_t* terms) {
  const int depth = layer.paired_depth;
  if (!depth) {
    for (const OutputBlock* block = layer.blocks; block != layer.blocks_end; ++block) {
      if constexpr (!kSumsIn16Bits) {
        if (block->runs->steps == 3 && block->vectors == kLeastByteVectors) {
          convolve_block<kLeastByteVectors, true>(layer, *block, source_pitch, pixels);
          continue;
        }
      }
      with_constant<1>(block->vectors, [&](auto n) { convolve_block<n>(layer, *block, source_pitch, pixels); });
    }
  } else if constexpr (!kSumsIn16Bits) {
    for (int pair = 0; pair < min(PixelList::kBatch, (pixels.count + 1) / 2); ++pair) {
      const std::uint8_t* const* source = pixels.source + 2 * pair;
      std::uint8_t* own = terms + pair * PixelList::kTermBytes * depth;
      make_term<0, 1>(source, source_pitch, depth, own);
      make_term<1, 1>(source, source_pitch, depth, own);
      make_term<2, 1>(source, source_pitch, depth, own);
      make_term<3, 1>(source, source_pitch, depth, own);
    }
    for (int begin = 0; begin < pixels.count; begin += 2 * PixelList::kBatch) {
      for (const OutputBlock* block = layer.blocks; block != layer.blocks_end; ++block) {
        with_constant<kLeastByteVectors>(
            block->vectors, [&](auto n) { convolve_pairs<n>(layer, *block, source_pitch, terms, pixels, begin); });
      }
    }
  }
}

void count_up(const std::uint8_t* first, std::ptrdiff_t step, int count, void* addresses) {
  constexpr int kAddresses = kBytes / 8;
  Raw next;
  for (int i = 0; i < kAddresses; ++i) next[i] = i;
  next = next * step + reinterpret_cast<std::intptr_t>(first);
  for (int i = 0; i < count; i += kAddresses, next += kAddresses * step) {
    store(static_cast<std::intptr_t*>(addresses) + i, next);
  }
}

void mix_input(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue, int count,
               std::uint8_t* __restrict target) {
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    const std::uint32_t mixed = min(red[x], blue[x]) | green[x] << 8 | max(red[x], blue[x]) << 16;
    store(target + 4 * x, mixed >> 1 & 0x7f7f7f);
  }
}

int keep_changed(const PixelList& pixels, int depth, int limit, std::uint8_t* const* kept, int* changed) {
  const int count = pixels.count, last = (depth - 1) / kBytes * kBytes;
  U8 within;  // The bytes of the last vector that belong to the pixel.
  for (int i = 0; i < kBytes; ++i) within[i] = last + i < depth ? 255 : 0;
  // Whether a pixel has changed is close to chance, so those that have are listed without a branch.
  int found = 0;
  for (int i = 0; i < count; ++i) {
    const auto squared = [&](I32 sums, int at, U8 used) {
      __builtin_prefetch(kept[min(i + 12, count - 1)] + at);
      const U8 fresh = load<U8>(pixels.target[i] + at), old = load<U8>(kept[i] + at);
      const U8 apart = (excess(fresh, old) | excess(old, fresh)) & used;
      return in_register(add_dot_quads(sums, apart, I8(apart)));
    };
    I32 squares = squared(I32{}, last, within);
    for (int at = 0; at < last; at += kBytes) squares = squared(squares, at, ~U8{});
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
  }
  return found;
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
    kLanes,    kMostVectors, kSumsIn16Bits, {kTermOffsets[0], kTermOffsets[1], kTermOffsets[2], kTermOffsets[3]},
    convolve,  count_up,     mix_input,     keep_changed,
    sum_blocks};

}  // namespace pedcore::PEDCORE_TARGET
