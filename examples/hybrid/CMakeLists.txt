# A project of its own: cmake -S examples/hybrid -B build/hybrid -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(Hybrid LANGUAGES CXX)

if(NOT TARGET Ingot::ingot)
  find_package(Ingot 0.1 REQUIRED)
endif()

add_executable(hybrid hybrid.cpp)
target_link_libraries(hybrid PRIVATE Ingot::ingot)
