find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_library(INGOT_LIBEDIT edit REQUIRED)  # macOS has it, but with no pkg-config file.

# A library, so that the tests can link the same commands with a stand-in for a GPU.
add_library(ingot_commands OBJECT
  arguments.cpp generation_arguments.cpp interruption.cpp line_reader.cpp main.cpp model_arguments.cpp mpi.cpp
  output_files.cpp printable.cpp shares.cpp terminal.cpp text_file.cpp text_lines.cpp trace_file.cpp
  batch.cpp bench.cpp chat.cpp devices.cpp embed.cpp eval.cpp inspect.cpp list.cpp merge.cpp pull.cpp quantize.cpp
  remove.cpp rerank.cpp run.cpp selftest.cpp tokenize.cpp train.cpp)
ingot_configure_target(ingot_commands)
target_compile_definitions(ingot_commands PRIVATE INGOT_MPI=$<BOOL:${INGOT_MPI}> INGOT_SERVER=$<BOOL:${INGOT_SERVER}>)
target_link_libraries(ingot_commands PRIVATE Ingot::ingot conformance_ops conformance_runtime
                                             CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::UTF8PROC
                                             ${INGOT_LIBEDIT} ${CMAKE_DL_LIBS})

if(INGOT_SERVER)
  add_subdirectory(server)
  target_sources(ingot_commands PRIVATE guard_arguments.cpp llama_options.cpp serve.cpp)
  target_link_libraries(ingot_commands PRIVATE ingot_server)
endif()

add_executable(ingot_cli $<TARGET_OBJECTS:ingot_commands>)
ingot_configure_target(ingot_cli)
set_target_properties(ingot_cli PROPERTIES OUTPUT_NAME ingot)
target_link_libraries(ingot_cli PRIVATE ingot_commands conformance_ops conformance_runtime)
