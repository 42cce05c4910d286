find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

target_sources(ingot PRIVATE
  checkpoint.cpp digest.cpp file.cpp json.cpp output_file.cpp safetensors.cpp text_file.cpp utf8.cpp)
target_link_libraries(ingot PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::UTF8PROC)
add_subdirectory(hub)
