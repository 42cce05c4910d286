ingot_add_test(text SOURCES decode_test.cpp encode_test.cpp family_test.cpp incremental_test.cpp load_test.cpp
                            plain_test.cpp property_test.cpp text_file_test.cpp
                    LIBRARIES allocation_counter ingot nlohmann_json::nlohmann_json)

if(NOT APPLE)  # Homebrew has no RapidCheck.
  find_package(rapidcheck REQUIRED)
  target_sources(text_test PRIVATE round_trip_test.cpp)
  target_link_libraries(text_test PRIVATE rapidcheck)
endif()

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  ingot_add_test(text_real SOURCES real_test.cpp LIBRARIES ingot nlohmann_json::nlohmann_json)
endif()
