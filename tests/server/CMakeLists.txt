find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# Each file is one test. A sanitizer gets the quick ones, which reach every API.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
set(environment INGOT_PROGRAM=$<TARGET_FILE:ingot_cli>)
if(tests_are_sanitized)
  list(APPEND environment INGOT_SANITIZED=1)
  list(FILTER files INCLUDE REGEX "/test_(chat|completions|guard|http|messages|responses|soak)\\.py$")
elseif(NOT INGOT_DOWNLOADS)
  list(FILTER files EXCLUDE REGEX "real\\.py$")
endif()

foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Server.${name}
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/support/pinned_python.py
                   ${PROJECT_SOURCE_DIR}/tests/requirements.txt -B -m pytest -q -p no:cacheprovider ${file})
  set(label server)
  if(name MATCHES "real$")
    set(label server_real)
  endif()
  set_tests_properties(Server.${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})
