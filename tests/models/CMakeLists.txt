ingot_add_test(models SOURCES adapter_test.cpp chat_test.cpp device_test.cpp families_test.cpp generate_test.cpp
                              load_test.cpp parity_test.cpp robustness_test.cpp sampler_test.cpp sequence_test.cpp
                              settings_test.cpp train_checkpoint_test.cpp train_data_test.cpp train_folder_test.cpp
                              train_test.cpp trainable_test.cpp
                      LIBRARIES ingot allocation_counter model_support)

# Paths with 16-bit sums round inputs most coarsely, and a newer processor would not choose one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_test(NAME QuantizedModels.avx2 COMMAND models_test --gtest_filter=*Quantized*/cpu0)
  set_tests_properties(QuantizedModels.avx2 PROPERTIES LABELS models ENVIRONMENT INGOT_CPU_PATH=avx2)
endif()

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  ingot_add_test(models_real SOURCES real_test.cpp LIBRARIES ingot model_support)
endif()
