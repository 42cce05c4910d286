target_sources(ingot_runtime PRIVATE bytes.cpp monitor.cpp version.cpp)
