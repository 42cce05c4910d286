if("amx" IN_LIST cpu_paths AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(amx_sources amx_test.cpp ../doubles/amx/stand_in.cpp)
endif()
ingot_add_test(ops SOURCES cpu_test.cpp path_test.cpp quantized_test.cpp ${amx_sources}
                   LIBRARIES ingot allocation_counter conformance_main conformance_ops)

# Suites with "Kernel" in their names depend on the instruction set, so they run again on each path.
set(kernel_tests --gtest_filter=*Kernel.*)
foreach(path IN LISTS cpu_paths)
  add_test(NAME Kernels.${path} COMMAND ops_test ${kernel_tests})
  set_tests_properties(Kernels.${path} PROPERTIES
    LABELS ops
    ENVIRONMENT "INGOT_CPU_PATH=${path};INGOT_TEST_EXPECTED_PATH=${path}"
    SKIP_REGULAR_EXPRESSION "but this processor runs only")
endforeach()

if(amx_sources)
  add_test(NAME Kernels.over_amx_stand_in COMMAND ops_test --gtest_filter=*LinearKernel.*:*/QuantizedKernel.*:*/ExpertKernel.*:*/FusionKernel.*)
  set_tests_properties(Kernels.over_amx_stand_in PROPERTIES LABELS ops ENVIRONMENT INGOT_TEST_AMX=1
                       FAIL_REGULAR_EXPRESSION "Running 0 tests"
                       SKIP_REGULAR_EXPRESSION "the stand-in for AMX needs")
endif()

# A processor without AVX, and one whose system does not save the AVX registers, which must choose the same path.
# Sanitizers do not run under QEMU.
find_program(INGOT_QEMU_X86_64 qemu-x86_64)
if(INGOT_QEMU_X86_64 AND "avx2" IN_LIST cpu_paths AND NOT tests_are_sanitized)
  add_test(NAME Kernels.without_avx COMMAND ${INGOT_QEMU_X86_64} -cpu Nehalem $<TARGET_FILE:ops_test> ${kernel_tests})
  add_test(NAME Kernels.without_avx_state
           COMMAND ${INGOT_QEMU_X86_64} -cpu Haswell,-xsave $<TARGET_FILE:ops_test> --gtest_filter=CpuKernel.*)
  set_tests_properties(Kernels.without_avx Kernels.without_avx_state PROPERTIES
    LABELS emulated
    ENVIRONMENT "INGOT_CPU_PATH=;INGOT_TEST_EXPECTED_PATH=portable")
endif()

add_subdirectory(gpu)
