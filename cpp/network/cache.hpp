#pragma once
#include <map>
#include <utility>

#include "network/change.hpp"
#include "network/pass.hpp"

namespace pedcore {

// What a fixed camera keeps from frame to frame: a pass for each size at which it is searched. It serves one network,
// and one call at a time.
class ActivationCache {
 public:
  // See Pass::start for `tolerance`.
  explicit ActivationCache(float tolerance) : tolerance_(tolerance) {}

  float tolerance() const { return tolerance_; }
  // Notes what has changed in the next `image`, whose first level has `first_size`. Returns whether anything has.
  bool turn_to(const Image& image, Size first_size);
  // Returns the pass of `size`, started on that image and `region`, or null if it is not worth keeping.
  Pass* start_pass(const Network& network, const Image& image, Size size, const Flags& region);

 private:
  struct Kept {
    Pass pass;
    Flags changed;  // Blocks, since the pass last ran.
  };

  bool is_worth_keeping(const Flags& region);

  float tolerance_;
  Change change_;
  Size first_size_;
  std::map<std::pair<int, int>, Kept> passes_;  // By width and height.
  double uncached_ = 0;                         // The shares of sizes that lately went without a kept pass, added up.
};

}  // namespace pedcore
