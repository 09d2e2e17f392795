# For each instruction set: the vector width in bytes, then the compiler flags. cpp/simd/dispatch.hpp has the same list.
set(sse2 16)
set(avx2 32 -mavx2 -mfma -mbmi -mpopcnt)
set(avx512bw 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mbmi -mpopcnt -mprefer-vector-width=512)
set(avxvnni ${avx2} -mavxvnni)
set(avx512vnni ${avx512bw} -mavx512vnni)
set(avx512 ${avx512vnni} -mavx512vbmi)
set(neon 16)
set(neondot 16 -march=armv8.2-a+dotprod)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#ifndef __x86_64__\n#error\n#endif\nint main() {}" PEDCORE_X86_64)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  message(FATAL_ERROR "pedcore needs a 64-bit system, and this compiler builds for 32 bits. "
                      "On a Raspberry Pi 3 or later, install the 64-bit Raspberry Pi OS.")
elseif(PEDCORE_X86_64)
  set(instruction_sets sse2 avx2 avx512bw avx512)
  set(dot_product_sets avxvnni avx512vnni)
else()
  set(instruction_sets neon)
  set(dot_product_sets neondot)
endif()

# A set that the compiler lacks, as GCC 10 does AVX-VNNI, is never chosen. The narrowest fills its place in the tables.
set(probe [[
  #ifdef __AVXVNNI__  // which the assembler may lack too
  #include <immintrin.h>
  __m256i dot(__m256i a) { return _mm256_dpbusd_avx_epi32(a, a, a); }
  #endif
  int main() {}
]])
list(GET instruction_sets 0 narrowest)
foreach(name IN LISTS instruction_sets dot_product_sets)
  set(flags ${${name}})
  list(POP_FRONT flags)
  list(TRANSFORM flags PREPEND "${flag_prefix}")
  list(JOIN flags " " CMAKE_REQUIRED_FLAGS)
  check_cxx_source_compiles("${probe}" PEDCORE_HAS_${name})
  if(NOT PEDCORE_HAS_${name})
    message(STATUS "This compiler lacks ${name}, so pedcore is built without it")
    set(${name} ${${narrowest}})
  else()
    string(APPEND built_sets "set_${name},")
  endif()
endforeach()
unset(CMAKE_REQUIRED_FLAGS)
set_property(SOURCE cpp/simd/dispatch.cpp PROPERTY COMPILE_DEFINITIONS "PEDCORE_BUILT_SETS=${built_sets}")

function(add_kernels library sets)
  foreach(name IN LISTS ${sets})
    set(flags ${${name}})
    list(POP_FRONT flags bytes)
    list(TRANSFORM flags PREPEND "${flag_prefix}")
    add_library(kernels_${name} OBJECT ${ARGN})
    target_compile_definitions(kernels_${name} PRIVATE PEDCORE_TARGET=${name} PEDCORE_VECTOR_BYTES=${bytes})
    target_compile_options(kernels_${name} PRIVATE ${flags})
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
  endforeach()
endfunction()
