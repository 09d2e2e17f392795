#include "filters/random.hpp"

#include <algorithm>
#include <random>

#include "filters/map_kernels.hpp"
#include "simd/buffer.hpp"

namespace pedcore {

void draw_at_random(std::int64_t windows, std::uint64_t seed, float* target, const Workers& workers) {
  constexpr std::int64_t kTask = 1 << 20, kBatch = 2048;
  constexpr double kWindowsPerPixel = 20;  // That take as long.
  const std::uint64_t key = std::mt19937_64(seed)();
  const MapKernels& kernels = map_kernels();
  workers.for_pixels(windows / kWindowsPerPixel).run(divide_up(windows, kTask), [&](std::size_t task, int) {
    Buffer<float> scores(kBatch);
    const std::int64_t begin = kTask * task, end = std::min(begin + kTask, windows);
    for (std::int64_t first = begin; first < end; first += kBatch) {
      const int count = static_cast<int>(std::min(kBatch, end - first));
      kernels.draw(key, static_cast<std::uint32_t>(first), count, scores.data());
      std::copy_n(scores.data(), count, target + first);
    }
  });
}

}  // namespace pedcore
