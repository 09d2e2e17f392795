#include "clustering/mean_shift.hpp"

#include <cmath>

#include "clustering/box_tree.hpp"
#include "clustering/mean_shift_kernels.hpp"
#include "simd/buffer.hpp"

namespace pedcore {
namespace {

// From here on, points are in bandwidths at scale 1.
struct Space {
  double log_scale_unit;

  double scale(const ScalePoint& point) const { return std::exp(point.log_scale * log_scale_unit); }
};

double squared_distance(const ScalePoint& a, const ScalePoint& b, double scale) {
  const double x = (a.x - b.x) / scale, y = (a.y - b.y) / scale, z = a.log_scale - b.log_scale;
  return x * x + y * y + z * z;
}

Box square_around(const ScalePoint& point, double radius) {
  return {point.x - radius, point.y - radius, 2 * radius, 2 * radius};
}

bool may_touch(const EdgeRanges& ranges, const Box& box) {
  return ranges.least[kLeft] <= box.right() && ranges.most[kRight] >= box.x && ranges.least[kTop] <= box.bottom() &&
         ranges.most[kBottom] >= box.y;
}

struct Source {
  ScalePoint point;
  double scale, weight;
};

// Climbs the density. It keeps the hits that reach a small region, for as long as its points stay in there.
class Climber {
 public:
  Climber(const std::vector<Source>& sources, const BoxTree& reaches, Space space, bool repelling)
      : sources_(sources), reaches_(reaches), space_(space), repelling_(repelling) {}

  // Returns where `point` ends, and the density there.
  WeightedPoint climb(ScalePoint point) {
    constexpr int kMostSteps = 101;
    constexpr double kSettled = 1e-5;
    double scale = space_.scale(point);
    Pull<double> sums = pull(point, scale);
    for (int step = 0; step < kMostSteps; ++step) {
      const ScalePoint next{point.x + sums.x / sums.per_scale, point.y + sums.y / sums.per_scale,
                            point.log_scale + sums.z / sums.density};
      if (!std::isfinite(next.x + next.y + next.log_scale)) break;
      const double moved = squared_distance(next, point, scale);
      if (moved == 0) break;
      point = next;
      scale = space_.scale(point);
      sums = pull(point, scale);
      if (step > 0 && moved <= kSettled) break;
    }
    return {point, sums.density};
  }

 private:
  Pull<double> pull(const ScalePoint& point, double scale) {
    constexpr double kRadius = 2;
    // A region made for a far larger scale would hold too many hits, and cost float32 its precision.
    if (std::max(std::abs(point.x - centre_.x), std::abs(point.y - centre_.y)) > radius_ ||
        radius_ > 4 * kRadius * scale) {
      gather(point, kRadius * scale);
    }
    const Pull<float> sums = mean_shift_kernels().pull(near_, static_cast<float>(point.x - centre_.x),
                                                       static_cast<float>(point.y - centre_.y),
                                                       static_cast<float>(point.log_scale - centre_.log_scale));
    constexpr float kFarFromAll = 1e-3f;
    if (repelling_ && !(sums.neighbours > kFarFromAll)) return pull_from_afar(point);
    return {sums.density, sums.per_scale, sums.x, sums.y, sums.z, sums.neighbours};
  }

  // Negative weights can throw a point out of every hit's reach, and then the tails decide where it comes back.
  Pull<double> pull_from_afar(const ScalePoint& point) const {
    Pull<double> sums{};
    for (const auto& [place, scale, weight] : sources_) {
      const double kernel = weight * std::exp(-squared_distance(place, point, scale) / 2);
      sums.density += kernel;
      sums.per_scale += kernel / scale;
      sums.x += kernel / scale * (place.x - point.x);
      sums.y += kernel / scale * (place.y - point.y);
      sums.z += kernel * (place.log_scale - point.log_scale);
    }
    return sums;
  }

  void gather(const ScalePoint& centre, double radius) {
    centre_ = centre, radius_ = radius;
    const Box region = square_around(centre, radius);
    found_.clear();
    reaches_.visit([&](const EdgeRanges& ranges) { return may_touch(ranges, region); },
                   [&](std::size_t i, const Edges& reach) {
                     if (may_touch({reach, reach}, region)) found_.push_back(i);
                   });
    const std::size_t pitch = round_up<std::size_t>(found_.size(), kWidestVectorBytes / sizeof(float));
    columns_.assign(5 * pitch, 0);
    float *x = columns_.data(), *y = x + pitch, *z = y + pitch, *inverse_scale = z + pitch, *weight = z + 2 * pitch;
    for (std::size_t i = 0; i < found_.size(); ++i) {
      const Source& source = sources_[found_[i]];
      x[i] = static_cast<float>(source.point.x - centre.x);
      y[i] = static_cast<float>(source.point.y - centre.y);
      z[i] = static_cast<float>(source.point.log_scale - centre.log_scale);
      inverse_scale[i] = static_cast<float>(1 / source.scale);
      weight[i] = static_cast<float>(source.weight);
    }
    constexpr float kOutOfReach = 1e9f;
    std::fill(z + found_.size(), z + pitch, kOutOfReach);
    near_ = {x, y, z, inverse_scale, weight, found_.size()};
  }

