cmake_minimum_required(VERSION 3.20...3.31)
project(pedcore LANGUAGES CXX)

option(PEDCORE_PYTHON "Build the Python extension" ON)
option(PEDCORE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Built once, for the oldest CPU of the platform.
set(core_sources
  cpp/clustering/box_tree.cpp
  cpp/clustering/mean_shift.cpp
  cpp/clustering/nms.cpp
  cpp/clustering/overlap.cpp
  cpp/evaluation/matching.cpp
  cpp/windows/features/channels.cpp
  cpp/windows/features/gradient.cpp
  cpp/windows/features/hog.cpp
  cpp/filters/gradient_filters.cpp
  cpp/filters/map.cpp
  cpp/filters/motion.cpp
  cpp/filters/plane.cpp
  cpp/filters/random.cpp
  cpp/filters/region.cpp
  cpp/filters/saliency.cpp
  cpp/image/crops.cpp
  cpp/image/image.cpp
  cpp/image/integral.cpp
  cpp/geometry/pyramid.cpp
  cpp/image/resize.cpp
  cpp/image/yuv.cpp
  cpp/network/cache.cpp
  cpp/network/change.cpp
  cpp/network/flags.cpp
  cpp/network/graph.cpp
  cpp/network/heads.cpp
  cpp/network/packing.cpp
  cpp/network/pass.cpp
  cpp/network/proposals.cpp
  cpp/network/region.cpp
  cpp/network/search.cpp
  cpp/opencv/descriptor.cpp
  cpp/opencv/windows.cpp
  cpp/windows/scan/cover.cpp
  cpp/windows/scan/scan.cpp
  cpp/windows/scan/tiles.cpp
  cpp/parallel/team.cpp
  cpp/parallel/workers.cpp
  cpp/windows/scoring/cascade.cpp
  cpp/windows/scoring/forest.cpp
  cpp/windows/scoring/hog_scorer.cpp
  cpp/windows/scoring/linear.cpp
  cpp/windows/scoring/quadratic.cpp
  cpp/simd/block.cpp
  cpp/simd/dispatch.cpp
  cpp/tracking/appearance.cpp
  cpp/tracking/assignment.cpp
  cpp/tracking/motion.cpp
  cpp/tracking/tracker.cpp
)
# Built once for each instruction set; see cpp/simd/dispatch.hpp.
set(kernel_sources
  cpp/clustering/mean_shift_kernels.cpp
  cpp/windows/features/channel_kernels.cpp
  cpp/windows/features/gradient_kernels.cpp
  cpp/windows/features/hog_kernels.cpp
  cpp/filters/map_kernels.cpp
  cpp/filters/plane_kernels.cpp
  cpp/image/image_kernels.cpp
  cpp/opencv/vote_kernels.cpp
  cpp/image/integral_kernels.cpp
  cpp/image/yuv_kernels.cpp
  cpp/windows/scoring/cascade_kernels.cpp
  cpp/windows/scoring/forest_kernels.cpp
  cpp/windows/scoring/linear_kernels.cpp
  cpp/windows/scoring/quadratic_kernels.cpp
)
set(binding_sources
  cpp/bindings/cascade.cpp
  cpp/bindings/clustering.cpp
  cpp/bindings/evaluation.cpp
  cpp/bindings/features.cpp
  cpp/bindings/filters.cpp
  cpp/bindings/image.cpp
  cpp/bindings/yuv.cpp
  cpp/bindings/module.cpp
  cpp/bindings/network.cpp
  cpp/bindings/opencv.cpp
  cpp/bindings/scan.cpp
  cpp/bindings/scoring.cpp
  cpp/bindings/tracking.cpp
)

include(cmake/compiler.cmake)
include(cmake/instruction_sets.cmake)

find_package(Threads REQUIRED)
add_library(pedcore_core STATIC ${core_sources})
target_link_libraries(pedcore_core PUBLIC Threads::Threads)
add_kernels(pedcore_core instruction_sets ${kernel_sources} cpp/network/convolution_kernels.cpp)
add_kernels(pedcore_core dot_product_sets cpp/network/convolution_kernels.cpp)

if(PEDCORE_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE pedcore_core)
  target_compile_definitions(_core PRIVATE PEDCORE_VERSION="${SKBUILD_PROJECT_VERSION}")
  target_compile_options(_core PRIVATE "${flag_prefix}-O1") # Glue only, and it is most of the build time.
  install(TARGETS _core LIBRARY DESTINATION pedcore)
else()
  add_executable(detect tests/native/detect.cpp)
  target_link_libraries(detect PRIVATE pedcore_core)
endif()
