// Spectral residual saliency (Hou and Zhang, 2007).
//
// With F the Fourier transform of the shrunk grey image and L = ln |F|, the residual is R = L - (3x3 mean of L), and
// the map S is |inverse transform of exp(R + i arg F)|^2, blurred, and scaled to run from 0 to 1.
// A constant image has S = 0.
#pragma once
#include "filters/map.hpp"
#include "filters/plane.hpp"

namespace pedcore {

// Writes S for each pixel of the image. It is worked out, with a sigma of 2.5 pixels, at the size nearest to the
// working one that the transform takes.
void saliency_map(const Image& image, double working_width, double working_height, float* target);

// What a window scores.
enum class SaliencyRule {
  area,  // Its mean of S.
  mean,  // That, over the mean of the whole map.
  sum,   // How many of its pixels of the level have an S of over 3 times the map's mean.
  // The lesser of its means of S over the upper and the lower half, where S is made of upright edges alone.
  upright,
};

// `resolution` is that of for_each_map. At kExact, S is worked out at a quarter of each level's size and enlarged.
// The upright rule then sees edges of every direction. At any other, no one spot can lower the rest of S by much.
void judge_saliency(const Image& image, const WindowGrid& grid, SaliencyRule rule, double resolution, Verdicts verdicts,
                    const Workers& workers);

}  // namespace pedcore
