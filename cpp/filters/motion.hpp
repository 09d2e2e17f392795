// The motion filter, for a fixed camera. It keeps three kinds of window: those that differ from the background, those
// near people who were seen lately, and a rolling share of the rest.
#pragma once
#include <memory>
#include <mutex>
#include <vector>

#include "filters/plane.hpp"
#include "filters/window_grid.hpp"

namespace pedcore {

// One stream's memory. Threads: calls take turns.
class Motion {
 public:
  // A window has changed if `least_share` of its box has. Every window is kept at least once in `refresh` frames.
  Motion(float least_share, int refresh) : least_share_(least_share), refresh_(refresh) {}

  // Takes the next frame, and writes a flag for each window. All are kept in the first frame, after a change of size,
  // and while much of the picture is changing.
  void keep(const Image& frame, const WindowGrid& grid, std::uint8_t* mask);
  // Learns the people of that frame, as boxes clipped to it.
  void follow(const std::vector<Box>& people);

 private:
  struct Background {
    Size frame;
    Plane values, former, ages, changed;
    float limit;  // The difference in grey levels that counts as change.
  };
  struct Followed {
    Box box;
    int seen, unseen;  // Frames in all, and since the last.
  };

  // Returns how many pixels have changed.
  double compare(const Image& small, float patience);
  void keep_followed(const WindowGrid& grid, std::uint8_t* mask) const;

  std::mutex in_use_;
  float least_share_;
  int refresh_, turn_ = 0;
  std::unique_ptr<Background> background_;
  std::vector<Followed> followed_;
  // Most people were where the frame before had them. Change then only has to turn up newcomers.
  bool following_ = false;
};

}  // namespace pedcore
