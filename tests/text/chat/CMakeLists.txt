ingot_add_test(chat SOURCES adaptation_test.cpp encode_test.cpp limits_test.cpp load_test.cpp prompt_writer_test.cpp
                            render_test.cpp
                    LIBRARIES allocation_counter ingot nlohmann_json::nlohmann_json)
