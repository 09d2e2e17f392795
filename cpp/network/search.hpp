// From an image to raw detections: the network on each level of a search.
//
// The first level sees the whole picture. Each finer level runs only round the small boxes of the one before, and its
// boxes replace those. Each coarser level sees the whole picture again, for people too large for the one before.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "network/cache.hpp"
#include "network/heads.hpp"

namespace pedcore {

// One size of the picture. A length is that of a box's longer side, in pixels of `size`.
struct SearchLevel {
  static constexpr int kLongestSide = 1 << 16;
  static constexpr double kMostPixels = 1e9;

  Size size;
  int first_head, end_head;  // Those that report.
  double least, most;        // The lengths that it reports.
  // If over 0, a coarser level runs only if the two coarsest heads of the one before have a box this long.
  double trigger_length;
};

// What suits a set of weights. pedcore/models/search.py explains each.
struct SearchRules {
  float trigger_logit, proposal_logit, likely_logit, settled_logit, crowd_bonus, gate_margin;
  double small, size_penalty, part_penalty, area_penalty, context, budget, roi_context;
};

struct SearchPlan {
  // Only `levels`, the first and then the coarser ones, have anchors: their cells, by level, head, row and column.
  // A detection of a finer level belongs to the first level's finest anchor at its place, or next to it.
  std::vector<SearchLevel> levels, finer;
  SearchRules rules;
};

// What one call is to report.
struct SearchLimits {
  const std::uint8_t* mask;  // A flag for each anchor, or null for all.
  // In pixels of the first level. People centred outside it may be missed, or cut.
  std::optional<Box> roi;
  float floor;
  bool only_if_changed;  // With a cache, an image like the last gives no result.
};

struct SearchResult {
  std::vector<CellHit> hits;  // With boxes as shares of the width and the height.
  // Of the multiply-accumulates of the whole first level and of the whole finest one, the shares that were done.
  double first_share = 0, finest_share = 0;
};

// Both throw std::invalid_argument for what is out of range.
void check_size(Size size);
std::int64_t count_anchors(const Network& network, const SearchPlan& plan);

// The results are the same for any number of threads and instruction set. Without finer levels, a mask only takes
// detections away. With a `cache`, work on what has not changed since its last image is reused.
// Requires: `count_anchors` has passed the plan.
std::optional<SearchResult> search(const Network& network, const Image& image, const SearchPlan& plan,
                                   const SearchLimits& limits, const Workers& workers, ActivationCache* cache);

}  // namespace pedcore
