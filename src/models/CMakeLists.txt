target_sources(ingot PRIVATE
  config.cpp families.cpp generate.cpp generation_config.cpp language_model.cpp layer_settings.cpp
  model_folder.cpp runner.cpp
  device_chooser.cpp device_sampler.cpp sampler.cpp sequence.cpp
  gpt2.cpp llama.cpp)
add_subdirectory(training)
