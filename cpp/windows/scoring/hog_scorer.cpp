#include "windows/scoring/hog_scorer.hpp"

#include <algorithm>

namespace pedcore {
namespace {

class HogScanner final : public Scorer::Scanner {
 public:
  HogScanner(const HogScorer& scorer, bool with_bytes) : scorer_(scorer), tiles_(scorer.features(), with_bytes) {}

  void scan(const Tile& tile, float threshold, Findings& findings) override {
    const auto score = [&](const BlockGrid& grid) {
      float* scores = scores_.reserve_uninitialised(grid.windows.size());
      scorer_.score(grid, threshold, scratch_, scores);
      for (std::size_t i = 0; i < grid.windows.size(); ++i) {
        if (scores[i] >= threshold) findings.hits.push_back({grid.windows[i].number, scores[i]});
      }
    };
    const auto scoring_before = findings.scoring;
    Findings::time(findings.features, [&] {
      tiles_.for_each_grid(tile,
                           [&](const BlockGrid& grid) { Findings::time(findings.scoring, [&] { score(grid); }); });
    });
    findings.features -= findings.scoring - scoring_before;
  }

 private:
  const HogScorer& scorer_;
  HogTiles tiles_;
  HogScorer::Scratch scratch_;
  Buffer<float> scores_;
};

}  // namespace

std::unique_ptr<Scorer::Scanner> HogScorer::scanner() const { return std::make_unique<HogScanner>(*this, with_bytes_); }

int HogScorer::weight_row_pitch() const {
  return round_up(hog_.blocks().width * hog_.block_pitch(), kWidestVectorBytes / 4);
}

void HogScorer::in_grid_order(const float* weights, float* target) const {
  for (int y = 0; y < hog_.blocks().height; ++y, target += weight_row_pitch()) {
    std::fill_n(target, weight_row_pitch(), 0.0f);
    for (int x = 0; x < hog_.blocks().width; ++x) {
      std::copy_n(weights + hog_.descriptor_index(x, y), hog_.block_length(), target + x * hog_.block_pitch());
    }
  }
}

}  // namespace pedcore
