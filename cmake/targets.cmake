# For what is slow to fetch or to make, and serves every build folder.
set(INGOT_BUILD_CACHE "$ENV{XDG_CACHE_HOME}/ingot")
if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(INGOT_BUILD_CACHE "$ENV{HOME}/.cache/ingot")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/exported_symbols.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/join_sources.cmake)

# Ingot's own language and warning settings. They are private, so a project that links Ingot inherits none of them.
function(ingot_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Options structs are made to be initialized in part, which -Wextra would report.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                                           -Wno-missing-field-initializers $<$<BOOL:${INGOT_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(INGOT_JOIN_SOURCES)  # Once every folder has added its own.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]] CALL ingot_join_sources ${target})")
  endif()
endfunction()

# A library that users link as Ingot::<name>. Each folder of src/ adds its own sources and packages to it.
function(ingot_add_library target name)
  add_library(${target})
  add_library(Ingot::${name} ALIAS ${target})
  ingot_configure_target(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                             VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
  if(BUILD_SHARED_LIBS)
    ingot_limit_exported_symbols(${target})
  endif()
endfunction()

# Links <target>_shared from the objects of a static library that has all its sources and packages.
function(ingot_add_shared_twin target)
  get_target_property(object_libraries ${target} SOURCES)
  list(FILTER object_libraries INCLUDE REGEX "^\\$<TARGET_OBJECTS:")
  set(twin ${target}_shared)
  add_library(${twin} SHARED $<TARGET_OBJECTS:${target}> ${object_libraries})
  add_dependencies(${twin} ${target})
  set_target_properties(${twin} PROPERTIES OUTPUT_NAME ${target} LINKER_LANGUAGE CXX)
  foreach(property IN ITEMS EXPORT_NAME INTERFACE_COMPILE_FEATURES LINK_LIBRARIES SOVERSION VERSION)
    get_target_property(value ${target} ${property})
    list(REMOVE_ITEM value ingot_runtime)
    set_property(TARGET ${twin} PROPERTY ${property} ${value})
  endforeach()
  if(NOT target STREQUAL "ingot_runtime")
    target_link_libraries(${twin} PUBLIC ingot_runtime_shared)
  endif()
  ingot_limit_exported_symbols(${twin})
endfunction()

# Writes a file's text as a string literal, to generated/<name>.inc in the caller's build folder.
function(ingot_quote_file file name)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"text(@text@)text\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endfunction()
