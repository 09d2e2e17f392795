#include "simd/dispatch.hpp"

#include <atomic>
#include <initializer_list>
#include <stdexcept>
#include <string>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace pedcore {
namespace {

#define PEDCORE_TARGET_NAME(target, unused) #target,
constexpr const char* kNames[kInstructionSets] = {PEDCORE_EACH_SET(PEDCORE_TARGET_NAME, )};

#define PEDCORE_TARGET_ENTRY(target, unused) set_##target,
enum : unsigned { PEDCORE_EACH_SET(PEDCORE_TARGET_ENTRY, ) };

// Bit i is set if this CPU can run set i.
#ifdef __x86_64__
// Asks CPUID directly: __builtin_cpu_supports needs a runtime library that clang-cl does not link.
unsigned find_runnable() noexcept {
  constexpr unsigned kAvxVnni = 1 << 4;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned sets = 1 << set_sse2, a = 0, b = 0, c = 0, d = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT)) return sets;
  unsigned saved = 0;  // The registers that the operating system keeps across a task switch.
  __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2 | bit_BMI)) return sets;
  sets |= 1 << set_avx2;
#ifdef __APPLE__
  saved |= 0xe0;  // macOS starts to save the AVX-512 registers on their first use.
#endif
  if (has(saved, 0xe0) && has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) {
    sets |= 1 << set_avx512bw | has(c, bit_AVX512VNNI) << set_avx512vnni;
    sets |= has(c, bit_AVX512VBMI | bit_AVX512VNNI) << set_avx512;
  }
  const bool more_leaves = a >= 1;
  if (more_leaves && __get_cpuid_count(7, 1, &a, &b, &c, &d) && has(a, kAvxVnni)) sets |= 1 << set_avxvnni;
  return sets;
}
#else
unsigned find_runnable() noexcept {
#if defined(__APPLE__)
  const bool dot = true;  // Every Mac with an Arm processor has it.
#elif defined(__linux__)
  const bool dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
  const bool dot = false;
#endif
  return 1 << set_neon | dot << set_neondot;
}
#endif

// The sets that the compiler had, such as `set_sse2, set_avx2`.
#ifndef PEDCORE_BUILT_SETS
#define PEDCORE_BUILT_SETS 0
#endif

constexpr unsigned find_built() noexcept {
  unsigned sets = 0;
  for (const unsigned set : {PEDCORE_BUILT_SETS}) sets |= 1 << set;
  return sets;
}

const unsigned runnable = find_runnable() & find_built();

int widest_up_to(int index) noexcept {
  while (!is_runnable(index)) --index;
  return index;
}

std::atomic<int> active{widest_up_to(kInstructionSets - 1)};

}  // namespace

const char* instruction_set_name(int index) { return kNames[index]; }
bool is_runnable(int index) { return runnable >> index & 1; }
int active_instruction_set() { return active.load(std::memory_order_relaxed); }

void cap_instruction_set(const char* name) {
  std::string known;
  int index = 0;
  for (const std::string candidate : kNames) {
    if (candidate == name) {
      active = widest_up_to(index);
      return;
    }
    known += (index++ ? ", " : "") + candidate;
  }
  throw std::invalid_argument("PEDCORE_SIMD is '" + std::string(name) + "'; unset it, or pass one of: " + known);
}

}  // namespace pedcore
