// Where people are going: a Kalman filter over real time. Distances count in the person's own size, so it suits any
// resolution and any distance from the camera.
#pragma once
#include <array>

#include "geometry/geometry.hpp"

namespace pedcore {

// A box as the filter sees it: the middle of its top edge, which others hide least, and the logs of its sides.
struct BoxState {
  explicit BoxState(const Box& box);
  double x, y, width, height, log_width, log_height;
};

// How rough this scene's boxes are, and how sharply its people or its camera change pace, against the usual.
struct MotionNoise {
  double boxes = 1, pace = 1;
};

class Motion {
 public:
  Motion(const BoxState& state, const MotionNoise& noise);
  void predict(double seconds, const MotionNoise& noise);
  // The same prediction, `seconds` after the last box, for someone who may run at any speed.
  Motion sprinting(double seconds) const;
  // A cheap test that `state` is not out of the question.
  bool reaches(const BoxState& state) const {
    return state.x > x_.value - reach_x_ && state.x < x_.value + reach_x_ && state.y > y_.value - reach_y_ &&
           state.y < y_.value + reach_y_;
  }
  // The log density of `state`, up to a constant.
  double evidence(const BoxState& state, const MotionNoise& noise) const;
  // Takes in `state`, and lets `noise` learn from the surprise at the given rate.
  void correct(const BoxState& state, MotionNoise& noise, double learning_rate);
  // The intersection over union of `state` and the expected box.
  double overlap(const BoxState& state) const;

 private:
  struct Axis {
    double value, variance, speed_variance, speed = 0, covariance = 0;
    void predict(double seconds, double drift, double acceleration);
    void correct(double measured, double noise);
  };
  void find_reach();
  std::array<double, 4> errors(const BoxState& state, const MotionNoise& noise) const;

  double size_, width_;
  Axis x_, y_, log_width_, log_height_;
  double reach_x_ = 0, reach_y_ = 0, last_surprise_ = 0;
};

}  // namespace pedcore
