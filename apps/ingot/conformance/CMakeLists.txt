add_library(conformance STATIC suite.cpp)
ingot_configure_target(conformance)
target_include_directories(conformance PUBLIC ${PROJECT_SOURCE_DIR}/apps/ingot)
target_link_libraries(conformance PUBLIC Ingot::runtime fmt::fmt Threads::Threads)

# Checks add themselves to the suite as the program starts, so a linker must not choose among their objects.
function(add_checks area)
  add_library(conformance_${area} OBJECT ${ARGN})
  ingot_configure_target(conformance_${area})
  target_link_libraries(conformance_${area} PUBLIC conformance)
  # More takes longer to compile than the checks take to run.
  target_compile_options(conformance_${area} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endfunction()

add_checks(runtime dialect/dialect.cpp runtime/launches.cpp runtime/memory.cpp runtime/streams.cpp)
ingot_add_builtin_kernels(conformance_runtime dialect/groups.kernel dialect/threads.kernel runtime/integers.kernel
                          NAMESPACE ingot::conformance)
ingot_add_builtin_kernels(conformance_runtime dialect/defined.kernel NAMESPACE ingot::conformance
                          DEFINES DEFINES FACTOR=3)

if(TARGET ingot)
  add_checks(ops ops/attention.cpp ops/conversion.cpp ops/linear.cpp ops/plain_ops.cpp ops/program.cpp ops/row_ops.cpp
                 ops/batching.cpp ops/faults.cpp ops/quantized.cpp ops/recurrent.cpp ops/sampling.cpp ops/tape.cpp
                 ops/custom_op.cpp ops/gradients.cpp ops/matmul.cpp ops/optimizer.cpp ops/training_ops.cpp
                 ops/wide_loads.cpp ops/attention_forms.cpp ops/experts.cpp ops/byte_cache.cpp
                 ops/stored_formats.cpp)
  target_include_directories(conformance_ops PRIVATE ${PROJECT_SOURCE_DIR}/src)  # For stored_formats.cpp alone.
  target_link_libraries(conformance_ops PUBLIC Ingot::ingot)
endif()
