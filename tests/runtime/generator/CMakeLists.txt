# A project that generator_test.cmake copies and builds. Its kernels call nothing, so it needs only Ingot's headers.
cmake_minimum_required(VERSION 3.25)
project(Generator LANGUAGES CXX)

include(${INGOT}/cmake/IngotKernels.cmake)
set(CMAKE_CXX_STANDARD 20)
include_directories(${INGOT}/include "other headers")

add_executable(show show.cpp)
ingot_add_kernels(show good-file.kernel)

foreach(name IN LISTS BAD_FILES)
  add_library(${name} OBJECT)
  ingot_add_kernels(${name} ${name}.kernel)
endforeach()
