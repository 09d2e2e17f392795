#include "simd/dispatch.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace pedcore {
namespace {

#define PEDCORE_TARGET_NAME(target, unused) #target,
constexpr const char* kNames[] = {PEDCORE_EACH_TARGET(PEDCORE_TARGET_NAME, )};

#ifdef __x86_64__
// Asks CPUID directly: __builtin_cpu_supports needs a runtime library that clang-cl does not link.
int count_runnable() noexcept {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT)) return 1;
  unsigned saved_registers = 0;  // Those that the operating system keeps across a task switch.
  __asm__("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
  if (!has(saved_registers, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2 | bit_BMI)) return 1;
#ifdef __APPLE__
  saved_registers |= 0xe0;  // macOS starts to save the AVX-512 registers on their first use.
#endif
  if (!has(saved_registers, 0xe0) || !has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) return 2;
  return has(c, bit_AVX512VBMI | bit_AVX512VNNI) ? 4 : 3;
}
#else
int count_runnable() noexcept { return 1; }
#endif

const int runnable = count_runnable();
std::atomic<int> active{runnable - 1};

}  // namespace

const char* instruction_set_name(int index) { return kNames[index]; }
int runnable_instruction_sets() { return runnable; }
int active_instruction_set() { return active.load(std::memory_order_relaxed); }

void cap_instruction_set(const char* name) {
  std::string known;
  int index = 0;
  for (const std::string candidate : kNames) {
    if (candidate == name) {
      active = std::min(index, runnable - 1);
      return;
    }
    known += (index++ ? ", " : "") + candidate;
  }
  throw std::invalid_argument("PEDCORE_SIMD is '" + std::string(name) + "'; unset it, or pass one of: " + known);
}

}  // namespace pedcore
