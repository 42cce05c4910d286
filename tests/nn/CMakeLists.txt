ingot_add_test(nn SOURCES layers_test.cpp LIBRARIES ingot)
