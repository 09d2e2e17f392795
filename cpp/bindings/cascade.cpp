#include "windows/scoring/cascade.hpp"

#include <cmath>
#include <limits>
#include <string>

#include "bindings/common.hpp"

namespace pedcore::bindings {
namespace {

// The planes of every whole cell of an image, as (planes, rows, columns).
py::array_t<std::uint8_t> channel_planes(const Image& image) {
  const Channels one_cell({kCellSize, kCellSize});
  const Pyramid pyramid(one_cell.window(), {image.size()}, one_cell.window(), Size{});
  const Level& level = pyramid.levels()[0];
  py::array_t<std::uint8_t> planes({kPlanes, image.size().height / kCellSize, image.size().width / kCellSize});
  std::uint8_t* target = planes.mutable_data();
  const auto copy = [&](const CellGrid& grid) {
    for (int row = 0; row < grid.windows.height; ++row) {
      for (int plane = 0; plane < kPlanes; ++plane) {
        std::copy_n(grid.window(0, row) + plane * kPlanePitch, grid.windows.width,
                    target + plane * level.windows() + grid.number(0, row));
      }
    }
  };
  without_gil([&] {
    ChannelTiles tiles(one_cell);
    for (int top = 0; top < level.grid.height; top += 256) {
      tiles.for_each_grid({image, level, {0, top, level.grid.width, std::min(256, level.grid.height - top)}, nullptr},
                          copy);
    }
  });
  return planes;
}

// A plain cast would wrap or cut a value that does not fit, and so load another model than the one given.
template <class T>
std::vector<T> whole(const char* name, const Array<double>& array) {
  using Limits = std::numeric_limits<T>;
  const auto fits = [](double value) {
    return value >= Limits::min() && value <= Limits::max() && value == std::trunc(value);
  };
  if (!std::all_of(array.data(), array.data() + array.size(), fits)) {
    throw py::value_error(std::string("the cascade needs ") + name + " that are whole numbers of " +
                          std::to_string(8 * sizeof(T)) + " bits");
  }
  return {array.data(), array.data() + array.size()};
}

}  // namespace

void bind_cascade(py::module_& module) {
  module.def("channel_planes", &channel_planes, "image"_a);
  py::class_<Channels, Features>(module, "Channels").def(py::init<Size>(), "window"_a);

  using Integers = const Array<double>&;
  using Floats = const Array<float>&;
  py::class_<CascadeScorer, Scorer>(module, "CascadeScorer")
      .def(py::init([](const Channels& channels, Integers plus, Integers minus, Integers limits, Integers leaves,
                       Integers floors, float leaf_unit, Integers planes, Integers weights, Floats biases,
                       Floats outputs, float offset, float size_bonus) {
             return std::make_unique<CascadeScorer>(
                 channels,
                 BoostedTrees{whole<std::int32_t>("plus", plus), whole<std::int32_t>("minus", minus),
                              whole<std::int32_t>("limits", limits), whole<std::int8_t>("leaves", leaves),
                              whole<std::int32_t>("floors", floors), leaf_unit},
                 Perceptron{whole<std::int32_t>("planes", planes), whole<std::int8_t>("weights", weights),
                            to_vector(biases), to_vector(outputs), offset},
                 size_bonus);
           }),
           "channels"_a, "plus"_a, "minus"_a, "limits"_a, "leaves"_a, "floors"_a, "leaf_unit"_a, "planes"_a,
           "weights"_a, "biases"_a, "outputs"_a, "offset"_a, "size_bonus"_a);
}

}  // namespace pedcore::bindings
