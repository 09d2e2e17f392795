// Gradients for HOG: dx = v(x + 1, y) - v(x - 1, y) and dy likewise, where v is the pixel or its square root, on the
// channel where the gradient is strongest. The image is mirrored at its border before it is differentiated.
// The angle is in radians, from 0 (towards +x) through pi / 2 (towards +y, downwards) to 2 pi.
#pragma once
#include <array>

#include "image/resize.hpp"
#include "windows/features/gradient_kernels.hpp"

namespace pedcore {

struct GradientSettings {
  bool gamma = true;
  // Ties between channels go by their index, as in OpenCV. Otherwise the order of the channels does not matter.
  bool opencv_ties = false;
};

// Gives the gradients of a resized image row by row. One object may serve many images in turn.
class GradientRows {
 public:
  // Aims at `region` of `image` resized to `size`. Only OpenCV's ties depend on `padded_columns`, the first column and
  // the end of the padded level. Requires: `image` outlives the calls of `next`.
  void start(const Image& image, Size size, Rect region, GradientSettings settings, std::array<int, 2> padded_columns);
  // Writes the next row, and up to a vector more. Unless `is_signed`, opposite gradients get the same angle, up to pi.
  void next(float* magnitude, float* angle, bool is_signed = true);
  // Whether `next` writes nothing past the row.
  bool writes_whole_vectors(int lanes) const { return width_ % lanes == 0 && reversed_from_ == width_; }

 private:
  // Moves down a row, and fills the new one below.
  void advance();

  const GradientKernels* kernels_ = nullptr;
  RowResizer resizer_;
  const RootTable* roots_ = nullptr;  // Null without gamma correction.
  int channels_ = 0, left_ = 0, width_ = 0, y_ = 0;
  const Image* unresized_ = nullptr;    // The image, if its rows can be read where they are.
  std::array<int, 2> outer_columns_{};  // Where a row of bytes has the pixels for columns -1 and width_.
  int reversed_from_ = 0;               // From this column on, the last channel wins a tie.
  Buffer<std::uint8_t> bytes_;
  Buffer<float> intensities_;
  std::array<int, 3> order_{};
  // Pixels are fetched a row early, into alternate halves of `bytes_`: a load that spans fresh stores would stall.
  std::uint8_t* byte_rows_[2][3] = {};
  GradientInput rows_[3] = {};
};

}  // namespace pedcore
