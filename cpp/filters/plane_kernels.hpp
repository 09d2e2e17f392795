// Kernels on planes of floats. Lanes are columns, so a pass works down the columns and writes its result transposed,
// and two passes make a two-dimensional operation.
#pragma once
#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace pedcore {

// Rows of floats. Their length and their number are both padded to a whole number of widest vectors.
struct PlaneView {
  float* values;
  int width, height;
  std::ptrdiff_t pitch;
};

// Result row i is the sum over k < count of weights[i * count + k] times source row rows[i * count + k].
// There are entries for a multiple of four result rows.
struct RowMix {
  int count;
  const int* rows;
  const float* weights;
};

struct PlaneKernels {
  // `target` is as high as the source is wide.
  void (*mix_bytes)(const std::uint8_t* source, std::ptrdiff_t pitch, RowMix mix, PlaneView target);
  void (*mix_floats)(const float* source, std::ptrdiff_t pitch, RowMix mix, PlaneView target);
  // The Fourier transform of each column of n = from[0].height values. Planes come in pairs: real, imaginary.
  // Requires: n is a product of 2, 3 and 5; roots[2k] and roots[2k + 1] are exp(-2 pi i k / n); `scratch` is aligned
  // and holds 4 (n + 3) vectors.
  void (*transform)(const PlaneView* from, const float* roots, void* scratch, const PlaneView* to);
  // Multiplies the spectrum by `gain` over the geometric mean of the 3x3 amplitudes around each value, wrapping round.
  // `floor` is added to each squared amplitude. `logs` is scratch of the same size, and `line` of one row.
  void (*flatten_spectrum)(const PlaneView* spectrum, float floor, float gain, PlaneView logs, float* line);
  // Leaves the squared amplitudes in the real plane.
  void (*square)(const PlaneView* planes);
  // The squared difference between the right and left neighbours, each summed over three rows. `line` is scratch.
  void (*square_upright_edges)(PlaneView source, float* line, PlaneView target);
  void (*clip)(PlaneView plane, float least, float most);
  // Replaces each value by (value - offset) / range.
  void (*normalise)(PlaneView plane, float offset, float range);
  // `weight` is that of `lower`.
  void (*blend)(const float* upper, const float* lower, float weight, int count, float* target);
  void (*summarise_columns)(PlaneView plane, float* lowest, float* highest, float* sums);
};
PEDCORE_DECLARE_KERNELS(PlaneKernels, plane_kernels)

}  // namespace pedcore
