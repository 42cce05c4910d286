find_package(nlohmann_json 3.11 REQUIRED)

target_sources(ingot PRIVATE checkpoint.cpp digest.cpp file.cpp json.cpp output_file.cpp safetensors.cpp)
target_link_libraries(ingot PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
add_subdirectory(hub)
