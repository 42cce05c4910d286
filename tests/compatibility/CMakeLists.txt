# Programs that use what the manual shows, and in `saved` a file of each format version, as its release wrote it.
function(ingot_add_compatibility_test name program)
  add_test(NAME Compatibility.${name}
           COMMAND sh -c [[rm -rf "$1" && mkdir -p "$1" && exec "$0" "$@"]] ${program}
                   ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name} ${CMAKE_CURRENT_SOURCE_DIR}/saved ${ARGN})
  set_tests_properties(Compatibility.${name} PROPERTIES LABELS compatibility)
endfunction()

add_library(compatibility_kernels STATIC)
ingot_configure_target(compatibility_kernels)
target_link_libraries(compatibility_kernels PUBLIC Ingot::runtime)
ingot_add_kernels(compatibility_kernels sample.kernel NAMESPACE compatibility DEFINES DEFINES OFFSET=1)

foreach(name runtime stored_runs tensors text training)
  set(program compatibility_${name})
  add_executable(${program} ${name}.cpp)
  ingot_configure_target(${program})
  # Every member has an initializer, for users of -Wextra.
  target_compile_options(${program} PRIVATE -O0 -Wmissing-field-initializers)
  target_link_libraries(${program} PRIVATE compatibility_kernels $<$<NOT:$<STREQUAL:${name},runtime>>:Ingot::ingot>)
  ingot_add_compatibility_test(${name} $<TARGET_FILE:${program}>)
endforeach()
ingot_add_compatibility_test(command_line ${CMAKE_CURRENT_SOURCE_DIR}/command_line.sh $<TARGET_FILE:ingot_cli>)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})
