ingot_add_test(grammar SOURCES limits_test.cpp matcher_test.cpp reference_test.cpp schema_test.cpp syntax_test.cpp
                       LIBRARIES ingot nlohmann_json::nlohmann_json)

# For tests/reference/schema_survey.py.
add_executable(grammar_probe probe.cpp)
ingot_configure_target(grammar_probe)
target_compile_options(grammar_probe PRIVATE -O0)
target_link_libraries(grammar_probe PRIVATE ingot ingot_test_support nlohmann_json::nlohmann_json)
