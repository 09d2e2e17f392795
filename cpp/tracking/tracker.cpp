#include "tracking/tracker.hpp"

#include <algorithm>
#include <cmath>

#include "tracking/assignment.hpp"

namespace pedcore {
namespace {

// Log odds, on the scale of Motion::evidence.
constexpr double kNewcomer = -3;        // What a match must beat: that the box is someone new,
constexpr double kLowScoreClutter = 3;  // or that a low-score box is nobody.
constexpr double kTentative = 2;        // Against a track of one box. It fades with each box more.
constexpr double kMissing = 1.5;        // Against a track that has had no box, for each factor of e in the time.
constexpr double kMissingUnit = 0.1;
constexpr double kWentOut = 4;  // Against a lost track whose last box was at the picture's side,
constexpr double kCameIn = 3;   // and against its taking a box there.

constexpr double kLostGap = 0.2;      // Seconds without a box, after which a track is lost, or dropped if it has no id.
constexpr double kLowScoreGap = 0.7;  // And after which only one over the threshold brings a track back.
constexpr double kSlowFrames = 0.5;   // With frames so far apart, a second sighting is too long to wait for.
constexpr double kStaticAge = 1;      // A younger track has had no time to move.

constexpr double kConfidentShare = 0.1;  // Of a static false positive's boxes, at most. Passers-by lend it a few.
constexpr double kNoiseLearning = 0.01;  // For each box.
constexpr double kLeastOverlap = 0.3;
constexpr double kStayedOverlap = 0.5;
constexpr double kSideMargin = 0.3;  // In widths of a box.

std::vector<bool> at_sides(const std::vector<Box>& boxes, int width) {
  std::vector<bool> flags;
  flags.reserve(boxes.size());
  for (const Box& box : boxes) flags.push_back(std::min(box.x, width - box.right()) < kSideMargin * box.width);
  return flags;
}

}  // namespace

bool Tracker::Track::may_be_static(const BoxState& state) const {
  return age > kStaticAge &&
         static_cast<double>(confident_sightings) < kConfidentShare * static_cast<double>(high_sightings) &&
         std::hypot(state.x - home.x, state.y - home.y) < std::min(home.width, home.height);
}

void Tracker::advance(double seconds) {
  for (Track& track : tracks_) {
    track.missing = track.matched ? 0 : track.unseen;
    track.age += seconds;
    track.unseen += seconds;
    track.paused = track.matched && seconds > kLongestGap;
    track.matched = false;
    track.motion.predict(track.paused ? 0 : seconds, noise_);
  }
  const auto gone = [](const Track& track) {
    return (track.unseen > kLongestGap && !track.paused) || (track.id == 0 && track.missing > kLostGap);
  };
  tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), gone), tracks_.end());
}

void Tracker::match(Frame& frame, int first, int end, bool low_score) {
  if (first == end) return;
  std::vector<std::vector<Candidate>> candidates(end - first);
  for (int t = 0; t < static_cast<int>(tracks_.size()); ++t) {
    const Track& track = tracks_[t];
    if (track.matched || (low_score && (track.id == 0 || track.missing > kLowScoreGap))) continue;
    const bool lost = track.missing > kLostGap;
    const double prior = -(low_score ? kLowScoreClutter : kNewcomer) -
                         kTentative / static_cast<double>(track.sightings) -
                         kMissing * std::log1p(track.missing / kMissingUnit) - (lost && track.at_side ? kWentOut : 0);
    for (int i = first; i < end; ++i) {
      if (!track.motion.reaches(frame.states[i])) continue;
      const double likeness = spread_.evidence(track.appearance, frame.appearances[i]);
      double gain = prior + track.motion.evidence(frame.states[i], noise_) + likeness;
      if (lost && frame.at_side[i]) gain -= kCameIn;
      // A sudden turn, or a light that comes on, is no reason to give up a box that nobody else wants.
      if (!low_score && !lost && track.id != 0)
        gain = std::max(gain, track.motion.overlap(frame.states[i]) - kLeastOverlap);
      // Some recorders write no frames while nothing moves. Who looks the same, in the same place, has stayed.
      if (track.paused) gain = likeness > 0 ? track.motion.overlap(frame.states[i]) - kStayedOverlap : 0;
      if (gain > 0 && std::isfinite(gain)) candidates[i - first].push_back({t, gain});
    }
  }
  for (const int t : assign(candidates, static_cast<int>(tracks_.size()))) {
    frame.tracks[first++] = t;
    if (t >= 0) tracks_[t].matched = true;
  }
}

void Tracker::absorb(const Frame& frame) {
  const Appearance* neighbour = nullptr;
  for (std::size_t i = 0; i < frame.tracks.size(); ++i) {
    if (frame.tracks[i] < 0) continue;
    Track& track = tracks_[frame.tracks[i]];
    const bool steady = track.missing == 0 && !track.paused && track.sightings > 2;
    if (steady) {
      spread_.learn(track.appearance, frame.appearances[i], true);
      if (neighbour) spread_.learn(*neighbour, frame.appearances[i], false);
      neighbour = &track.appearance;
    }
    track.motion.correct(frame.states[i], noise_, steady ? kNoiseLearning : 0);
    blend(track.appearance, frame.appearances[i], track.unseen);
    track.unseen = 0;
    ++track.sightings;
  }
  spread_.refresh();
}

std::vector<std::int64_t> Tracker::update(const std::vector<Box>& boxes, const std::vector<double>& scores,
                                          double seconds, const std::optional<TrackedPicture>& picture) {
  const int count = static_cast<int>(boxes.size());
  const int high =
      static_cast<int>(std::count_if(scores.begin(), scores.end(), [&](double score) { return score >= threshold_; }));
  Frame frame{{boxes.begin(), boxes.end()},
              picture ? appearances_of(boxes, high, picture->pixels, picture->size) : std::vector<Appearance>(count),
              picture ? at_sides(boxes, picture->size.width) : std::vector<bool>(count),
              std::vector<int>(count, -1)};
  advance(seconds);
  match(frame, 0, high, false);
  match(frame, high, count, true);
  absorb(frame);

  const double confident = std::max(threshold_, (1 + threshold_) / 2);
  const bool at_once = !started_ || seconds >= kSlowFrames;
  started_ = true;
  std::vector<std::int64_t> ids(count);
  for (int i = 0; i < count; ++i) {
    if (frame.tracks[i] < 0 && i >= high) continue;
    Track& track = frame.tracks[i] >= 0
                       ? tracks_[frame.tracks[i]]
                       : tracks_.emplace_back(Track{{frame.states[i], noise_}, frame.appearances[i], frame.states[i]});
    track.matched = true;
    track.at_side = frame.at_side[i];
    track.high_sightings += i < high;
    track.confident_sightings += scores[i] >= confident;
    if (track.id == 0 && (at_once || track.sightings > 1 || scores[i] >= confident)) track.id = ++last_id_;
    if (i < high || !track.may_be_static(frame.states[i])) ids[i] = track.id;
  }
  return ids;
}

}  // namespace pedcore
