target_sources(ingot_runtime PRIVATE
  buffer.cpp bytes.cpp device.cpp monitor.cpp registry.cpp stream.cpp
  cpu/container.cpp cpu/driver.cpp cpu/host.cpp cpu/workers.cpp)
