#include "features/gradient.hpp"

#include <algorithm>
#include <cmath>

namespace pedcore {

void GradientRows::start(const Image& image, Size size, Rect region, GradientSettings settings,
                         std::array<int, 2> padded_columns) {
  kernels_ = &gradient_kernels();
  gamma_ = settings.gamma;
  channels_ = image.channels();
  width_ = region.width;
  y_ = region.y - 1;
  // OpenCV's vector loop takes four columns at a time, and its scalar tail breaks ties the other way.
  const int tail = padded_columns[1] - (padded_columns[1] - padded_columns[0]) % 4;
  reversed_from_ = settings.opencv_ties && channels_ == 3 ? std::clamp(tail - region.x, 0, width_) : width_;
  resizer_.start(image, size, region.x - 1, width_ + 2, Border::mirror);

  const std::ptrdiff_t byte_pitch = round_up(width_ + 2, kWidestVectorBytes);
  const std::ptrdiff_t pitch = round_up(width_ + kWidestVectorBytes / 2, kWidestVectorBytes / 4);
  std::uint8_t* bytes = bytes_.reserve(3 * byte_pitch);
  float* intensities = intensities_.reserve(9 * pitch);
  const std::array<int, 3> order = settings.opencv_ties ? std::array{0, 1, 2} : image.sorted_channels();
  for (int c = 0; c < channels_; ++c) {
    byte_rows_[order[c]] = bytes + c * byte_pitch;
    float* first = intensities + 3 * pitch * c;
    rows_[c] = {first, first + pitch, first + 2 * pitch, bytes + c * byte_pitch + 1};
  }
  for (int primed = 0; primed < 2; ++primed) {
    advance();
    for (int c = 0; c < channels_; ++c) kernels_->intensities(rows_[c], gamma_, width_);
    finish_row();
  }
}

void GradientRows::advance() {
  resizer_.read(y_++, byte_rows_);
  for (int c = 0; c < channels_; ++c) {
    GradientInput& row = rows_[c];
    row = {row.middle, row.below, const_cast<float*>(row.above), row.bytes};
  }
}

void GradientRows::finish_row() {
  static const std::array<float, 256> kRoots = [] {
    std::array<float, 256> roots{};
    for (int value = 0; value < 256; ++value) roots[value] = std::sqrt(static_cast<float>(value));
    return roots;
  }();
  for (int c = 0; c < channels_; ++c) {
    for (const int x : {-1, width_}) rows_[c].below[x] = gamma_ ? kRoots[rows_[c].bytes[x]] : rows_[c].bytes[x];
  }
}

void GradientRows::next(float* magnitude, float* angle) {
  advance();
  kernels_->gradients(rows_, channels_, gamma_, width_, magnitude, angle);
  if (const int x = reversed_from_; x < width_) {
    GradientInput reversed[3];
    for (int c = 0; c < 3; ++c) {
      reversed[2 - c] = {rows_[c].above + x, rows_[c].middle + x, rows_[c].below + x, rows_[c].bytes + x};
    }
    kernels_->gradients(reversed, 3, gamma_, width_ - x, magnitude + x, angle + x);
  }
  finish_row();
}

}  // namespace pedcore
