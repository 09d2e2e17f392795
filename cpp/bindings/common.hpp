// What every file of bindings needs. Arguments are converted first, and the GIL is dropped afterwards.
#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "image/image.hpp"
#include "parallel/workers.hpp"

namespace pybind11::detail {

// A Size is a (width, height) pair in Python.
template <>
struct type_caster<pedcore::Size> {
  PYBIND11_TYPE_CASTER(pedcore::Size, const_name("tuple[int, int]"));

  bool load(handle source, bool convert) {
    make_caster<std::pair<int, int>> pair;
    if (!pair.load(source, convert)) return false;
    std::tie(value.width, value.height) = static_cast<std::pair<int, int>>(pair);
    return true;
  }
  static handle cast(pedcore::Size size, return_value_policy, handle) {
    return make_tuple(size.width, size.height).release();
  }
};

}  // namespace pybind11::detail

namespace pedcore::bindings {

namespace py = pybind11;
using namespace py::literals;

// An argument that is converted to a C-ordered array of T if it is not one.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
// Pixels with any strides. Other types are refused, not cast.
using Pixels = py::array_t<std::uint8_t, 0>;

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

// Workers that stop for Ctrl-C.
inline Workers workers(int threads) {
  constexpr int kMostThreads = 1024;
  if (threads < 1) throw py::value_error("threads must be at least 1");
  return {std::min(threads, kMostThreads), [] {
            const py::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

// The picture in the last axes of `pixels`, from `first_axis`: (H, W), or (H, W, C) with 1, 3 or 4 channels.
PixelView view_of(const Pixels& pixels, int first_axis = 0);

}  // namespace pedcore::bindings
