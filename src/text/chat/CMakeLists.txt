target_sources(ingot PRIVATE
  adaptation.cpp arithmetic.cpp budget.cpp builtins.cpp call_format.cpp chat_template.cpp constraint_members.cpp
  containers.cpp continuation.cpp conversation.cpp evaluator.cpp expression_parser.cpp filters.cpp formatting.cpp
  functions.cpp inputs.cpp json_reader.cpp letter_case.cpp lexer.cpp list_filters.cpp loop.cpp loop_memory.cpp
  methods.cpp numbers.cpp omissions.cpp parser.cpp predicates.cpp printing.cpp probes.cpp prompt_writer.cpp renderer.cpp
  request_members.cpp roles.cpp strings.cpp template_files.cpp text.cpp value.cpp)
