ingot_add_test(models SOURCES chat_test.cpp device_test.cpp families_test.cpp generate_test.cpp load_test.cpp parity_test.cpp robustness_test.cpp
                              sampler_test.cpp sequence_test.cpp train_test.cpp trainable_test.cpp
                      LIBRARIES ingot allocation_counter model_support)

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  ingot_add_test(models_real SOURCES real_test.cpp LIBRARIES ingot model_support)
endif()
