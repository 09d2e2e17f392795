// What people look like: the mean colours of bands across their boxes.
#pragma once
#include <array>
#include <vector>

#include "image/image.hpp"

namespace pedcore {

struct Band {
  std::array<double, 3> colour{};  // Lightness, and two differences of channels.
  double weight = 0;               // How much of it was seen, in whole views.
};
constexpr int kBands = 6;
using Look = std::array<Band, kBands>;

// The look of each box, without what the first `solid` boxes hide. Boxes are in the pixels of a picture of `size`, of
// which `pixels` may be a smaller copy.
std::vector<Look> looks_of(const std::vector<Box>& boxes, int solid, const PixelView& pixels, Size size);

// Moves what is remembered of a person towards a new view, `seconds` after the last.
void blend(Look& remembered, const Look& seen, double seconds);

// How much looks vary in this scene, for one person and between people. It is learned, so that colour counts for
// nothing in grey footage, and for little among uniforms.
class LookSpread {
 public:
  LookSpread();
  // The log of how much likelier the two looks are for one person than for two.
  double evidence(const Look& remembered, const Look& seen) const;
  void learn(const Look& remembered, const Look& seen, bool same_person);
  // Puts what was learned to use.
  void refresh();

 private:
  std::array<double, 3> within_, between_, sharpness_{};
  double peak_ = 0;
};

}  // namespace pedcore
