#pragma once
#include <cstdint>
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

// The pixels [left, right) of row y.
struct Span {
  int y, left, right;
};

// A set of a map's pixels, at one bit each. The empty set and the full one hold no bits, and cost next to nothing.
class Flags {
 public:
  Flags() = default;
  Flags(Size size, bool all) : size_(size), uniform_(all) {}
  // `bytes` has 0 or 1 for each pixel.
  Flags(Size size, const std::uint8_t* bytes);
  // Requires: the spans lie inside the map.
  Flags(Size size, const std::vector<Span>& spans);

  Size size() const { return size_; }
  bool all() const { return words_.empty() && uniform_; }
  bool none() const { return words_.empty() && !uniform_; }
  bool has(int x, int y) const { return words_.empty() ? uniform_ : row(y)[x / kBits] >> x % kBits & 1; }
  // Of the whole map, or of a rectangle inside it.
  std::int64_t count() const { return count({0, 0, size_.width, size_.height}); }
  std::int64_t count(Rect part) const;
  double share() const { return static_cast<double>(count()) / (static_cast<double>(size_.width) * size_.height); }
  // Whether it has every pixel of a rectangle inside the map.
  bool holds(Rect part) const;
  bool holds(const Flags& other) const;
  // The longest spans that make up the set, in order: in all rows, or in [top, end).
  std::vector<Span> spans() const { return spans(0, size_.height); }
  std::vector<Span> spans(int top, int end) const;
  // One row, with each column that has a pixel in the rows [top, end).
  Flags columns(int top, int end) const;

  // Adds each pixel that takes one of `other` by `link`.
  void add(const Flags& other, Link link = Link::same);
  // Requires: these lie inside the map, and `part` is not empty.
  void add(Rect part);
  void add(const std::vector<Point>& pixels);
  void keep(const Flags& other);
  void remove(const Flags& other);

 private:
  using Word = std::uint64_t;
  static constexpr int kBits = 64;

  int pitch() const { return (size_.width + kBits - 1) / kBits; }
  Word* row(int y) { return words_.data() + static_cast<std::size_t>(y) * pitch(); }
  const Word* row(int y) const { return words_.data() + static_cast<std::size_t>(y) * pitch(); }
  // The bits of a row's last word that are pixels. The others are always 0.
  Word tail() const { return ~Word{} >> (pitch() * kBits - size_.width); }
  // Gives a uniform set its bits, and takes them from a set that has become uniform.
  void open();
  void settle();
  void fill(Span span);
  template <class Combine>
  void combine(const Flags& other, Combine both);
  template <int Step, int Before, int After, int Shift>
  void add_linked(const Flags& other);

  Size size_;
  bool uniform_ = false;
  std::vector<Word> words_;
};

inline Flags operator&(Flags flags, const Flags& other) {
  flags.keep(other);
  return flags;
}

inline Flags operator-(Flags flags, const Flags& other) {
  flags.remove(other);
  return flags;
}

}  // namespace pedcore
