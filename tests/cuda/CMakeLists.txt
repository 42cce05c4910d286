ingot_add_test(cuda_stand_in SOURCES stand_in/behaviour_test.cpp stand_in/rules_test.cpp
               LIBRARIES cuda_stand_in cublaslt_stand_in)

if(90 IN_LIST INGOT_CUDA_ARCHITECTURES)
  get_property(reports GLOBAL PROPERTY INGOT_PTXAS_REPORTS)
  add_test(NAME CudaKernels.CompileForSm90WithoutSpills
           COMMAND ${CMAKE_COMMAND} "-DREPORTS=${reports}" -P ${CMAKE_CURRENT_SOURCE_DIR}/spills.cmake)
  set_tests_properties(CudaKernels.CompileForSm90WithoutSpills PROPERTIES LABELS cuda)
endif()

if(NOT INGOT_MODELS)
  return()
endif()

ingot_add_test(cuda SOURCES application_test.cpp compilation_test.cpp conformance_test.cpp devices_test.cpp
                            failures_test.cpp models_test.cpp order_test.cpp peers_test.cpp process.cpp
                            ../runtime/stress_test.cpp
                    LIBRARIES ingot conformance_ops conformance_runtime cuda_stand_in model_support)
target_compile_definitions(cuda_test PRIVATE INGOT_CUBLASLT_STAND_IN="$<TARGET_FILE:cublaslt_stand_in>"
                                             INGOT_NVRTC_WRAPPER="$<TARGET_FILE:nvrtc_wrapper>")
add_dependencies(cuda_test cuda_doubles)

set(on_stand_in ${PROJECT_BINARY_DIR}/bin/on-cuda-stand-in)
if(tests_are_sanitized)
  target_compile_definitions(cuda_test PRIVATE INGOT_QUICK_OPS=1)
else()
  target_compile_definitions(cuda_test PRIVATE INGOT_QUICK_OPS=0)

  # Of the tests for every device, those against transformers for each family, and the cheap ones beside the CPU.
  string(JOIN : filter *TinyModel.*/gpt2_cuda0 *TinyModel.*/llama_cuda0 *InF32/qwen2_cuda0 *InF32/qwen3_cuda0
                       *InF32/mistral_cuda0 *InF32/gemma3_cuda0
                       SeededModel.*/granitemoe_cuda0 SeededModel.*/gpt_oss_cuda0
                       SeededModel.*/qwen3_5_text_cuda0 SentenceModel.*/mean_cuda0
                       BatchedFamily.*_cuda0 BesideTheCpu.*/cuda0-*Large*:*Grows*)
  add_test(NAME CudaModels.PassTheTestsOfEveryDevice
           COMMAND ${on_stand_in} $<TARGET_FILE:models_test> --gtest_filter=${filter})
  set_tests_properties(CudaModels.PassTheTestsOfEveryDevice PROPERTIES LABELS cuda
                       FAIL_REGULAR_EXPRESSION "Running 0 tests" ENVIRONMENT INGOT_OPENCL_LIBRARY=libabsent.so)
endif()

function(test_command name expected)
  ingot_add_output_test(CudaCommands.${name} COMMAND ${on_stand_in} $<TARGET_FILE:ingot_cli> ${ARGN} PRINTS "${expected}"
                        PROPERTIES LABELS cuda ENVIRONMENT INGOT_OPENCL_LIBRARY=libabsent.so)
endfunction()

test_command(DevicesDescribesTheGpu "\ncuda:0 +Stand-in GPU 0.*GPU-00102030-4050" devices)
test_command(DevicesGivesJson [["cuda": ?{.*"pci_address": ?"0000:1a:00.0".*"ecc": ?true]] devices --json)
