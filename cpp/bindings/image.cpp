#include "bindings/common.hpp"
#include "geometry/pyramid.hpp"
#include "image/crops.hpp"
#include "image/resize.hpp"

namespace pedcore::bindings {
namespace {

py::array_t<std::uint8_t> to_array(const Image& image) {
  std::vector<py::ssize_t> shape{image.size().height, image.size().width};
  if (image.channels() == 3) shape.push_back(3);
  py::array_t<std::uint8_t> array(shape);
  interleave(image, image.channels(), array.mutable_data());
  return array;
}

template <class Pair>
std::vector<Pair> to_pairs(const Array<int>& array) {
  if (array.size() && (array.ndim() != 2 || array.shape(1) != 2)) throw py::value_error("pass an (N, 2) array");
  std::vector<Pair> pairs(array.size() / 2);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {array.data()[2 * i], array.data()[2 * i + 1]};
  return pairs;
}

py::array_t<int> locate(const Pyramid& pyramid, const Array<std::int64_t>& numbers) {
  py::array_t<int> places({numbers.size(), py::ssize_t{3}});
  int* target = places.mutable_data();
  for (py::ssize_t i = 0; i < numbers.size(); ++i) {
    const Place place = pyramid.locate(numbers.data()[i]);
    for (const int value : {place.level, place.corner.x, place.corner.y}) *target++ = value;
  }
  return places;
}

py::array_t<double> boxes(const Pyramid& pyramid, const Array<std::int64_t>& numbers, Size image,
                          const std::array<double, 4>& box) {
  py::array_t<double> result({numbers.size(), py::ssize_t{4}});
  double* target = result.mutable_data();
  for (py::ssize_t i = 0; i < numbers.size(); ++i) {
    const Place place = pyramid.locate(numbers.data()[i]);
    const Size level = pyramid.levels()[place.level].size;
    const double across = static_cast<double>(image.width) / level.width;
    const double down = static_cast<double>(image.height) / level.height;
    for (const double value :
         {(place.corner.x + box[0]) * across, (place.corner.y + box[1]) * down, box[2] * across, box[3] * down}) {
      *target++ = value;
    }
  }
  return result;
}

py::array_t<std::uint8_t> crops(const Image& image, const Pyramid& pyramid, const Array<std::int64_t>& numbers,
                                bool colour) {
  const Size window = pyramid.window();
  const int channels = colour ? 3 : 1;
  py::array_t<std::uint8_t> result(std::vector<py::ssize_t>{numbers.size(), window.height, window.width, channels});
  std::uint8_t* target = result.mutable_data();
  const std::vector<std::int64_t> wanted = to_vector(numbers);
  without_gil([&] { cut_crops(image, pyramid, wanted, channels, target); });
  return result;
}

}  // namespace

PixelView view_of(const Pixels& pixels, int first_axis) {
  const py::ssize_t axes = pixels.ndim() - first_axis;
  const py::ssize_t channels = axes == 3 ? pixels.shape(first_axis + 2) : 1;
  if (axes < 2 || axes > 3 || (channels != 1 && channels != 3 && channels != 4)) {
    throw py::value_error("pass an image of shape (H, W), or (H, W, C) with 1, 3 or 4 channels");
  }
  const py::ssize_t height = pixels.shape(first_axis), width = pixels.shape(first_axis + 1);
  if (std::min(width, height) < 1 || std::max(width, height) > Pyramid::kLongestSide) {
    throw py::value_error("pass an image with sides from 1 to " + std::to_string(Pyramid::kLongestSide) + " pixels");
  }
  return {pixels.data(),
          {static_cast<int>(width), static_cast<int>(height)},
          channels == 1 ? 1 : 3,
          pixels.strides(first_axis),
          pixels.strides(first_axis + 1),
          axes == 3 ? pixels.strides(first_axis + 2) : 0};
}

void bind_image(py::module_& module) {
  module.def("instruction_set", [] { return instruction_set_name(active_instruction_set()); });
  module.def("instruction_sets", [] {
    py::list names;
    for (int i = 0; i < kInstructionSets; ++i) {
      if (is_runnable(i)) names.append(instruction_set_name(i));
    }
    return names;
  });
  module.def("cap_instruction_set", [](const std::string& name) { cap_instruction_set(name.c_str()); }, "name"_a);

  py::class_<Image>(module, "Image")
      .def(py::init([](const Pixels& pixels) {
             const PixelView view = view_of(pixels);
             return without_gil([&] { return Image(view); });
           }),
           "pixels"_a)
      .def(py::init([](const Pixels& pixels, Size least, int threads) {
             const PixelView view = view_of(pixels);
             const Workers team = workers(threads);
             return without_gil([&] { return Image::at_least(view, least, team); });
           }),
           "pixels"_a, "least"_a, "threads"_a)
      .def_property_readonly("size", &Image::size)
      .def("grey", &Image::grey, py::return_value_policy::reference_internal)
      .def(
          "resized",
          [](const Image& image, Size size) {
            const Pyramid checked(size, {size}, size, Size{});
            return without_gil([&] { return resize(image, size); });
          },
          "size"_a)
      .def("array", &to_array)
      .def("crops", &crops, "pyramid"_a, "numbers"_a, "colour"_a);

  py::class_<Level>(module, "Level")
      .def_readonly("size", &Level::size)
      .def_readonly("stride", &Level::stride)
      .def_readonly("grid", &Level::grid)
      .def_readonly("first", &Level::first)
      .def_property_readonly("origin", [](const Level& level) { return Size{level.origin.x, level.origin.y}; })
      .def_property_readonly("windows", &Level::windows);

  py::class_<Pyramid>(module, "Pyramid")
      .def(py::init<Size, const std::vector<Size>&, Size, Size>(), "window"_a, "sizes"_a, "stride"_a, "padding"_a)
      .def_static(
          "of_windows",
          [](Size window, const Array<int>& sizes, const Array<int>& corners, Size padding) {
            return Pyramid(window, to_pairs<Size>(sizes), to_pairs<Point>(corners), padding);
          },
          "window"_a, "sizes"_a, "corners"_a, "padding"_a = Size{})
      .def_static(
          "of_cells",
          [](Size window, const std::vector<Size>& sizes, const std::vector<Size>& grids, int stride) {
            return Pyramid(window, sizes, grids, stride);
          },
          "window"_a, "sizes"_a, "grids"_a, "stride"_a)
      .def_property_readonly("window", &Pyramid::window)
      .def_property_readonly("windows", &Pyramid::windows)
      .def_property_readonly("levels", &Pyramid::levels)
      .def("locate", &locate, "numbers"_a)
      .def("boxes", &boxes, "numbers"_a, "image_size"_a, "box"_a);
}

}  // namespace pedcore::bindings
