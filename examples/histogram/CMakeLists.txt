# A project of its own: cmake -S examples/histogram -B build/histogram -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(Histogram LANGUAGES CXX)

if(NOT TARGET Ingot::runtime)
  find_package(Ingot 0.1 REQUIRED)
endif()

add_executable(histogram histogram.cpp)
target_link_libraries(histogram PRIVATE Ingot::runtime)
ingot_add_kernels(histogram histogram.kernel)
