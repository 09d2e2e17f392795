#pragma once
#include <cstdint>

#include "network/flags.hpp"

namespace pedcore {

// A part of one level of the search, in the cells to which a pass can be confined. It starts empty.
// Boxes are in pixels of a picture of `source` size, and margins in pixels of the level. Both end at its border.
class Region {
 public:
  Region(Size level, Size source);

  const Flags& cells() const { return cells_; }
  // An empty region of the same level.
  Region emptied() const;
  // Of the level's area.
  double share() const;
  bool holds(const Box& box, double margin) const;
  bool holds_centre(const Box& box) const;
  // How many pixels of the level `add` would add.
  double pixels_lacking(const Box& box, double margin) const;
  void add(const Box& box, double margin);

 private:
  Rect cells_under(const Box& box, double margin) const;

  Flags cells_;
  double across_, down_;
  std::int64_t count_ = 0;
};

// A box of a picture of size `from`, in pixels of the same picture at size `to`.
Box rescaled(const Box& box, Size from, Size to);
bool intersect(const Box& a, const Box& b);

}  // namespace pedcore
