#include "windows/scoring/cascade.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace pedcore {
namespace {

constexpr int kNodes = kTreeLeaves - 1;
constexpr double kLargestRewarded = 4;  // Or the largest windows of a huge photo would pass on their size alone.

void require(bool holds, const char* problem) {
  if (!holds) throw std::invalid_argument(std::string("the cascade ") + problem);
}

template <class T>
bool all_within(const std::vector<T>& values, double least, double most) {
  return std::all_of(values.begin(), values.end(), [&](T value) { return value >= least && value <= most; });
}

// Copies the subtree at `from` to `to`. Bytes cannot go negative, so a - b > -3 becomes the opposite of b - a > 2.
void copy_subtree(const BoostedTrees& trees, std::size_t index, const Channels& channels, int from, int to,
                  Tree& tree) {
  if (from >= kNodes) {
    tree.values[to + 1] = trees.leaves[index * kTreeLeaves + from - kNodes] + kLeafShift;
    return;
  }
  const std::size_t node = index * kNodes + from;
  const auto plus = static_cast<std::int32_t>(channels.offset(trees.plus[node]));
  const auto minus = static_cast<std::int32_t>(channels.offset(trees.minus[node]));
  const int limit = trees.limits[node], flipped = limit < 0;
  tree.nodes[to] = flipped ? Tree::Node{minus, plus} : Tree::Node{plus, minus};
  tree.values[to + 1] = flipped ? -limit - 1 : limit;
  for (int side = 0; side < 2; ++side) {
    copy_subtree(trees, index, channels, 2 * from + 1 + side, 2 * to + 1 + (side ^ flipped), tree);
  }
}

}  // namespace

class CascadeScorer::CascadeScanner final : public Scorer::Scanner {
 public:
  explicit CascadeScanner(const CascadeScorer& model)
      : model_(model),
        tiles_(model.channels_),
        inputs_(std::size_t{4} * model.quads_ * kNetworkBatch),
        sums_(static_cast<std::size_t>(model.padded_units_) * kNetworkBatch) {}

  void scan(const Tile& tile, float threshold, Findings& findings) override {
    const double shrink = static_cast<double>(tile.image.size().height) / tile.level.size.height;
    bonus_ = model_.size_bonus_ * static_cast<float>(std::log(std::min(shrink, kLargestRewarded)));
    std::chrono::duration<double> scoring{};
    Findings::time(findings.features, [&] {
      tiles_.for_each_grid(tile, [&](const CellGrid& grid) {
        Findings::time(scoring, [&] { scan_grid(tile, grid, threshold, findings.hits); });
      });
    });
    Findings::time(findings.scoring, [&] { score_batch(threshold, findings.hits); });
    findings.features -= scoring;
    findings.scoring += scoring;
  }

 private:
  void scan_grid(const Tile& tile, const CellGrid& grid, float threshold, std::vector<Hit>& hits) {
    const int count = (grid.windows.width - 1) * grid.step.width + 1, stages = static_cast<int>(model_.stages_.size());
    std::memset(wanted_, 0, sizeof wanted_);
    for (int row = 0; row < grid.windows.height; ++row) {
      if (row == 0 || tile.mask) mark_wanted(tile, grid, row);
      const std::uint8_t* windows = grid.window(0, row);
      const int found = kernels_.run_stages(windows, wanted_, count, model_.stages_.data(), stages, survivors_);
      for (const Survivor* survivor = survivors_; survivor != survivors_ + found; ++survivor) {
        gather_inputs(windows + survivor->x, inputs_.data() + std::ptrdiff_t{4} * model_.quads_ * waiting_);
        batch_[waiting_++] = {grid.number(survivor->x / grid.step.width, row),
                              model_.leaf_unit_ * static_cast<float>(survivor->sum) + bonus_};
        if (waiting_ == kNetworkBatch) score_batch(threshold, hits);
      }
    }
  }

  void mark_wanted(const Tile& tile, const CellGrid& grid, int row) {
    const int columns = grid.windows.width;
    if (tile.mask && grid.step.width == 1 &&
        grid.number_step.width == 1) {  // The usual case, in a loop that vectorises.
      const std::uint8_t* flags = tile.mask + grid.number(0, row);
      std::transform(flags, flags + columns, wanted_, [](std::uint8_t flag) { return flag ? 255 : 0; });
      return;
    }
    for (int x = 0; x < columns; ++x) wanted_[x * grid.step.width] = tile.wants(grid.number(x, row)) ? 255 : 0;
  }

