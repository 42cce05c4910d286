target_sources(ingot PRIVATE
  attention.cpp backend.cpp kernels.cpp linear.cpp packing.cpp plain_ops.cpp product.cpp row_ops.cpp)

find_package(hwy 1.0 REQUIRED)

# Compiles vector/ for one instruction set. Highway applies it function by function, so no -m flag is needed, and only
# its headers are used.
function(ingot_add_cpu_path path)
  set(target ingot_cpu_${path})
  add_library(${target} OBJECT vector/rows.cpp vector/tiles.cpp)
  ingot_configure_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE hwy::hwy)
  # Unoptimized, the portable path takes six times as long under a sanitizer.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Debug>:-O1>)
  target_compile_definitions(${target} PRIVATE INGOT_PATH=${path} ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(ingot PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

ingot_add_cpu_path(portable HWY_COMPILE_ONLY_SCALAR)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  ingot_add_cpu_path(avx2 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX2)
  ingot_add_cpu_path(avx512 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX3)
  target_sources(ingot PRIVATE avx512_bf16.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  ingot_add_cpu_path(neon HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_NEON)
endif()
