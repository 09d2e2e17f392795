#include "network/region.hpp"

#include <algorithm>
#include <cmath>

#include "network/pass.hpp"

namespace pedcore {
namespace {

std::int64_t area_of(Rect part) { return std::int64_t{part.width} * part.height; }

}  // namespace

Region::Region(Size level, Size source)
    : cells_(Pass::cells_of(level), false),
      across_(static_cast<double>(level.width) / source.width),
      down_(static_cast<double>(level.height) / source.height) {}

Region Region::emptied() const {
  Region empty = *this;
  empty.cells_ = Flags(cells_.size(), false);
  empty.count_ = 0;
  return empty;
}

double Region::share() const { return static_cast<double>(count_) / cells_.size().width / cells_.size().height; }

Rect Region::cells_under(const Box& box, double margin) const {
  const auto first = [&](double place, int cells) {
    return static_cast<int>(std::clamp<double>((place - margin) / Pass::kCell, 0, cells - 1));
  };
  const auto end = [&](double place, int cells) {
    return static_cast<int>(std::clamp<double>((place + margin) / Pass::kCell, 0, cells - 1)) + 1;
  };
  const auto [columns, rows] = cells_.size();
  const int left = first(box.x * across_, columns), top = first(box.y * down_, rows);
  return {left, top, end(box.right() * across_, columns) - left, end(box.bottom() * down_, rows) - top};
}

bool Region::holds(const Box& box, double margin) const { return cells_.holds(cells_under(box, margin)); }

bool Region::holds_centre(const Box& box) const { return holds({box.x + box.width / 2, box.y + box.height / 2}, 0); }

double Region::pixels_lacking(const Box& box, double margin) const {
  const Rect part = cells_under(box, margin);
  return static_cast<double>(area_of(part) - cells_.count(part)) * Pass::kCell * Pass::kCell;
}

void Region::add(const Box& box, double margin) {
  const Rect part = cells_under(box, margin);
  if (cells_.holds(part)) return;
  count_ += area_of(part) - cells_.count(part);
  cells_.add(part);
}

Box rescaled(const Box& box, Size from, Size to) {
  return {box.x / from.width * to.width, box.y / from.height * to.height, box.width / from.width * to.width,
          box.height / from.height * to.height};
}

bool intersect(const Box& a, const Box& b) {
  return a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom();
}

}  // namespace pedcore
