cmake_minimum_required(VERSION 3.25)

file(STRINGS include/ingot/version.hpp ingot_version REGEX "^#define INGOT_VERSION_")
list(TRANSFORM ingot_version REPLACE "[^0-9]" "")
list(JOIN ingot_version "." ingot_version)
project(Ingot VERSION ${ingot_version} DESCRIPTION "Neural networks on whichever processor a machine has" LANGUAGES CXX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/ingot/version.hpp)

include(CMakeDependentOption)
option(INGOT_RUNTIME_ONLY "Build Ingot::runtime alone, without the packages that the upper half needs" OFF)
option(INGOT_OPS_ONLY "Stop at tensors and ops, which add no package but Highway" OFF)
option(INGOT_DOWNLOADS "Download models from Hugging Face (needs libcurl and OpenSSL)" ON)
cmake_dependent_option(INGOT_OPENCL "Build the OpenCL backend, if its headers are found" ON "NOT APPLE" OFF)
option(INGOT_METAL "Build the Metal backend on macOS, and its tests on Linux" ON)
option(INGOT_CUDA "Build the CUDA backend, if the toolkit is found" ON)
option(INGOT_MPI "Let `ingot train` run under mpirun; Open MPI is loaded only then" ON)
option(INGOT_BOOST_CONTEXT "Run a group's threads on the CPU with Boost.Context, not the slower ucontext" ON)
option(INGOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(INGOT_PROGRAM "Build the `ingot` program (needs CLI11 and libedit)" ${PROJECT_IS_TOP_LEVEL}
                       "NOT INGOT_TESTS" ON)
option(INGOT_INSTALL "Have `cmake --install` install Ingot" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(INGOT_SHARED_TOO "Link and install shared libraries beside the static ones" ON
                       "INGOT_INSTALL;NOT BUILD_SHARED_LIBS" OFF)
option(INGOT_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(INGOT_JOIN_SOURCES "Compile the sources of each folder as one unit, for a faster first build" ON)
option(INGOT_WERROR "Treat compiler warnings as errors" OFF)

# Whether everything above the ops is built: files, text, layers, models and the programs.
if(INGOT_RUNTIME_ONLY OR INGOT_OPS_ONLY)
  set(INGOT_MODELS OFF)
else()
  set(INGOT_MODELS ON)
endif()

# With no build type nothing is optimized, and a model is too slow to use. A parent project does not see this variable.
get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT has_configurations AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()

include(cmake/targets.cmake)
include(cmake/metal_cpp.cmake)
include(cmake/IngotKernels.cmake)
include(cmake/cuda.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)  # Its core.h declares fmt::format only on request.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

set(libraries ingot_runtime)
ingot_add_library(ingot_runtime runtime)
add_subdirectory(src/runtime)

if(NOT INGOT_RUNTIME_ONLY)
  list(APPEND libraries ingot)
  ingot_add_library(ingot ingot)
  target_link_libraries(ingot PUBLIC ingot_runtime)
  add_subdirectory(src/tensor)
  add_subdirectory(src/ops)
endif()

if((INGOT_MODELS AND INGOT_PROGRAM) OR INGOT_TESTS)
  add_subdirectory(apps/ingot/conformance)
endif()

if(INGOT_MODELS)
  add_subdirectory(src/io)
  add_subdirectory(src/text)
  add_subdirectory(src/text/chat)
  add_subdirectory(src/nn)
  add_subdirectory(src/models)
  if(INGOT_PROGRAM)
    add_subdirectory(apps/ingot)
  endif()
  add_subdirectory(examples)
  if(INGOT_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()

# The headers of Ingot's own kernels are for its tests, and stay off the include path of a parent project.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT INGOT_TESTS)
  set_property(TARGET ${libraries} PROPERTY INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endif()

if(INGOT_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()

if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
