find_package(benchmark REQUIRED)

add_executable(joined_weights joined_weights.cpp)
ingot_configure_target(joined_weights)
target_link_libraries(joined_weights PRIVATE Ingot::ingot benchmark::benchmark_main)
