#include "image/integral.hpp"

#include <algorithm>

#include "image/integral_kernels.hpp"

namespace pedcore {

void integral_image(const Image& image, std::uint32_t* table) {
  const auto [width, height] = image.size();
  const std::ptrdiff_t pitch = width + 1;
  const auto add_bytes = integral_kernels().add_bytes;
  Buffer<std::uint32_t> aside(width);
  std::fill_n(table, pitch, 0);
  for (int y = 0; y < height; ++y, table += pitch) {
    std::uint32_t *above = table + 1, *sums = above + pitch;
    // The kernel's last vector runs on into the next row, for which the table's end has no room.
    if ((height - 1 - y) * pitch >= kWidestVectorBytes / 4) {
      add_bytes(above, image.row(0, y), width, sums);
    } else {
      std::copy_n(above, width, aside.data());
      add_bytes(aside.data(), image.row(0, y), width, aside.data());
      std::copy_n(aside.data(), width, sums);
    }
    sums[-1] = 0;
  }
}

}  // namespace pedcore
