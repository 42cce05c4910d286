# A project of its own: cmake -S examples/variant -B build/variant -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(Variant LANGUAGES CXX)

if(NOT TARGET Ingot::ingot)
  find_package(Ingot 0.1 REQUIRED)
endif()

add_executable(variant variant.cpp)
target_link_libraries(variant PRIVATE Ingot::ingot)
ingot_add_kernels(variant squared_relu.kernel)
