#include "opencv/descriptor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "clustering/mean_shift.hpp"
#include "clustering/overlap.hpp"
#include "opencv/vote_kernels.hpp"

namespace pedcore::opencv {
namespace {

std::vector<Hit> hits_of(const Image& image, const Pyramid& pyramid, const Scorer& scorer, const std::uint8_t* mask,
                         double threshold, const Workers& workers) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  auto least = static_cast<float>(std::clamp(threshold, -kLargest, kLargest));
  if (least < threshold) least = std::nextafter(least, std::numeric_limits<float>::infinity());
  return scan(image, pyramid, scorer, mask, least, workers).hits;
}

std::vector<ScoredBox> modes_above(const std::vector<WeightedPoint>& hits, Size window, double threshold,
                                   const Workers& workers) {
  std::vector<ScoredBox> boxes;
  for (const Mode& mode : find_modes(hits, {8, 16, std::log(1.3)}, workers)) {
    if (mode.density == 0 || !(mode.density > threshold)) continue;
    const double scale = std::exp(mode.point.log_scale);
    const double width = std::trunc(window.width * scale), height = std::trunc(window.height * scale);
    boxes.push_back({{std::trunc(mode.point.x - std::floor(width / 2)),
                      std::trunc(mode.point.y - std::floor(height / 2)), width, height},
                     mode.density});
  }
  return boxes;
}

void clip(std::vector<ScoredBox>& boxes, Size image) {
  for (ScoredBox& scored : boxes) {
    const Box box = scored.box;
    const double x = std::max(box.x, 0.0), y = std::max(box.y, 0.0);
    scored.box = {x, y, std::min<double>(box.right(), image.width) - x,
                  std::min<double>(box.bottom(), image.height) - y};
  }
  const auto empty = [](const ScoredBox& scored) { return !(scored.box.width > 0 && scored.box.height > 0); };
  boxes.erase(std::remove_if(boxes.begin(), boxes.end(), empty), boxes.end());
}

}  // namespace

void describe_selection(const Image& image, const Hog& hog, const Selection& selection, float* rows,
                        const Workers& workers) {
  const auto& [pyramid, numbers, wanted] = selection;
  const std::size_t length = hog.length();
  const bool all = static_cast<std::int64_t>(wanted.size()) == pyramid.windows();
  describe(image, pyramid, hog, all ? nullptr : &wanted, rows, workers);
  if (numbers == wanted) return;

  // The distinct descriptors fill the first rows. They move into place there, as a copy could double the memory.
  constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> ranks(numbers.size(), kNone), homes(wanted.size(), kNone);
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (numbers[row] == Selection::kOutside) continue;
    ranks[row] = std::lower_bound(wanted.begin(), wanted.end(), numbers[row]) - wanted.begin();
    homes[ranks[row]] = row;
  }
  std::vector<char> lifted(wanted.size());
  std::vector<float> carried(length);
  for (std::size_t start = 0; start < wanted.size(); ++start) {
    if (lifted[start] || homes[start] == start) continue;
    std::copy_n(rows + start * length, length, carried.data());
    lifted[start] = 1;
    std::size_t row = homes[start];
    for (; row < wanted.size() && !lifted[row]; row = homes[row]) {
      std::swap_ranges(carried.begin(), carried.end(), rows + row * length);
      lifted[row] = 1;
    }
    std::copy_n(carried.data(), length, rows + row * length);
  }
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (ranks[row] == kNone) {
      std::fill_n(rows + row * length, length, 0.0f);
    } else if (homes[ranks[row]] != row) {
      std::copy_n(rows + homes[ranks[row]] * length, length, rows + row * length);
    }
  }
}

std::vector<ScoredCorner> detect(const Image& image, const Hog& hog, const Scorer& scorer, double threshold, Grid grid,
                                 const std::vector<Point>& corners, const Workers& workers) {
  std::vector<ScoredCorner> found;
  if (corners.empty()) {
    const Pyramid pyramid(hog.window(), {image.size()}, grid.stride, grid.padding);
    for (const Hit hit : hits_of(image, pyramid, scorer, nullptr, threshold, workers)) {
      found.push_back({pyramid.locate(hit.window).corner, hit.score});
    }
    return found;
  }
  const auto [pyramid, numbers, wanted] = select_windows(hog, image.size(), grid.padding, corners);
  std::vector<std::uint8_t> mask(pyramid.windows());
  for (const std::int64_t number : wanted) mask[number] = 1;
  const std::vector<Hit> hits =
      hits_of(image, pyramid, scorer, wanted.size() == mask.size() ? nullptr : mask.data(), threshold, workers);
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const auto hit = std::lower_bound(hits.begin(), hits.end(), numbers[i],
                                      [](Hit candidate, std::int64_t number) { return candidate.window < number; });
    if (hit != hits.end() && hit->window == numbers[i]) found.push_back({corners[i], hit->score});
  }
  return found;
}

std::vector<ScoredBox> detect_multi_scale(const Image& image, const Scorer& scorer, double threshold, Grid grid,
                                          const std::vector<double>& scales, Grouping grouping,
                                          const Workers& workers) {
  const Size window = scorer.features().window();
  std::vector<Size> sizes(scales.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = level_size(image.size(), scales[i]);
  const Pyramid pyramid(window, sizes, grid.stride, grid.padding);

  std::vector<ScoredBox> boxes;
  std::vector<WeightedPoint> centres;
  for (const Hit hit : hits_of(image, pyramid, scorer, nullptr, threshold, workers)) {
    const Place place = pyramid.locate(hit.window);
    const double scale = scales[place.level];
    const Box box{std::rint(place.corner.x * scale), std::rint(place.corner.y * scale), std::rint(window.width * scale),
                  std::rint(window.height * scale)};
    if (grouping.mean_shift) {
      centres.push_back(
          {{std::rint(box.x + box.width / 2), std::rint(box.y + box.height / 2), std::log(scale)}, hit.score});
    } else {
      boxes.push_back({box, hit.score});
    }
  }
  if (!centres.empty()) boxes = modes_above(centres, window, grouping.threshold, workers);
  if (!grouping.mean_shift && grouping.threshold >= 1) {
    constexpr double kEps = 0.2, kMoreThanAnyCluster = 1e18;
    const auto most_to_drop = static_cast<std::int64_t>(std::min(grouping.threshold, kMoreThanAnyCluster));
    boxes = group_overlaps(boxes, kEps, most_to_drop + 1, Rounding::from_double);
  }
  clip(boxes, image.size());
  return boxes;
}

void vote(const Image& image, const Hog& hog, Rect region, float* votes, std::uint8_t* bins) {
  const HogSettings& settings = hog.settings();
  GradientRows rows;
  rows.start(image, image.size(), region, settings.gradient, {region.x, region.x + region.width});
  Buffer<float> magnitude(region.width), angle(region.width);
  const std::ptrdiff_t pitch = 2 * std::ptrdiff_t{region.width};
  for (int y = 0; y < region.height; ++y) {
    rows.next(magnitude.data(), angle.data());
    vote_kernels().split_votes(magnitude.data(), angle.data(), region.width, settings.bins, hog.bins_per_radian(),
                               votes + y * pitch, bins + y * pitch);
  }
}

}  // namespace pedcore::opencv
