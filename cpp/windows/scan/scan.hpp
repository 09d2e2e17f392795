// The one scan loop: levels are cut into tiles, threads claim them, and those with no wanted window are skipped.
#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "parallel/workers.hpp"
#include "windows/scan/tiles.hpp"

namespace pedcore {

struct Hit {
  std::int64_t window;  // Its number in the pyramid.
  float score;
};

// What one thread found, and the time that it spent.
struct Findings {
  std::vector<Hit> hits;
  std::chrono::duration<double> features{}, scoring{};

  // Adds the time that `work` takes to `stage`.
  template <class Work>
  static void time(std::chrono::duration<double>& stage, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    stage += std::chrono::steady_clock::now() - start;
  }
};

// A kind of feature. Immutable, so threads may share it.
class Features {
 public:
  // One thread's scratch memory.
  class Describer {
   public:
    virtual ~Describer() = default;
    // Writes the descriptor of each wanted window of `tile` to target(its number).
    virtual void describe(const Tile& tile, const std::function<float*(std::int64_t)>& target) = 0;
  };

  virtual ~Features() = default;
  virtual Size window() const = 0;
  virtual int length() const = 0;
  virtual std::unique_ptr<Describer> describer() const = 0;
};

// A model. Immutable, so threads may share it.
class Scorer {
 public:
  // One thread's scratch memory.
  class Scanner {
   public:
    virtual ~Scanner() = default;
    // Adds each wanted window of `tile` that scores at least `threshold`, in any order.
    // Ensures: a window's score does not depend on the tile that it is in.
    virtual void scan(const Tile& tile, float threshold, Findings& findings) = 0;
  };

  virtual ~Scorer() = default;
  virtual const Features& features() const = 0;
  virtual std::unique_ptr<Scanner> scanner() const = 0;
};

// Scores the windows of `pyramid` that `mask` wants (all, if it is null). The hits are in window order, whatever the
// number of threads. Throws std::invalid_argument if the pyramid's window is not the scorer's.
Findings scan(const Image& image, const Pyramid& pyramid, const Scorer& scorer, const std::uint8_t* mask,
              float threshold, const Workers& workers);

// Writes one descriptor for each of `numbers` to `rows`; if `numbers` is null, one for each window.
// Throws std::invalid_argument unless the numbers are windows of the pyramid, in increasing order.
void describe(const Image& image, const Pyramid& pyramid, const Features& features,
              const std::vector<std::int64_t>* numbers, float* rows, const Workers& workers);

// Writes the descriptor of each crop to `rows`. Requires: every crop has the window's size.
void describe_crops(const std::vector<PixelView>& crops, const Features& features, float* rows, const Workers& workers);

}  // namespace pedcore
