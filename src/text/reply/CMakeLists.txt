target_sources(ingot PRIVATE call_parser.cpp object_reader.cpp reply_form.cpp reply_grammar.cpp reply_parser.cpp
                             tools.cpp)
