#include "filters/motion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/map.hpp"
#include "filters/map_kernels.hpp"
#include "filters/region.hpp"

namespace pedcore {
namespace {

constexpr double kResolution = 10;  // The smallest box is from one to two times as many pixels of the background high.
constexpr float kPatience = 4;      // Frames until a change becomes background.
constexpr float kRate = 1.0f / 16;  // At which the background follows slow changes of light.
constexpr float kLowestLimit = 3, kHighestLimit = 14, kLimitOverNoise = 4;
constexpr double kUpheaval = 1.0 / 3;  // With this share changed, the camera has moved or the light has switched.

double overlap(const Box& a, const Box& b) {
  const double width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const double height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  const double shared = std::max(width, 0.0) * std::max(height, 0.0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

// Levels about kSearchScale apart, and others on the next turn. A person matches several neighbouring levels, so these
// are enough to notice a newcomer.
Levels taking_turns(const Levels& levels, int turn) {
  constexpr double kSearchScale = 1.23;  // Just over two levels of the default model.
  std::size_t step = 1;
  while (step + 1 < levels.size() && levels[step + 1]->size.height * kSearchScale >= levels[0]->size.height) ++step;
  Levels taken;
  for (std::size_t i = turn % step; i < levels.size(); i += step) taken.push_back(levels[i]);
  return taken;
}

}  // namespace

double Motion::compare(const Image& small, float patience) {
  Background& known = *background_;
  const auto [width, height] = small.size();
  Buffer<float> changes(width), noise(width);
  for (int y = 0; y < height; ++y) {
    map_kernels().compare(small.row(0, y), width,
                          {known.values.row(y), known.former.row(y), known.ages.row(y), known.changed.row(y),
                           changes.data(), noise.data()},
                          known.limit, patience, kRate);
  }
  const auto total = [&](const Buffer<float>& columns) {
    return std::accumulate(columns.data(), columns.data() + small.size().width, 0.0);
  };
  // The noise is the mean difference of the pixels that have not changed. Under heavy noise, or when little is left to
  // measure it on, many pixels count as changed: that costs time, and no people.
  const double changed = total(changes), steady = static_cast<double>(width) * height - changed;
  if (steady > changed) {
    const double mean = (total(noise) - changed * known.limit) / steady;
    known.limit = std::clamp(static_cast<float>(kLimitOverNoise * mean), kLowestLimit, kHighestLimit);
  }
  return changed;
}

void Motion::keep(const Image& frame, const WindowGrid& grid, std::uint8_t* mask) {
  const std::lock_guard lock(in_use_);
  Levels levels;
  for (const Level& level : grid.pyramid.levels()) {
    if (level.windows()) levels.push_back(&level);
  }
  if (levels.empty()) return;
  const std::int64_t windows = grid.pyramid.windows();
  const double shrink = kResolution / grid.box.height;
  const auto shrunk = [&](int length) { return static_cast<int>(std::ceil(length * shrink)); };
  const Image& small = frame.grey().halved_towards({shrunk(levels[0]->size.width), shrunk(levels[0]->size.height)});
  const Size size = small.size();

  if (!background_ || !(background_->frame == frame.size()) || !(background_->values.size() == size)) {
    background_ =
        std::make_unique<Background>(Background{frame.size(), Plane(size), Plane(size), Plane(size), Plane(size), -1});
    // Everything differs, so the frame becomes the background, and then the former one too.
    compare(small, 1);
    compare(small, 1);
    background_->limit = (kLowestLimit + kHighestLimit) / 2;
    followed_.clear();
    following_ = false;
    std::fill_n(mask, windows, 1);
    return;
  }
  const double changed = compare(small, kPatience);
  if (changed > kUpheaval * size.width * size.height) {
    std::fill_n(mask, windows, 1);
    return;
  }

  std::fill_n(mask, windows, 0);
  if (changed > 0) {
    if (following_) levels = taking_turns(levels, turn_);
    const Plane& flags = background_->changed;
    const auto write_row = [&](int y, float scale, std::uint32_t* values, std::ptrdiff_t) {
      map_kernels().rescale(flags.row(y), size.width, scale, values);
    };
    judge_windows({size, Statistic::mean, 1, 1, write_row}, levels, grid.box, {nullptr, mask, least_share_});
  }
  keep_followed(grid, mask);
  // Windows with neighbouring numbers form a band of a level, so that they share their features.
  std::fill(mask + windows * turn_ / refresh_, mask + windows * (turn_ + 1) / refresh_, 1);
  turn_ = (turn_ + 1) % refresh_;
}

void Motion::keep_followed(const WindowGrid& grid, std::uint8_t* mask) const {
  constexpr double kRatio = 1.25, kReach = 0.3;
  for (const Followed& person : followed_) {
    // A box that the frame's border cut short may stand for a larger one.
    const Box& box = person.box;
    const bool cut = box.x < 1 || box.y < 1 || box.x + box.width > grid.image.width - 1 ||
                     box.y + box.height > grid.image.height - 1;
    keep_near(grid, box, cut ? kRatio * kRatio : kRatio, kReach * box.height, mask);
  }
}

void Motion::follow(const std::vector<Box>& people) {
  constexpr double kSamePlace = 0.5;
  constexpr std::size_t kMostRemembered = 256;  // People come best first. This bounds the work on unclustered windows.
  const std::lock_guard lock(in_use_);
  std::vector<Followed> next;
  next.reserve(people.size());
  for (const Box& box : people) next.push_back({box, 1, 0});
  followed_.resize(std::min(followed_.size(), kMostRemembered));
  for (const Followed& old : followed_) {
    const auto end = next.begin() + people.size();
    const auto again =
        std::find_if(next.begin(), end, [&](auto& now) { return overlap(now.box, old.box) > kSamePlace; });
    if (again != end) {
      again->seen = std::max(again->seen, std::min(old.seen + 1, refresh_));
    } else if (old.unseen < 2 * old.seen) {
      // Whoever stayed longer is waited for longer, as a passer-by or a weak score may hide them for a while.
      next.push_back({old.box, old.seen, old.unseen + 1});
    }
  }
  const auto seen_before = [](const Followed& person) { return person.seen > 1; };
  const std::size_t known = std::count_if(next.begin(), next.begin() + people.size(), seen_before);
  following_ = 2 * known > people.size();
  followed_ = std::move(next);
}

}  // namespace pedcore
