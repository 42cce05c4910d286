cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

find_package(Ingot 0.1 REQUIRED)
enable_testing()

function(add_consumer library)
  add_executable(uses_${library} uses_${library}.cpp)
  target_link_libraries(uses_${library} PRIVATE Ingot::${library})
  add_test(NAME ${library} COMMAND uses_${library})
endfunction()

add_consumer(runtime)
if(MODELS)
  add_consumer(ingot)
endif()
