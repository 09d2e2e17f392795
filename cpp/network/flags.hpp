#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "geometry/geometry.hpp"

namespace pedcore {

// How the pixels of one map bear on those of another, along each axis.
enum class Link {
  same,        // x takes x
  neighbours,  // x takes x - 1, x and x + 1: a 3x3 kernel, either way
  strided,     // x takes 2x - 1, 2x and 2x + 1: a kernel with stride 2, forwards
  unstrided,   // x takes x / 2 and (x + 1) / 2: the same, backwards
  repeated,    // x takes x / 2: an added input of half the size, forwards
  merged,      // x takes 2x and 2x + 1: the same, backwards
};

// The link from a map to one that reads it pixel by pixel, at the same size or twice it; and the link back.
inline Link enlarging(bool twice) { return twice ? Link::repeated : Link::same; }
inline Link shrinking(bool twice) { return twice ? Link::merged : Link::same; }

// A set of a map's pixels. The empty set and the full one hold no bytes, and cost next to nothing.
class Flags {
 public:
  Flags() = default;
  Flags(Size size, bool all) : size_(size), uniform_(all) {}
  // `bytes` has 0 or 1 for each pixel.
  Flags(Size size, const std::uint8_t* bytes);

  Size size() const { return size_; }
  bool all() const { return bytes_.empty() && uniform_; }
  bool none() const { return bytes_.empty() && !uniform_; }
  bool has(std::size_t pixel) const { return bytes_.empty() ? uniform_ : bytes_[pixel]; }
  std::int64_t count() const;
  // One byte for each pixel, or null for a set that holds none.
  const std::uint8_t* bytes() const { return bytes_.empty() ? nullptr : bytes_.data(); }
  // The bytes, to be written. Call `settle` afterwards.
  std::uint8_t* open();
  void settle();

  // Adds each pixel that takes one of `other` by `link`.
  void add(const Flags& other, Link link = Link::same);
  void keep(const Flags& other);
  void remove(const Flags& other);

 private:
  template <int Step, int Before, int After, int Shift>
  void add_linked(const Flags& other);
  template <class Combine>
  void combine(const Flags& other, Combine both);
  std::size_t pixels() const { return static_cast<std::size_t>(size_.width) * size_.height; }

  Size size_;
  bool uniform_ = false;
  std::vector<std::uint8_t> bytes_;
};

// Calls visit(y, left, right) for each run of `flags` among the pixels [begin, end), counted by rows.
template <class Visit>
void for_each_run(const Flags& flags, std::int64_t begin, std::int64_t end, const Visit& visit) {
  const std::uint8_t* bytes = flags.bytes();
  const int width = flags.size().width;
  const auto next = [&](std::int64_t from, std::int64_t to, int value) -> std::int64_t {
    if (!bytes) return value == flags.all() ? from : to;
    const void* found = std::memchr(bytes + from, value, to - from);
    return found ? static_cast<const std::uint8_t*>(found) - bytes : to;
  };
  while ((begin = next(begin, end, 1)) < end) {
    const std::int64_t y = begin / width, row = y * width, stop = next(begin, std::min(end, row + width), 0);
    visit(static_cast<int>(y), static_cast<int>(begin - row), static_cast<int>(stop - row));
    begin = stop;
  }
}

}  // namespace pedcore
