target_sources(ingot PRIVATE
  attention.cpp backend.cpp ceilings.cpp dispatch.cpp fusion.cpp gradients.cpp network_ops.cpp packing.cpp
  plain_ops.cpp plan.cpp program.cpp tape.cpp)
add_subdirectory(cpu)
add_subdirectory(gpu)
