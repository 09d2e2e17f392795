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
  using Work = std::function<void(int part)>;

  // Calls lead(team) on this thread, while the other workers wait for its steps. They end with it.
  static void gather(const Workers& workers, const std::function<void(Team&)>& lead);

  // How many parts pay for work that takes one thread about this long. Handing a part over takes a microsecond or two.
  int parts_for(double microseconds) const;
  // Calls work(part) for each part in [0, parts), and waits for them. A worker begins at the same share of the parts in
  // every step, which finds its last results in its own cache, and goes on to any that others have not reached.
  // Requires: `parts` comes from `parts_for`.
  void step(int parts, const Work& work);

 private:
  explicit Team(const Workers& workers);
  void take_parts(std::uint32_t step, int worker);
  void help(int worker);

  const Workers& workers_;
  std::vector<std::atomic<std::uint32_t>> open_in_;  // For each part, the step in which it waits for a worker, or 0.
  std::atomic<std::uint32_t> step_{0};
  std::atomic<int> parts_{0}, unfinished_{0};
  std::atomic<bool> over_{false}, failed_{false};
  const Work* work_ = nullptr;
  std::exception_ptr error_;
  std::chrono::steady_clock::time_point polled_ = std::chrono::steady_clock::now();
};

}  // namespace pedcore
