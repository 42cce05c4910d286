# A test program that links this runs the checks that it links too, on the CPU.
add_library(conformance_main OBJECT main.cpp)
ingot_configure_target(conformance_main)
target_link_libraries(conformance_main PUBLIC conformance GTest::gmock)
