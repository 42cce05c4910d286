target_sources(ingot PRIVATE attention.cpp initial_values.cpp layers.cpp parameters.cpp rope.cpp)
