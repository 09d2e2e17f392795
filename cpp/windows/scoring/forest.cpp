#include "windows/scoring/forest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

namespace pedcore {
namespace {

// Windows go through the trees in batches: enough to pay for loading a node, few enough that their bytes stay in cache.
constexpr int kBatchWindows = 1024;
constexpr int kListPitch = kBatchWindows + kWidestVectorBytes / 4;

void require(bool condition, const std::string& what) {
  if (!condition) throw std::invalid_argument("a forest needs " + what);
}

}  // namespace

ForestScorer::ForestScorer(const Hog& hog, Forest forest) : HogScorer(hog, false), forest_(std::move(forest)) {
  const std::size_t nodes = forest_.thresholds.size(), runs = forest_.runs.size() / 2;
  require(!forest_.roots.empty() && forest_.roots.size() <= kMostTrees,
          "from 1 to " + std::to_string(kMostTrees) + " trees");
  const std::size_t runs_per_node = nodes ? runs / nodes : 1;
  require(forest_.children.size() == 2 * nodes && runs_per_node >= 1 && runs_per_node <= kMostRuns &&
              forest_.runs.size() == 2 * nodes * runs_per_node && forest_.weights.size() == runs * kRunBytes,
          "for each node two children, a threshold, and from 1 to " + std::to_string(kMostRuns) + " runs of " +
              std::to_string(kRunBytes) + " weights");
  runs_per_node_ = static_cast<int>(runs_per_node);
  check_nodes();
  measure_trees();
  std::copy(forest_.weights.begin(), forest_.weights.end(), weights_.reserve(forest_.weights.size()));
  forest_.weights = {};
}

void ForestScorer::check_nodes() const {
  const Hog& hog = features();
  for (std::size_t i = 0; i < forest_.runs.size(); i += 2) {
    const std::int32_t row = forest_.runs[i], start = forest_.runs[i + 1];
    require(row >= 0 && row < hog.blocks().height && start >= 0 && start % 4 == 0 &&
                start <= hog.blocks().width * hog.block_pitch() - kRunBytes,
            "runs that lie in the window, at multiples of 4");
  }
  const auto small = [](std::int8_t weight) { return std::abs(weight) <= kLargestWeight; };
  require(std::all_of(forest_.weights.begin(), forest_.weights.end(), small),
          "weights within " + std::to_string(kLargestWeight) + " of 0");
  const auto finite = [](float leaf) { return std::abs(leaf) <= std::numeric_limits<float>::max() / (2 * kMostTrees); };
  require(std::all_of(forest_.leaves.begin(), forest_.leaves.end(), finite), "leaves with a finite sum");
}

void ForestScorer::measure_trees() {
  struct Subtree {
    int depth;
    float highest;
  };
  const auto nodes = static_cast<std::int64_t>(forest_.thresholds.size());
  const auto leaves = static_cast<std::int64_t>(forest_.leaves.size());
  std::vector<Subtree> subtrees(nodes);
  const auto follow = [&](std::int64_t from, std::int32_t link) {
    require(link < 0 ? ~link < leaves : link > from && link < nodes, "links that lead to a later node or to a leaf");
    return link < 0 ? Subtree{0, forest_.leaves[~link]} : subtrees[link];
  };
  for (std::int64_t node = nodes - 1; node >= 0; --node) {
    const Subtree low = follow(node, forest_.children[2 * node]), high = follow(node, forest_.children[2 * node + 1]);
    subtrees[node] = {std::max(low.depth, high.depth) + 1, std::max(low.highest, high.highest)};
    depth_ = std::max(depth_, subtrees[node].depth);
    require(depth_ <= kMostDepth, "trees no deeper than " + std::to_string(kMostDepth));
  }
  most_from_.assign(forest_.roots.size() + 1, 0);
  for (std::size_t tree = forest_.roots.size(); tree-- > 0;) {
    most_from_[tree] = most_from_[tree + 1] + follow(-1, forest_.roots[tree]).highest;
  }
}

// Sends lists of windows down the trees. A window is named by the index of its top left block.
struct ForestScorer::Walk {
  const ForestScorer& scorer;
  const ForestKernels& kernels;
  ByteBlocks blocks;
  float* sums;

