// Turns a mask into rectangles, by cutting in two for as long as that leaves fewer pixels to compute features on.
// It looks at coarse cells of windows, at most 64 a side, so that a row or a column of them is one word of bits.
#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "windows/scan/tiles.hpp"

namespace pedcore {
namespace {

using Bits = std::uint64_t;
constexpr int kMostCells = 64;

int lowest(Bits bits) { return __builtin_ctzll(bits); }
int past_highest(Bits bits) { return 64 - __builtin_clzll(bits); }

// Some columns and rows of cells. Only the first and the last of each decide the rectangle.
struct Area {
  Bits columns = 0, rows = 0;
};

class Cover {
 public:
  Cover(const Level& level, Rect windows, Size window, const std::uint8_t* mask)
      : level_(level),
        windows_(windows),
        window_(window),
        cell_{cell_side(windows.width, level.stride.width), cell_side(windows.height, level.stride.height)} {
    std::vector<std::uint8_t> merged(windows.width + cell_.width + sizeof(Bits));
    for (int y = 0; y * cell_.height < windows.height; ++y) {
      merge_rows(mask, y, merged.data());
      rows_[y] = occupied_cells(merged.data());
      if (rows_[y]) whole_.columns |= rows_[y], whole_.rows |= Bits{1} << y;
    }
  }

  std::vector<Rect> parts() {
    if (!whole_.rows) return {};
    transpose();
    cover(whole_, 0);
    return std::move(parts_);
  }

 private:
  static constexpr int kCellPixels = 8;
  // Costs are in pixels, as measured on channel features; HOG's time hardly depends on them. A row also pays for its
  // calls and its last, partly filled vector, and a part for the rows round it that its features depend on.
  static constexpr int kRowCost = 140, kMarginRows = 36;

  struct Cut {
    std::int64_t cost = std::numeric_limits<std::int64_t>::max();
    Area before, after;
  };

  static int cell_side(int windows, int stride) {
    return std::max(kCellPixels / stride, divide_up(windows, kMostCells));
  }

  void merge_rows(const std::uint8_t* mask, int y, std::uint8_t* __restrict merged) const {
    const int first = y * cell_.height, end = std::min(first + cell_.height, windows_.height), width = windows_.width;
    std::memcpy(merged, mask + level_.number(windows_.x, windows_.y + first), width);
    for (int row = first + 1; row < end; ++row) {
      const std::uint8_t* __restrict flags = mask + level_.number(windows_.x, windows_.y + row);
      for (int x = 0; x < width; ++x) merged[x] |= flags[x];
    }
  }

  // Reads the flags of a cell eight at a time, as little-endian words.
  Bits occupied_cells(const std::uint8_t* flags) const {
    const int cells = divide_up(windows_.width, cell_.width);
    Bits occupied = 0;
    for (int done = 0; done < cell_.width; done += 8) {
      const Bits own_bytes = ~Bits{0} >> 8 * std::max(8 - (cell_.width - done), 0);
      Bits bits = 0;
      for (int x = cells - 1; x >= 0; --x) {
        Bits word;
        std::memcpy(&word, flags + x * cell_.width + done, sizeof word);
        bits = 2 * bits + ((word & own_bytes) != 0);
      }
      occupied |= bits;
    }
    return occupied;
  }

  // A column's bits switch at the rows that differ from the one above, which are few.
  void transpose() {
    Bits above = 0;
    for (int y = lowest(whole_.rows); y < past_highest(whole_.rows); above = rows_[y++]) {
      for (Bits switched = rows_[y] ^ above; switched; switched &= switched - 1) {
        columns_[lowest(switched)] ^= ~Bits{0} << y;
      }
    }
  }

  std::int64_t cost(Area area) const {
    const std::int64_t columns = (past_highest(area.columns) - lowest(area.columns)) * cell_.width;
    const std::int64_t rows = (past_highest(area.rows) - lowest(area.rows)) * cell_.height;
    const std::int64_t width = (columns - 1) * level_.stride.width + window_.width;
    return (width + kRowCost) * ((rows - 1) * level_.stride.height + window_.height + kMarginRows);
  }

  // Tries a cut between each two of the area's rows, or of its columns, that differ.
  template <bool BetweenRows>
  void find_cheaper_cut(Area area, Cut& best) const {
    const Bits along = BetweenRows ? area.rows : area.columns, across = BetweenRows ? area.columns : area.rows;
    const auto part = [](Bits lines, Bits held) { return BetweenRows ? Area{held, lines} : Area{lines, held}; };
    Bits held[kMostCells], held_from[kMostCells + 1], lines_from[kMostCells];
    int count = 0;
    Bits previous = 0;
    for (Bits rest = along; rest; rest &= rest - 1) {
      const int line = lowest(rest);
      held[count] = (BetweenRows ? rows_ : columns_)[line] & across;
      lines_from[count] = rest;
      const bool after_gap = (along << 1 >> line & 1) == 0, differs = held[count] != previous;
      previous = held[count];
      count += after_gap || differs;
    }
    held_from[count] = 0;
    for (int i = count - 1; i > 0; --i) held_from[i] = held_from[i + 1] | held[i];
    Bits held_before = 0;
    for (int i = 1; i < count; ++i) {
      held_before |= held[i - 1];
      const Area before = part(along ^ lines_from[i], held_before), after = part(lines_from[i], held_from[i]);
      const std::int64_t total = cost(before) + cost(after);
      if (total < best.cost) best = {total, before, after};
    }
  }

  // Adds parts that cover `area`, and returns their cost. A cut that gains nothing may open the way to one that does,
  // so `failed_cuts` counts those in a row.
  std::int64_t cover(Area area, int failed_cuts) {
    const std::int64_t uncut = cost(area);
    Cut best;
    if (uncut > 2 * cost({1, 1})) {
      find_cheaper_cut<true>(area, best);
      find_cheaper_cut<false>(area, best);
    }
    failed_cuts = best.cost < uncut ? 0 : failed_cuts + 1;
    if (failed_cuts < 2 && best.before.rows) {
      const std::size_t known = parts_.size();
      const std::int64_t first = cover(best.before, failed_cuts), total = first + cover(best.after, failed_cuts);
      if (total < uncut) return total;
      parts_.resize(known);
    }
    const int x = lowest(area.columns) * cell_.width, y = lowest(area.rows) * cell_.height;
    parts_.push_back({windows_.x + x, windows_.y + y,
                      std::min(past_highest(area.columns) * cell_.width, windows_.width) - x,
                      std::min(past_highest(area.rows) * cell_.height, windows_.height) - y});
    return uncut;
  }

  const Level& level_;
  Rect windows_;
  Size window_, cell_;
  std::array<Bits, kMostCells> rows_{}, columns_{};  // The cells with a wanted window.
  Area whole_;
  std::vector<Rect> parts_;
};

}  // namespace

std::vector<Rect> cover_wanted(const Level& level, Rect windows, Size window, const std::uint8_t* mask) {
  return Cover(level, windows, window, mask).parts();
}

}  // namespace pedcore
