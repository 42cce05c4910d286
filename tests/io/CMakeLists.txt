ingot_add_test(io SOURCES safetensors_test.cpp LIBRARIES ingot)
add_subdirectory(hub)
