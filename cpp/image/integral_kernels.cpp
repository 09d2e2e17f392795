#include "image/integral_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

template <int Distance>
struct MovedUp {
  static constexpr int source(int lane) { return kLanes + lane - Distance; }
};
struct LastLane {
  static constexpr int source(int) { return kLanes - 1; }
};

template <int Distance = 1>
PEDCORE_INLINE U32 running_sums(U32 values) {
  if constexpr (Distance == kLanes) {
    return values;
  } else {
    return running_sums<2 * Distance>(values + shuffle<MovedUp<Distance>>(U32{}, values));
  }
}

PEDCORE_INLINE U32 running_sums(const std::uint32_t* values) { return running_sums(load<U32>(values)); }

#ifdef __AVX512VNNI__
// Each four bytes are multiplied by ones in the lanes that they count for, which spares all moves between lanes.
PEDCORE_INLINE U32 running_sums(const std::uint8_t* values) {
  constexpr I32 kLane{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  I32 sums{};
  PEDCORE_UNROLL
  for (int first = 0; first < kLanes; first += 4) {
    const I32 ones = 0x01010101 >> 8 * min(max(first + 3 - kLane, I32{}), splat<I32>(3));
    sums = add_dot_quads(sums, U8(splat<U32>(load<std::uint32_t>(values + first))), I8(kLane >= first ? ones : 0));
  }
  return U32(sums);
}
#else
PEDCORE_INLINE U32 running_sums(const std::uint8_t* values) { return running_sums(U32(load_bytes_as_i32(values))); }
#endif

template <class T>
void add_row(const std::uint32_t* above, const T* values, int count, std::uint32_t* sums) {
  U32 before{};
  for (int x = 0; x < count; x += kLanes) {
    const U32 within = running_sums(values + x);
    store(sums + x, load<U32>(above + x) + before + within);
    before += shuffle<LastLane>(within, within);
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(IntegralKernels, integral_kernels){add_row<std::uint8_t>, add_row<std::uint32_t>};

}  // namespace pedcore::PEDCORE_TARGET
