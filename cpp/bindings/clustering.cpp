#include <algorithm>
#include <cmath>

#include "bindings/common.hpp"
#include "clustering/mean_shift.hpp"
#include "clustering/nms.hpp"
#include "clustering/overlap.hpp"

namespace pedcore::bindings {
namespace {

std::vector<ScoredBox> from_columns(const Array<double>& xywh, const Array<double>& scores,
                                    const Array<std::int64_t>& votes) {
  if (xywh.size() != 4 * scores.size() || votes.size() != scores.size()) {
    throw py::value_error("pass (N, 4) boxes with N scores and N votes");
  }
  std::vector<ScoredBox> boxes(scores.size());
  const double* row = xywh.data();
  for (std::size_t i = 0; i < boxes.size(); ++i, row += 4) {
    boxes[i] = {{row[0], row[1], row[2], row[3]}, scores.data()[i], votes.data()[i]};
    if (!std::isfinite(row[0] + row[1] + row[2] + row[3] + boxes[i].score) || row[2] < 0 || row[3] < 0) {
      throw py::value_error("pass finite boxes and scores, with no negative size");
    }
  }
  // A user may have given a Detections new scores since it sorted its boxes.
  const auto better = [](const ScoredBox& a, const ScoredBox& b) { return a.score > b.score; };
  if (!std::is_sorted(boxes.begin(), boxes.end(), better)) std::stable_sort(boxes.begin(), boxes.end(), better);
  return boxes;
}

py::tuple to_columns(const std::vector<ScoredBox>& boxes) {
  const auto count = static_cast<py::ssize_t>(boxes.size());
  py::array_t<double> xywh({count, py::ssize_t{4}}), scores(count);
  py::array_t<std::int64_t> votes(count);
  double* target = xywh.mutable_data();
  for (py::ssize_t i = 0; i < count; ++i) {
    const Box& box = boxes[i].box;
    for (const double value : {box.x, box.y, box.width, box.height}) *target++ = value;
    scores.mutable_data()[i] = boxes[i].score;
    votes.mutable_data()[i] = boxes[i].votes;
  }
  return py::make_tuple(xywh, scores, votes);
}

// Binds `method`, which takes boxes and then Settings, as a function of the three columns and those settings.
template <class... Settings, class Method>
void bind_method(py::module_& module, const char* name, Method method) {
  module.def(name, [method](const Array<double>& xywh, const Array<double>& scores, const Array<std::int64_t>& votes,
                            Settings... settings) {
    const std::vector<ScoredBox> boxes = from_columns(xywh, scores, votes);
    return to_columns(without_gil([&] { return method(boxes, settings...); }));
  });
}

}  // namespace

void bind_clustering(py::module_& module) {
  bind_method<double, bool, bool, double>(module, "suppress_non_maxima", [](const auto& boxes, auto... settings) {
    return suppress_non_maxima(boxes, {settings...});
  });
  bind_method<double, std::int64_t, bool, bool>(
      module, "group_overlaps", [](const auto& boxes, double eps, std::int64_t min_size, auto... rules) {
        return group_overlaps(boxes, eps, min_size, Rounding::none, {rules...});
      });
  bind_method<double, double, double>(module, "group_by_mean_shift", [](const auto& boxes, auto... bandwidth) {
    return group_by_mean_shift(boxes, {bandwidth...}, workers(1));
  });
}

}  // namespace pedcore::bindings
