set(sources cublaslt.cpp prompts.cpp)
target_sources(ingot PRIVATE ${sources})
set_property(SOURCE ${sources} TARGET_DIRECTORY ingot PROPERTY COMPILE_OPTIONS -isystem ${INGOT_CUDA_HEADERS})
ingot_add_builtin_kernels(${for_gpus} around_products.cu tensor_attention.cu tensor_products.cu ${bits_16})
