target_sources(ingot PRIVATE
  config.cpp generation_config.cpp layer_settings.cpp loader.cpp logit_rules.cpp model_folder.cpp model_identity.cpp
  unused_tensors.cpp)
add_subdirectory(families)
