#include "parallel/team.hpp"

#include <algorithm>
#include <thread>

namespace pedcore {
namespace {

constexpr int kPartsAThread = 4;

// The next step is usually microseconds away, so this sleeps only when the thread that it waits for has no core.
template <class Ready>
void wait_until(const Ready& ready) {
  constexpr int kSpins = 4000, kYields = kSpins + 2000;
  for (int tries = 0; !ready(); tries += tries < kYields) {
    if (tries == kYields) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (tries >= kSpins) {
      std::this_thread::yield();
    }
  }
}

}  // namespace

Team::Team(const Workers& workers) : workers_(workers), open_in_(std::size_t{kPartsAThread} * workers.threads) {}

void Team::gather(const Workers& workers, const std::function<void(Team&)>& lead) {
  Team team(workers);
  // A helper keeps its task until the end, so one is always left for the calling thread.
  workers.run(workers.threads, [&](std::size_t, int worker) {
    if (worker != 0) return team.help(worker);
    if (team.over_) return;
    try {
      lead(team);
    } catch (...) {
      team.over_ = true;
      throw;
    }
    team.over_ = true;
  });
}

int Team::parts_for(double microseconds) const {
  // Several parts for each thread even out slow cores, but each reads the weights anew.
  constexpr double kLeastPart = 3, kLeastExtraPart = 100;
  const int threads = workers_.threads;
  if (threads == 1 || microseconds < kLeastPart * threads)
    return static_cast<int>(std::clamp<double>(microseconds / kLeastPart, 1, threads));
  return threads * static_cast<int>(std::clamp<double>(microseconds / threads / kLeastExtraPart, 1, kPartsAThread));
}

void Team::step(int parts, const Work& work) {
  if (parts == 1) {
    work(0);
  } else {
    work_ = &work;
    parts_ = unfinished_ = parts;
    for (int part = 0; part < parts; ++part) open_in_[part].store(step_ + 1, std::memory_order_relaxed);
    take_parts(++step_, 0);
    wait_until([this] { return unfinished_ == 0; });
    if (failed_) std::rethrow_exception(error_);
  }
  workers_.poll_if_due(polled_);
}

void Team::take_parts(std::uint32_t step, int worker) {
  const int parts = parts_, own = std::max(parts / workers_.threads, 1);
  for (int i = 0; i < parts && worker < parts; ++i) {
    // Others' parts are taken from their far end.
    const int part = (worker * own + (i < own ? i : parts + own - 1 - i)) % parts;
    std::uint32_t open = step;
    if (open_in_[part] != open || !open_in_[part].compare_exchange_strong(open, 0)) continue;
    try {
      (*work_)(part);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
    --unfinished_;
  }
}

void Team::help(int worker) {
  for (std::uint32_t seen = 0; !over_;) {
    wait_until([&] { return over_ || step_ != seen; });
    if (step_ != seen) take_parts(seen = step_, worker);
  }
}

}  // namespace pedcore