  void gather_inputs(const std::uint8_t* window, std::uint8_t* input) const {
    const Size cells = model_.channels_.cells();
    constexpr int kPiece =
        16;  // Copies of a constant size are single instructions; the next row overwrites the excess.
    for (const int plane : model_.network_.planes) {
      for (int y = 0; y < cells.height; ++y, input += cells.width) {
        const std::uint8_t* source = window + y * kRowPitch + plane * kPlanePitch;
        for (int x = 0; x < cells.width; x += kPiece) std::memcpy(input + x, source + x, kPiece);
      }
    }
  }

  // Adds the network's output to the scores of the waiting windows.
  void score_batch(float threshold, std::vector<Hit>& hits) {
    if (waiting_ == 0) return;
    const Perceptron& network = model_.network_;
    kernels_.hidden_layer(inputs_.data(), model_.quads_, model_.weights_.data(), model_.padded_units_, sums_.data());
    for (int i = 0; i < waiting_; ++i) {
      const std::int32_t* sums = sums_.data() + i * model_.padded_units_;
      float score = batch_[i].score + network.offset;
      for (std::size_t unit = 0; unit < network.outputs.size(); ++unit) {
        score += network.outputs[unit] * std::max(static_cast<float>(sums[unit]) + network.biases[unit], 0.0f);
      }
      if (score >= threshold) hits.push_back({batch_[i].window, score});
    }
    waiting_ = 0;
  }

  const CascadeScorer& model_;
  const CascadeKernels& kernels_ = cascade_kernels();
  ChannelTiles tiles_;
  Buffer<std::uint8_t> inputs_;
  Buffer<std::int32_t> sums_;
  std::uint8_t wanted_[kPlanePitch] = {};
  Survivor survivors_[kPlanePitch] = {};
  Hit batch_[kNetworkBatch] = {};
  int waiting_ = 0;
  float bonus_ = 0;
};

CascadeScorer::CascadeScorer(const Channels& channels, const BoostedTrees& trees, const Perceptron& network,
                             float size_bonus)
    : channels_(channels), leaf_unit_(trees.leaf_unit), size_bonus_(size_bonus), network_(network) {
  require(std::abs(size_bonus) < 1e9, "has a size bonus out of range");
  lay_out_trees(trees);
  lay_out_network();
}

void CascadeScorer::lay_out_trees(const BoostedTrees& trees) {
  const std::size_t count = trees.floors.size() * kTreesPerStage;
  require(count > 0 && count <= 1 << 20 && trees.leaves.size() == count * kTreeLeaves,
          "needs one floor for every 4 trees, and 8 leaves for each tree");
  require(trees.plus.size() == count * kNodes && trees.minus.size() == count * kNodes &&
              trees.limits.size() == count * kNodes,
          "needs 7 nodes for each tree");
  require(all_within(trees.plus, -1, channels_.length() - 1) && all_within(trees.minus, -1, channels_.length() - 1),
          "names a feature outside its window");
  require(all_within(trees.limits, -256, 255) && std::abs(trees.leaf_unit) < 1e9, "has a limit or a unit out of range");
  stages_.resize(trees.floors.size());
  for (std::size_t index = 0; index < count; ++index) {
    Stage& stage = stages_[index / kTreesPerStage];
    copy_subtree(trees, index, channels_, 0, 0, stage.trees[index % kTreesPerStage]);
    stage.floor = std::clamp(trees.floors[index / kTreesPerStage], -kLargestSum, kLargestSum);
  }
}

void CascadeScorer::lay_out_network() {
  const std::size_t units = network_.outputs.size();
  const std::size_t inputs = network_.planes.size() * channels_.cells().width * channels_.cells().height;
  require(all_within(network_.planes, 0, kPlanes - 1), "names a plane that does not exist");
  require(inputs <= 1 << 17 && units <= 1 << 12 && network_.biases.size() == units &&
              network_.weights.size() == units * inputs,
          "has a network whose sizes do not fit together");
  require(all_within(network_.weights, -64, 64) && all_within(network_.biases, -1e12, 1e12) &&
              all_within(network_.outputs, -1e9, 1e9) && std::abs(network_.offset) < 1e9,
          "has a network value out of range");
  quads_ = divide_up(static_cast<int>(inputs), 4);
  padded_units_ = round_up(static_cast<int>(units), kUnitGroup);
  std::int8_t* weights = weights_.reserve(std::size_t{4} * quads_ * padded_units_);
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (std::size_t i = 0; i < inputs; ++i) {
      weights[((unit / kUnitGroup * quads_ + i / 4) * kUnitGroup + unit % kUnitGroup) * 4 + i % 4] =
          network_.weights[unit * inputs + i];
    }
  }
  network_.weights = {};
}

std::unique_ptr<Scorer::Scanner> CascadeScorer::scanner() const { return std::make_unique<CascadeScanner>(*this); }

}  // namespace pedcore
