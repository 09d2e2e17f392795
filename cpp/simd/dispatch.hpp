// Run-time choice of instruction set.
//
// A `*_kernels.hpp` header declares a struct of function pointers and names it in PEDCORE_DECLARE_KERNELS. Its
// `*_kernels.cpp` is built once per instruction set and fills the struct with PEDCORE_DEFINE_KERNELS. A kernel source
// calls no inline function with external linkage, not even std::min: the linker keeps one copy of such a function, and
// it may be the AVX-512 one.
#pragma once

namespace pedcore {

// No vector is wider, so this much slack after a buffer lets a kernel finish with a whole vector.
constexpr int kWidestVectorBytes = 64;

// Instruction sets are numbered from the narrowest, 0.
const char* instruction_set_name(int index);
// How many of them this CPU can run.
int runnable_instruction_sets();
// The one in use: the widest runnable one, unless capped.
int active_instruction_set();
// Uses the widest runnable set that is no wider than `name`. Throws std::invalid_argument for an unknown name.
// Threads: not while another thread is inside the core.
void cap_instruction_set(const char* name);

}  // namespace pedcore

#ifdef __x86_64__
#define PEDCORE_EACH_TARGET(APPLY, ...) \
  APPLY(sse2, __VA_ARGS__) APPLY(avx2, __VA_ARGS__) APPLY(avx512bw, __VA_ARGS__) APPLY(avx512, __VA_ARGS__)
#else
#define PEDCORE_EACH_TARGET(APPLY, ...) APPLY(neon, __VA_ARGS__)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define PEDCORE_EXTERN_TABLE(target, Table, name) \
  namespace target {                              \
  extern const Table name;                        \
  }
#define PEDCORE_TABLE_ADDRESS(target, name) &target::name,

// Declares `const Table& name()`, the kernels of the instruction set in use.
#define PEDCORE_DECLARE_KERNELS(Table, name)                                                      \
  PEDCORE_EACH_TARGET(PEDCORE_EXTERN_TABLE, Table, name)                                          \
  inline const Table& name() {                                                                    \
    static constexpr const Table* kTables[] = {PEDCORE_EACH_TARGET(PEDCORE_TABLE_ADDRESS, name)}; \
    return *kTables[active_instruction_set()];                                                    \
  }
// Goes inside `namespace pedcore::PEDCORE_TARGET`, followed by the braced list of members.
#define PEDCORE_DEFINE_KERNELS(Table, name) const Table name
// NOLINTEND(bugprone-macro-parentheses)
