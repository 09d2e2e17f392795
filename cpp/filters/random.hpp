#pragma once
#include <cstdint>

#include "parallel/workers.hpp"

namespace pedcore {

// Gives each of `windows` a number in [0, 1) that depends on nothing but its own number and `seed`.
void draw_at_random(std::int64_t windows, std::uint64_t seed, float* target, const Workers& workers);

}  // namespace pedcore
