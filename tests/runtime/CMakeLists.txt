ingot_add_test(runtime SOURCES device_test.cpp memory_test.cpp workers_test.cpp LIBRARIES ingot_runtime)
target_sources(runtime_test PRIVATE best_device_test.cpp)

# These call OpenCL themselves, so they link its loader.
if(INGOT_OPENCL AND NOT CMAKE_CROSSCOMPILING)
  find_package(OpenCL)
endif()
if(OpenCL_FOUND)
  ingot_add_test(opencl SOURCES opencl_absent_test.cpp opencl_handles_test.cpp opencl_source_test.cpp
                 LIBRARIES ingot_runtime OpenCL::OpenCL)
  set(no_vendors ${CMAKE_CURRENT_BINARY_DIR}/no_vendors)
  file(MAKE_DIRECTORY ${no_vendors})
  target_compile_definitions(opencl_test PRIVATE INGOT_NO_VENDORS="${no_vendors}")

  function(test_devices_without lack setting reason)
    ingot_add_output_test(OpenClAbsent.DevicesCommandExplainsNo${lack} COMMAND $<TARGET_FILE:ingot_cli> devices
                          PRINTS "^cpu:0 .*\nopencl +unavailable: ${reason}"
                          PROPERTIES LABELS opencl ENVIRONMENT ${setting})
  endfunction()
  if(TARGET ingot_cli)
    test_devices_without(Library INGOT_OPENCL_LIBRARY=libabsent.so "no OpenCL library")
    test_devices_without(Platform OCL_ICD_VENDORS=${no_vendors} "the OpenCL library finds no platform")
  endif()
endif()

target_sources(runtime_test PRIVATE compilation_test.cpp library_test.cpp)
if(NOT CMAKE_CROSSCOMPILING)  # The system's compiler is for another processor.
  target_sources(runtime_test PRIVATE cpu_compiler_test.cpp)
endif()
ingot_add_kernels(runtime_test kernels/faults.kernel)
ingot_add_kernels(runtime_test kernels/gpu_only.kernel GPU_ONLY)
ingot_add_kernels(runtime_test kernels/scaled.kernel NAMESPACE ingot::test::kernels
                  DEFINES FACTOR=2 DEFINES OFFSET=4 "FACTOR=1 + 2")

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME Generator.InlinesIncludesAndRefusesMisuse
           COMMAND ${CMAKE_COMMAND} -DINGOT=${PROJECT_SOURCE_DIR} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/scratch
                   -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/generator_test.cmake)
  set_tests_properties(Generator.InlinesIncludesAndRefusesMisuse PROPERTIES LABELS generator)
endif()

# The conformance checks of the runtime and the dialect run here too, and the stress test uses their kernels.
target_sources(runtime_test PRIVATE stress_test.cpp)
target_link_libraries(runtime_test PRIVATE conformance_main conformance_runtime)
if(tests_use_opencl)
  add_test(NAME Stress.on_opencl COMMAND runtime_test --gtest_filter=Stress.*)
  set_tests_properties(Stress.on_opencl PROPERTIES LABELS opencl ENVIRONMENT INGOT_TEST_DEVICE=opencl:0)
endif()
