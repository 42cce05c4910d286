# A project of its own: cmake -S examples/heat -B build/heat -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(Heat LANGUAGES CXX)

if(NOT TARGET Ingot::runtime)
  find_package(Ingot 0.1 REQUIRED)
endif()

add_executable(heat heat.cpp)
target_link_libraries(heat PRIVATE Ingot::runtime)
ingot_add_kernels(heat heat.kernel)
