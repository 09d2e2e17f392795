#include "windows/scoring/forest_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

void to_bytes(const float* values, std::ptrdiff_t count, std::uint8_t* bytes) {
  for (std::ptrdiff_t i = 0; i < count; i += kLanes) {
    const U16 wide = U16(round(load<F32>(values + i) * 255));
    const U16 half = U16(narrow(wide, wide));
    store(bytes + i, narrow(half, half));
  }
}

// A node's weights, and where its runs lie from a window's first byte. Runs is 0 where it is only known at run time.
template <int Runs>
class NodeSums {
 public:
  PEDCORE_INLINE NodeSums(const ByteBlocks& blocks, const ObliqueNode& node) : blocks_(blocks), node_(node) {
    PEDCORE_UNROLL
    for (int run = 0; run < Runs; ++run) starts_[run] = start_of(run);
    PEDCORE_UNROLL
    for (int i = 0; i < Runs * kVectorsPerRun; ++i) weights_[i] = load<I8>(node.weights + std::ptrdiff_t{i} * kBytes);
  }

  // The lanes add up to the window's sum.
  PEDCORE_INLINE I32 partial(std::int32_t window) const {
    const std::ptrdiff_t corner = window * blocks_.block_bytes;
    I32 sum{};
    if constexpr (Runs) {
      PEDCORE_UNROLL
      for (int i = 0; i < Runs * kVectorsPerRun; ++i) {
        sum = add_dot_quads(sum, load<U8>(starts_[i / kVectorsPerRun] + corner + i % kVectorsPerRun * kBytes),
                            weights_[i]);
      }
    } else {
      const std::int8_t* weights = node_.weights;
      for (int run = 0; run < node_.run_count; ++run) {
        PEDCORE_UNROLL
        for (int i = 0; i < kRunBytes; i += kBytes, weights += kBytes) {
          sum = add_dot_quads(sum, load<U8>(start_of(run) + corner + i), load<I8>(weights));
        }
      }
    }
    return sum;
  }

  // Each window has kLanes / Count neighbouring lanes, which add up to its sum.
  template <int Count>
  PEDCORE_INLINE I32 together(const std::int32_t* windows) const {
    if constexpr (Count == 1) {
      return partial(*windows);
    } else {
      const I32 first = together<Count / 2>(windows), second = together<Count / 2>(windows + Count / 2);
      return even_lanes(first, second) + odd_lanes(first, second);
    }
  }

 private:
  static constexpr int kVectorsPerRun = kRunBytes / kBytes;

  PEDCORE_INLINE const std::uint8_t* start_of(std::ptrdiff_t run) const {
    return blocks_.bytes + node_.runs[2 * run] * blocks_.row_bytes + node_.runs[2 * run + 1];
  }

  ByteBlocks blocks_;
  ObliqueNode node_;
  const std::uint8_t* starts_[Runs ? Runs : 1];
  I8 weights_[Runs ? Runs * kVectorsPerRun : 1];
};

template <int Runs>
int split_of(const ByteBlocks& blocks, const ObliqueNode& node, std::int32_t* list, int count, std::int32_t* high) {
  const NodeSums<Runs> sums(blocks, node);
  const std::int32_t threshold = node.threshold;
  std::int32_t* low = list;
  const auto send = [&](std::int32_t window, std::int32_t sum) __attribute__((always_inline)) {
    *low = *high = window;
    low += sum < threshold;
    high += sum >= threshold;
  };
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const I32 totals = sums.template together<kLanes>(list + i), windows = load<I32>(list + i);
#if PEDCORE_VECTOR_BYTES == 64
    const __mmask16 under = _mm512_cmplt_epi32_mask(Raw(totals), Raw(splat<I32>(threshold)));
    store(low, _mm512_maskz_compress_epi32(under, Raw(windows)));
    store(high, _mm512_maskz_compress_epi32(static_cast<__mmask16>(~under), Raw(windows)));
    low += __builtin_popcount(under);
    high += kLanes - __builtin_popcount(under);
#else
    PEDCORE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) send(windows[lane], totals[lane]);
#endif
  }
  for (; i < count; ++i) send(list[i], sum_lanes(sums.partial(list[i])));
  return static_cast<int>(low - list);
}

int split(const ByteBlocks& blocks, const ObliqueNode& node, std::int32_t* list, int count, std::int32_t* high) {
  const auto kernel = node.run_count == 6 ? split_of<6> : node.run_count == 9 ? split_of<9> : split_of<0>;
  return kernel(blocks, node, list, count, high);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(ForestKernels, forest_kernels){to_bytes, split};

}  // namespace pedcore::PEDCORE_TARGET
