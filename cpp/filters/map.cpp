#include "filters/map.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "filters/map_kernels.hpp"
#include "image/integral_kernels.hpp"
#include "simd/buffer.hpp"

namespace pedcore {
namespace {

// Where a level's boxes lie along one axis of a map. Each keeps at least one pixel inside it.
class Spans {
 public:
  Spans(int map_length, int level_length, double first, int stride, double length) : map_length_(map_length) {
    const double ratio = static_cast<double>(map_length) / level_length;
    // A box that is far longer than the map covers it no better.
    length_ = static_cast<int>(std::clamp(length * ratio + 0.5, 1.0, 1.0 * Pyramid::kLongestSide));
    first_end_ = (first + length / 2) * ratio + length_ / 2.0 + 0.5;
    step_ = stride * ratio;
  }

  int length() const { return length_; }
  int start(int index) const {
    return static_cast<int>(std::clamp(first_end_ + index * step_, 1.0, map_length_ + length_ - 1.0)) - length_;
  }
  int clipped_end(int start) const { return std::min(start + length_, map_length_); }
  int clipped_length(int start) const { return clipped_end(start) - std::max(start, 0); }

 private:
  int map_length_, length_;
  double first_end_, step_;
};

// The last rows of a map's summed-area tables. Columns outside the map repeat those at its border.
class TableRows {
 public:
  TableRows(const Map& map, Size largest_box, int before, int after)
      : map_(map),
        planes_(map.statistic == Statistic::entropy ? kOrientationBins : 1),
        rows_(std::min(largest_box.height, map.size.height) + 1),
        after_(after),
        origin_(round_up(before + 1, kSlack) - 1),
        pitch_(origin_ + 1 + round_up(map.size.width + after, kSlack) + kSlack),
        values_(planes_ * pitch_),
        sums_(rows_ * planes_ * pitch_) {
    // As many steps as the sum of a box allows in 31 bits, and a float holds exactly.
    const double area = static_cast<double>(std::min(largest_box.width, map.size.width)) * (rows_ - 1);
    scale_ = static_cast<float>(std::clamp(std::floor(0x1p31 / area) - 1, 1.0, 0x1p16 * map.largest) / map.largest);
  }

  float scale() const { return scale_; }
  std::ptrdiff_t pitch() const { return pitch_; }
  std::uint32_t* row(int y) { return sums_.data() + y % rows_ * planes_ * pitch_ + origin_; }

  // Makes row y + 1 of the tables.
  void add(int y) {
    map_.write_row(y, scale_, values_.data(), pitch_);
    const std::uint32_t* above = row(y) + 1;
    std::uint32_t* sums = row(y + 1) + 1;
    const int width = map_.size.width;
    for (int plane = 0; plane < planes_; ++plane, above += pitch_, sums += pitch_) {
      kernels_.add_words(above, values_.data() + plane * pitch_, width, sums);
      std::fill_n(sums + width, after_, sums[width - 1]);
    }
  }

 private:
  static constexpr int kSlack = kWidestVectorBytes / 4;

  const IntegralKernels& kernels_ = integral_kernels();
  const Map& map_;
  int planes_, rows_, after_, origin_;
  std::ptrdiff_t pitch_;
  float scale_;
  Buffer<std::uint32_t> values_, sums_;
};

// Works down one level. A row is scored at every column of the map, and the windows then look their places up.
class LevelJudge {
 public:
  LevelJudge(const Map& map, const Level& level, Box box, Verdicts verdicts)
      : map_(map),
        level_(level),
        verdicts_(verdicts),
        across_(map.size.width, level.size.width, level.origin.x + box.x, level.stride.width, box.width),
        down_(map.size.height, level.size.height, level.origin.y + box.y, level.stride.height, box.height),
        left_(across_.start(0)),
        places_(across_.start(level.grid.width - 1) - left_ + 1),
        top_(down_.start(0)),
        first_columns_(places_ + 1, level.grid.width),
        weights_(places_) {
    for (int column = level.grid.width - 1; column >= 0; --column) {
      first_columns_[across_.start(column) - left_] = column;
    }
    for (int x = places_ - 1; x >= 0; --x) {
      first_columns_[x] = std::min(first_columns_[x], first_columns_[x + 1]);
      weights_.data()[x] = map.statistic == Statistic::sum ? map.unit : map.unit / across_.clipped_length(left_ + x);
    }
  }

  Size box() const { return {across_.length(), down_.length()}; }
  int left() const { return left_; }
  int right() const { return left_ + places_ - 1 + across_.length(); }

