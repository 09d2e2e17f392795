#include "image/yuv.hpp"

#include "bindings/common.hpp"

namespace pedcore::bindings {
namespace {

PixelView plane_of(const Pixels& pixels) {
  const PixelView view = view_of(pixels);
  if (pixels.ndim() != 2 || (view.pixel_stride != 1 && view.size.width > 1)) {
    throw py::value_error("pass planes of shape (H, W) whose rows are contiguous");
  }
  return view;
}

Image convert(const Pixels& luma, const Pixels& blue, const Pixels& red, std::pair<double, double> shares,
              bool full_range, bool halve) {
  const PixelView y = plane_of(luma), u = plane_of(blue), v = plane_of(red);
  for (const Size chroma : {u.size, v.size}) {
    if (chroma.width != divide_up(y.size.width, 2) || chroma.height != divide_up(y.size.height, 2)) {
      throw py::value_error("pass u and v at half the size of y, rounded up");
    }
  }
  if (halve && (y.size.width % 2 || y.size.height % 2)) throw py::value_error("only even sides can be halved");
  for (const double share : {shares.first, shares.second}) {
    if (!(share >= 0.05 && share <= 0.35)) throw py::value_error("pass shares from 0.05 to 0.35");
  }
  return without_gil([&] { return from_yuv420(y, u, v, {shares.first, shares.second, full_range}, halve); });
}

}  // namespace

void bind_yuv(py::module_& module) {
  module.def("from_yuv420", &convert, "y"_a, "u"_a, "v"_a, "shares"_a, "full_range"_a, "halve"_a);
}

}  // namespace pedcore::bindings
