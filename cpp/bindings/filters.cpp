#include <cmath>
#include <optional>

#include "bindings/common.hpp"
#include "filters/gradient_filters.hpp"
#include "filters/motion.hpp"
#include "filters/random.hpp"
#include "filters/region.hpp"
#include "filters/saliency.hpp"
#include "image/integral.hpp"
#include "windows/scan/tiles.hpp"

namespace pedcore::bindings {
namespace {

using Quad = std::array<double, 4>;
using Threshold = std::optional<float>;

WindowGrid grid_of(Size image, const Pyramid& pyramid, const Quad& box) {
  constexpr double kLimit = 1 << 14;
  const bool bounded = std::all_of(box.begin(), box.end(), [](double value) { return std::abs(value) <= kLimit; });
  if (!bounded || box[2] < 1 || box[3] < 1) throw py::value_error("pass a box from 1 to 16384 pixels a side");
  if (image.width < 1 || image.height < 1) throw py::value_error("pass an image size of at least 1x1");
  return {image, pyramid, {box[0], box[1], box[2], box[3]}};
}

double checked_resolution(double resolution) {
  if (!(resolution == kExact || (resolution >= 1 && resolution <= 96))) {
    throw py::value_error("pass a resolution from 1 to 96, or 0 for the exact filter");
  }
  return resolution;
}

template <class Write>
py::array mask_from(std::int64_t windows, const Write& write) {
  py::array_t<bool> mask(windows);
  auto* flags = reinterpret_cast<std::uint8_t*>(mask.mutable_data());
  without_gil([&] { write(flags); });
  return std::move(mask);
}

// A mask if there is a threshold, and else the scores.
template <class Judge>
py::array verdicts_from(std::int64_t windows, Threshold threshold, int threads, const Judge& judge) {
  const Workers team = workers(threads);
  if (threshold) return mask_from(windows, [&](std::uint8_t* mask) { judge({nullptr, mask, *threshold}, team); });
  py::array_t<float> scores(windows);
  const Verdicts verdicts{scores.mutable_data()};
  without_gil([&] { judge(verdicts, team); });
  return std::move(scores);
}

template <class Kind>
auto map_filter(void (*judge)(const Image&, const WindowGrid&, Kind, double, Verdicts, const Workers&), Kind kind) {
  return [=](const Image& image, const Pyramid& pyramid, const Quad& box, double resolution, Threshold threshold,
             int threads) {
    const WindowGrid grid = grid_of(image.size(), pyramid, box);
    return verdicts_from(pyramid.windows(), threshold, threads, [&](Verdicts verdicts, const Workers& team) {
      judge(image, grid, kind, checked_resolution(resolution), verdicts, team);
    });
  };
}

py::array random_filter(std::int64_t windows, std::uint64_t seed, int threads) {
  return verdicts_from(windows, std::nullopt, threads, [&](Verdicts verdicts, const Workers& team) {
    draw_at_random(windows, seed, verdicts.scores, team);
  });
}

py::array polygon_filter(Size image, const Pyramid& pyramid, const Quad& box,
                         const std::vector<std::array<double, 2>>& corners) {
  const WindowGrid grid = grid_of(image, pyramid, box);
  return mask_from(pyramid.windows(), [&](std::uint8_t* mask) { keep_in_polygon(grid, corners, mask); });
}

py::array pixels_filter(Size image, const Pyramid& pyramid, const Quad& box, const Pixels& allowed) {
  const WindowGrid grid = grid_of(image, pyramid, box);
  const PixelView view = view_of(allowed);
  if (!(view.size == image)) throw py::value_error("pass a mask of the image's size");
  return mask_from(pyramid.windows(), [&](std::uint8_t* mask) { keep_in_pixels(grid, view, mask); });
}

py::array keep_moving(Motion& motion, const Image& image, const Pyramid& pyramid, const Quad& box) {
  const WindowGrid grid = grid_of(image.size(), pyramid, box);
  return mask_from(pyramid.windows(), [&](std::uint8_t* mask) { motion.keep(image, grid, mask); });
}

void follow_people(Motion& motion, const Array<double>& xywh) {
  std::vector<Box> people;
  for (const double* box = xywh.data(); box + 4 <= xywh.data() + xywh.size(); box += 4) {
    if (box[2] > 0 && box[3] > 0) people.push_back({box[0], box[1], box[2], box[3]});
  }
  motion.follow(people);
}

py::array_t<float> to_array(const Plane& plane) {
  const auto [width, height] = plane.size();
  py::array_t<float> array({height, width});
  for (int y = 0; y < height; ++y) std::copy_n(plane.row(y), width, array.mutable_data(y));
  return array;
}

py::tuple fourier_transform(const Array<float>& real, bool inverse) {
  if (real.ndim() != 2 || real.size() == 0 || real.size() > Pyramid::kLongestSide) {
    throw py::value_error("pass a 2-D array that is not empty");
  }
  const Size size{static_cast<int>(real.shape(1)), static_cast<int>(real.shape(0))};
  Fourier fourier(size);
  Fourier::Complex planes{Plane(size), Plane(size)};
  for (int y = 0; y < size.height; ++y) std::copy_n(real.data(y), size.width, planes[0].row(y));
  inverse ? fourier.inverse(planes) : fourier.forward(planes);
  return py::make_tuple(to_array(planes[0]), to_array(planes[1]));
}

py::array_t<float> whole_saliency_map(const Image& image, double width, double height) {
  const Size size = image.size();
  if (!(width >= 0 && height >= 0 && width <= size.width && height <= size.height)) {
    throw py::value_error("pass a working size that is no larger than the image");
  }
  py::array_t<float> map({size.height, size.width});
  float* target = map.mutable_data();
  without_gil([&] { saliency_map(image, width, height, target); });
  return map;
}

py::array_t<std::uint32_t> summed_area_table(const Image& image) {
  py::array_t<std::uint32_t> table({image.size().height + 1, image.size().width + 1});
  std::uint32_t* target = table.mutable_data();
  without_gil([&] { integral_image(image, target); });
  return table;
}

std::vector<std::array<int, 5>> cover_mask(const Pyramid& pyramid, const Array<bool>& mask) {
  if (mask.size() != pyramid.windows()) throw py::value_error("pass a mask with one flag for each window");
  std::vector<std::array<int, 5>> parts;
  int index = 0;
  for (const Level& level : pyramid.levels()) {
    const Rect all{0, 0, level.grid.width, level.grid.height};
    if (level.windows()) {
      for (const Rect part :
           cover_wanted(level, all, pyramid.window(), reinterpret_cast<const std::uint8_t*>(mask.data()))) {
        parts.push_back({index, part.x, part.y, part.width, part.height});
      }
    }
    ++index;
  }
  return parts;
}

}  // namespace

void bind_filters(py::module_& module) {
  const auto define_map_filter = [&](const char* name, const auto& filter) {
    module.def(name, filter, "image"_a, "pyramid"_a, "box"_a, "resolution"_a, "threshold"_a, "threads"_a);
  };
  define_map_filter("magnitude_filter", map_filter(judge_gradients, Statistic::mean));
  define_map_filter("entropy_filter", map_filter(judge_gradients, Statistic::entropy));
  define_map_filter("saliency_area_filter", map_filter(judge_saliency, SaliencyRule::area));
  define_map_filter("saliency_mean_filter", map_filter(judge_saliency, SaliencyRule::mean));
  define_map_filter("saliency_sum_filter", map_filter(judge_saliency, SaliencyRule::sum));
  define_map_filter("saliency_upright_filter", map_filter(judge_saliency, SaliencyRule::upright));
  module.def("random_filter", &random_filter, "windows"_a, "seed"_a, "threads"_a);
  module.def("polygon_filter", &polygon_filter, "image"_a, "pyramid"_a, "box"_a, "corners"_a);
  module.def("pixels_filter", &pixels_filter, "image"_a, "pyramid"_a, "box"_a, "allowed"_a);
  py::class_<Motion>(module, "Motion")
      .def(py::init([](float least_share, int refresh) {
             if (refresh < 1 || refresh > 1'000'000) throw py::value_error("pass a refresh from 1 to 1000000");
             return std::make_unique<Motion>(least_share, refresh);
           }),
           "least_share"_a, "refresh"_a)
      .def("keep", &keep_moving, "image"_a, "pyramid"_a, "box"_a)
      .def("follow", &follow_people, "xywh"_a);

  module.def("integral_image", &summed_area_table, "image"_a);
  module.def("saliency_map", &whole_saliency_map, "image"_a, "working_width"_a, "working_height"_a);
  module.def("fourier_transform", &fourier_transform, "real"_a, "inverse"_a = false);
  module.def("cover_mask", &cover_mask, "pyramid"_a, "mask"_a);
}

}  // namespace pedcore::bindings
