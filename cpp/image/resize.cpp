#include "image/resize.hpp"

#include <algorithm>
#include <cstring>

namespace pedcore {
namespace {

// A source pixel, and the weight of the next one: 0 to 255 out of 256.
struct Sample {
  int index, weight;
};

// The two divisions and the halves rounded to even are OpenCV's; other choices change a few bytes.
double ratio_of(int source_length, int target_length) {
  return 1.0 / (static_cast<double>(target_length) / source_length);
}

Sample sample(int target, int source_length, double ratio) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves no bits for a fraction.
  const auto position = static_cast<std::int64_t>(((ratio * (target + 0.5) - 0.5) * 256 + kRounder) - kRounder);
  const std::int64_t clamped = std::clamp<std::int64_t>(position, 0, std::int64_t{source_length - 1} * 256);
  return {static_cast<int>(clamped >> 8), static_cast<int>(clamped & 255)};
}

}  // namespace

void RowResizer::start(const Image& image, Size size, int left, int count, Border border) {
  kernels_ = &image_kernels();
  image_ = &image;
  size_ = size;
  left_ = left;
  count_ = count;
  border_ = border;
  if (size == image.size()) {
    columns_.clear();  // Only those outside the image, as the rest are copied in one piece.
    for (int x = left; x < std::min(left + count, 0); ++x) columns_.push_back(inside(x, size.width, border));
    for (int x = std::max(left, size.width); x < left + count; ++x) columns_.push_back(inside(x, size.width, border));
    return;
  }
  row_ratio_ = ratio_of(image.size().height, size.height);
  plan_columns();
}

void RowResizer::plan_columns() {
  const int segment_bytes = kernels_->segment_bytes, per_segment = segment_bytes / 2;
  const int segments = kernels_->vector_bytes / segment_bytes;
  const int vectors = 2 * divide_up(count_, kernels_->vector_bytes), total = vectors * segments * per_segment;
  std::uint16_t* weights = weights_.reserve(total);
  columns_.resize(total);
  const double ratio = ratio_of(image_->size().width, size_.width);
  for (int x = 0; x < total; ++x) {
    const int column = inside(left_ + std::min(x, count_ - 1), size_.width, border_);
    const Sample source = sample(column, image_->size().width, ratio);
    columns_[x] = source.index;
    weights[x] = source.weight;
  }

  // Each pass takes the pairs that start in the next `reach` source pixels of its segment.
  const int reach = segment_bytes - 1;
  int passes = 1;
  for (auto first = columns_.begin(); first != columns_.end(); first += per_segment) {
    const auto [lowest, highest] = std::minmax_element(first, first + per_segment);
    passes = std::max(passes, (*highest - *lowest) / reach + 1);
  }
  starts_.assign(static_cast<std::size_t>(vectors) * passes * segments, 0);
  std::uint8_t* places = places_.reserve(starts_.size() * segment_bytes);
  std::memset(places, 128, starts_.size() * segment_bytes);
  for (int segment = 0; segment < vectors * segments; ++segment) {
    const std::int32_t* columns = &columns_[static_cast<std::size_t>(segment) * per_segment];
    const int lowest = *std::min_element(columns, columns + per_segment);
    const std::size_t first_entry =
        static_cast<std::size_t>(segment / segments) * passes * segments + segment % segments;
    for (int i = 0; i < per_segment; ++i) {
      const int pass = passes == 1 ? 0 : (columns[i] - lowest) / reach;
      const std::size_t entry = first_entry + static_cast<std::size_t>(pass) * segments;
      starts_[entry] = lowest + pass * reach;
      std::uint8_t* pair = places + entry * segment_bytes + std::ptrdiff_t{2} * i;
      pair[0] = columns[i] - starts_[entry];
      pair[1] = pair[0] + 1;
    }
  }
  plan_ = {vectors, passes, starts_.data(), places, weights, std::ptrdiff_t{4} * image_->size().width};
}

void RowResizer::copy_row(const std::uint8_t* source, std::uint8_t* target) const {
  const int begin = std::clamp(-left_, 0, count_), end = std::clamp(size_.width - left_, begin, count_);
  if (end > begin) std::memcpy(target + begin, source + left_ + begin, end - begin);
  if (border_ == Border::replicate) {
    std::memset(target, source[0], begin);
    std::memset(target + end, source[size_.width - 1], count_ - end);
    return;
  }
  const std::int32_t* column = columns_.data();
  for (int x = 0; x < begin; ++x) target[x] = source[*column++];
  for (int x = end, count = count_; x < count; ++x) target[x] = source[*column++];
}

void RowResizer::read(int y, std::uint8_t* const* targets) {
  const int row = inside(y, size_.height, border_);
  if (size_ == image_->size()) {
    for (int c = 0; c < image_->channels(); ++c) copy_row(image_->row(c, row), targets[c]);
    return;
  }
  const Sample source = sample(row, image_->size().height, row_ratio_);
  const std::ptrdiff_t plane = image_->row(1, 0) - image_->row(0, 0);
  const RowPair rows{image_->row(0, source.index), image_->row(0, source.index + (source.weight > 0)), plane,
                     source.weight};
  kernels_->blend(plan_, rows, image_->channels(), targets);
}

Image resize(const Image& image, Size size, Rect region, Border border) {
  Image result({region.width, region.height}, image.channels());
  RowResizer resizer;
  resizer.start(image, size, region.x, region.width, border);
  for (int y = 0; y < region.height; ++y) {
    std::uint8_t* targets[3];
    for (int c = 0; c < image.channels(); ++c) targets[c] = result.row(c, y);
    resizer.read(region.y + y, targets);
  }
  return result;
}

}  // namespace pedcore