  // Judges the rows of windows that end by row `ready` of the tables. `scores` and `flags` are scratch.
  void advance(TableRows& tables, int ready, float* scores, std::uint8_t* flags) {
    while (row_ < level_.grid.height && down_.clipped_end(top_) <= ready) {
      score_places(tables, scores);
      const int first = row_, top = top_;
      while (top_ == top && ++row_ < level_.grid.height) top_ = down_.start(row_);
      if (verdicts_.mask) {
        kernels_.flag(scores, places_, verdicts_.threshold, flags);
        write_runs(flags, verdicts_.mask + level_.number(0, first));
        repeat_row(verdicts_.mask, first);
      } else {
        float* target = verdicts_.scores + level_.number(0, first);
        for (int x = 0; x < places_; ++x)
          std::fill(target + first_columns_[x], target + first_columns_[x + 1], scores[x]);
        repeat_row(verdicts_.scores, first);
      }
    }
  }

 private:
  void score_places(TableRows& tables, float* scores) const {
    const auto boxes = [&](int from, int to) {
      return BoxRow{tables.row(from) + left_, tables.row(to) + left_, across_.length(), places_};
    };
    const auto means = [&](int from, int to, bool lesser) {
      const int rows = map_.statistic == Statistic::sum ? 1 : to - from;
      kernels_.box_means(boxes(from, to), weights_.data(), tables.scale() * rows, lesser, scores);
    };
    const int top = std::max(top_, 0), bottom = down_.clipped_end(top_), middle = (top + bottom) / 2;
    if (map_.statistic == Statistic::entropy) return kernels_.box_entropies(boxes(top, bottom), tables.pitch(), scores);
    if (map_.statistic != Statistic::lesser_half || middle == top) return means(top, bottom, false);
    means(top, middle, false);
    means(middle, bottom, true);
  }

  void write_runs(const std::uint8_t* flags, std::uint8_t* target) const {
    for (int x = 0; x < places_;) {
      const auto* other = static_cast<const std::uint8_t*>(std::memchr(flags + x, !flags[x], places_ - x));
      const int end = other ? static_cast<int>(other - flags) : places_;
      std::memset(target + first_columns_[x], flags[x], first_columns_[end] - first_columns_[x]);
      x = end;
    }
  }

  template <class T>
  void repeat_row(T* values, int first) const {
    for (int row = first + 1; row < row_; ++row) {
      std::copy_n(values + level_.number(0, first), level_.grid.width, values + level_.number(0, row));
    }
  }

  const MapKernels& kernels_ = map_kernels();
  const Map& map_;
  const Level& level_;
  Verdicts verdicts_;
  Spans across_, down_;
  int left_, places_, top_, row_ = 0;
  std::vector<int> first_columns_;  // For each place, the first column of windows at it or after it.
  Buffer<float> weights_;
};

}  // namespace

void judge_windows(const Map& map, const Levels& levels, Box box, Verdicts verdicts) {
  std::vector<LevelJudge> judges;
  judges.reserve(levels.size());
  Size largest;
  int left = 0, right = map.size.width;
  for (const Level* level : levels) {
    const LevelJudge& judge = judges.emplace_back(map, *level, box, verdicts);
    largest = {std::max(largest.width, judge.box().width), std::max(largest.height, judge.box().height)};
    left = std::min(left, judge.left()), right = std::max(right, judge.right());
  }
  if (judges.empty()) return;
  TableRows tables(map, largest, -left, right - map.size.width);
  Buffer<float> scores(right - left);
  Buffer<std::uint8_t> flags(right - left);
  for (int y = 0; y < map.size.height; ++y) {
    tables.add(y);
    for (LevelJudge& judge : judges) judge.advance(tables, y + 1, scores.data(), flags.data());
  }
}

void for_each_map(const WindowGrid& grid, double resolution, int fewest_pixels, const Workers& workers,
                  const std::function<void(Size, const Levels&)>& work) {
  constexpr double kOctave = 1.97;  // A little under 2, as the sizes of levels are rounded.
  std::vector<std::pair<Size, Levels>> maps;
  double pixels = 0;
  for (const Level& level : grid.pyramid.levels()) {
    if (level.windows() == 0) continue;
    Size size = level.size;
    if (resolution != kExact) {
      const double shrink = std::min(resolution / (std::sqrt(2.0) * grid.box.height), 1.0);
      const auto shrunk = [&](int length) { return std::max(static_cast<int>(std::lround(length * shrink)), 1); };
      size = {shrunk(size.width), shrunk(size.height)};
      if (!maps.empty() && (level.size.height * kOctave > maps.back().second[0]->size.height ||
                            std::int64_t{size.width} * size.height < fewest_pixels)) {
        maps.back().second.push_back(&level);
        continue;
      }
    }
    maps.push_back({size, {&level}});
    pixels += static_cast<double>(size.width) * size.height;
  }
  workers.for_pixels(pixels).run(maps.size(), [&](std::size_t i, int) { work(maps[i].first, maps[i].second); });
}

}  // namespace pedcore
