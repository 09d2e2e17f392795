#include "scoring/cascade_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// Neighbouring windows take different ways, so a vector of them is compared at every node.
template <int Node = 0>
PEDCORE_INLINE U8 leaves_of(const Tree& tree, const std::uint8_t* windows) {
  if constexpr (Node >= kTreeLeaves - 1) {
    return U8(splat<U32>(tree.leaves[Node - kTreeLeaves + 1]));
  } else {
    const Tree::Node& node = tree.nodes[Node];
    const U8 difference = excess(load<U8>(windows + node.plus), load<U8>(windows + node.minus));
    const U8 left = leaves_of<2 * Node + 1>(tree, windows), right = leaves_of<2 * Node + 2>(tree, windows);
    return difference <= U8(splat<U32>(node.limit)) ? left : right;
  }
}

PEDCORE_INLINE int leaf_of(const Tree& tree, const std::uint8_t* window) {
  std::size_t index = 0;
  PEDCORE_UNROLL
  for (int depth = 0; depth < kTreeDepth; ++depth) {
    const Tree::Node& node = tree.nodes[index];
    index = 2 * index + 1 + (window[node.plus] - window[node.minus] > static_cast<std::uint8_t>(node.limit));
  }
  return static_cast<std::uint8_t>(tree.leaves[index - kTreeLeaves + 1]);
}

// Returns the final sum, or -1 if the window is rejected.
PEDCORE_INLINE std::int32_t follow(const std::uint8_t* window, std::int32_t sum, const Stage* stage, const Stage* end) {
  for (; stage != end; ++stage) {
    PEDCORE_UNROLL
    for (const Tree& tree : stage->trees) sum += leaf_of(tree, window);
    if (sum < stage->floor) return -1;
  }
  return sum;
}

int run_stages(const std::uint8_t* row, const std::uint8_t* wanted, int count, const Stage* stages, int stage_count,
               Survivor* survivors) {
  constexpr int kFewWindows = 2;                           // So few are cheaper one by one.
  constexpr int kVectorStages = 256 / kTreesPerStage - 1;  // After more, a sum might not fit 16 bits.
  const Stage* const vector_end = stages + min(stage_count, kVectorStages);
  int found = 0;
  for (int x = 0; x < count; x += kBytes) {
    U8 alive = load<U8>(wanted + x);
    std::uint64_t bits = bits_of(alive);
    U16 both{}, odd{}, even{};  // Sums for pairs of windows. `both` is even + 256 * odd, wrapped.
    const Stage* stage = stages;
    for (; stage != vector_end && __builtin_popcountll(bits) > kFewWindows; ++stage) {
      PEDCORE_UNROLL
      for (const Tree& tree : stage->trees) {
        const U16 leaves = U16(leaves_of(tree, row + x));
        both += leaves;
        odd += leaves >> 8;
      }
      even = both - (odd << 8);
      const U16 floor = splat<U16>(min(stage->floor, 0xffff));
      alive &= U8((U16(even >= floor) & 0x00ff) | (U16(odd >= floor) & 0xff00));
      bits = bits_of(alive);
    }
    for (; bits; bits &= bits - 1) {
      const int lane = __builtin_ctzll(bits);
      const std::int32_t sum = follow(row + x + lane, (lane & 1 ? odd : even)[lane / 2], stage, stages + stage_count);
      if (sum >= 0) survivors[found++] = {x + lane, sum};
    }
  }
  return found;
}

// Even and odd quads have their own sums, so that enough additions are in flight.
template <int Vectors>
PEDCORE_INLINE void add_units(const std::uint8_t* inputs, int quads, const std::int8_t* weights, int units,
                              std::int32_t* sums) {
  I32 totals[2][Vectors] = {};
  const auto add = [&](std::ptrdiff_t quad, I32* target) __attribute__((always_inline)) {
    const U8 values = U8(splat<U32>(load<std::uint32_t>(inputs + 4 * quad)));
    PEDCORE_UNROLL
    for (int i = 0; i < Vectors; ++i)
      target[i] = add_dot_quads(target[i], values, load<I8>(weights + 4 * quad * units + i * kBytes));
  };
  for (int quad = 0; quad + 1 < quads; quad += 2) add(quad, totals[0]), add(quad + 1, totals[1]);
  if (quads & 1) add(quads - 1, totals[0]);
  PEDCORE_UNROLL
  for (int i = 0; i < Vectors; ++i) store(sums + i * kLanes, totals[0][i] + totals[1][i]);
}

void hidden_layer(const std::uint8_t* inputs, int quads, const std::int8_t* weights, int units, std::int32_t* sums) {
  std::ptrdiff_t unit = 0;
  for (; unit + 4 * kLanes <= units; unit += 4 * kLanes)
    add_units<4>(inputs, quads, weights + 4 * unit, units, sums + unit);
  for (; unit < units; unit += kLanes) add_units<1>(inputs, quads, weights + 4 * unit, units, sums + unit);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(CascadeKernels, cascade_kernels){run_stages, hidden_layer};

}  // namespace pedcore::PEDCORE_TARGET
