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
using Appearance = std::array<Band, kBands>;

// The appearance descriptor of each box, without what the first `solid` boxes hide. Boxes are in the pixels of a
// picture of `size`, of which `pixels` may be a smaller copy.
std::vector<Appearance> appearances_of(const std::vector<Box>& boxes, int solid, const PixelView& pixels, Size size);

// Moves what is remembered of a person towards a new view, `seconds` after the last.
void blend(Appearance& remembered, const Appearance& seen, double seconds);

// How much appearance varies in this scene, for one person and between people. It is learned, so that colour counts for
// nothing in grey footage, and for little among uniforms.
class AppearanceSpread {
 public:
  AppearanceSpread();
  // The log of how much likelier the two appearances are for one person than for two.
  double evidence(const Appearance& remembered, const Appearance& seen) const;
  void learn(const Appearance& remembered, const Appearance& seen, bool same_person);
  // Puts what was learned to use.
  void refresh();

 private:
  std::array<double, 3> within_, between_, sharpness_{};
  double peak_ = 0;
};

}  // namespace pedcore
