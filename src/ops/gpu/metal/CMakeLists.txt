target_sources(ingot PRIVATE matrix_product.cpp)
ingot_add_kernels(${for_gpus} matrix_product.kernel simd_products.kernel)
