#include "windows/scan/scan.hpp"

#include <optional>

#include "bindings/common.hpp"

namespace pedcore::bindings {
namespace {

py::tuple scan_image(const Image& image, const Pyramid& pyramid, const Scorer& scorer,
                     const std::optional<Array<bool>>& mask, float threshold, int threads) {
  if (mask && mask->size() != pyramid.windows()) throw py::value_error("pass a mask with one flag for each window");
  const auto* flags = mask ? reinterpret_cast<const std::uint8_t*>(mask->data()) : nullptr;
  const Workers team = workers(threads);
  const Findings found = without_gil([&] { return scan(image, pyramid, scorer, flags, threshold, team); });
  const auto count = static_cast<py::ssize_t>(found.hits.size());
  py::array_t<std::int64_t> numbers(count);
  py::array_t<double> scores(count);
  std::transform(found.hits.begin(), found.hits.end(), numbers.mutable_data(), [](Hit hit) { return hit.window; });
  std::transform(found.hits.begin(), found.hits.end(), scores.mutable_data(), [](Hit hit) { return hit.score; });
  const double busy = (found.features + found.scoring).count();
  return py::make_tuple(numbers, scores, busy > 0 ? found.scoring.count() / busy : 0.0);
}

py::array_t<float> describe_windows(const Features& features, const Image& image, const Pyramid& pyramid,
                                    const std::optional<Array<std::int64_t>>& numbers, int threads) {
  const std::vector<std::int64_t> wanted = numbers ? to_vector(*numbers) : std::vector<std::int64_t>();
  py::array_t<float> rows(std::vector<py::ssize_t>{numbers ? numbers->size() : pyramid.windows(), features.length()});
  float* target = rows.mutable_data();
  const Workers team = workers(threads);
  without_gil([&] { describe(image, pyramid, features, numbers ? &wanted : nullptr, target, team); });
  return rows;
}

py::array_t<float> describe_batch(const Features& features, const Pixels& batch, int threads) {
  const PixelView first = view_of(batch, 1);
  if (!(first.size == features.window())) throw py::value_error("pass crops of the window's size");
  std::vector<PixelView> crops(batch.shape(0), first);
  for (py::ssize_t i = 0; i < batch.shape(0); ++i) crops[i].data += i * batch.strides(0);
  py::array_t<float> rows(std::vector<py::ssize_t>{batch.shape(0), features.length()});
  float* target = rows.mutable_data();
  const Workers team = workers(threads);
  without_gil([&] { describe_crops(crops, features, target, team); });
  return rows;
}

}  // namespace

void bind_scan(py::module_& module) {
  py::class_<Features>(module, "Features")
      .def_property_readonly("window", &Features::window)
      .def_property_readonly("length", &Features::length)
      .def("describe", &describe_windows, "image"_a, "pyramid"_a, "numbers"_a, "threads"_a)
      .def("describe_crops", &describe_batch, "crops"_a, "threads"_a);
  py::class_<Scorer>(module, "Scorer").def_property_readonly("features", &Scorer::features);
  module.def("scan", &scan_image, "image"_a, "pyramid"_a, "scorer"_a, "mask"_a, "threshold"_a, "threads"_a);
}

}  // namespace pedcore::bindings
