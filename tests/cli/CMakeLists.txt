add_library(cli_support STATIC program.cpp)
ingot_configure_target(cli_support)
target_link_libraries(cli_support PUBLIC ingot model_support)
target_compile_definitions(cli_support PRIVATE INGOT_PROGRAM="$<TARGET_FILE:ingot_cli>")
add_dependencies(cli_support ingot_cli)

ingot_add_test(cli SOURCES batch_test.cpp chat_test.cpp commands_test.cpp embed_test.cpp quantize_test.cpp files_test.cpp
                           structured_test.cpp train_test.cpp
                   LIBRARIES cli_support)
target_compile_definitions(cli_test PRIVATE
                           INGOT_HAS_ADDRESS_LIMIT=$<IF:$<OR:$<BOOL:${APPLE}>,$<BOOL:${tests_are_sanitized}>>,false,true>)

if(INGOT_DOWNLOADS)
  ingot_add_test(cli_hub SOURCES hub_test.cpp LIBRARIES cli_support mock_hub)
endif()

# A sanitizer would report on Open MPI, which is not built for it.
if(INGOT_MPI AND NOT tests_are_sanitized)
  ingot_add_test(cli_mpi SOURCES mpi_test.cpp LIBRARIES cli_support)
endif()

if(INGOT_DOWNLOADS AND NOT tests_are_sanitized)
  ingot_add_test(cli_real SOURCES real_test.cpp LIBRARIES cli_support)
  ingot_add_output_test(Example.GeneratesText COMMAND $<TARGET_FILE:generate> PRINTS "^ Paris"
                        PROPERTIES LABELS example_real)
endif()
