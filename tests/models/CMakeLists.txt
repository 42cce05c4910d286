# The engine's tests are in this program too, so that the GPUs' stand-ins run one program for both.
set(engine_tests batched_parity_test.cpp chat_test.cpp drafting_test.cpp engine_test.cpp generate_test.cpp
                 hybrid_chat_test.cpp invariance_test.cpp pacer_test.cpp reasoning_test.cpp scheduler_test.cpp sequence_test.cpp
                 tool_calls_test.cpp)
list(TRANSFORM engine_tests PREPEND ../engine/)
ingot_add_test(models SOURCES adapter_test.cpp applied_adapters_test.cpp train_chats_test.cpp
                              device_test.cpp embedding_test.cpp families_test.cpp load_test.cpp
                              parity_test.cpp robustness_test.cpp sampler_test.cpp seeded_parity_test.cpp settings_test.cpp
                              train_checkpoint_test.cpp train_data_test.cpp train_folder_test.cpp train_test.cpp trainable_test.cpp
                              gguf_test.cpp quantize_test.cpp stored_formats_test.cpp ${engine_tests}
                      LIBRARIES ingot allocation_counter model_support)

if(NOT tests_are_sanitized)
  foreach(path IN LISTS cpu_paths)
    add_test(NAME Invariance.${path} COMMAND models_test --gtest_filter=Invariance.*_cpu0)
    set_tests_properties(Invariance.${path} PROPERTIES LABELS models ENVIRONMENT INGOT_CPU_PATH=${path}
                         FAIL_REGULAR_EXPRESSION "Running 0 tests" SKIP_REGULAR_EXPRESSION "but this processor runs only")
  endforeach()
endif()

# Paths with 16-bit sums round inputs most coarsely, and a newer processor would not choose one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_test(NAME QuantizedModels.avx2 COMMAND models_test --gtest_filter=*Quantized*cpu0)
  set_tests_properties(QuantizedModels.avx2 PROPERTIES LABELS models ENVIRONMENT INGOT_CPU_PATH=avx2)
endif()

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  ingot_add_test(models_real SOURCES real_test.cpp LIBRARIES ingot model_support)
endif()
