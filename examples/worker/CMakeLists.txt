# A project of its own: cmake -S examples/worker -B build/worker -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(Worker LANGUAGES CXX)

if(NOT TARGET Ingot::ingot)
  find_package(Ingot 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(worker worker.cpp)
target_link_libraries(worker PRIVATE Ingot::ingot Threads::Threads)