  const std::vector<Source>& sources_;
  const BoxTree& reaches_;
  Space space_;
  bool repelling_;
  ScalePoint centre_{};
  double radius_ = -1;
  std::vector<std::size_t> found_;
  std::vector<float> columns_;
  HitColumns near_{};
};

std::vector<WeightedPoint> climb_all(const std::vector<Source>& sources, Space space, const Workers& workers) {
  std::vector<ScoredBox> squares(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    squares[i].box = square_around(sources[i].point, kMeanShiftReach * sources[i].scale);
  }
  const BoxTree reaches(squares);
  std::vector<std::size_t> order;  // Neighbours follow each other, so that they share a climber's region.
  reaches.visit([](const EdgeRanges&) { return true; }, [&](std::size_t i, const Edges&) { order.push_back(i); });
  const bool repelling = std::any_of(sources.begin(), sources.end(), [](const Source& s) { return s.weight < 0; });

  constexpr std::size_t kHitsATask = 64;
  constexpr double kPixelsAHit = 500;
  std::vector<WeightedPoint> ends(sources.size());
  workers.for_pixels(kPixelsAHit * static_cast<double>(order.size()))
      .run(divide_up(order.size(), kHitsATask), [&](std::size_t task, int) {
        Climber climber(sources, reaches, space, repelling);
        for (std::size_t i = task * kHitsATask; i < std::min((task + 1) * kHitsATask, order.size()); ++i) {
          ends[order[i]] = climber.climb(sources[order[i]].point);
        }
      });
  return ends;
}

// In order, each end that no earlier mode has claimed becomes a mode, and claims the ends within one bandwidth.
std::vector<Mode> merge_ends(const std::vector<WeightedPoint>& ends, Space space) {
  std::vector<ScoredBox> spots(ends.size());
  for (std::size_t i = 0; i < ends.size(); ++i) spots[i].box = square_around(ends[i].point, 0);
  BoxTree tree(spots);
  std::vector<Mode> modes;
  std::vector<char> claimed(ends.size());
  for (std::size_t first = 0; first < ends.size(); ++first) {
    if (claimed[first]) continue;
    Mode mode{ends[first].point, ends[first].weight, {first}};
    const double scale = space.scale(mode.point);
    const Box region = square_around(mode.point, scale);
    tree.search([&](const EdgeRanges& ranges) { return may_touch(ranges, region); },
                [&](std::size_t i, const Edges&) {
                  if (i <= first) return true;
                  if (!(squared_distance(ends[i].point, mode.point, scale) < 1)) return false;
                  claimed[i] = 1;
                  mode.members.push_back(i);
                  return true;
                });
    modes.push_back(std::move(mode));
  }
  return modes;
}

}  // namespace

std::vector<Mode> find_modes(const std::vector<WeightedPoint>& hits, ScalePoint bandwidth, const Workers& workers) {
  const Space space{bandwidth.log_scale};
  std::vector<Source> sources(hits.size());
  double heaviest = 0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const auto& [point, weight] = hits[i];
    const double scale = std::exp(point.log_scale);
    sources[i] = {{point.x / bandwidth.x, point.y / bandwidth.y, point.log_scale / bandwidth.log_scale},
                  scale,
                  weight / std::sqrt((bandwidth.x + bandwidth.y) * scale + bandwidth.log_scale)};
    heaviest = std::max(heaviest, std::abs(sources[i].weight));
  }
  if (heaviest > 0) {
    for (Source& source : sources) source.weight /= heaviest;  // To stay within float32.
  }
  std::vector<Mode> modes = merge_ends(climb_all(sources, space, workers), space);
  for (Mode& mode : modes) {
    // Adding the way travelled to the hit leaves one that never moved exactly where it was.
    const ScalePoint hit = hits[mode.members[0]].point, start = sources[mode.members[0]].point;
    mode.point = {hit.x + (mode.point.x - start.x) * bandwidth.x, hit.y + (mode.point.y - start.y) * bandwidth.y,
                  hit.log_scale + (mode.point.log_scale - start.log_scale) * bandwidth.log_scale};
    mode.density *= heaviest;
  }
  return modes;
}

std::vector<ScoredBox> group_by_mean_shift(const std::vector<ScoredBox>& boxes, ScalePoint bandwidth,
                                           const Workers& workers) {
  const auto scale_of = [](const Box& box) { return std::max(box.height, 1e-9); };
  std::vector<WeightedPoint> hits(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Box& box = boxes[i].box;
    hits[i] = {{box.x + box.width / 2, box.y + box.height / 2, std::log(scale_of(box))}, std::max(boxes[i].score, 0.0)};
  }
  std::vector<ScoredBox> groups;
  for (const Mode& mode : find_modes(hits, bandwidth, workers)) {
    ScoredBox group{{}, boxes[mode.members[0]].score, 0};
    const double share = std::exp(mode.point.log_scale) / static_cast<double>(mode.members.size());
    for (const std::size_t i : mode.members) {
      group.box.add(boxes[i].box, share / scale_of(boxes[i].box));
      group.votes += boxes[i].votes;
    }
    group.box.x = mode.point.x - group.box.width / 2;
    group.box.y = mode.point.y - group.box.height / 2;
    groups.push_back(group);
  }
  return groups;
}

}  // namespace pedcore
