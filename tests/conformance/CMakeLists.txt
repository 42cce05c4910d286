# A test program that links this runs the checks that it links too, on the CPU.
add_library(conformance_main OBJECT main.cpp)
ingot_configure_target(conformance_main)
target_link_libraries(conformance_main PUBLIC conformance GTest::gmock)

ingot_add_test(conformance SOURCES suite_test.cpp LIBRARIES conformance)

if(NOT tests_use_opencl)
  return()
endif()

find_program(INGOT_OCLGRIND oclgrind)

# Runs a program, whose opencl:0 is then oclgrind. Any race or stray access fails the test, and so does a kernel of the
# files KERNELS that it never launches. With FAILS_WITH, the test passes only on such a failure with that message.
function(ingot_add_oclgrind_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FAILS_WITH "COMMAND;KERNELS")
  if(arg_FAILS_WITH)
    set(outcome STATUS 1 PRINTS ${arg_FAILS_WITH})
  endif()
  ingot_add_output_test(Oclgrind.${name} ${outcome}
                        COMMAND ${CMAKE_COMMAND} -DOCLGRIND=${INGOT_OCLGRIND}
                                -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/oclgrind/${name} "-DCOMMAND=${arg_COMMAND}"
                                "-DKERNELS=${arg_KERNELS}" -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/oclgrind.cmake
                        PROPERTIES LABELS oclgrind)
endfunction()

function(kernels_under folder)
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.kernel)
  return(PROPAGATE kernels)
endfunction()

add_executable(racy racy.cpp)
ingot_configure_target(racy)
target_link_libraries(racy PRIVATE ingot_runtime)
kernels_under(apps/ingot/conformance/runtime)
ingot_add_oclgrind_test(AcceptsAKernelWithItsBarrier COMMAND $<TARGET_FILE:racy>)
ingot_add_oclgrind_test(RefusesItWithout COMMAND $<TARGET_FILE:racy> without FAILS_WITH "oclgrind found faults:.*data race")
ingot_add_oclgrind_test(NamesKernelsThatNeverRan COMMAND $<TARGET_FILE:racy> KERNELS ${kernels} FAILS_WITH "never ran: advance")

if(NOT INGOT_MODELS)
  return()
endif()

# One process for each area, since a driver takes long to start.
set(selftest $<TARGET_FILE:ingot_cli> selftest --device opencl:0)
foreach(area IN ITEMS dialect ops runtime)
  add_test(NAME Selftest.${area}_on_opencl COMMAND ${selftest} --only ${area}.)
  set_tests_properties(Selftest.${area}_on_opencl PROPERTIES LABELS opencl FAIL_REGULAR_EXPRESSION FAILED)
endforeach()
add_test(NAME Selftest.invariance_on_opencl COMMAND ${selftest} --only ops.PagedAttention,ops.BatchedLinear)
set_tests_properties(Selftest.invariance_on_opencl PROPERTIES LABELS opencl ENVIRONMENT INGOT_GPU_PATH=invariant
                     FAIL_REGULAR_EXPRESSION "FAILED|only with")

kernels_under(apps/ingot/conformance)
ingot_add_oclgrind_test(RuntimeAndDialect COMMAND ${selftest} --quick --only runtime.,dialect. KERNELS ${kernels})
kernels_under(src/ops/gpu/kernels)
ingot_add_oclgrind_test(Ops COMMAND ${selftest} --quick --only ops. KERNELS ${kernels})
ingot_add_oclgrind_test(OpsInSmallGroups COMMAND ${selftest} --quick --only ops. KERNELS ${kernels})
set_tests_properties(Oclgrind.OpsInSmallGroups PROPERTIES ENVIRONMENT OCLGRIND_MAX_WGSIZE=32)
kernels_under(examples/histogram)
ingot_add_oclgrind_test(Example COMMAND $<TARGET_FILE:histogram> opencl:0 3000 KERNELS ${kernels})
kernels_under(examples/heat)
ingot_add_oclgrind_test(ExampleOfStreams COMMAND $<TARGET_FILE:heat> opencl:0 2 KERNELS ${kernels})
kernels_under(examples/variant)
set(word ${CMAKE_CURRENT_BINARY_DIR}/word.txt) # A short text makes short sequences.
file(WRITE ${word} "anvil")
ingot_add_oclgrind_test(ExampleOfAnOp COMMAND $<TARGET_FILE:variant> ${PROJECT_SOURCE_DIR}/examples/variant/model ${word}
                                              out opencl:0 1 KERNELS ${kernels})
