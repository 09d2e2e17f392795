#include "parallel/team.hpp"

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

Team::Team(const Workers& workers)
    : workers_(workers), claimed_in_(workers.threads == 1 ? 1 : kPartsAThread * workers.threads) {}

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

void Team::step(const Work& work) {
  work_ = &work;
  unfinished_ = parts();
  take_parts(++step_, 0);
  wait_until([this] { return unfinished_ == 0; });
  if (failed_) std::rethrow_exception(error_);
  workers_.poll_if_due(polled_);
}

void Team::take_parts(std::uint32_t step, int worker) {
  for (int i = 0; i < parts(); ++i) {
    // Others' parts are taken from their far end.
    const int part = (worker * kPartsAThread + (i < kPartsAThread ? i : parts() + kPartsAThread - 1 - i)) % parts();
    std::uint32_t before = step - 1;
    if (claimed_in_[part] != before || !claimed_in_[part].compare_exchange_strong(before, step)) continue;
    try {
      (*work_)(part, worker);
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
