target_sources(ingot PRIVATE cache.cpp cache_file.cpp gguf_files.cpp inventory.cpp model_files.cpp names.cpp
                             path_expansion.cpp pull.cpp removal.cpp settings.cpp)

if(INGOT_DOWNLOADS)
  find_package(CURL REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  target_sources(ingot PRIVATE digest.cpp download.cpp http.cpp partial_blob.cpp rate_limit.cpp remote.cpp
                               waiting.cpp)
  target_link_libraries(ingot PRIVATE CURL::libcurl OpenSSL::Crypto)
else()
  target_sources(ingot PRIVATE download_disabled.cpp)
endif()
