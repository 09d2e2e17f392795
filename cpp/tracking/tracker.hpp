// Follows people from frame to frame. As in ByteTrack (Zhang et al., 2022), boxes that reach the threshold are matched
// first, and low-score ones may then continue a track but not establish one. A match is worth the log of its odds, from
// motion and appearance, where ByteTrack takes the overlap.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "tracking/appearance.hpp"
#include "tracking/motion.hpp"

namespace pedcore {

struct TrackedPicture {
  PixelView pixels;
  Size size;  // That the boxes refer to.
};

class Tracker {
 public:
  static constexpr int kMostBoxes = 2000;
  // After so long without a box, an id is never given again, unless no frame came and its owner has not moved.
  static constexpr double kLongestGap = 5;

  // With `tentative`, low-score boxes start tracks too, and every track is reported: the caller will judge them.
  Tracker(double threshold, bool tentative) : threshold_(threshold), tentative_(tentative) {}

  // Returns the id of each box, from 1, or 0 for a box that is not reported. `seconds` have passed since the last call.
  // Requires: finite boxes with no negative size, best first, with a score each, and `seconds` of at least 0.
  std::vector<std::int64_t> update(const std::vector<Box>& boxes, const std::vector<double>& scores, double seconds,
                                   const std::optional<TrackedPicture>& picture);

 private:
  struct Track {
    Motion motion;
    Appearance appearance;
    BoxState home;        // Its first box.
    std::int64_t id = 0;  // Until it is reported.
    std::int64_t sightings = 1, high_sightings = 0, confident_sightings = 0;
    double age = 0;
    double unseen = 0;   // Seconds since its last box,
    double missing = 0;  // and from that box to the last frame without one.
    bool established = false, matched = false, at_side = false;
    bool paused = false;  // It was in the last frame, but that is too long ago to follow it from.

    // It has not moved, and seldom had high confidence. Low-score boxes could keep such a thing alive for ever.
    bool may_be_static(const BoxState& state) const;
  };
  struct Frame {
    std::vector<BoxState> states;
    std::vector<Appearance> appearances;
    std::vector<bool> at_side;  // Of the picture.
    std::vector<int> tracks;    // For each box, or -1.
    int high;                   // So many of the boxes reach the threshold.
  };

  // Each round pairs the boxes and tracks that the ones before have left.
  enum class Round {
    high_score,
    low_score,  // With established tracks.
    tentative,  // Any box, with the other tracks.
    sprint,     // High-score boxes, with new tracks whose owners may be far faster than a walker.
  };

  void advance(double seconds);
  static bool takes_part(const Track& track, Round round);
  void match(Frame& frame, Round round);
  void absorb(const Frame& frame);

  double threshold_;
  bool tentative_;
  std::vector<Track> tracks_;
  MotionNoise noise_;
  AppearanceSpread spread_;
  std::int64_t last_id_ = 0;
  bool started_ = false;
};

}  // namespace pedcore
