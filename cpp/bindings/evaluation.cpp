#include <algorithm>
#include <cmath>
#include <optional>

#include "bindings/common.hpp"
#include "evaluation/matching.hpp"

namespace pedcore::bindings {
namespace {

// The boxes of many images: image i has the rows from starts[i] up to starts[i + 1].
class BoxesByImage {
 public:
  BoxesByImage(const Array<std::int64_t>& starts, const Array<double>& xywh)
      : starts_(to_vector(starts)), xywh_(xywh.data()) {
    if (xywh.ndim() != 2 || xywh.shape(1) != 4 || starts_.empty() || starts_.front() != 0 ||
        starts_.back() != xywh.shape(0) || !std::is_sorted(starts_.begin(), starts_.end())) {
      throw py::value_error("starts must rise from 0 to the number of boxes, which must be (N, 4)");
    }
  }
  [[nodiscard]] std::size_t images() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t start(std::size_t image) const { return static_cast<std::size_t>(starts_[image]); }
  [[nodiscard]] evaluation::BoxRows of(std::size_t image) const {
    return {xywh_ + (4 * start(image)), start(image + 1) - start(image)};
  }

 private:
  std::vector<std::int64_t> starts_;
  const double* xywh_;
};

using Ragged = std::pair<Array<std::int64_t>, Array<double>>;

Array<std::int32_t> match_detections(const Ragged& detection_rows, const Array<double>& scores,
                                     const Ragged& people_rows, const Ragged& ignore_rows,
                                     const std::vector<double>& overlaps, std::optional<std::size_t> most_detections,
                                     bool closest_only) {
  const BoxesByImage detections(detection_rows.first, detection_rows.second);
  const BoxesByImage people(people_rows.first, people_rows.second);
  const BoxesByImage ignore(ignore_rows.first, ignore_rows.second);
  const std::size_t images = detections.images();
  const std::size_t count = detections.start(images);
  if (people.images() != images || ignore.images() != images) {
    throw py::value_error("detections, people and ignore regions must cover the same images");
  }
  const double* score = scores.data();
  if (static_cast<std::size_t>(scores.size()) != count ||
      std::any_of(score, score + count, [](double value) { return std::isnan(value); })) {
    throw py::value_error("scores must hold one number for each detection");
  }
  const evaluation::MatchRules rules{overlaps, most_detections.value_or(SIZE_MAX), closest_only};
  Array<std::int32_t> outcomes({overlaps.size(), count});
  std::int32_t* out = outcomes.mutable_data();
  without_gil([&] {
    for (std::size_t image = 0; image < images; ++image) {
      const std::size_t first = detections.start(image);
      evaluation::match_image(detections.of(image), score + first, people.of(image), ignore.of(image), rules,
                              out + first, count);
    }
  });
  return outcomes;
}

}  // namespace

void bind_evaluation(py::module_& module) {
  module.def("match_detections", &match_detections, "detections"_a, "scores"_a, "people"_a, "ignore"_a, "overlaps"_a,
             "most_detections"_a, "closest_only"_a);
}

}  // namespace pedcore::bindings
