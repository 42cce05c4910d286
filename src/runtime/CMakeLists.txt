target_sources(ingot_runtime PRIVATE
  buffer.cpp copy.cpp device.cpp event.cpp graph.cpp launch.cpp pool.cpp registry.cpp stream.cpp timeline.cpp trace.cpp
  cpu/container.cpp cpu/driver.cpp cpu/host.cpp cpu/host_memory.cpp cpu/memory_limit.cpp cpu/queue.cpp cpu/workers.cpp)
target_sources(ingot_runtime PRIVATE best_device.cpp faults.cpp)
if(APPLE)
  target_sources(ingot_runtime PRIVATE cpu/host_macos.cpp)
else()
  target_sources(ingot_runtime PRIVATE cpu/host_linux.cpp)
endif()
add_subdirectory(metal)
ingot_add_builtin_kernels(ingot_runtime arithmetic_check.kernel NAMESPACE ingot::runtime GPU_ONLY)
add_subdirectory(cuda)
add_subdirectory(opencl)

target_sources(ingot_runtime PRIVATE
  compilation.cpp disk_cache.cpp library.cpp cpu/fiber.cpp cpu/groups.cpp cpu/kernels.cpp)
if(INGOT_BOOST_CONTEXT)
  find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
  target_link_libraries(ingot_runtime PRIVATE Boost::context)
  set_source_files_properties(cpu/fiber.cpp TARGET_DIRECTORY ingot_runtime
                              PROPERTIES COMPILE_DEFINITIONS INGOT_BOOST_CONTEXT)
elseif(APPLE)
  message(FATAL_ERROR "Ingot: macOS has deprecated ucontext, so INGOT_BOOST_CONTEXT must stay on")
endif()
