find_package(benchmark REQUIRED)

add_executable(joined_weights joined_weights.cpp)
ingot_configure_target(joined_weights)
target_link_libraries(joined_weights PRIVATE Ingot::ingot benchmark::benchmark_main)

find_package(OpenCL)
if(INGOT_OPENCL AND OpenCL_FOUND)
  add_executable(runtime_overhead runtime_overhead.cpp)
  ingot_configure_target(runtime_overhead)
  target_link_libraries(runtime_overhead PRIVATE Ingot::runtime OpenCL::OpenCL benchmark::benchmark_main)
endif()
