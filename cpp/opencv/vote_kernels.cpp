#include "opencv/vote_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

template <int Half>
struct Alternate {
  static constexpr int source(int lane) { return Half * kLanes / 2 + lane / 2 + lane % 2 * kLanes; }
};

void split_votes(const float* magnitude, const float* angle, int count, int bin_count, float bins_per_radian,
                 float* votes, std::uint8_t* bins) {
  using Pairs = std::uint16_t __attribute__((vector_size(kBytes / 2)));
  for (std::ptrdiff_t x = 0; x < count; x += kLanes) {
    const F32 position = load<F32>(angle + x) * bins_per_radian - 0.5f, length = load<F32>(magnitude + x);
    I32 below = position < 0 ? splat<I32>(-1) : truncate(position);
    const F32 share = position - to_float(below), lower = length * (1 - share), upper = length * share;
    below = below < 0 ? below + bin_count : (below >= bin_count ? below - bin_count : below);
    const I32 above = (below + 1) & (below + 1 < bin_count);
    const F32 vote_pairs[] = {shuffle<Alternate<0>>(lower, upper), shuffle<Alternate<1>>(lower, upper)};
    const Pairs bin_pairs = __builtin_convertvector(below | above << 8, Pairs);
    if (x + kLanes <= count) {
      __builtin_memcpy(votes + 2 * x, vote_pairs, sizeof vote_pairs);
      store(bins + 2 * x, bin_pairs);
    } else {
      __builtin_memcpy(votes + 2 * x, vote_pairs, 2 * (count - x) * sizeof(float));
      __builtin_memcpy(bins + 2 * x, &bin_pairs, 2 * (count - x));
    }
  }
}

}  // namespace

PEDCORE_DEFINE_KERNELS(VoteKernels, vote_kernels){split_votes};

}  // namespace pedcore::PEDCORE_TARGET
