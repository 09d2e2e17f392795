#pragma once
#include <cstdint>
#include <cstring>
#include <utility>

#include "geometry/geometry.hpp"
#include "simd/buffer.hpp"

namespace pedcore {

// Consecutive rows of a map: pixels with their channels together, inside a border of zeros, so that the three taps of
// a kernel's row are one run of bytes. One pixel of border serves the end of a row and the start of the next.
class Rows {
 public:
  Rows(Size size, int depth) : size_(size), depth_(depth), pitch_(std::ptrdiff_t{size.width + 1} * depth) {}

  Size size() const { return size_; }
  int depth() const { return depth_; }
  std::ptrdiff_t pitch() const { return pitch_; }
  // The first row that has not been held yet.
  int end() const { return end_; }
  std::uint8_t* at(int x, int y) { return bytes_.data() + (y - first_) * pitch_ + std::ptrdiff_t{x + 1} * depth_; }

  // Holds the rows from `first`, which may be -1, up to `end`. Those held before keep their pixels. New ones hold
  // anything, unless `zeroed`. Requires: neither bound moves up, and `first` is no later than the old end.
  void hold(int first, int end, bool zeroed) {
    const std::size_t bytes = (end + 1 - first) * pitch_ + 2 * depth_;  // A pair may read one pixel further.
    const std::uint8_t* kept = end_ > 0 ? at(-1, first) : nullptr;
    Buffer<std::uint8_t> old;
    if (bytes > capacity_) {
      old = std::exchange(bytes_, {});
      zeroed ? bytes_.reserve(bytes) : bytes_.reserve_uninitialised(bytes);
      capacity_ = bytes;
    }
    first_ = first;
    kept ? std::memmove(at(-1, first), kept, (end_ - first) * pitch_) : std::memset(at(-1, first), 0, -first * pitch_);
    for (int y = std::exchange(end_, end); y < end; ++y) std::memset(at(-1, y), 0, depth_);
    std::memset(at(-1, end), 0, pitch_ + depth_);
  }
  void release() { bytes_ = {}; }

 private:
  Size size_;
  int depth_;
  std::ptrdiff_t pitch_;
  int first_ = -1, end_ = 0;
  std::size_t capacity_ = 0;
  Buffer<std::uint8_t> bytes_;
};

}  // namespace pedcore
