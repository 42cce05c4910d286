target_sources(ingot PRIVATE call_parser.cpp reply_form.cpp reply_grammar.cpp reply_parser.cpp tools.cpp)
