#include "bindings/opencv_arguments.hpp"
#include "clustering/overlap.hpp"
#include "opencv/descriptor.hpp"

namespace pedcore::bindings {
namespace {

using Value = py::handle;

// OpenCV returns an empty tuple in place of an empty array.
py::tuple nothing_found() { return py::make_tuple(py::tuple(), py::tuple()); }

std::vector<Point> corners_argument(const char* name, Value value) {
  return rows_argument<2>(name, value, "points of two 32-bit integers, x and y",
                          [](const std::array<int, 2>& row) { return Point{row[0], row[1]}; });
}

template <class Weight>
py::tuple boxes_and_weights(const std::vector<ScoredBox>& found, Weight ScoredBox::* member) {
  using Stored = std::conditional_t<std::is_integral_v<Weight>, int, double>;
  if (found.empty()) return nothing_found();
  const auto count = static_cast<py::ssize_t>(found.size());
  py::array_t<int> boxes({count, py::ssize_t{4}});
  py::array_t<Stored> weights(count);
  int* side = boxes.mutable_data();
  Stored* weight = weights.mutable_data();
  for (const ScoredBox& scored : found) {
    for (const double value : {scored.box.x, scored.box.y, scored.box.width, scored.box.height}) {
      *side++ = static_cast<int>(std::min<double>(value, std::numeric_limits<int>::max()));
    }
    *weight++ = static_cast<Stored>(scored.*member);
  }
  return py::make_tuple(boxes, weights);
}

py::object compute(const Hog& hog, Value img, Value stride, Value padding, Value locations, int threads) {
  const Pixels pixels = image_argument(img);
  const PixelView view = view_of(pixels);
  const opencv::Grid grid =
      opencv::grid_of(hog, size_argument("winStride", stride), hog.settings().cell, size_argument("padding", padding));
  const std::vector<Point> corners = corners_argument("locations", locations);
  const Workers team = workers(threads);
  const auto filled = [&](std::int64_t windows, const auto& fill) -> py::object {
    if (windows == 0) return py::tuple();
    py::array_t<float> values(windows * hog.length());
    float* rows = values.mutable_data();
    without_gil([&] { fill(Image(view), rows); });
    return values;
  };
  if (corners.empty()) {
    const Pyramid pyramid(hog.window(), {view.size}, grid.stride, grid.padding);
    return filled(pyramid.windows(),
                  [&](const Image& image, float* rows) { describe(image, pyramid, hog, nullptr, rows, team); });
  }
  return filled(static_cast<std::int64_t>(corners.size()), [&](const Image& image, float* rows) {
    opencv::describe_selection(image, hog, opencv::select_windows(hog, view.size, grid.padding, corners), rows, team);
  });
}

py::tuple detect(const Hog& hog, const Scorer* scorer, Value img, Value threshold, Value stride, Value padding,
                 Value locations, int threads) {
  const Pixels pixels = image_argument(img);
  const PixelView view = view_of(pixels);
  const double least = number_argument("hitThreshold", threshold, 0);
  const opencv::Grid grid =
      opencv::grid_of(hog, size_argument("winStride", stride), hog.settings().cell, size_argument("padding", padding));
  const std::vector<Point> corners = corners_argument("searchLocations", locations);
  if (!scorer) return nothing_found();
  const Workers team = workers(threads);
  const auto found = without_gil([&] { return opencv::detect(Image(view), hog, *scorer, least, grid, corners, team); });
  if (found.empty()) return nothing_found();
  const auto count = static_cast<py::ssize_t>(found.size());
  py::array_t<int> origins({count, py::ssize_t{2}});
  py::array_t<double> scores(count);
  int* origin = origins.mutable_data();
  double* score = scores.mutable_data();
  for (const opencv::ScoredCorner& hit : found) {
    *origin++ = hit.corner.x;
    *origin++ = hit.corner.y;
    *score++ = hit.score;
  }
  return py::make_tuple(origins, scores);
}

py::tuple detect_multi_scale(const Hog& hog, const Scorer* scorer, int levels, Value img, Value threshold, Value stride,
                             Value padding, Value scale, Value group_threshold, Value mean_shift, int threads) {
  const Pixels pixels = image_argument(img);
  const PixelView view = view_of(pixels);
  const double least = number_argument("hitThreshold", threshold, 0);
  const opencv::Grid grid = opencv::grid_of(hog, size_argument("winStride", stride), hog.settings().block_stride,
                                            size_argument("padding", padding));
  const std::vector<double> scales =
      opencv::level_scales(view.size, hog.window(), number_argument("scale", scale, 1.05), levels);
  const opencv::Grouping grouping{number_argument("groupThreshold", group_threshold, 2),
                                  number_argument("useMeanshiftGrouping", mean_shift, 0) != 0};
  if (!scorer) return nothing_found();
  const Workers team = workers(threads);
  return boxes_and_weights(
      without_gil(
          [&] { return opencv::detect_multi_scale(Image(view), *scorer, least, grid, scales, grouping, team); }),
      &ScoredBox::score);
}

// `given` if it is a writeable array of T with this shape, and else a new one.
template <class T>
py::array_t<T, 0> output_argument(Value given, Size size) {
  const std::array<py::ssize_t, 3> shape{size.height, size.width, 2};
  if (py::isinstance<py::array_t<T, 0>>(given)) {
    auto array = py::reinterpret_borrow<py::array_t<T, 0>>(given);
    if (array.writeable() && array.ndim() == 3 && std::equal(shape.begin(), shape.end(), array.shape())) return array;
  }
  return py::array_t<T, 0>(shape);
}

py::tuple compute_gradient(const Hog& hog, Value img, Value grad, Value angle_offsets, Value top_left,
                           Value bottom_right) {
  constexpr int kMostBins = 256;
  if (hog.settings().bins > kMostBins)
    throw py::value_error("nbins does not fit the bytes of angleOfs; pass at most 256");
  const Pixels pixels = image_argument(img);
  const PixelView view = view_of(pixels);
  const Size before = size_argument("paddingTL", top_left), after = size_argument("paddingBR", bottom_right);
  const auto side = [](std::int64_t length, std::int64_t first, std::int64_t second) {
    if (length + first + second < 1 || std::max(std::abs(first), length + first + second) > Pyramid::kLongestSide) {
      throw py::value_error("pass a paddingTL and paddingBR that leave from 1 to 268435456 pixels a side");
    }
    return static_cast<int>(length + first + second);
  };
  const Size size{side(view.size.width, before.width, after.width),
                  side(view.size.height, before.height, after.height)};
  const auto votes = output_argument<float>(grad, size);
  const auto bins = output_argument<std::uint8_t>(angle_offsets, size);
  // These are the same arrays, unless the caller's have gaps.
  Array<float> packed_votes(votes);
  Array<std::uint8_t> packed_bins(bins);
  float* vote_data = packed_votes.mutable_data();
  std::uint8_t* bin_data = packed_bins.mutable_data();
  without_gil([&] {
    opencv::vote(Image(view), hog, {-before.width, -before.height, size.width, size.height}, vote_data, bin_data);
  });
  if (vote_data != votes.data()) votes[py::ellipsis()] = packed_votes;
  if (bin_data != bins.data()) bins[py::ellipsis()] = packed_bins;
  return py::make_tuple(votes, bins);
}

py::tuple group_rectangles(Value rectangles, Value threshold, Value eps) {
  const std::vector<ScoredBox> boxes = rows_argument<4>(
      "rectList", rectangles, "boxes of four 32-bit integers: x, y, width, height", [](const std::array<int, 4>& row) {
        return ScoredBox{{static_cast<double>(row[0]), static_cast<double>(row[1]), static_cast<double>(row[2]),
                          static_cast<double>(row[3])}};
      });
  const std::int64_t most_to_drop = int_argument("groupThreshold", threshold);
  const double tolerance = number_argument("eps", eps, 0.2);
  if (tolerance < 0 || std::isinf(tolerance)) throw py::value_error(complaint("eps", eps, "a finite number from 0"));
  if (most_to_drop <= 0 || boxes.empty()) return boxes_and_weights(boxes, &ScoredBox::votes);
  return boxes_and_weights(
      without_gil([&] { return group_overlaps(boxes, tolerance, most_to_drop + 1, Rounding::from_float); }),
      &ScoredBox::votes);
}

}  // namespace

void bind_opencv(py::module_& module) {
  module.def("opencv_size", [](const char* name, Value value) { return size_argument(name, value); });
  module.def("opencv_compute", &compute);
  module.def("opencv_detect", &detect);
  module.def("opencv_detect_multi_scale", &detect_multi_scale);
  module.def("opencv_compute_gradient", &compute_gradient);
  module.def("opencv_group_rectangles", &group_rectangles);
}

}  // namespace pedcore::bindings
