#include <mutex>
#include <optional>

#include "bindings/common.hpp"
#include "network/search.hpp"

namespace pedcore::bindings {
namespace {

using ZoomRow = std::tuple<Size, int, double, double, double>;

// A network with the memory of one stream.
struct Watcher {
  const Network& network;
  Memory memory;
  std::mutex busy;
};

std::unique_ptr<Network> make_network(const std::vector<std::array<int, 6>>& rows, const Array<std::int8_t>& weights,
                                      const Array<std::int32_t>& biases, const Array<float>& scales) {
  std::vector<Layer> layers;
  layers.reserve(rows.size());
  for (const auto& row : rows) layers.push_back({row[0], row[1], row[2], row[3], row[4], row[5]});
  return std::make_unique<Network>(std::move(layers), to_vector(weights), to_vector(biases), to_vector(scales));
}

py::tuple find(const Network& network, const Image& image, Size size, const std::vector<ZoomRow>& rows,
               const std::optional<Array<bool>>& mask, float floor, int threads, Watcher* watcher) {
  std::vector<Zoom> zooms;
  zooms.reserve(rows.size());
  for (const auto& [own, head, least, most, calling] : rows) zooms.push_back({own, head, least, most, calling});
  const std::int64_t sites = count_sites(network, zooms);
  if (mask && mask->size() != sites) throw py::value_error("pass a mask with one flag for each site");
  if (watcher && &watcher->network != &network) throw py::value_error("pass a watcher of this network");
  const auto* flags = mask ? reinterpret_cast<const std::uint8_t*>(mask->data()) : nullptr;
  const Workers team = workers(threads);
  const CellHits found = without_gil([&] {
    if (!watcher) return search(network, image, zooms, flags, floor, team, nullptr);
    const std::scoped_lock lock(watcher->busy);
    // After Ctrl-C or an error the maps are half updated, so they are put back only at the end.
    Memory memory = std::exchange(watcher->memory, {watcher->memory.tolerance, {}, {}});
    CellHits hits = search(network, image, zooms, flags, floor, team, &memory);
    watcher->memory = std::move(memory);
    return hits;
  });
  const auto count = static_cast<py::ssize_t>(found.hits.size());
  py::array_t<std::int64_t> numbers(count);
  py::array_t<double> boxes({count, py::ssize_t{4}}), logits(count);
  std::int64_t* number = numbers.mutable_data();
  double *box = boxes.mutable_data(), *logit = logits.mutable_data();
  for (const auto& [site, shares, value] : found.hits) {
    *number++ = site, *logit++ = value;
    for (const double length :
         {shares.x * size.width, shares.y * size.height, shares.width * size.width, shares.height * size.height}) {
      *box++ = length;
    }
  }
  return py::make_tuple(numbers, boxes, logits, found.share_computed);
}

// Every map of the image as it is, as (rows, columns, bytes); or in bands, those in floats alone.
py::list maps_of(const Network& network, const Image& image, int band_pixels, int threads) {
  count_sites(network, {{image.size(), 0, 0, 0, 0}});
  Pass pass(network, image.size(), band_pixels > 0 ? Pass::Keep::bands : Pass::Keep::everything, band_pixels);
  const Workers team = workers(threads);
  without_gil([&] { pass.compute_all(image, team); });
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
  network_class.attr("LONGEST_SIDE") = Zoom::kLongestSide;
  network_class.attr("MOST_PIXELS") = Zoom::kMostPixels;
  py::class_<Watcher>(module, "Watcher")
      .def(py::init([](const Network& network, float tolerance) {
             if (!(tolerance >= 0 && tolerance <= 127 * 127)) throw py::value_error("pass a tolerance from 0 to 16129");
             return new Watcher{network, {tolerance, {}, {}}, {}};
           }),
           "network"_a, "tolerance"_a, py::keep_alive<1, 2>());
  network_class.def(py::init(&make_network), "layers"_a, "weights"_a, "biases"_a, "scales"_a)
      .def_property_readonly("strides",
                             [](const Network& network) {
                               py::list strides;
                               for (const int head : network.heads()) strides.append(network.maps()[head].stride);
                               return py::tuple(strides);
                             })
      .def("find", &find, "image"_a, "size"_a, "zooms"_a, "mask"_a, "floor"_a, "threads"_a, "watcher"_a)
      .def("maps", &maps_of, "image"_a, "band_pixels"_a = 0, "threads"_a = 1);
}

}  // namespace pedcore::bindings
