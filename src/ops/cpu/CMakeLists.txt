target_sources(ingot PRIVATE
  attention.cpp backend.cpp batch_attention.cpp entropy_cuts.cpp experts.cpp feedback.cpp kernels.cpp linear.cpp
  matmul.cpp packing.cpp paged_cache.cpp plain_ops.cpp plain_product.cpp portable_integers.cpp product.cpp
  quantized_product.cpp quantizing.cpp recurrent.cpp repacking.cpp row_ops.cpp sampling.cpp softmax_ops.cpp
  updates.cpp workloads.cpp)

find_package(hwy 1.0 REQUIRED)

# Compiles sources of vector/ for one instruction set. Highway applies it function by function, so no -m flag is needed, and only
# its headers are used: its assertions, which would need its library, are off.
function(ingot_add_cpu_path path sources)
  set(target ingot_cpu_${path})
  add_library(${target} OBJECT ${sources})
  ingot_configure_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE hwy::hwy)
  # Unoptimized, the portable path takes six times as long under a sanitizer.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Debug>:-O1>)
  target_compile_definitions(${target} PRIVATE INGOT_PATH=${path} HWY_IS_DEBUG_BUILD=0 ${ARGN}
                                               $<$<CONFIG:Debug>:INGOT_ROLLED_LOOPS>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(ingot PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

set(floats vector/encode.cpp vector/recurrent.cpp vector/rows.cpp vector/small_float_tiles.cpp vector/tiles.cpp
           vector/training.cpp vector/transpose.cpp)
set(integers vector/block_tiles.cpp vector/integer_tiles.cpp vector/round_input.cpp)

ingot_add_cpu_path(portable "${floats};vector/round_input.cpp" HWY_COMPILE_ONLY_SCALAR)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx512 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX3)
  ingot_add_cpu_path(avx2 "${floats};${integers}" HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX2)
  ingot_add_cpu_path(avx512 "${floats};${integers}" ${avx512})
  ingot_add_cpu_path(avx512_vnni "${integers}" ${avx512} INGOT_DOT_PRODUCT)
  target_sources(ingot PRIVATE avx512_bf16.cpp amx/path.cpp amx/products.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(neon HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_NEON)
  ingot_add_cpu_path(neon "${floats};${integers}" ${neon})
  ingot_add_cpu_path(neon_dotprod "${integers}" ${neon} INGOT_DOT_PRODUCT)
  target_compile_options(ingot_cpu_neon_dotprod PRIVATE -march=armv8.2-a+dotprod)  # Highway has no such target.
endif()
