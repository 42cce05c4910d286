find_package(GTest REQUIRED)
include(GoogleTest)

add_library(ingot_test_support STATIC support/files.cpp)
ingot_configure_target(ingot_test_support)
target_include_directories(ingot_test_support PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests
                                                     ${PROJECT_SOURCE_DIR}/apps/ingot)
target_compile_definitions(ingot_test_support PRIVATE INGOT_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(ingot_test_support PUBLIC ingot_runtime)

# CTest reads this before it runs a folder's tests, which therefore leave the user's cache of compiled code alone.
# PoCL would compile each kernel again for its size of group, which takes longer than the tests run.
set(use_test_cache ${CMAKE_CURRENT_BINARY_DIR}/use_test_cache.cmake)
file(CONFIGURE OUTPUT ${use_test_cache} CONTENT "set(ENV{INGOT_CACHE} [[${CMAKE_CURRENT_BINARY_DIR}/cache]])
set(ENV{POCL_WORK_GROUP_SPECIALIZATION} 0)\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})

# What the tsan preset builds. Its test filter names the same labels.
add_custom_target(threaded_tests)

# A test program for one folder of src/, whose name labels its tests. Tests may include private headers.
function(ingot_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  ingot_configure_target(${name}_test)
  target_compile_options(${name}_test PRIVATE -O0)  # Optimizing a test takes far longer than running it.
  if(CMAKE_CXX_FLAGS MATCHES "undefined")
    target_compile_options(${name}_test PRIVATE -fno-sanitize=undefined)  # The assertions take a third longer to compile.
  endif()
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} ingot_test_support fmt::fmt GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${name})
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})
  if(name MATCHES "^(runtime|ops|models)$")
    add_dependencies(threaded_tests ${name}_test)
  endif()
endfunction()

# A test of a command whose output must match PRINTS, and not NEVER_PRINTS, and whose exit status must be STATUS, by
# default 0. CTest's own pattern for passing would ignore that status.
function(ingot_add_output_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRINTS;NEVER_PRINTS;STATUS" "COMMAND;PROPERTIES")
  if(NOT DEFINED arg_STATUS)
    set(arg_STATUS 0)
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/with_status ${arg_STATUS} ${arg_COMMAND})
  set(failures "wrong exit status" ${arg_NEVER_PRINTS})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_PRINTS}" FAIL_REGULAR_EXPRESSION "${failures}"
                                          ${arg_PROPERTIES})
endfunction()

ingot_add_output_test(OutputTest.FailsOnAWrongExitStatus COMMAND sh -c "echo done && false" PRINTS done
                      PROPERTIES WILL_FAIL ON)

string(REGEX MATCH "-fsanitize" tests_are_sanitized "${CMAKE_CXX_FLAGS}")

# These tests fail where there is no OpenCL device. Sanitizers would report on the driver, which is not built for them.
if(INGOT_OPENCL AND NOT CMAKE_CROSSCOMPILING AND NOT tests_are_sanitized)
  set(tests_use_opencl ON)
else()
  set(tests_use_opencl OFF)
endif()

set(cpu_paths portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND cpu_paths avx2 avx512 avx512_vnni avx512_bf16 amx)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND cpu_paths neon neon_dotprod)
endif()

add_subdirectory(support)
add_subdirectory(conformance)
add_subdirectory(runtime)

if(TARGET ingot)
  add_subdirectory(tensor)
  add_subdirectory(ops)
endif()

if(INGOT_MODELS)
  find_package(nlohmann_json REQUIRED)
  add_subdirectory(io)
  add_subdirectory(text)
  add_subdirectory(text/grammar)
  add_subdirectory(text/chat)
  add_subdirectory(nn)
  add_subdirectory(models)
  add_subdirectory(cli)
  add_subdirectory(compatibility)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
  add_subdirectory(doubles/metal)
endif()

if(TARGET ingot_server)
  add_subdirectory(server)
endif()

if(TARGET ingot_python)
  add_subdirectory(python)
endif()

if(TARGET metal_backend)
  add_subdirectory(metal)
endif()

if(INGOT_HAS_CUDA)
  find_library(INGOT_NVRTC NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR HINTS ${INGOT_CUDA_ROOT}
               PATH_SUFFIXES lib64 lib)
  if(INGOT_NVRTC AND EXISTS ${INGOT_CUDA_HEADERS}/cublasLt.h)
    add_subdirectory(doubles/cuda)
    add_subdirectory(cuda)
  else()
    message(NOTICE "Ingot: the CUDA tests are off. They need the toolkit's NVRTC and cublasLt.h.")
  endif()
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(package)
endif()

if(INGOT_MODELS AND NOT tests_are_sanitized)
  add_subdirectory(docs)
endif()

# After every folder that has kernels.
option(INGOT_VENDOR_TESTS "Test the kernels with NVIDIA's and Intel's compilers, which the tests download" OFF)
if(INGOT_VENDOR_TESTS AND INGOT_MODELS AND tests_use_opencl AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_subdirectory(vendors)
endif()

# On Linux these read the sources, not the build, so a sanitizer would add nothing.
if(INGOT_METAL AND INGOT_MODELS AND NOT tests_are_sanitized)
  add_subdirectory(macos)
endif()
