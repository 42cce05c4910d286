add_library(conformance STATIC suite.cpp)
ingot_configure_target(conformance)
target_include_directories(conformance PUBLIC ${PROJECT_SOURCE_DIR}/apps/ingot)
target_link_libraries(conformance PUBLIC Ingot::runtime fmt::fmt Threads::Threads)

# Checks add themselves to the suite as the program starts, so a linker must not choose among their objects.
function(add_checks area)
  add_library(conformance_${area} OBJECT ${ARGN})
  ingot_configure_target(conformance_${area})
  target_link_libraries(conformance_${area} PUBLIC conformance)
endfunction()

if(TARGET ingot)
  add_checks(ops ops/attention.cpp ops/conversion.cpp ops/linear.cpp ops/plain_ops.cpp ops/program.cpp ops/row_ops.cpp
                 ops/tape.cpp)
  target_link_libraries(conformance_ops PUBLIC Ingot::ingot)
endif()
