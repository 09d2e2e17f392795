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
#ifdef __x86_64__
constexpr int kInstructionSets = 6;
#else
constexpr int kInstructionSets = 2;
#endif
const char* instruction_set_name(int index);
// Whether it was built and this CPU can run it. One that can may still lack a narrower one.
bool is_runnable(int index);
// The one in use: the widest runnable one, unless capped.
int active_instruction_set();
// Uses the widest runnable set that is no wider than `name`. Throws std::invalid_argument for an unknown name.
// Threads: not while another thread is inside the core.
void cap_instruction_set(const char* name);

}  // namespace pedcore

// PEDCORE_EACH_SET names the instruction sets. Some add only a dot product of bytes, which matters to the network
// alone, so PEDCORE_EACH_TARGET says, in the same order, which build of all other kernels each one runs.
#ifdef __x86_64__
#define PEDCORE_EACH_SET(APPLY, ...) \
  APPLY(sse2, __VA_ARGS__)           \
  APPLY(avx2, __VA_ARGS__)           \
  APPLY(avxvnni, __VA_ARGS__) APPLY(avx512bw, __VA_ARGS__) APPLY(avx512vnni, __VA_ARGS__) APPLY(avx512, __VA_ARGS__)
#define PEDCORE_EACH_TARGET(APPLY, ...) \
  APPLY(sse2, __VA_ARGS__)              \
  APPLY(avx2, __VA_ARGS__)              \
  APPLY(avx2, __VA_ARGS__) APPLY(avx512bw, __VA_ARGS__) APPLY(avx512bw, __VA_ARGS__) APPLY(avx512, __VA_ARGS__)
#else
#define PEDCORE_EACH_SET(APPLY, ...) APPLY(neon, __VA_ARGS__) APPLY(neondot, __VA_ARGS__)
#define PEDCORE_EACH_TARGET(APPLY, ...) APPLY(neon, __VA_ARGS__) APPLY(neon, __VA_ARGS__)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define PEDCORE_EXTERN_TABLE(target, Table, name) \
  namespace target {                              \
  extern const Table name;                        \
  }
#define PEDCORE_TABLE_ADDRESS(target, name) &target::name,

#define PEDCORE_DECLARE_FOR(EACH, Table, name)                                                     \
  EACH(PEDCORE_EXTERN_TABLE, Table, name)                                                          \
  inline const Table& name() {                                                                     \
    static constexpr const Table* kTables[kInstructionSets] = {EACH(PEDCORE_TABLE_ADDRESS, name)}; \
    return *kTables[active_instruction_set()];                                                     \
  }
// Each declares `const Table& name()`, the kernels of the instruction set in use.
#define PEDCORE_DECLARE_KERNELS(Table, name) PEDCORE_DECLARE_FOR(PEDCORE_EACH_TARGET, Table, name)
#define PEDCORE_DECLARE_DOT_KERNELS(Table, name) PEDCORE_DECLARE_FOR(PEDCORE_EACH_SET, Table, name)
// Goes inside `namespace pedcore::PEDCORE_TARGET`, followed by the braced list of members.
#define PEDCORE_DEFINE_KERNELS(Table, name) const Table name
// NOLINTEND(bugprone-macro-parentheses)
