#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <vector>

#include "parallel/workers.hpp"

namespace pedcore {

// Threads that stay together for many steps, each too short to pay for starting them.
class Team {
 public:
  using Work = std::function<void(int part, int worker)>;

  // Calls lead(team) on this thread, while the other workers wait for its steps. They end with it.
  static void gather(const Workers& workers, const std::function<void(Team&)>& lead);

  int threads() const { return workers_.threads; }
  int parts() const { return static_cast<int>(claimed_in_.size()); }
  // Calls work(part, worker) for each part in [0, parts()), and waits for them. A worker begins at the same part in
  // every step, which finds its last results in its own cache, and goes on to any that others have not reached.
  void step(const Work& work);

 private:
  explicit Team(const Workers& workers);
  void take_parts(std::uint32_t step, int worker);
  void help(int worker);

  const Workers& workers_;
  std::vector<std::atomic<std::uint32_t>> claimed_in_;  // For each part, the last step in which it was claimed.
  std::atomic<std::uint32_t> step_{0};
  std::atomic<int> unfinished_{0};
  std::atomic<bool> over_{false}, failed_{false};
  const Work* work_ = nullptr;
  std::exception_ptr error_;
  std::chrono::steady_clock::time_point polled_ = std::chrono::steady_clock::now();
};

}  // namespace pedcore
