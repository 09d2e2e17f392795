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

PEDCORE_INLINE U32 load_words(const std::uint8_t* values) { return U32(load_bytes_as_i32(values)); }
PEDCORE_INLINE U32 load_words(const std::uint32_t* values) { return load<U32>(values); }

template <class T>
void add_row(const std::uint32_t* above, const T* values, int count, std::uint32_t* sums) {
  U32 before{};
  for (int x = 0; x < count; x += kLanes) {
    const U32 within = running_sums(load_words(values + x));
    store(sums + x, load<U32>(above + x) + before + within);
    before += shuffle<LastLane>(within, within);
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(IntegralKernels, integral_kernels){add_row<std::uint8_t>, add_row<std::uint32_t>};

}  // namespace pedcore::PEDCORE_TARGET
