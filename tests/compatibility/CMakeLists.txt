# Each folder has programs that use the whole API of a release, and files that the release saved. None is ever edited,
# which its SHA256SUMS watches over: if one stops working, mend Ingot. A release that adds to the API adds a folder.
function(ingot_add_release_test release name)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  add_test(NAME Release${release}.${name}
           COMMAND sh -c [[rm -rf "$1" && mkdir -p "$1" && exec "$0" "$@"]] ${ARGV2}
                   ${CMAKE_CURRENT_BINARY_DIR}/scratch/${release}/${name} ${folder}/saved ${ARGV3})
  set_tests_properties(Release${release}.${name} PROPERTIES LABELS compatibility)
endfunction()

add_library(kernels_of_0_1 STATIC)
ingot_configure_target(kernels_of_0_1)
target_link_libraries(kernels_of_0_1 PUBLIC Ingot::runtime)
ingot_add_kernels(kernels_of_0_1 0.1/sample.kernel NAMESPACE frozen DEFINES DEFINES OFFSET=1)

foreach(name runtime tensors text training)
  add_executable(${name}_of_0_1 0.1/${name}.cpp)
  ingot_configure_target(${name}_of_0_1)
  target_compile_options(${name}_of_0_1 PRIVATE -O0 -Wno-deprecated-declarations
                         -Wmissing-field-initializers)  # Every member has an initializer, for users of -Wextra.
  target_link_libraries(${name}_of_0_1 PRIVATE kernels_of_0_1 $<$<NOT:$<STREQUAL:${name},runtime>>:Ingot::ingot>)
  ingot_add_release_test(0.1 ${name} $<TARGET_FILE:${name}_of_0_1> "")
endforeach()
ingot_add_release_test(0.1 command_line ${CMAKE_CURRENT_SOURCE_DIR}/0.1/command_line.sh $<TARGET_FILE:ingot_cli>)

add_test(NAME Release0.1.is_unedited COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/0.1
                                             -P ${CMAKE_CURRENT_SOURCE_DIR}/unedited.cmake)
set_tests_properties(Release0.1.is_unedited PROPERTIES LABELS compatibility)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})
