find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

target_sources(ingot PRIVATE
  checkpoint.cpp digest.cpp file.cpp json.cpp model_source.cpp output_file.cpp safetensors.cpp staged_folder.cpp
  stored_weights.cpp text_file.cpp utf8.cpp
  gguf/config.cpp gguf/file.cpp gguf/names.cpp gguf/settings.cpp gguf/tensor_view.cpp gguf/tokenizer.cpp gguf/tokens.cpp
  gguf/types.cpp gguf/weights.cpp
  quantized/checkpoints.cpp quantized/integers.cpp quantized/rotated.cpp quantized/small_floats.cpp)
target_link_libraries(ingot PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::UTF8PROC)
add_subdirectory(hub)
