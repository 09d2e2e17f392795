#include <cmath>
#include <optional>

#include "bindings/common.hpp"
#include "tracking/assignment.hpp"
#include "tracking/tracker.hpp"

namespace pedcore::bindings {
namespace {

PixelView view_of_planes(const Image& image) {
  const std::uint8_t* first = image.row(0, 0);
  return {first,
          image.size(),
          image.channels(),
          image.size().width,
          1,
          image.channels() == 3 ? image.row(1, 0) - first : 0};
}

// The GIL stays held: the call is short, and it changes the tracker.
py::array_t<std::int64_t> update(Tracker& tracker, const Array<double>& xywh, const Array<double>& scores,
                                 double seconds, const py::object& image, Size size) {
  if (xywh.size() != 4 * scores.size()) throw py::value_error("pass (N, 4) boxes with N scores");
  if (scores.size() > Tracker::kMostBoxes) {
    throw py::value_error("there are " + std::to_string(scores.size()) + " boxes, and a tracker takes at most " +
                          std::to_string(Tracker::kMostBoxes) + " in a frame; cluster them, or raise the threshold");
  }
  std::vector<Box> boxes(scores.size());
  const double* row = xywh.data();
  for (Box& box : boxes) {
    box = {row[0], row[1], row[2], row[3]};
    if (!std::isfinite(box.right() + box.bottom()) || box.width < 0 || box.height < 0) {
      throw py::value_error("pass finite boxes with no negative size");
    }
    row += 4;
  }
  std::optional<TrackedPicture> picture;
  if (py::isinstance<Image>(image))
    picture = {view_of_planes(image.cast<const Image&>()), size};
  else if (py::isinstance<Pixels>(image))
    picture = {view_of(image.cast<Pixels>()), size};
  else if (!image.is_none())
    throw py::type_error("pass an Image, an array of bytes or None");
  const std::vector<std::int64_t> ids = tracker.update(boxes, to_vector(scores), seconds, picture);
  return py::array_t<std::int64_t>(scores.size(), ids.data());
}

// For tests, which hold it to another solver.
std::vector<int> assign_matrix(const Array<double>& matrix) {
  const auto gains = matrix.unchecked<2>();
  std::vector<std::vector<Candidate>> candidates(gains.shape(0));
  for (int row = 0; row < gains.shape(0); ++row) {
    for (int column = 0; column < gains.shape(1); ++column) {
      if (std::isfinite(gains(row, column))) candidates[row].push_back({column, gains(row, column)});
    }
  }
  return assign(candidates, static_cast<int>(gains.shape(1)));
}

}  // namespace

void bind_tracking(py::module_& module) {
  module.def("assign", &assign_matrix, "gains"_a);
  py::class_<Tracker>(module, "Tracker")
      .def(py::init<double, bool>(), "threshold"_a, "tentative"_a)
      .def_readonly_static("LONGEST_GAP", &Tracker::kLongestGap)
      .def("update", &update, "xywh"_a, "scores"_a, "seconds"_a, "image"_a, "size"_a);
}

}  // namespace pedcore::bindings
