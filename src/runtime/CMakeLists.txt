target_sources(ingot_runtime PRIVATE
  buffer.cpp bytes.cpp copy.cpp device.cpp event.cpp graph.cpp launch.cpp monitor.cpp pool.cpp registry.cpp stream.cpp
  timeline.cpp trace.cpp
  cpu/container.cpp cpu/driver.cpp cpu/host.cpp cpu/queue.cpp cpu/workers.cpp)
add_subdirectory(opencl)
