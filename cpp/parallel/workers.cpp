#include "parallel/workers.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace pedcore {

void Workers::run(std::size_t tasks, const std::function<void(std::size_t, int)>& work) const {
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  const auto drain = [&](int worker) {
    try {
      auto polled = std::chrono::steady_clock::now();
      for (std::size_t task = next++; task < tasks && !failed; task = next++) {
        work(task, worker);
        if (worker == 0) poll_if_due(polled);
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };

  const int count = static_cast<int>(std::min<std::size_t>(threads, tasks));
  std::vector<std::thread> others;
  others.reserve(count);
  for (int worker = 1; worker < count; ++worker) {
    try {
      others.emplace_back(drain, worker);
    } catch (const std::system_error&) {
      break;  // The system has no more threads to give, and those that started can do all the work.
    }
  }
  drain(0);
  for (std::thread& other : others) other.join();
  if (error) std::rethrow_exception(error);
}

void Workers::poll_if_due(std::chrono::steady_clock::time_point& polled) const {
  constexpr std::chrono::milliseconds kInterval(50);
  if (!poll || std::chrono::steady_clock::now() - polled <= kInterval) return;
  poll();
  polled = std::chrono::steady_clock::now();
}

Workers Workers::for_pixels(double pixels) const {
  constexpr double kPixelsWorthAThread = 100'000;
  return {static_cast<int>(std::clamp<double>(pixels / kPixelsWorthAThread, 1, threads)), poll};
}

}  // namespace pedcore
