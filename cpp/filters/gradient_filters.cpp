#include "filters/gradient_filters.hpp"

#include <algorithm>

#include "filters/map_kernels.hpp"
#include "image/resize.hpp"

namespace pedcore {

void judge_gradients(const Image& image, const WindowGrid& grid, Statistic statistic, double resolution,
                     Verdicts verdicts, const Workers& workers) {
  constexpr float kLargestMagnitude = 1141;  // 255 times the length of (4, 2).
  constexpr int kFewestPixels = 400;
  for_each_map(grid, resolution, kFewestPixels, workers, [&](Size size, const Levels& levels) {
    const int padded = size.width + 2, pitch = padded + kWidestVectorBytes;
    RowResizer resizer;
    resizer.start(resolution == kExact ? image.grey() : image.grey().halved_towards(size), size, -1, padded,
                  Border::mirror);
    Buffer<std::uint8_t> pixels(std::size_t{3} * pitch);
    std::uint8_t* rows[] = {pixels.data(), pixels.data() + pitch, pixels.data() + 2 * pitch};
    resizer.read(-1, rows + 1);
    resizer.read(0, rows + 2);
    const auto write_row = [&](int y, float scale, std::uint32_t* values, std::ptrdiff_t plane_pitch) {
      std::rotate(rows, rows + 1, rows + 3);
      resizer.read(y + 1, rows + 2);
      if (statistic == Statistic::mean) return map_kernels().magnitudes(rows, size.width, scale, values);
      map_kernels().orientations(rows, size.width, scale, values, plane_pitch);
    };
    judge_windows({size, statistic, kLargestMagnitude, 1, write_row}, levels, grid.box, verdicts);
  });
}

}  // namespace pedcore
