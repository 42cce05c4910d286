set(sources attention.cpp backend.cpp batches.cpp experts.cpp few_rows.cpp libraries.cpp network_ops.cpp one_token.cpp
            plain_ops.cpp products.cpp recurrent.cpp replacing.cpp samples.cpp sampling.cpp softmax_ops.cpp steps.cpp tunings.cpp
            twin_check.cpp updates.cpp)
target_sources(ingot PRIVATE ${sources})
set_property(SOURCE ${sources} TARGET_DIRECTORY ingot PROPERTY COMPILE_DEFINITIONS
             $<$<BOOL:${INGOT_HAS_CUDA}>:INGOT_HAS_CUDA>)

# The sets of defines that libraries.cpp asks for, by the bits of an element.
foreach(bits 8 16 32 64)
  set(bits_${bits} DEFINES ELEMENT=uint${bits}_t STORED_BITS=${bits} GROUP_THREADS=128)
endforeach()

set(for_gpus ingot NAMESPACE ingot::gpu GPU_ONLY)
ingot_add_builtin_kernels(${for_gpus} kernels/arithmetic.kernel kernels/batches.kernel kernels/convert.kernel
                          kernels/recurrent.kernel kernels/rows.kernel kernels/sampling.kernel kernels/softmax.kernel
                          kernels/updates.kernel ${bits_32})
ingot_add_builtin_kernels(${for_gpus} kernels/experts.kernel kernels/row_product.kernel kernels/token_attention.kernel
                          kernels/weights.kernel ${bits_16} ${bits_32})
ingot_add_builtin_kernels(${for_gpus} kernels/attention.kernel ${bits_8} ${bits_16} ${bits_32})
ingot_add_builtin_kernels(${for_gpus} kernels/quantized_row_product.kernel kernels/quantized_weights.kernel
                          kernels/wide_token_attention.kernel ${bits_16})
ingot_add_builtin_kernels(${for_gpus} kernels/copy.kernel ${bits_8} ${bits_16} ${bits_32} ${bits_64})

add_subdirectory(metal)
if(INGOT_HAS_CUDA)
  add_subdirectory(cuda)
endif()
