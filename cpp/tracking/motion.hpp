// Where people are going: a Kalman filter over real time. Distances count in the person's own size, so it suits any
// resolution and any distance from the camera.
#pragma once
#include <array>

#include "geometry/geometry.hpp"

namespace pedcore {

// A box as the filter sees it: the middle of its top edge, which others hide least, and the logs of its sides.
struct Pose {
  explicit Pose(const Box& box);
  double x, y, width, height, log_width, log_height;
};

// How rough this scene's boxes are, and how sharply its people or its camera change pace, against the usual.
struct MotionNoise {
  double boxes = 1, pace = 1;
};

class Motion {
 public:
  Motion(const Pose& pose, const MotionNoise& noise);
  void predict(double seconds, const MotionNoise& noise);
  // A cheap test that `pose` is not out of the question.
  bool reaches(const Pose& pose) const {
    return pose.x > x_.value - reach_x_ && pose.x < x_.value + reach_x_ && pose.y > y_.value - reach_y_ &&
           pose.y < y_.value + reach_y_;
  }
  // The log density of `pose`, up to a constant.
  double evidence(const Pose& pose, const MotionNoise& noise) const;
  // Takes in `pose`, and lets `noise` learn from the surprise at the given rate.
  void correct(const Pose& pose, MotionNoise& noise, double learning_rate);
  // The intersection over union of `pose` and the expected box.
  double overlap(const Pose& pose) const;

 private:
  struct Axis {
    double value, variance, speed_variance, speed = 0, covariance = 0;
    void predict(double seconds, double drift, double acceleration);
    void correct(double measured, double noise);
  };
  std::array<double, 4> errors(const Pose& pose, const MotionNoise& noise) const;

  double size_, width_;
  Axis x_, y_, log_width_, log_height_;
  double reach_x_ = 0, reach_y_ = 0, last_surprise_ = 0;
};

}  // namespace pedcore
