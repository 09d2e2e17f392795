#pragma once
#include "filters/window_grid.hpp"
#include "scan/workers.hpp"

namespace pedcore {

// Each of `windows` scores a number in [0, 1) that depends on nothing but its own number and `seed`.
void judge_at_random(std::int64_t windows, std::uint64_t seed, Verdicts verdicts, const Workers& workers);

}  // namespace pedcore
