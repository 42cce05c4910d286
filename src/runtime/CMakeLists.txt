target_sources(ingot_runtime PRIVATE monitor.cpp)
