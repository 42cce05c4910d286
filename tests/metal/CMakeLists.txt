# The command line, with Metal on the stand-in.
add_executable(ingot_on_metal $<TARGET_OBJECTS:ingot_commands>)
ingot_configure_target(ingot_on_metal)
target_link_libraries(ingot_on_metal PRIVATE metal_backend ingot_commands conformance_ops conformance_runtime)

add_library(metal_leaks OBJECT leaks.cpp)
ingot_configure_target(metal_leaks)
target_compile_options(metal_leaks PRIVATE -O0)
target_link_libraries(metal_leaks PRIVATE metal_double GTest::gtest)

ingot_add_test(metal SOURCES device_test.cpp library_test.cpp memory_test.cpp model_test.cpp native_test.cpp
                             queue_test.cpp stand_in_behaviour_test.cpp stand_in_rules_test.cpp tuned_test.cpp
                     LIBRARIES metal_backend metal_leaks ingot conformance_runtime model_support)
ingot_use_metal_cpp(metal_test)

# The linker would merge such a symbol with that of a program that uses metal-cpp too.
ingot_add_output_test(MetalBackend.HasNoSymbolOfMetalCpp
                      COMMAND ${CMAKE_NM} $<TARGET_OBJECTS:metal_backend> COMMAND_EXPAND_LISTS
                      PRINTS MTLCopyAllDevices NEVER_PRINTS " _ZNK?(2NS|3MTL)" PROPERTIES LABELS metal)

# The tests that are written for any device: the conformance checks, the stress test and the models'.
add_executable(metal_suites ../runtime/stress_test.cpp $<TARGET_OBJECTS:models_test>)
ingot_configure_target(metal_suites)
target_compile_options(metal_suites PRIVATE -O0)
target_link_libraries(metal_suites PRIVATE metal_backend metal_leaks ingot conformance_main conformance_ops
                                           conformance_runtime allocation_counter model_support)

function(add_metal_suite name filter)
  add_test(NAME MetalSuite.${name} COMMAND metal_suites --gtest_filter=${filter})
  set_tests_properties(MetalSuite.${name} PROPERTIES LABELS metal FAIL_REGULAR_EXPRESSION "Running 0 tests"
                       ENVIRONMENT "INGOT_TEST_DEVICE=metal:0;INGOT_OPENCL_LIBRARY=libabsent.so;${ARGN}")
endfunction()

set(quick INGOT_TEST_QUICK=1)
add_metal_suite(Runtime runtime/*:dialect/*)
add_metal_suite(RuntimeOnACard runtime/*:dialect/* METAL_DOUBLE_GPUS=discrete ${quick})
add_metal_suite(Stress Stress.*)

# Under a sanitizer the fibers are too slow for more than a quick run.
if(tests_are_sanitized)
  add_metal_suite(Ops ops/* ${quick})
else()
  string(JOIN : models *InF32/gpt2_metal0 *InF32/llama_metal0 *InBf16/llama_metal0 *GreedyTokens*/llama_metal0
                       *InF32/qwen2_metal0 *InF32/qwen3_metal0 *InF32/mistral_metal0 *InF32/gemma3_metal0
                       SeededModel.*/granitemoe_metal0 SeededModel.*/gpt_oss_metal0
                       SeededModel.*/qwen3_5_text_metal0 SentenceModel.*/mean_metal0
                       BatchedFamily.*_metal0 BesideTheCpu.*metal0-*LargeVocabulary*:*WhileTheCacheGrows*)
  foreach(path IN ITEMS tuned portable)
    # The conversions have no tuned form, and the longest check.
    add_metal_suite(Ops/${path} ops/*$<$<STREQUAL:${path},tuned>:-ops/Convert.*> INGOT_GPU_PATH=${path})
    add_metal_suite(Models/${path} ${models} INGOT_GPU_PATH=${path})
  endforeach()
endif()

function(add_metal_command name gpus expected)
  ingot_add_output_test(MetalCommands.${name} COMMAND $<TARGET_FILE:ingot_on_metal> ${ARGN} PRINTS "${expected}"
                        PROPERTIES LABELS metal ENVIRONMENT "METAL_DOUBLE_GPUS=${gpus};INGOT_OPENCL_LIBRARY=libabsent.so")
endfunction()

add_metal_command(DevicesDescribesEachGpu apple,nameless "\nmetal:0 +Stand-in Apple GPU.* apple8 .*\nmetal:1 +Metal:1" devices)
add_metal_command(DevicesGivesCapabilitiesAsJson apple
                  [["metal": ?{.*"recommended_working_set": ?4294967296.*"performance_shaders": ?true]] devices --json)
add_metal_command(DevicesSaysWhyThereIsNone none "\nmetal +unavailable: Metal finds no device" devices)
