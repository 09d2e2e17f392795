#include "bindings/common.hpp"
#include "windows/features/hog.hpp"
#include "windows/scoring/linear.hpp"

namespace pedcore::bindings {
namespace {

py::tuple gradients(const Image& image, bool gamma, bool opencv_ties, Size before, Size after) {
  const auto side = [](int length, int first, int second) {
    const std::int64_t padded = std::int64_t{length} + first + second;
    if (padded < 1 || std::max(std::abs(std::int64_t{first}), padded) > Pyramid::kLongestSide) {
      throw py::value_error("pass a padding that leaves from 1 to 268435456 pixels a side");
    }
    return static_cast<int>(padded);
  };
  const Size size{side(image.size().width, before.width, after.width),
                  side(image.size().height, before.height, after.height)};
  const Rect region{-before.width, -before.height, size.width, size.height};
  py::array_t<float> magnitude({size.height, size.width}), angle({size.height, size.width});
  float* const targets[] = {magnitude.mutable_data(), angle.mutable_data()};
  without_gil([&] {
    GradientRows rows;
    rows.start(image, image.size(), region, {gamma, opencv_ties}, {region.x, region.x + region.width});
    Buffer<float> row[] = {Buffer<float>(size.width), Buffer<float>(size.width)};
    for (std::ptrdiff_t y = 0; y < size.height; ++y) {
      rows.next(row[0].data(), row[1].data());
      for (int i = 0; i < 2; ++i) std::copy_n(row[i].data(), size.width, targets[i] + y * size.width);
    }
  });
  return py::make_tuple(magnitude, angle);
}

}  // namespace

void bind_features(py::module_& module) {
  module.def("gradients", &gradients, "image"_a, "gamma"_a, "opencv_ties"_a = false, "before"_a = Size{},
             "after"_a = Size{});

  const HogSettings usual;
  py::class_<Hog, Features>(module, "Hog")
      .def(py::init([](Size window, Size block, Size block_stride, Size cell, int bins, double sigma, double clip,
                       bool gamma, bool signed_gradient, bool opencv_ties) {
             return Hog({window, block, block_stride, cell, bins, sigma, clip, signed_gradient, {gamma, opencv_ties}});
           }),
           "window"_a = usual.window, "block"_a = usual.block, "block_stride"_a = usual.block_stride,
           "cell"_a = usual.cell, "bins"_a = usual.bins, "sigma"_a = usual.sigma, "clip"_a = usual.clip,
           "gamma"_a = true, "signed_gradient"_a = false, "opencv_ties"_a = false);

  py::class_<LinearScorer, Scorer>(module, "LinearScorer")
      .def(py::init([](const Hog& hog, const Array<float>& weights, double bias) {
             return std::make_unique<LinearScorer>(hog, to_vector(weights), bias);
           }),
           "hog"_a, "weights"_a, "bias"_a);
}

}  // namespace pedcore::bindings
