if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "pedcore needs GCC or Clang. On Windows, set CMAKE_GENERATOR_TOOLSET=ClangCL.")
endif()

# clang-cl takes GCC-style flags only behind this prefix.
if(MSVC)
  set(flag_prefix "/clang:")
endif()

include_directories(cpp)
# A fused multiply-add changes which colour channel has the strongest gradient, so kernels ask for it by name.
add_compile_options("${flag_prefix}-ffp-contract=off" "${flag_prefix}-fno-math-errno")
if(PEDCORE_WERROR)
  add_compile_options("${flag_prefix}-Wall" "${flag_prefix}-Wextra" "${flag_prefix}-Werror")
endif()
if(MINGW)
  # GCC does not align the stack for wide vectors on Windows.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 9)
  add_compile_options(-include "${CMAKE_CURRENT_LIST_DIR}/gcc8.hpp")
endif()
