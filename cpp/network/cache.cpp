#include "network/cache.hpp"

#include <cmath>

namespace pedcore {

bool ActivationCache::turn_to(const Image& image, Size first_size) {
  const Flags changed = change_.next(image);
  uncached_ *= 0.99;
  if (!(std::exchange(first_size_, first_size) == first_size)) passes_.clear();
  for (auto& [size, kept] : passes_) {
    if (changed.all()) kept.changed = changed;  // It may have another size.
    kept.changed.add(changed);
  }
  return !changed.none();
}

// A size's maps take as much memory however little of it is searched, so small and passing regions go without.
bool ActivationCache::is_worth_keeping(const Flags& region) {
  constexpr double kLeastShare = 0.25, kMostUncached = 4;
  const double share = region.share();
  uncached_ += share;
  return share >= kLeastShare || uncached_ > kMostUncached;
}

Pass* ActivationCache::start_pass(const Network& network, const Image& image, Size size, const Flags& region) {
  const std::pair key{size.width, size.height};
  if (!passes_.count(key)) {
    if (!is_worth_keeping(region)) return nullptr;
    passes_.emplace(key, Kept{Pass(network, size, Pass::Keep::everything), {change_.blocks(), true}});
  }
  auto& [pass, changed] = passes_.at(key);
  const float tolerance = tolerance_ * static_cast<float>(std::pow(change_.light(), 2));
  pass.start(image, region, pixels_of(changed, image.size(), size), tolerance);
  changed = Flags(change_.blocks(), false);
  return &pass;
}

}  // namespace pedcore
