// From an image to hits: the network at each zoom, and its cells' boxes.
#pragma once
#include <cstdint>
#include <vector>

#include "network/change.hpp"
#include "network/pass.hpp"

namespace pedcore {

// One pass. Lengths are of a box's longer side, in pixels of `size`.
struct Zoom {
  static constexpr int kLongestSide = 1 << 16;
  static constexpr double kMostPixels = 1e9;

  Size size;
  int first_head;         // Finer ones have no sites.
  double least, most;     // The lengths that it reports.
  double calling_length;  // If over 0, it runs only if the two coarsest heads of the pass before have a hit this long.
};

struct CellHit {
  std::int64_t site;  // By pass, head, row and column.
  Box box;            // As shares of the image's width and height.
  float logit;
};

struct CellHits {
  std::vector<CellHit> hits;
  double share_computed;  // Of the first pass's products.
};

// What a stream keeps from frame to frame. It serves one network, and one call at a time.
struct Memory {
  struct Kept {
    Pass pass;
    Flags changed;  // Blocks, since the pass last ran.
  };

  float tolerance;  // See Pass::start.
  Change change;
  std::vector<Kept> passes;
};

// Throws std::invalid_argument for a size out of range.
std::int64_t count_sites(const Network& network, const std::vector<Zoom>& zooms);

// The sites in `mask` (all, if it is null) whose logit reaches `floor`, in order. They are the same for any mask,
// number of threads and instruction set. With a `memory`, work on what has not changed since its last image is reused.
CellHits search(const Network& network, const Image& image, const std::vector<Zoom>& zooms, const std::uint8_t* mask,
                float floor, const Workers& workers, Memory* memory);

}  // namespace pedcore
