target_sources(ingot PRIVATE
  adapter_config.cpp adapter_stacks.cpp adapters.cpp attention.cpp context.cpp experts.cpp finite_weights.cpp
  initial_values.cpp layers.cpp optimizers.cpp parameter_state.cpp parameters.cpp rope.cpp state_layout.cpp
  weight_rows.cpp)
