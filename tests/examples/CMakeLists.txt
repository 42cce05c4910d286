if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})

# The program fails if it differs from its plain loop.
add_test(NAME Example.SpreadsHeatOnTheCpu COMMAND heat cpu:0)
set_tests_properties(Example.SpreadsHeatOnTheCpu PROPERTIES LABELS example)
if(tests_use_opencl)
  add_test(NAME Example.SpreadsHeatOnOpenCl COMMAND heat opencl:0)
  set_tests_properties(Example.SpreadsHeatOnOpenCl PROPERTIES LABELS opencl)
endif()

# A model with recurrent state learns its text, and the second round reads only the token that the first ended with.
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(hybrid_out ${CMAKE_CURRENT_BINARY_DIR}/hybrid)
if(NOT tests_are_sanitized)
  add_test(NAME Example.RemovesTheHybridsFolder COMMAND ${CMAKE_COMMAND} -E rm -rf ${hybrid_out})
  set_tests_properties(Example.RemovesTheHybridsFolder PROPERTIES LABELS example FIXTURES_SETUP hybrid_folder)
  ingot_add_output_test(Example.TrainsAndServesAHybridModel
                        COMMAND $<TARGET_FILE:hybrid> ${examples}/hybrid/model ${examples}/variant/rhyme.txt ${hybrid_out} cpu
                        PRINTS "read 1 of 23 tokens: on the bench, and the smith takes"
                        PROPERTIES LABELS example FIXTURES_REQUIRED hybrid_folder)
endif()

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  string(JOIN ".*" transcript "load 100%" "Cancelled, which leaves 0 messages" "France is Paris"
         "without the letter P:\n(prompt [0-9]+%\n)*[A-OQ-Z][^P]*$")
  ingot_add_output_test(Example.ChatsOnAWorkerThread COMMAND $<TARGET_FILE:worker> PRINTS "${transcript}"
                        PROPERTIES LABELS example_real)
  ingot_add_output_test(Example.AnswersFromAFolder
                        COMMAND $<TARGET_FILE:ask_folder> ${PROJECT_SOURCE_DIR}/tests/data/notes "Where is the key to the sand store?"
                        PRINTS "behind the blue door" PROPERTIES LABELS example_real)
endif()
