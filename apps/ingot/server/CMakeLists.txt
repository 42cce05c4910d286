find_package(Boost 1.74 CONFIG REQUIRED)

# The page's files become the entries of an array.
set(type_of.css text/css)
set(type_of.html text/html)
set(type_of.js text/javascript)
set(type_of.svg image/svg+xml)
file(GLOB page_files CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(entries "")
foreach(file IN LISTS page_files)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  string(REPLACE "/page/index.html" "/" path "/page/${name}")
  file(READ ${file} text)
  string(APPEND entries "{\"${path}\", \"${type_of${extension}}; charset=utf-8\", R\"page(${text})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/page.inc CONTENT "@entries@" @ONLY)

# Only http/ sees Boost.
add_library(ingot_server STATIC
  http/connection.cpp http/server.cpp
  api_error.cpp background.cpp fields.cpp guard.cpp json.cpp logprob_limit.cpp metrics.cpp models.cpp page.cpp
  service.cpp task_runner.cpp
  chat_completions.cpp completions.cpp embeddings.cpp messages.cpp request_builder.cpp responses.cpp tokens.cpp transcript.cpp
  chat_writer.cpp choice_writer.cpp completion_writer.cpp llama_writer.cpp message_writer.cpp response_writer.cpp
  shapes.cpp)
ingot_configure_target(ingot_server)
target_include_directories(ingot_server PUBLIC ${PROJECT_SOURCE_DIR}/apps/ingot
                                        PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(ingot_server PRIVATE Ingot::ingot Boost::headers Threads::Threads fmt::fmt
                                           nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
# Otherwise Asio 1.74 uses std::result_of, which libc++ no longer has.
target_compile_definitions(ingot_server PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
