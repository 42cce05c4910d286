ingot_add_test(text SOURCES decode_test.cpp encode_test.cpp load_test.cpp
                    LIBRARIES ingot nlohmann_json::nlohmann_json rapidcheck)

if(INGOT_DOWNLOADS)
  ingot_add_test(text_real SOURCES real_test.cpp LIBRARIES ingot nlohmann_json::nlohmann_json)
endif()
