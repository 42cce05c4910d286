target_sources(ingot PRIVATE
  attention.cpp backend.cpp ceilings.cpp chunked_delta_rule.cpp custom_op.cpp dispatch.cpp experts.cpp fusion.cpp
  gradients.cpp losses.cpp matmul.cpp network_ops.cpp optimizer.cpp packed_gradients.cpp packing.cpp plain_ops.cpp
  plan.cpp program.cpp quantized_matrix.cpp recomputation.cpp recurrent.cpp sampling.cpp tape.cpp)
ingot_add_builtin_kernels(ingot step_controls.kernel NAMESPACE ingot::ops)
add_subdirectory(cpu)
add_subdirectory(gpu)
