#include "tracking/tracker.hpp"

#include <algorithm>
#include <cmath>

#include "tracking/assignment.hpp"

namespace pedcore {
namespace {

// Log odds, on the scale of Motion::evidence.
constexpr double kNewcomer = -3;        // What a match must beat: that the box is someone new,
constexpr double kLowScoreClutter = 3;  // or that a low-score box is nobody.
constexpr double kSprint = -2;          // The first, with how seldom people sprint.
constexpr double kTentative = 2;        // Against a track of one box. It fades with each box more.
constexpr double kMissing = 1.5;        // Against a track that has had no box, for each factor of e in the time.
constexpr double kMissingUnit = 0.1;
constexpr double kWentOut = 4;  // Against a lost track whose last box was at the picture's side,
constexpr double kCameIn = 3;   // and against its taking a box there.

constexpr double kLostGap = 0.2;      // Seconds without a box, after which a track is lost,
constexpr double kLowScoreGap = 0.7;  // and after which only one over the threshold brings an established track back.
constexpr double kSlowFrames = 0.5;   // With frames so far apart, a second sighting is too long to wait for.
constexpr double kStaticAge = 1;      // A younger track has had no time to move.

constexpr double kConfidentShare = 0.1;  // Of a static false positive's boxes, at most. Passers-by lend it a few.
constexpr double kNoiseLearning = 0.01;  // For each box.
constexpr double kLeastOverlap = 0.3;
constexpr double kStayedOverlap = 0.5;
constexpr double kSideMargin = 0.3;   // In widths of a box.
constexpr double kPartOverlap = 0.3;  // Of the smaller of two boxes.
constexpr int kSprintSightings = 2;   // The picture's edge cuts a first box, so two may still understate the speed.

// Whether a box may be only a part of a better one's owner, or hold them with something else.
bool overlaps_better(const std::vector<Box>& boxes, int index) {
  const Box& box = boxes[index];
  return std::any_of(boxes.begin(), boxes.begin() + index, [&](const Box& better) {
    const double across = std::min(box.right(), better.right()) - std::max(box.x, better.x);
    const double down = std::min(box.bottom(), better.bottom()) - std::max(box.y, better.y);
    return across > 0 && across * down > kPartOverlap * std::min(box.area(), better.area());
  });
}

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
    return (track.unseen > kLongestGap && !track.paused) || (!track.established && track.missing > kLowScoreGap);
  };
  tracks_.erase(std::remove_if(tracks_.begin(), tracks_.end(), gone), tracks_.end());
}

bool Tracker::takes_part(const Track& track, Round round) {
  if (track.matched) return false;
  switch (round) {
    case Round::high_score:
      return track.established || (track.high_sightings > 0 && track.missing <= kLostGap);
    case Round::low_score:
      return track.established && track.missing <= kLowScoreGap;
    case Round::tentative:
      return !track.established;
    case Round::sprint:
      return track.sightings <= kSprintSightings && track.high_sightings > 0 && track.missing == 0 && !track.paused;
  }
  return false;
}

void Tracker::match(Frame& frame, Round round) {
  const int first = round == Round::low_score ? frame.high : 0;
  const int end = round == Round::high_score || round == Round::sprint ? frame.high : frame.tracks.size();
  if (std::count(frame.tracks.begin() + first, frame.tracks.begin() + end, -1) == 0) return;
  const auto motion_of = [&](const Track& track) {
    return round == Round::sprint ? track.motion.sprinting(track.unseen) : track.motion;
  };
  const double to_beat = round == Round::low_score ? kLowScoreClutter : round == Round::sprint ? kSprint : kNewcomer;
  std::vector<std::vector<Candidate>> candidates(end - first);
  for (int t = 0; t < static_cast<int>(tracks_.size()); ++t) {
    const Track& track = tracks_[t];
    if (!takes_part(track, round)) continue;
    const Motion motion = motion_of(track);
    const bool lost = track.missing > kLostGap;
    const double prior = -to_beat - kTentative / static_cast<double>(track.sightings) -
                         kMissing * std::log1p(track.missing / kMissingUnit) - (lost && track.at_side ? kWentOut : 0);
    for (int i = first; i < end; ++i) {
      if (frame.tracks[i] >= 0 || !motion.reaches(frame.states[i])) continue;
      const double likeness = spread_.evidence(track.appearance, frame.appearances[i]);
      double gain = prior + motion.evidence(frame.states[i], noise_) + likeness;
      if (lost && frame.at_side[i]) gain -= kCameIn;
      // A sudden turn, or a light that comes on, is no reason to give up a box that nobody else wants.
      if (round == Round::high_score && !lost && track.established)
        gain = std::max(gain, motion.overlap(frame.states[i]) - kLeastOverlap);
      // Some recorders write no frames while nothing moves. Who looks the same, in the same place, has stayed.
      if (track.paused) gain = likeness > 0 ? motion.overlap(frame.states[i]) - kStayedOverlap : 0;
      if (gain > 0 && std::isfinite(gain)) candidates[i - first].push_back({t, gain});
    }
  }
  const std::vector<int> chosen = assign(candidates, static_cast<int>(tracks_.size()));
  for (int i = first; i < end; ++i) {
    if (chosen[i - first] < 0) continue;
    Track& track = tracks_[frame.tracks[i] = chosen[i - first]];
    track.matched = true;
    track.motion = motion_of(track);
  }
}

void Tracker::absorb(const Frame& frame) {
  const Appearance* neighbour = nullptr;
  for (std::size_t i = 0; i < frame.tracks.size(); ++i) {
    if (frame.tracks[i] < 0) continue;
    Track& track = tracks_[frame.tracks[i]];
    const bool steady = track.established && track.missing == 0 && !track.paused && track.sightings > 2;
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
              std::vector<int>(count, -1),
              high};
  advance(seconds);
  match(frame, Round::high_score);
  match(frame, Round::low_score);
  if (tentative_) match(frame, Round::tentative);
  match(frame, Round::sprint);
  absorb(frame);

  const double confident = std::max(threshold_, (1 + threshold_) / 2);
  const bool at_once = !started_ || seconds >= kSlowFrames;
  started_ = true;
  std::vector<std::int64_t> ids(count);
  for (int i = 0; i < count; ++i) {
    const bool established = frame.tracks[i] >= 0 && tracks_[frame.tracks[i]].established;
    if (i >= high && !established && (!tentative_ || overlaps_better(boxes, i))) continue;
    Track& track = frame.tracks[i] >= 0
                       ? tracks_[frame.tracks[i]]
                       : tracks_.emplace_back(Track{{frame.states[i], noise_}, frame.appearances[i], frame.states[i]});
    track.matched = true;
    track.at_side = frame.at_side[i];
    track.high_sightings += i < high;
    track.confident_sightings += scores[i] >= confident;
    track.established |= i < high && (at_once || track.high_sightings > 1 || scores[i] >= confident);
    if (track.id == 0 && (track.established || tentative_)) track.id = ++last_id_;
    if (tentative_ || i < high || !track.may_be_static(frame.states[i])) ids[i] = track.id;
  }
  return ids;
}

}  // namespace pedcore
