target_sources(ingot PRIVATE
  chat.cpp chooser.cpp config.cpp device_chooser.cpp device_sampler.cpp entropy_cuts.cpp generate.cpp
  generated_text.cpp generation_config.cpp language_model.cpp layer_settings.cpp logit_rules.cpp model_folder.cpp
  model_identity.cpp runner.cpp sampler.cpp sequence.cpp unused_tensors.cpp)
add_subdirectory(families)
