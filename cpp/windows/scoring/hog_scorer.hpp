#pragma once
#include "windows/features/hog.hpp"

namespace pedcore {

// The base of every model on HOG. It computes the blocks and collects the hits; a model only scores windows.
class HogScorer : public Scorer {
 public:
  // Memory that a model may use as it likes during one call of `score`. Each thread has its own.
  struct Scratch {
    Buffer<std::uint8_t> bytes;
    Buffer<std::int32_t> integers;
    Buffer<float> floats;
  };

  const Hog& features() const final { return hog_; }
  std::unique_ptr<Scanner> scanner() const final;

  // Writes the score of each of grid.windows, of which there is at least one. For a window that is sure to score under
  // `threshold`, any value under it will do. `scores` has a vector of slack.
  virtual void score(const BlockGrid& grid, float threshold, Scratch& scratch, float* scores) const = 0;

 protected:
  // `with_bytes` asks for BlockGrid::bytes.
  HogScorer(Hog hog, bool with_bytes) : hog_(std::move(hog)), with_bytes_(with_bytes) {}

  // From one row of a window's blocks to the next in the result of `in_grid_order`: whole widest vectors.
  int weight_row_pitch() const;
  // Rearranges one weight per descriptor value into the order of a BlockGrid's rows, with zeros between them.
  void in_grid_order(const float* weights, float* target) const;

 private:
  Hog hog_;
  bool with_bytes_;
};

}  // namespace pedcore
