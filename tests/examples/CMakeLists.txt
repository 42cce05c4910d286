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

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  string(JOIN ".*" transcript "load 100%" "Cancelled, which leaves 0 messages" "France is Paris"
         "without the letter P:\n[A-OQ-Z][^P]*$")
  ingot_add_output_test(Example.ChatsOnAWorkerThread COMMAND $<TARGET_FILE:worker> PRINTS "${transcript}"
                        PROPERTIES LABELS example_real)
endif()
