#include "image/integral.hpp"

#include <algorithm>

#include "image/integral_kernels.hpp"

namespace pedcore {

void integral_image(const Image& image, std::uint32_t* table) {
  const auto [width, height] = image.size();
  Buffer<std::uint32_t> sums(width);  // The table has no room for the kernel's last vector.
  table = std::fill_n(table, width + 1, 0);
  for (int y = 0; y < height; ++y) {
    integral_kernels().add_bytes(sums.data(), image.row(0, y), width, sums.data());
    table = std::copy_n(sums.data() - 1, width + 1, table);
  }
}

}  // namespace pedcore
