find_package(benchmark REQUIRED)

add_executable(joined_weights joined_weights.cpp)
ingot_configure_target(joined_weights)
target_link_libraries(joined_weights PRIVATE Ingot::ingot benchmark::benchmark_main)

add_executable(training_step training_step.cpp)
ingot_configure_target(training_step)
target_link_libraries(training_step PRIVATE Ingot::ingot)

find_package(nlohmann_json REQUIRED)
add_executable(tokenizer_run tokenizer_run.cpp)
ingot_configure_target(tokenizer_run)
target_link_libraries(tokenizer_run PRIVATE Ingot::ingot nlohmann_json::nlohmann_json)

add_executable(grammar_masks grammar_masks.cpp)
ingot_configure_target(grammar_masks)
target_compile_options(grammar_masks PRIVATE -O0)  # It times only the library.
target_include_directories(grammar_masks PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(grammar_masks PRIVATE Ingot::ingot nlohmann_json::nlohmann_json)

find_package(OpenCL)
if(INGOT_OPENCL AND OpenCL_FOUND)
  add_executable(runtime_overhead runtime_overhead.cpp)
  ingot_configure_target(runtime_overhead)
  target_link_libraries(runtime_overhead PRIVATE Ingot::runtime OpenCL::OpenCL benchmark::benchmark_main)
endif()

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_FOUND)
  add_executable(cpu_kernel cpu_kernel.cpp)
  ingot_configure_target(cpu_kernel)
  ingot_add_kernels(cpu_kernel cpu_kernel.kernel)
  target_compile_options(cpu_kernel PRIVATE -fno-math-errno -falign-loops=64)  # As the kernels have.
  target_link_libraries(cpu_kernel PRIVATE Ingot::runtime OpenMP::OpenMP_CXX benchmark::benchmark_main)
endif()

add_executable(divergence divergence.cpp)
ingot_configure_target(divergence)
target_link_libraries(divergence PRIVATE Ingot::ingot fmt::fmt)
