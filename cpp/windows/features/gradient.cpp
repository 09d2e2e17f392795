#include "windows/features/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace pedcore {
namespace {

const RootTable& root_table() {
  static const RootTable kTable = [] {
    RootTable table{};
    for (int pixel = 0; pixel < 256; ++pixel) {
      table.values[pixel] = std::sqrt(static_cast<float>(pixel));
      std::uint32_t bits = 0;
      std::memcpy(&bits, &table.values[pixel], sizeof bits);
      for (int k = 0; k < 4; ++k) table.bytes[k][pixel] = static_cast<std::uint8_t>(bits >> 8 * k);
    }
    return table;
  }();
  return kTable;
}

}  // namespace

void GradientRows::start(const Image& image, Size size, Rect region, GradientSettings settings,
                         std::array<int, 2> padded_columns) {
  kernels_ = &gradient_kernels();
  roots_ = settings.gamma ? &root_table() : nullptr;
  channels_ = image.channels();
  width_ = region.width;
  y_ = region.y - 1;
  // OpenCV's vector loop takes four columns at a time, and its scalar tail breaks ties the other way.
  const int tail = padded_columns[1] - (padded_columns[1] - padded_columns[0]) % 4;
  reversed_from_ = settings.opencv_ties && channels_ == 3 ? std::clamp(tail - region.x, 0, width_) : width_;
  left_ = region.x;
  unresized_ = size == image.size() && left_ >= 0 && left_ + width_ <= size.width ? &image : nullptr;
  outer_columns_ = {-1, width_};
  if (unresized_) {
    for (int& x : outer_columns_) x = inside(left_ + x, size.width, Border::mirror) - left_;
  } else {
    resizer_.start(image, size, left_ - 1, width_ + 2, Border::mirror);
  }

  const std::ptrdiff_t byte_pitch = round_up(width_ + 2, kWidestVectorBytes);
  const std::ptrdiff_t pitch = round_up(width_ + kWidestVectorBytes + 2, kWidestVectorBytes / 4);
  std::uint8_t* bytes = bytes_.reserve(6 * byte_pitch);
  float* intensities = intensities_.reserve(9 * pitch);
  order_ = settings.opencv_ties ? std::array{0, 1, 2} : image.sorted_channels();
  for (int c = 0; c < channels_; ++c) {
    for (int half = 0; half < 2; ++half) byte_rows_[half][c] = bytes + (3 * half + c) * byte_pitch;
    float* first = intensities + 3 * pitch * c;
    rows_[c] = {first, first + pitch, first + 2 * pitch, nullptr};
  }
  if (!unresized_) resizer_.read(y_, byte_rows_[y_ & 1]);
  advance();
  advance();
}

inline void GradientRows::advance() {
  const int source_row = unresized_ ? inside(y_, unresized_->size().height, Border::mirror) : 0;
  for (int c = 0; c < channels_; ++c) {
    GradientInput& row = rows_[c];
    row = {row.middle, row.below, const_cast<float*>(row.above),
           unresized_ ? unresized_->row(order_[c], source_row) + left_ : byte_rows_[y_ & 1][order_[c]] + 1};
  }
  ++y_;
  if (!unresized_) resizer_.read(y_, byte_rows_[y_ & 1]);
  kernels_->intensities(rows_, channels_, roots_, width_);
  const auto intensity = [this](std::uint8_t pixel) {
    return roots_ ? roots_->values[pixel] : static_cast<float>(pixel);
  };
  for (int c = 0; c < channels_; ++c) {
    rows_[c].below[-1] = intensity(rows_[c].bytes[outer_columns_[0]]);
    rows_[c].below[width_] = intensity(rows_[c].bytes[outer_columns_[1]]);
  }
}

void GradientRows::next(float* magnitude, float* angle, bool is_signed) {
  advance();
  kernels_->gradients(rows_, channels_, is_signed, width_, magnitude, angle);
  if (const int x = reversed_from_; x < width_) {
    GradientInput reversed[3];
    for (int c = 0; c < 3; ++c) {
      reversed[2 - c] = {rows_[c].above + x, rows_[c].middle + x, rows_[c].below + x, rows_[c].bytes + x};
    }
    kernels_->gradients(reversed, 3, is_signed, width_ - x, magnitude + x, angle + x);
  }
}

}  // namespace pedcore
