ingot_add_test(tensor SOURCES conversion_test.cpp tensor_test.cpp LIBRARIES ingot)