  // Overwrites `list`, and one list from `spare` on for each level below.
  void descend(std::int32_t link, std::int32_t* list, int count, std::int32_t* spare) const {
    const Forest& forest = scorer.forest_;
    while (link >= 0 && count > 0) {
      const std::size_t node = link, first_run = node * scorer.runs_per_node_;
      const ObliqueNode test{scorer.runs_per_node_, &forest.runs[2 * first_run],
                             scorer.weights_.data() + first_run * kRunBytes, forest.thresholds[node]};
      const int low = kernels.split(blocks, test, list, count, spare);
      descend(forest.children[2 * node + 1], spare, count - low, spare + kListPitch);
      link = forest.children[2 * node];
      count = low;
    }
    if (count == 0) return;
    const float leaf = forest.leaves[~link];
    for (int i = 0; i < count; ++i) sums[list[i]] += leaf;
  }

  // Adds up the leaves of `windows`. One that can no longer reach `goal` is dropped, with the sum -infinity.
  void run(std::int32_t* windows, int count, double goal) const {
    constexpr std::size_t kTreesPerCheck = 4;
    std::int32_t* list = windows + kListPitch;
    const std::vector<std::int32_t>& roots = scorer.forest_.roots;
    for (std::size_t tree = 0; tree < roots.size() && count > 0; ++tree) {
      if (tree % kTreesPerCheck == 0) count = keep_hopeful(windows, count, goal - scorer.most_from_[tree]);
      std::copy_n(windows, count, list);
      descend(roots[tree], list, count, list + kListPitch);
    }
  }

  int keep_hopeful(std::int32_t* windows, int count, double least) const {
    int kept = 0;
    for (int i = 0; i < count; ++i) {
      if (sums[windows[i]] >= least) {
        windows[kept++] = windows[i];
      } else {
        sums[windows[i]] = -std::numeric_limits<float>::infinity();
      }
    }
    return kept;
  }
};

void ForestScorer::score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const {
  const ForestKernels& kernels = forest_kernels();
  const int block_bytes = features().block_pitch();
  const std::ptrdiff_t row_bytes = std::ptrdiff_t{grid.size.width} * block_bytes;
  std::uint8_t* bytes = scratch.bytes.reserve_uninitialised(row_bytes * grid.size.height);
  for (int y = 0; y < grid.size.height; ++y) {
    kernels.to_bytes(grid.values + y * grid.row_pitch, row_bytes, bytes + y * row_bytes);
  }
  float* sums = scratch.floats.reserve_uninitialised(static_cast<std::size_t>(grid.size.width) * grid.size.height);
  std::int32_t* lists = scratch.integers.reserve(static_cast<std::size_t>(depth_ + 2) * kListPitch);
  const Walk walk{*this, kernels, {bytes, block_bytes, row_bytes}, sums};
  const auto trees = static_cast<float>(forest_.roots.size());
  // The slack is more than the rounding of float sums can come to.
  const double goal = threshold * double{trees} - 1e-3 * (std::abs(threshold) * trees + std::abs(most_from_[0]));
  const auto block_of = [&](const GridWindow& window) { return window.y * grid.size.width + window.x; };

  const std::size_t total = grid.windows.size();
  const std::size_t batch = divide_up(total, divide_up<std::size_t>(total, kBatchWindows));
  for (std::size_t first = 0; first < total; first += batch) {
    const int count = static_cast<int>(std::min(batch, total - first));
    for (int i = 0; i < count; ++i) {
      lists[i] = block_of(grid.windows[first + i]);
      sums[lists[i]] = 0;
    }
    walk.run(lists, count, goal);
    for (std::size_t i = first; i < first + count; ++i) scores[i] = sums[block_of(grid.windows[i])] / trees;
  }
}

}  // namespace pedcore
