// Reads arguments as OpenCV's Python module does, with errors that name them. It is here, and not in Python, because a
// small call takes only a few microseconds.
#pragma once
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "bindings/common.hpp"

namespace pedcore::bindings {

inline std::string complaint(const char* name, py::handle value, const char* wanted) {
  PyErr_Clear();
  const std::string shown = py::str(py::module_::import("reprlib").attr("repr")(value));
  return std::string(name) + " is " + shown + "; pass " + wanted;
}

// Nothing unless `value` is an integer that fits 32 bits.
inline std::optional<int> as_int(PyObject* value) {
  if (!PyIndex_Check(value)) return {};
  const long long whole = PyLong_AsLongLong(value);
  if (whole == -1 && PyErr_Occurred()) return {};
  if (whole < std::numeric_limits<int>::min() || whole > std::numeric_limits<int>::max()) return {};
  return static_cast<int>(whole);
}

// The items of a sequence as a tuple, which nothing can change while they are read. Null for anything else.
inline py::tuple items_of(PyObject* value) {
  return py::reinterpret_steal<py::tuple>(PySequence_Check(value) ? PySequence_Tuple(value) : nullptr);
}

template <std::size_t N>
bool read_ints(PyObject* value, std::array<int, N>& target) {
  const py::tuple items = items_of(value);
  if (!items || items.size() != N) return false;
  for (std::size_t i = 0; i < N; ++i) {
    const std::optional<int> whole = as_int(PyTuple_GET_ITEM(items.ptr(), i));
    if (!whole) return false;
    target[i] = *whole;
  }
  return true;
}

inline int int_argument(const char* name, py::handle value) {
  if (const std::optional<int> whole = as_int(value.ptr())) return *whole;
  throw py::type_error(complaint(name, value, "a 32-bit integer"));
}

inline double number_argument(const char* name, py::handle value, double if_none) {
  if (value.is_none()) return if_none;
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred()) throw py::type_error(complaint(name, value, "a number"));
  if (std::isnan(number)) throw py::value_error(complaint(name, value, "a number"));
  return number;
}

inline Size size_argument(const char* name, py::handle value) {
  std::array<int, 2> size{};
  if (!value.is_none() && !read_ints(value.ptr(), size)) {
    throw py::type_error(complaint(name, value, "two 32-bit integers, x and y"));
  }
  return {size[0], size[1]};
}

// Sets `rows` to make(row) for each row of an (M, N) or (M, 1, N) array of T. Returns false for anything else.
template <class T, std::size_t N, class Row, class Make>
bool read_array_rows(py::handle value, std::vector<Row>& rows, const Make& make) {
  if (!py::isinstance<py::array_t<T, 0>>(value)) return false;
  const auto array = py::reinterpret_borrow<py::array>(value);
  const py::ssize_t last = array.ndim() - 1;
  if (last < 1 || array.shape(last) != N || array.size() != array.shape(0) * py::ssize_t{N}) return false;
  const py::ssize_t count = array.shape(0), row_stride = array.strides(0), stride = array.strides(last);
  rows.resize(count);
  for (py::ssize_t i = 0; i < count; ++i) {
    std::array<int, N> row{};
    for (py::ssize_t k = 0; k < py::ssize_t{N}; ++k) {
      T item;
      std::memcpy(&item, static_cast<const char*>(array.data()) + i * row_stride + k * stride, sizeof item);
      row[k] = static_cast<int>(item);
      if (row[k] != item) return false;
    }
    rows[i] = make(row);
  }
  return true;
}

// make(row) for each row of N integers in an array or a sequence. None has no rows.
template <std::size_t N, class Make>
auto rows_argument(const char* name, py::handle value, const char* wanted, const Make& make) {
  std::vector<decltype(make(std::array<int, N>{}))> rows;
  if (value.is_none() || read_array_rows<int, N>(value, rows, make) ||
      read_array_rows<std::int64_t, N>(value, rows, make)) {
    return rows;
  }
  const py::tuple items = items_of(value.ptr());
  if (!items) throw py::type_error(complaint(name, value, wanted));
  rows.resize(items.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    PyObject* item = PyTuple_GET_ITEM(items.ptr(), i);
    std::array<int, N> row{};
    if (!read_ints(item, row)) {
      throw py::type_error(complaint((std::string(name) + "[" + std::to_string(i) + "]").c_str(), item, wanted));
    }
    rows[i] = make(row);
  }
  return rows;
}

// An array of bytes with 1 or 3 channels, or a cv2.UMat of one.
inline Pixels image_argument(py::handle value) {
  constexpr const char* kWanted = "a uint8 array of shape (H, W), (H, W, 1) or (H, W, 3), with at least one pixel";
  if (!py::isinstance<py::array>(value)) {
    if (std::strcmp(Py_TYPE(value.ptr())->tp_name, "cv2.UMat") == 0) return image_argument(value.attr("get")());
    const std::string hint = value.is_none() ? " (imread returns None for a file that it cannot read)" : "";
    throw py::type_error(complaint("img", value, kWanted) + hint);
  }
  const auto array = py::reinterpret_borrow<py::array>(value);
  if (!py::isinstance<Pixels>(value)) throw py::type_error(complaint("img.dtype", array.dtype(), kWanted));
  if (array.size() == 0 ||
      !(array.ndim() == 2 || (array.ndim() == 3 && (array.shape(2) == 1 || array.shape(2) == 3)))) {
    throw py::value_error(complaint("img.shape", array.attr("shape"), kWanted));
  }
  return py::reinterpret_borrow<Pixels>(value);
}

}  // namespace pedcore::bindings
