target_sources(ingot PRIVATE
  analysis.cpp automaton.cpp builder.cpp char_set.cpp combine.cpp gbnf.cpp grammar.cpp matcher.cpp recognizer.cpp
  regex.cpp regex_parser.cpp spelling.cpp token_index.cpp
  schema/compiler.cpp schema/conjunction.cpp schema/decimal.cpp schema/formats.cpp schema/json_schema.cpp
  schema/json_syntax.cpp schema/logic.cpp schema/numbers.cpp schema/reader.cpp schema/source.cpp)
