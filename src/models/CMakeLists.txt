target_sources(ingot PRIVATE
  chat.cpp config.cpp generate.cpp generation_config.cpp language_model.cpp layer_settings.cpp model_folder.cpp
  runner.cpp device_chooser.cpp device_sampler.cpp sampler.cpp sequence.cpp)
add_subdirectory(families)
add_subdirectory(training)
