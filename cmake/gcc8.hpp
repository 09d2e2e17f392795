// The one vector builtin that the kernels use and GCC 8 lacks. CMake puts this ahead of each source.
#pragma once

template <typename To, typename From>
static inline __attribute__((always_inline)) To convert_lanes(From from) {
  To to{};
  for (unsigned i = 0; i < sizeof(From) / sizeof(from[0]); ++i) to[i] = from[i];
  return to;
}

#define __builtin_convertvector(vector, To) convert_lanes<To>(vector)
