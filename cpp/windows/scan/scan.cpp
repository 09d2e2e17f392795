#include "windows/scan/scan.hpp"

#include <algorithm>
#include <stdexcept>

namespace pedcore {
namespace {

void require_window(const Pyramid& pyramid, const Features& features) {
  if (!(pyramid.window() == features.window())) throw std::invalid_argument("the pyramid is for another window size");
}

// Calls visit(tile, worker) on tiles that together hold each wanted window once.
void for_each_tile(const Image& image, const Pyramid& pyramid, const std::uint8_t* mask, const Workers& offered,
                   const std::function<void(const Tile&, int)>& visit) {
  double pixels = 0;
  for (const Level& level : pyramid.levels()) {
    if (level.windows() == 0) continue;
    const Rect area = pixels_under(level, {0, 0, level.grid.width, level.grid.height}, pyramid.window());
    pixels += static_cast<double>(area.width) * area.height;
  }
  const Workers workers = offered.for_pixels(pixels);
  std::vector<Tile> tiles;
  for (const Level& level : pyramid.levels()) {
    for (const Rect windows : split_level(level, pyramid.window(), pixels / workers.threads)) {
      tiles.push_back({image, level, windows, mask});
    }
  }
  workers.run(tiles.size(), [&](std::size_t task, int worker) {
    const Tile& tile = tiles[task];
    if (!mask) return visit(tile, worker);
    for (const Rect part : cover_wanted(tile.level, tile.windows, pyramid.window(), mask)) {
      visit({image, tile.level, part, mask}, worker);
    }
  });
}

}  // namespace

Findings scan(const Image& image, const Pyramid& pyramid, const Scorer& scorer, const std::uint8_t* mask,
              float threshold, const Workers& workers) {
  require_window(pyramid, scorer.features());
  std::vector<std::unique_ptr<Scorer::Scanner>> scanners(workers.threads);
  std::vector<Findings> found(workers.threads);
  for_each_tile(image, pyramid, mask, workers, [&](const Tile& tile, int worker) {
    if (!scanners[worker]) scanners[worker] = scorer.scanner();
    scanners[worker]->scan(tile, threshold, found[worker]);
  });
  Findings all;
  for (const Findings& part : found) {
    all.hits.insert(all.hits.end(), part.hits.begin(), part.hits.end());
    all.features += part.features;
    all.scoring += part.scoring;
  }
  std::sort(all.hits.begin(), all.hits.end(), [](const Hit& a, const Hit& b) { return a.window < b.window; });
  return all;
}

void describe(const Image& image, const Pyramid& pyramid, const Features& features,
              const std::vector<std::int64_t>* numbers, float* rows, const Workers& workers) {
  require_window(pyramid, features);
  std::vector<std::uint8_t> mask;
  if (numbers) {
    if (numbers->empty()) return;
    mask.resize(pyramid.windows());
    std::int64_t previous = -1;
    for (const std::int64_t number : *numbers) {
      if (number <= previous || number >= pyramid.windows()) {
        throw std::invalid_argument("pass numbers of the pyramid's windows, in increasing order");
      }
      mask[previous = number] = 1;
    }
  }
  const std::function<float*(std::int64_t)> target = [&](std::int64_t number) {
    const std::int64_t row =
        numbers ? std::lower_bound(numbers->begin(), numbers->end(), number) - numbers->begin() : number;
    return rows + row * features.length();
  };
  std::vector<std::unique_ptr<Features::Describer>> describers(workers.threads);
  for_each_tile(image, pyramid, numbers ? mask.data() : nullptr, workers, [&](const Tile& tile, int worker) {
    if (!describers[worker]) describers[worker] = features.describer();
    describers[worker]->describe(tile, target);
  });
}

void describe_crops(const std::vector<PixelView>& crops, const Features& features, float* rows,
                    const Workers& workers) {
  const Size window = features.window();
  const Pyramid pyramid(window, {window}, window, Size{});
  std::vector<std::unique_ptr<Features::Describer>> describers(workers.threads);
  const double pixels = static_cast<double>(crops.size()) * window.width * window.height;
  workers.for_pixels(pixels).run(crops.size(), [&](std::size_t crop, int worker) {
    if (!describers[worker]) describers[worker] = features.describer();
    describers[worker]->describe({Image(crops[crop]), pyramid.levels()[0], {0, 0, 1, 1}, nullptr},
                                 [&](std::int64_t) { return rows + crop * features.length(); });
  });
}

}  // namespace pedcore
