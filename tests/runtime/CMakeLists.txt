ingot_add_test(runtime SOURCES device_test.cpp memory_test.cpp workers_test.cpp LIBRARIES ingot_runtime)
