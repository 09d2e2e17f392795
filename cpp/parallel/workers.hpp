#pragma once
#include <chrono>
#include <cstddef>
#include <functional>

namespace pedcore {

// Runs numbered tasks on threads that start and end inside the call, so that a forked child inherits none.
struct Workers {
  int threads = 1;
  // Called on the calling thread between tasks, at most every 50 ms. It stops the run by throwing.
  std::function<void()> poll;

  // Calls work(task, worker) for each task in [0, tasks), claimed in order. `worker`, below `threads`, tells whose
  // scratch memory to use. The calling thread works too. The first exception ends the run and is thrown again here.
  void run(std::size_t tasks, const std::function<void(std::size_t, int)>& work) const;
  // Calls `poll` if it was last called long enough ago, and notes the time.
  void poll_if_due(std::chrono::steady_clock::time_point& polled) const;
  // The same workers, but no more of them than `pixels` of work can pay the start of.
  Workers for_pixels(double pixels) const;
};

}  // namespace pedcore
