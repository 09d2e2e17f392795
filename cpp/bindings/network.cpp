#include <cmath>
#include <mutex>
#include <optional>

#include "bindings/common.hpp"
#include "network/region.hpp"
#include "network/search.hpp"

namespace pedcore::bindings {
namespace {

using LevelRow = std::tuple<Size, int, int, double, double, double>;
using RulesRow =
    std::tuple<float, float, float, float, float, float, double, double, double, double, double, double, double>;

// The cache of one stream, with the network that it is for.
struct StreamCache {
  const Network& network;
  ActivationCache cache;
  std::mutex busy;
};

std::unique_ptr<Network> make_network(const std::vector<std::array<int, 6>>& rows, const Array<std::int8_t>& weights,
                                      const Array<std::int32_t>& biases, const Array<float>& scales) {
  std::vector<Layer> layers;
  layers.reserve(rows.size());
  for (const auto& row : rows) layers.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
  return std::make_unique<Network>(std::move(layers), to_vector(weights), to_vector(biases), to_vector(scales));
}

std::vector<SearchLevel> levels_of(const std::vector<LevelRow>& rows) {
  std::vector<SearchLevel> levels;
  levels.reserve(rows.size());
  for (const LevelRow& row : rows) levels.push_back(std::apply([](auto... each) { return SearchLevel{each...}; }, row));
  return levels;
}

SearchPlan make_plan(const std::vector<LevelRow>& levels, const std::vector<LevelRow>& finer, const RulesRow& rules) {
  return {levels_of(levels), levels_of(finer), std::apply([](auto... each) { return SearchRules{each...}; }, rules)};
}

py::object find(const Network& network, const Image& image, Size size, const SearchPlan& plan,
                const std::optional<Array<bool>>& mask, const std::optional<std::array<double, 4>>& roi, float floor,
                int threads, StreamCache* stream, bool only_if_changed) {
  const std::int64_t anchors = count_anchors(network, plan);
  if (mask && mask->size() != anchors) throw py::value_error("pass a mask with one flag for each anchor");
  if (stream && &stream->network != &network) throw py::value_error("pass a cache of this network");
  SearchLimits limits{mask ? reinterpret_cast<const std::uint8_t*>(mask->data()) : nullptr, std::nullopt, floor,
                      only_if_changed};
  if (roi) {
    const Box box = rescaled({(*roi)[0], (*roi)[1], (*roi)[2], (*roi)[3]}, size, plan.levels[0].size);
    if (!(std::isfinite(box.right() + box.bottom()) && box.width >= 0 && box.height >= 0)) {
      throw py::value_error("pass a finite roi of x, y, width and height");
    }
    limits.roi = box;
  }
  const Workers team = workers(threads);
  const std::optional<SearchResult> found = without_gil([&] {
    if (!stream) return search(network, image, plan, limits, team, nullptr);
    const std::scoped_lock lock(stream->busy);
    // After Ctrl-C or an error the maps are half updated, so they are put back only at the end.
    ActivationCache cache = std::exchange(stream->cache, ActivationCache(stream->cache.tolerance()));
    auto result = search(network, image, plan, limits, team, &cache);
    stream->cache = std::move(cache);
    return result;
  });
  if (!found) return py::none();
  const auto count = static_cast<py::ssize_t>(found->hits.size());
  py::array_t<std::int64_t> numbers(count);
  py::array_t<double> boxes({count, py::ssize_t{4}}), logits(count);
  std::int64_t* number = numbers.mutable_data();
  double *box = boxes.mutable_data(), *logit = logits.mutable_data();
  for (const CellHit& hit : found->hits) {
    *number++ = hit.anchor, *logit++ = hit.logit;
    const auto [x, y, width, height] = hit.box;
    for (const double length : {x * size.width, y * size.height, width * size.width, height * size.height}) {
      *box++ = length;
    }
  }
  return py::make_tuple(numbers, boxes, logits, found->first_share, found->finest_share);
}

// Every map of the image as it is, as (rows, columns, bytes); or in bands, those in floats alone.
py::list maps_of(const Network& network, const Image& image, int band_pixels, int threads,
                 const std::optional<Array<bool>>& region) {
  const Size size = image.size(), cells = Pass::cells_of(size);
  check_size(size);
  if (region && region->size() != py::ssize_t{cells.width} * cells.height) {
    throw py::value_error("pass a region with one flag for each cell of 8x8 pixels");
  }
  const Flags inside =
      region ? Flags(cells, reinterpret_cast<const std::uint8_t*>(region->data())) : Flags(cells, true);
  Pass pass(network, size, band_pixels > 0 ? Pass::Keep::bands : Pass::Keep::everything, band_pixels);
  const Workers team = workers(threads);
  without_gil([&] { pass.compute_all(image, inside, team); });
  py::list maps;
  for (std::size_t map = 0; map < network.maps().size(); ++map) {
    if (band_pixels > 0 && !network.maps()[map].in_floats) continue;
    Rows& rows = pass.rows(map);
    const std::vector<py::ssize_t> shape{rows.size().height, rows.size().width, rows.depth()};
    maps.append(
        py::array_t<std::uint8_t>(shape, {rows.pitch(), py::ssize_t{rows.depth()}, py::ssize_t{1}}, rows.at(0, 0)));
  }
  return maps;
}

}  // namespace

void bind_network(py::module_& module) {
  py::class_<Network> network_class(module, "Network");
  network_class.attr("LONGEST_SIDE") = SearchLevel::kLongestSide;
  network_class.attr("MOST_PIXELS") = SearchLevel::kMostPixels;
  py::class_<SearchPlan>(module, "SearchPlan").def(py::init(&make_plan), "levels"_a, "finer"_a, "rules"_a);
  py::class_<StreamCache>(module, "ActivationCache")
      .def(py::init([](const Network& network, float tolerance) {
             if (!(tolerance >= 0 && tolerance <= 127 * 127)) throw py::value_error("pass a tolerance from 0 to 16129");
             return new StreamCache{network, ActivationCache(tolerance), {}};
           }),
           "network"_a, "tolerance"_a, py::keep_alive<1, 2>());
  network_class.def(py::init(&make_network), "layers"_a, "weights"_a, "biases"_a, "scales"_a)
      .def_property_readonly("strides",
                             [](const Network& network) {
                               py::list strides;
                               for (const int head : network.heads()) strides.append(network.maps()[head].stride);
                               return py::tuple(strides);
                             })
      .def("find", &find, "image"_a, "size"_a, "plan"_a, "mask"_a, "roi"_a, "floor"_a, "threads"_a,
           "cache"_a = py::none(), "only_if_changed"_a = false)
      .def("maps", &maps_of, "image"_a, "band_pixels"_a = 0, "threads"_a = 1, "region"_a = py::none());
}

}  // namespace pedcore::bindings
