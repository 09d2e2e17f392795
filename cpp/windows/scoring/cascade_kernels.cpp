#include "windows/scoring/cascade_kernels.hpp"

#include "simd/bytes.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

using NarrowU16 = std::uint16_t __attribute__((vector_size(kNarrow)));
using NarrowI16 = std::int16_t __attribute__((vector_size(kNarrow)));

// Neighbouring windows, one to a byte of a vector.
template <class Bytes, class Pairs, class Sums>
struct Group {
  Bytes alive;
  Sums even, odd;  // Of the windows at even and at odd places.

  // The windows take different ways, so every node's difference is taken for all of them, and each picks its own.
  // Vector loads are what limits this, which is why limits and leaves are looked up in one register.
  static PEDCORE_INLINE Bytes leaves_of(const Tree& tree, const std::uint8_t* windows) {
    static_assert(kTreeDepth == 3);
    const auto at = [&](int node) __attribute__((always_inline)) {
      return excess(load<Bytes>(windows + tree.nodes[node].plus), load<Bytes>(windows + tree.nodes[node].minus));
    };
    const auto first = at(0) <= look_up<1, 1>(tree.values, Bytes{} + 1);
    Bytes place = first ? Bytes{} + 2 : Bytes{} + 3;
    const auto second = (first ? at(1) : at(2)) <= look_up<2, 2>(tree.values, place);
    const Bytes left = first ? at(3) : at(5), right = first ? at(4) : at(6);
    place = second ? place + place : place + place + 1;
    const auto third = (second ? left : right) <= look_up<4, 4>(tree.values, place);
    return look_up<8, 8>(tree.values, third ? place + place : place + place + 1);
  }

  PEDCORE_INLINE void run(const Stage& stage, const std::uint8_t* windows) {
    Pairs both{}, high{};
    PEDCORE_UNROLL
    for (const Tree& tree : stage.trees) {
      const Pairs leaves = Pairs(leaves_of(tree, windows));
      both += leaves;
      high += leaves >> 8;
    }
    constexpr std::uint16_t kShift = kLeafShift * kTreesPerStage;
    even = min(Sums(Pairs(even) + both - (high << 8) - kShift), splat<Sums>(kLargestSum));
    odd = min(Sums(Pairs(odd) + high - kShift), splat<Sums>(kLargestSum));
    const Sums floor = splat<Sums>(stage.floor);
    alive &= Bytes((Pairs(even >= floor) & 0x00ff) | (Pairs(odd >= floor) & 0xff00));
  }
};

// Most windows fall in the first stages, a whole vector at a time. The few that go on come in small clumps, and are
// followed in narrow groups, whose loads seldom straddle two cache lines.
int run_stages(const std::uint8_t* row, const std::uint8_t* wanted, int count, const Stage* stages, int stage_count,
               Survivor* survivors) {
  constexpr std::uint64_t kNarrowBits = (1 << kNarrow) - 1;
  const auto first_of = [](std::uint64_t bits) { return min(__builtin_ctzll(bits) & ~1, kBytes - kNarrow); };
  const Stage* const end = stages + stage_count;
  int found = 0;
  for (int x = 0; x < count; x += kBytes) {
    Group<U8, U16, I16> wide{load<U8>(wanted + x), {}, {}};
    std::uint64_t bits = bits_of(wide.alive);
    const Stage* stage = stages;
    for (; stage != end && bits && bits >> first_of(bits) > kNarrowBits; ++stage) {
      wide.run(*stage, row + x);
      bits = bits_of(wide.alive);
    }
    while (bits) {
      const int first = first_of(bits);
      const auto part = [first](auto lanes) { return load<NarrowU8>(reinterpret_cast<const char*>(&lanes) + first); };
      Group<NarrowU8, NarrowU16, NarrowI16> narrow{part(wide.alive), NarrowI16(part(wide.even)),
                                                   NarrowI16(part(wide.odd))};
      std::uint64_t left = bits >> first & kNarrowBits;
      bits ^= left << first;
      for (const Stage* next = stage; next != end && left; ++next) {
        narrow.run(*next, row + x + first);
        left &= bits_of(narrow.alive);
      }
      for (; left; left &= left - 1) {
        const int lane = __builtin_ctzll(left);
        survivors[found++] = {x + first + lane, (lane & 1 ? narrow.odd : narrow.even)[lane / 2]};
      }
    }
  }
  return found;
}

// The weights are too many for the fastest cache, so each one that is loaded serves a batch of windows.
template <int Vectors>
PEDCORE_INLINE void add_units(const std::uint8_t* inputs, int quads, const std::int8_t* weights, int units,
                              std::int32_t* sums) {
  I32 totals[kNetworkBatch][Vectors] = {};
  for (std::ptrdiff_t quad = 0; quad < quads; ++quad) {
    PEDCORE_UNROLL
    for (int window = 0; window < kNetworkBatch; ++window) {
      const U8 values = U8(splat<U32>(load<std::uint32_t>(inputs + 4 * (std::ptrdiff_t{window} * quads + quad))));
      PEDCORE_UNROLL
      for (int i = 0; i < Vectors; ++i) {
        totals[window][i] =
            add_dot_quads(totals[window][i], values, load<I8>(weights + 4 * quad * kUnitGroup + i * kBytes));
      }
    }
  }
  PEDCORE_UNROLL
  for (int window = 0; window < kNetworkBatch; ++window) {
    PEDCORE_UNROLL
    for (int i = 0; i < Vectors; ++i) store(sums + window * units + i * kLanes, totals[window][i]);
  }
}

void hidden_layer(const std::uint8_t* inputs, int quads, const std::int8_t* weights, int units, std::int32_t* sums) {
  constexpr int kVectors = kRegisters / 8;
  for (std::ptrdiff_t unit = 0; unit < units; unit += kVectors * kLanes) {
    const std::ptrdiff_t within = unit % kUnitGroup;
    add_units<kVectors>(inputs, quads, weights + 4 * ((unit - within) * quads + within), units, sums + unit);
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(CascadeKernels, cascade_kernels){run_stages, hidden_layer};

}  // namespace pedcore::PEDCORE_TARGET
