option(INGOT_FUZZ "Link the fuzzers with libFuzzer; the fuzz preset sets this" OFF)
find_package(PkgConfig REQUIRED)
pkg_check_modules(TEXT_PACKAGES REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)
add_custom_target(fuzzers)

# Makes NAME_fuzzer of NAME.cpp and of those sources of the library whose paths under src/ start with one of the
# further arguments. Other presets compile NAME.cpp alone, so that it keeps up with the library.
function(ingot_add_fuzzer name)
  set(target ${name}_fuzzer)
  if(INGOT_FUZZ)
    get_target_property(sources ingot SOURCES)
    list(JOIN ARGN "|" prefixes)
    list(FILTER sources INCLUDE REGEX "/src/(${prefixes})")
    add_executable(${target} ${name}.cpp ${sources})
    # What the fuzzer never calls is dropped, and so may refer to sources that are left out.
    target_compile_options(${target} PRIVATE -O1 -fsanitize=fuzzer -ffunction-sections -fdata-sections)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer LINKER:--gc-sections,-z,start-stop-gc)
  else()
    add_library(${target} OBJECT ${name}.cpp)
    target_compile_options(${target} PRIVATE -O0)
  endif()
  add_dependencies(fuzzers ${target})
  ingot_configure_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests $<TARGET_PROPERTY:ingot,INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::TEXT_PACKAGES)
endfunction()

ingot_add_fuzzer(safetensors io/checkpoint io/file io/json io/hub/model_files io/hub/names tensor/)
target_link_libraries(safetensors_fuzzer PRIVATE ingot_runtime)
ingot_add_fuzzer(chat_template text/ io/file io/json io/text_file io/utf8)

ingot_add_fuzzer(tokenizer io/file io/json io/text_file io/utf8 "text/[^/]*$")
target_link_libraries(tokenizer_fuzzer PRIVATE ingot_runtime)

ingot_add_fuzzer(grammar io/file io/json io/text_file io/utf8 "text/[^/]*$" text/grammar/)
target_link_libraries(grammar_fuzzer PRIVATE ingot_runtime)
target_compile_definitions(grammar_fuzzer PRIVATE INGOT_FUZZ_TOKENIZER="${PROJECT_SOURCE_DIR}/tests/data/tokenizers/qwen")
