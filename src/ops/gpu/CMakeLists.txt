target_sources(ingot PRIVATE attention.cpp backend.cpp libraries.cpp network_ops.cpp plain_ops.cpp steps.cpp)

ingot_add_kernels(ingot NAMESPACE ingot::gpu GPU_ONLY
  kernels/arithmetic.kernel kernels/attention.kernel kernels/convert.kernel kernels/copy.kernel kernels/rows.kernel
  kernels/sampling.kernel kernels/weights.kernel)
