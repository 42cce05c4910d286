# A stand-in shares its author's beliefs, so NVIDIA's and Intel's own compilers get every kernel too.
if(NOT TARGET cuda_doubles)
  message(FATAL_ERROR "INGOT_VENDOR_TESTS needs the CUDA tests")
endif()
set(tools ${INGOT_BUILD_CACHE}/vendors)

# A test that has the fixture `name` finds these packages under ${tools}/${name}.
function(add_tool name source)
  add_test(NAME VendorTools.AreFetched/${name}
           COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/fetch.py ${tools}/${name} ${source} ${ARGN})
  set_tests_properties(VendorTools.AreFetched/${name} PROPERTIES LABELS vendors FIXTURES_SETUP ${name})
endfunction()

# Debian's mirrors drop a revision once it is superseded, so there the release and the series are pinned.
add_tool(nvidia-opencl apt libnvidia-nvvm4=535.*)
add_tool(ocloc apt intel-opencl-icd=22.43.* libigc1 libigdfcl1 libopencl-clang14 libllvmspirvlib14
                   libclang-cpp14 libllvm14)
add_tool(nvrtc-12 pip nvidia-cuda-nvrtc-cu12==12.4.127)
add_tool(intel-opencl conda intel-opencl-rt=2026.2.0)

include(kernel_files.cmake)
write_kernel_files(${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)

add_executable(vendors_test compilers_test.cpp nvrtc.cpp opencl.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
ingot_configure_target(vendors_test)
target_compile_options(vendors_test PRIVATE -O0)
target_include_directories(vendors_test SYSTEM PRIVATE ${INGOT_OPENCL_HEADERS})
target_link_libraries(vendors_test PRIVATE ingot_test_support fmt::fmt GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(vendors_test cuda_doubles ${kernel_targets})

# One process for each compiler, since a driver reads its variables once. Passes are kept with the tools.
function(test_compiler name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TOOL ENVIRONMENT)
  add_test(NAME VendorCompiler.TakesEveryKernel/${name} COMMAND vendors_test --gtest_filter=*/${name})
  set(environment INGOT_CACHE=${tools}/passes INGOT_TEST_TOOL=${tools}/${arg_TOOL} ${arg_ENVIRONMENT})
  set_tests_properties(VendorCompiler.TakesEveryKernel/${name} PROPERTIES LABELS vendors FIXTURES_REQUIRED "${arg_TOOL}"
                       ENVIRONMENT "${environment}" FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

list(GET INGOT_NVCC_ARCHITECTURES -1 newest)
set(on_stand_in INGOT_CUDA_LIBRARY=$<TARGET_SONAME_FILE:cuda_stand_in>)

test_compiler(nvidia_opencl TOOL nvidia-opencl)
test_compiler(intel_ocloc TOOL ocloc)
test_compiler(oldest_nvrtc TOOL nvrtc-12
              ENVIRONMENT ${on_stand_in} STANDIN_CUDA_ARCHITECTURE=50 STANDIN_CUDA_VERSION=12040
                          INGOT_NVRTC_LIBRARY=${tools}/nvrtc-12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12)
test_compiler(newest_nvrtc ENVIRONMENT ${on_stand_in} STANDIN_CUDA_ARCHITECTURE=${newest}
              INGOT_NVRTC_LIBRARY=$<TARGET_FILE:nvrtc_wrapper>)

# The loader sees no other platform, so opencl:0 is Intel's.
set(intel ${tools}/intel-opencl)
add_test(NAME Selftest.quick_on_intel_opencl COMMAND ingot_cli selftest --device opencl:0 --quick)
set_tests_properties(Selftest.quick_on_intel_opencl PROPERTIES LABELS vendors FIXTURES_REQUIRED intel-opencl
  ENVIRONMENT "OCL_ICD_VENDORS=${intel}/etc/OpenCL/vendors;LD_LIBRARY_PATH=${intel}/lib;INGOT_CACHE=${tools}/passes")
