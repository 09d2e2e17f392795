#include "tracking/motion.hpp"

#include <algorithm>
#include <cmath>

namespace pedcore {
namespace {

// Standard deviations, in sizes of a person or in logs, and in seconds. A box's error:
constexpr double kErrorX = 0.025;
constexpr double kErrorY = 0.025;
constexpr double kErrorWidth = 0.1;
constexpr double kErrorHeight = 0.03;
// The speed of someone who is seen for the first time:
constexpr double kSpeedX = 1.1;
constexpr double kSpeedY = 0.4;
constexpr double kGrowth = 0.1;
constexpr double kSprintSpeed = 8;  // A sprinter makes five, and a cyclist or fast-forwarded footage more.
// What a second does to the speed:
constexpr double kPaceX = 0.3;
constexpr double kPaceY = 0.12;
constexpr double kPaceGrowth = 0.03;
// And to the value, besides:
constexpr double kDrift = 0.03;
constexpr double kDriftWidth = 0.15;
constexpr double kDriftHeight = 0.06;

constexpr double kCutShift = 0.4;  // How far the middle of a box moves with a change of its width.
constexpr double kPlaceTails = 8;  // Student's degrees of freedom: errors are far from normal.
constexpr double kShapeTails = 3;

double squared(double value) { return value * value; }

double log_student(double squared_distance, double tails, int dimensions) {
  return -(tails + dimensions) / 2 * std::log1p(squared_distance / tails);
}

}  // namespace

BoxState::BoxState(const Box& box) : x(box.x + box.width / 2), y(box.y), width(box.width), height(box.height) {
  constexpr double kThinnest = 1e-6;
  log_width = std::log(std::max(box.width, kThinnest));
  log_height = std::log(std::max(box.height, kThinnest));
}

void Motion::Axis::predict(double seconds, double drift, double acceleration) {
  const double gained = squared(acceleration) * seconds;
  value += speed * seconds;
  variance += seconds * (2 * covariance + seconds * (speed_variance + gained / 3) + squared(drift));
  covariance += seconds * (speed_variance + gained / 2);
  speed_variance += gained;
}

void Motion::Axis::correct(double measured, double noise) {
  const double total = variance + noise, step = (measured - value) / total;
  value += variance * step;
  speed += covariance * step;
  speed_variance -= covariance * covariance / total;
  covariance *= noise / total;
  variance *= noise / total;
}

Motion::Motion(const BoxState& state, const MotionNoise& noise)
    : size_(std::exp(std::max(state.log_width, state.log_height))),
      width_(state.width),
      x_{state.x, squared(2 * kErrorX * size_ * noise.boxes), squared(kSpeedX * size_) * std::max(noise.pace, 1.0)},
      y_{state.y, squared(2 * kErrorY * size_ * noise.boxes), squared(kSpeedY * size_) * std::max(noise.pace, 1.0)},
      log_width_{state.log_width, squared(2 * kErrorWidth), 0},
      log_height_{state.log_height, squared(2 * kErrorHeight), squared(kGrowth)} {}

void Motion::predict(double seconds, const MotionNoise& noise) {
  x_.predict(seconds, kDrift * size_, kPaceX * size_ * noise.pace);
  y_.predict(seconds, kDrift * size_, kPaceY * size_ * noise.pace);
  log_width_.predict(seconds, kDriftWidth, 0);
  log_height_.predict(seconds, kDriftHeight, kPaceGrowth);
  find_reach();
}

Motion Motion::sprinting(double seconds) const {
  Motion wider = *this;
  const double added = squared(kSprintSpeed * size_);
  for (Axis* axis : {&wider.x_, &wider.y_}) {
    axis->variance += added * squared(seconds);
    axis->covariance += added * seconds;
    axis->speed_variance += added;
  }
  wider.find_reach();
  return wider;
}

void Motion::find_reach() {
  reach_x_ = 0.7 * size_ + 4 * std::sqrt(x_.variance);
  reach_y_ = 0.7 * size_ + 4 * std::sqrt(y_.variance);
}

std::array<double, 4> Motion::errors(const BoxState& state, const MotionNoise& noise) const {
  const double unit = size_ * noise.boxes;
  return {squared(kErrorX * unit) + squared(kCutShift * (state.width - width_)), squared(kErrorY * unit),
          squared(kErrorWidth), squared(kErrorHeight * noise.boxes)};
}

double Motion::evidence(const BoxState& state, const MotionNoise& noise) const {
  const auto [error_x, error_y, error_width, error_height] = errors(state, noise);
  const double across = x_.variance + error_x, down = y_.variance + error_y;
  const double wide = log_width_.variance + error_width, tall = log_height_.variance + error_height;
  return log_student(squared(state.x - x_.value) / across + squared(state.y - y_.value) / down, kPlaceTails, 2) +
         log_student(squared(state.log_width - log_width_.value) / wide, kShapeTails, 1) +
         log_student(squared(state.log_height - log_height_.value) / tall, kShapeTails, 1) -
         std::log(across / squared(size_) * down / squared(size_) * wide * tall) / 2;
}

void Motion::correct(const BoxState& state, MotionNoise& noise, double learning_rate) {
  const auto [error_x, error_y, error_width, error_height] = errors(state, noise);
  // Surprises that keep their sign mean that the filter lags. Large ones mean rough boxes. Each factor
  // settles where its measure has the usual value, and keeps within bounds.
  const double surprise = std::clamp((state.x - x_.value) / std::sqrt(x_.variance + error_x), -2.0, 2.0);
  const double rise = std::min(squared(state.y - y_.value) / (y_.variance + error_y), 4.0);
  noise.pace = std::clamp(noise.pace * (1 + learning_rate * (surprise * last_surprise_ - 0.2)), 1.0, 30.0);
  noise.boxes = std::clamp(noise.boxes * (1 + learning_rate * ((squared(surprise) + rise) / 2 - 0.7)), 0.7, 5.0);
  last_surprise_ = surprise;

  x_.correct(state.x, error_x);
  y_.correct(state.y, error_y);
  // A box that is cut short, or that holds two people, should move the size little.
  const auto correct_side = [](Axis& side, double measured, double error) {
    side.correct(measured, error + squared(measured - side.value) / kShapeTails);
  };
  correct_side(log_width_, state.log_width, error_width);
  correct_side(log_height_, state.log_height, error_height);
  width_ = std::exp(log_width_.value);
  size_ = std::max(width_, std::exp(log_height_.value));
}

double Motion::overlap(const BoxState& state) const {
  const double height = std::exp(log_height_.value);
  const double across = std::min({width_, state.width, (width_ + state.width) / 2 - std::abs(state.x - x_.value)});
  const double down = std::min(y_.value + height, state.y + state.height) - std::max(y_.value, state.y);
  const double shared = std::max(across, 0.0) * std::max(down, 0.0);
  return shared / (width_ * height + state.width * state.height - shared);
}

}  // namespace pedcore
